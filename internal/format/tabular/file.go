package tabular

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/bulk"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	formatCSV     = "csv"
	formatJSON    = "json"
	formatXLSX    = "xlsx"
	formatParquet = "parquet"
)

// File holds one or more tables. It is used by one goroutine at a time, and must be closed.
type File struct {
	// Skipped says which sheets or entries are not among the parts, and why.
	Skipped []string
	// Progress, if set, is called now and then with the number of rows read. The total is zero during
	// the first pass, which finds it.
	Progress func(rows, total int64)
	// StrictEncoding refuses a file that looks like UTF-8 if [Options.Encoding] names another encoding.
	// Set it where the option may have been chosen for an earlier file. Without it, the file must plainly be UTF-8.
	StrictEncoding bool
	// KnownColumns are all that the table has or had. A heading keeps the name that it has among them.
	// Without them, it keeps the one that it has among the previous columns.
	KnownColumns warehouse.Schema
	// Into, if set, is a table whose types are fixed. They replace [Options.Types] for the headings that
	// refer to its columns.
	Into warehouse.Schema
	// IntoTrims names the columns of Into from whose values the caller removes the spaces.
	IntoTrims []string

	parts []part
	// bytesLeft is how many more bytes may be unpacked.
	bytesLeft int64
	temps     []*crypt.Temp
}

// part is one table of a file.
type part struct {
	name string
	// hidden parts are read only when they are asked for by name.
	hidden bool
	read   func(*reading) (*Table, error)
}

// reading is one call of [File.Table].
type reading struct {
	Options
	ctx      context.Context
	previous warehouse.Schema
	// known and into are the file's KnownColumns and Into.
	known, into warehouse.Schema
	// intoTrims is the file's IntoTrims, and trimmed has the names that those columns have in the file.
	intoTrims, trimmed []string

	guesses  guesses
	misfits  []Misfit
	progress func(rows, total int64)

	strictEncoding bool
}

// Spool is [Open] for a stream, which it copies to a temporary file.
func Spool(ctx context.Context, name string, content io.Reader) (*File, error) {
	f := &File{bytesLeft: maxFileBytes}
	data, err := f.spool(ctx, content)
	f.bytesLeft = maxFileBytes
	if err == nil {
		err = f.open(ctx, name, data)
	}
	if err != nil {
		return nil, errors.Join(fault.Disk(err), f.Close())
	}
	return f, nil
}

// Save writes the stream that [Spool] was given.
func (f *File) Save(w io.Writer) error {
	_, err := io.Copy(w, f.temps[0].Reader())
	return err
}

// Open finds the tables in a file, by its content. The name, which may be empty, only settles what
// the content does not.
func Open(ctx context.Context, name string, content io.ReaderAt, size int64) (*File, error) {
	if size > maxFileBytes {
		return nil, errTooLarge()
	}
	f := &File{bytesLeft: maxFileBytes}
	if err := f.open(ctx, name, io.NewSectionReader(content, 0, size)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func errTooLarge() error {
	return fault.TooLarge("a file has at most %d GiB, packed or unpacked: split it", maxFileBytes>>30)
}

// Close removes the temporary files. The file's tables cannot be read afterwards.
func (f *File) Close() (err error) {
	for _, temp := range f.temps {
		err = errors.Join(err, temp.Close())
	}
	f.temps = nil
	return err
}

// Parts names the file's tables, as [Options.Sheet] takes them. A plain file has one, with no name.
func (f *File) Parts() []string {
	var names []string
	for _, p := range f.parts {
		if !p.hidden {
			names = append(names, p.name)
		}
	}
	return names
}

// Table reads one table through, to find its columns. A column keeps its type in previous, which
// may be nil, if it has one there and every value fits that.
func (f *File) Table(ctx context.Context, opts Options, previous warehouse.Schema) (*Table, error) {
	if err := CheckOptions(opts); err != nil {
		return nil, err
	}
	p, err := f.part(opts.Sheet)
	if err != nil {
		return nil, err
	}
	r := &reading{Options: opts, ctx: ctx, previous: previous, progress: f.report, strictEncoding: f.StrictEncoding}
	r.known, r.into, r.intoTrims = f.KnownColumns, f.Into, f.IntoTrims
	if r.known == nil {
		r.known = previous
	}
	t, err := p.read(r)
	if err != nil {
		return nil, err
	}
	t.Guesses, t.Misfits, t.progress = r.guesses, r.misfits, f.report
	return t, nil
}

func (f *File) report(rows, total int64) {
	if f.Progress != nil {
		f.Progress(rows, total)
	}
}

func (f *File) part(sheet string) (part, error) {
	names := f.Parts()
	switch {
	case len(f.parts) == 1 && f.parts[0].name == "":
		return f.parts[0], nil
	case sheet == "" && len(names) == 0:
		return part{}, fault.Invalid("", "%s", strings.Join(append([]string{"the file holds no table"}, f.Skipped...), "; "))
	case sheet == "" && len(names) > 1:
		return part{}, fault.Invalid("", "the file holds %d tables: set %s to one of %q", len(names), option("sheet"), names)
	case sheet == "":
		sheet = names[0]
	}
	if i := slices.IndexFunc(f.parts, func(p part) bool { return p.name == sheet }); i >= 0 {
		return f.parts[i], nil
	}
	near := slices.DeleteFunc(slices.Clone(f.parts), func(p part) bool {
		return !strings.EqualFold(p.name, sheet) && !strings.EqualFold(Stem(p.name), sheet)
	})
	if len(near) != 1 {
		return part{}, fault.Invalid("", "the file has no %s: set %s to one of %q", fault.Quote(sheet), option("sheet"), names)
	}
	return near[0], nil
}

func (f *File) open(ctx context.Context, name string, data *io.SectionReader) (err error) {
	if data, err = f.gunzip(ctx, data); err != nil {
		return err
	}
	if startsWith(data, "PK\x03\x04") || startsWith(data, "PK\x05\x06") {
		return f.openZip(ctx, data)
	}
	f.parts = []part{{read: func(r *reading) (*Table, error) { return r.plain(name, data) }}}
	return nil
}

// plain reads a file that is not an archive.
func (r *reading) plain(name string, data *io.SectionReader) (*Table, error) {
	format := formats[extension(name)]
	switch {
	case data.Size() == 0:
		return nil, errEmpty()
	case startsWith(data, "PAR1\x15") || r.Format == formatParquet || r.Format == "" && format == formatParquet:
		return r.parquet(data)
	case startsWith(data, "\xd0\xcf\x11\xe0"):
		return nil, fault.Invalid("", "this is an old .xls workbook, or one with a password: save it as .xlsx, with none")
	case r.Format == formatXLSX || r.Format == "" && format == formatXLSX:
		return nil, fault.Invalid("", "this is not an xlsx workbook: if it is text, set %s to csv", option("format"))
	}
	text, sample, err := r.openText(data)
	if err != nil {
		return nil, err
	}
	if r.Format == formatJSON || r.Format == "" && (format == formatJSON || jsonStart.MatchString(sample)) {
		return r.json(text.open, extension(name))
	}
	return r.csv(text, sample, extension(name))
}

func errEmpty() error { return fault.Invalid("", "the file is empty: it needs at least a header") }

func (f *File) gunzip(ctx context.Context, data *io.SectionReader) (*io.SectionReader, error) {
	if !startsWith(data, "\x1f\x8b") {
		return data, nil
	}
	packed, err := gzip.NewReader(fromStart(data))
	if err != nil {
		return nil, damaged("gzip file", err)
	}
	return f.spool(ctx, unpacking{packed, "gzip file"})
}

// unpacking reports a failure to read as damage to the file.
type unpacking struct {
	io.Reader
	what string
}

func (u unpacking) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(u.what, err)
	}
	return n, err
}

func damaged(what string, err error) error {
	if fault.Refused(err) || errors.Is(err, fault.ErrUnavailable) {
		return err
	}
	return fault.Invalid("", "the %s is damaged or cut short: %v", what, err)
}

func (f *File) spool(ctx context.Context, content io.Reader) (*io.SectionReader, error) {
	temp, err := crypt.NewTemp()
	if err != nil {
		return nil, err
	}
	f.temps = append(f.temps, temp)
	size, err := bulk.Copy(ctx, temp, io.LimitReader(content, f.bytesLeft+1))
	f.bytesLeft -= size
	switch {
	case f.bytesLeft < 0:
		return nil, errTooLarge()
	case err != nil:
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return temp.Reader(), nil
}

func fromStart(data *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(data, 0, data.Size())
}

func startsWith(data io.ReaderAt, mark string) bool {
	head := make([]byte, len(mark))
	n, _ := data.ReadAt(head, 0) // A failure recurs when the file is read.
	return bytes.Equal(head[:n], []byte(mark))
}

var formats = map[string]string{
	".csv": formatCSV, ".tsv": formatCSV, ".tab": formatCSV, ".txt": formatCSV,
	".json": formatJSON, ".jsonl": formatJSON, ".ndjson": formatJSON,
	".xlsx": formatXLSX, ".xlsm": formatXLSX, ".parquet": formatParquet,
}

// extension is in lower case, and looks past .gz.
func extension(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

// Readable tells whether a file's name is that of a format that [Open] reads.
func Readable(name string) bool { return formats[extension(name)] != "" || extension(name) == ".zip" }

// HasParts tells whether a file's name is that of a format that can hold several tables.
func HasParts(name string) bool {
	return formats[extension(name)] == formatXLSX || extension(name) == ".zip"
}

// Stem is the name of a file or part without its folder and its extensions.
func Stem(name string) string {
	name = path.Base(name)
	if !Readable(name) {
		return name
	}
	if strings.EqualFold(path.Ext(name), ".gz") {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.TrimSuffix(name, path.Ext(name))
}
