package datapackage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// WriteRows writes the rows exactly, in a format, and closes the reader.
func WriteRows(ctx context.Context, w io.Writer, format string, rows warehouse.Reader) error {
	if format == Parquet {
		return tabular.WriteParquet(ctx, w, rows)
	}
	return tabular.Write(ctx, w, tabular.CSV, rows)
}

// Write adds a resource's file to the sink, and fills in its path, size, hash and dialect.
// It closes the reader.
func (r *Resource) Write(ctx context.Context, sink Sink, format string, rows warehouse.Reader) error {
	r.Path, r.Format, r.MediaType = naming.FileName(r.Name, "."+format), format, MediaType(format)
	file, err := sink.Create(r.Path)
	if err != nil {
		_ = rows.Close() // The other error says more.
		return err
	}
	watched := &blankWatcher{Reader: rows}
	for _, name := range r.Schema.PrimaryKey {
		watched.key = append(watched.key, rows.Schema().Index(name))
	}
	sum := sha256.New()
	if err := WriteRows(ctx, io.MultiWriter(file, sum, counter{&r.Bytes}), format, watched); err != nil {
		return err
	}
	r.Hash = "sha256:" + hex.EncodeToString(sum.Sum(nil))
	if watched.blankKey {
		r.Schema.PrimaryKey, r.Schema.UniqueKeys = nil, [][]string{r.Schema.PrimaryKey}
	}
	r.Dialect = &Dialect{Header: true, SkipBlankRows: watched.blankRow}
	if format == CSV {
		r.Encoding = "utf-8"
		r.Dialect.CSVDialect = &CSVDialect{Delimiter: ",", LineTerminator: "\n", QuoteChar: `"`, DoubleQuote: true}
		return nil
	}
	// The validator does not measure a Parquet file, and so rejects any stated size.
	r.Bytes = 0
	if !watched.blankRow {
		r.Dialect = nil
	}
	return nil
}

// AddParquet is [Resource.Write] for a finished file, in which no key or row is blank.
func (r *Resource) AddParquet(ctx context.Context, sink Sink, content io.Reader) error {
	r.Path, r.Format, r.MediaType = naming.FileName(r.Name, "."+Parquet), Parquet, MediaType(Parquet)
	file, err := sink.Create(r.Path)
	if err != nil {
		return err
	}
	sum, block := sha256.New(), make([]byte, 256<<10)
	for ctx.Err() == nil {
		n, err := io.CopyBuffer(io.MultiWriter(file, sum), io.LimitReader(content, 4<<20), block)
		if err != nil {
			return err
		}
		if n == 0 {
			break
		}
	}
	r.Hash = "sha256:" + hex.EncodeToString(sum.Sum(nil))
	return context.Cause(ctx)
}

// Write adds the descriptor to the sink, which completes the package.
func (d Descriptor) Write(sink Sink) error {
	d.Profile = "https://datapackage.org/profiles/2.0/datapackage.json"
	d.Name, d.FullName = portableName(d.Name)
	d.Resources = slices.Clone(d.Resources)
	for i, r := range d.Resources {
		d.Resources[i].Name, d.Resources[i].FullName = portableName(r.Name)
	}
	file, err := sink.Create(DescriptorName)
	if err != nil {
		return err
	}
	out := json.NewEncoder(file)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(d)
}

// portableName returns a name in ASCII, as version 1 of the standard and the validator require, and the
// full name if that differs. No table's name has a dash, so a stand-in is never another's name.
func portableName(name string) (portable, full string) {
	if naming.IsASCII(name) {
		return name, ""
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r > unicode.MaxASCII })
	sum := sha256.Sum256([]byte(name))
	return cmp.Or(strings.Join(words, "_"), "data") + "-" + hex.EncodeToString(sum[:6]), name
}

type counter struct{ count *int64 }

func (c counter) Write(data []byte) (int, error) {
	*c.count += int64(len(data))
	return len(data), nil
}

// blankWatcher notes blank keys and blank rows, which the standard treats as missing and forbids.
type blankWatcher struct {
	warehouse.Reader
	key                []int
	blankKey, blankRow bool
}

func (w *blankWatcher) Next(ctx context.Context) (warehouse.Batch, error) {
	filled := func(v warehouse.Value) bool {
		return !v.IsNull() && v != warehouse.StringValue("") && v != warehouse.BytesValue(nil)
	}
	batch, err := w.Reader.Next(ctx)
	for _, row := range batch {
		w.blankRow = w.blankRow || !slices.ContainsFunc(row, filled)
		for _, at := range w.key {
			w.blankKey = w.blankKey || !filled(row[at])
		}
	}
	return batch, err
}
