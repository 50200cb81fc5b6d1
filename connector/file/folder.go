package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// Kind is the connection "file", whose URL is a folder's path: one of those allowed, or one below
// it. Each file in it, or each sheet or entry of one, is a table that syncs copy. No read leaves the
// connection's folder, whatever links it holds.
func Kind(allowed ...string) connector.Kind {
	return connector.Kind{Name: "file", Lands: true, Open: func(s connector.Settings) (connector.Driver, error) {
		if s.URL == "" {
			return nil, fault.Invalid("url", "give the folder's path")
		}
		wanted, err := filepath.Abs(strings.TrimPrefix(s.URL, "file://"))
		if err != nil {
			return nil, err
		}
		for _, dir := range allowed {
			top, err := filepath.Abs(dir)
			if err != nil {
				return nil, err
			}
			if below, err := filepath.Rel(top, wanted); err == nil && dir != "" && filepath.IsLocal(below) {
				return folder{top, below}, nil
			}
		}
		return nil, fault.Invalid("url", "the operator has not allowed this folder: the server needs --allow-folder")
	}}
}

// folder is opened for each call, since it may be replaced between them.
type folder struct {
	allowed, below string
}

func (f folder) open() (*os.Root, error) {
	top, err := os.OpenRoot(f.allowed)
	if err != nil {
		return nil, fault.Unavailable("the folder cannot be opened: %w", withoutPath(err))
	}
	defer top.Close()
	root, err := top.OpenRoot(f.below)
	if err != nil {
		return nil, fault.Unavailable("the folder cannot be opened: %w", withoutPath(err))
	}
	return root, nil
}

// withoutPath keeps the server's own paths out of a message.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

func (f folder) Ping(context.Context) error {
	root, err := f.open()
	if err != nil {
		return err
	}
	return root.Close()
}

func (folder) Close() error { return nil }

func (f folder) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	var opts warehouse.FileOptions
	if r.File != nil {
		opts = *r.File
	}
	name, sheet, _ := strings.Cut(r.Table.ID, partSeparator)
	if sheet != "" {
		opts.Sheet = sheet
	}
	root, err := f.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	source, err := openSource(ctx, root, name)
	if err != nil {
		return nil, load.InFile(name, err)
	}
	source.StrictEncoding = true
	table, err := source.Table(ctx, opts, r.Previous)
	if err == nil {
		err = tabular.CheckColumns(opts, table.Schema)
	}
	if err == nil && table.Misfit() != "" {
		err = fault.Invalid("", "%s: change that option under file, where the connection exposes the table", table.Misfit())
	}
	if err != nil {
		_ = source.Close() // It was only read.
		return nil, load.InFile(name, err)
	}
	for _, guess := range table.Guesses {
		r.Warn("", guess)
	}
	return sourceRows{table.Rows(), source, table.Meanings}, nil
}

// source is a file in a folder, open for reading.
type source struct {
	*tabular.File
	content unchangedFile
}

func openSource(ctx context.Context, root *os.Root, name string) (*source, error) {
	// Without O_NONBLOCK, a pipe put in the file's place would block the call for ever.
	content, err := root.OpenFile(filepath.FromSlash(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound("the file has gone")
	}
	if err != nil {
		return nil, fault.Unavailable("the file cannot be opened: %w", withoutPath(err))
	}
	s := &source{content: unchangedFile{file: content}}
	s.content.info, err = content.Stat()
	switch {
	case err != nil:
	case !s.content.info.Mode().IsRegular():
		err = fault.Invalid("", "this is not a plain file")
	default:
		s.File, err = tabular.Open(ctx, name, s.content, s.content.info.Size())
	}
	if err != nil {
		_ = content.Close() // It was only read.
		return nil, err
	}
	return s, nil
}

func (s *source) Close() error { return errors.Join(s.File.Close(), s.content.file.Close()) }

// unchangedFile fails once the file has been written to, so that no table mixes old and new content.
type unchangedFile struct {
	file *os.File
	info fs.FileInfo
}

func (f unchangedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, readErr := f.file.ReadAt(p, offset)
	now, err := f.file.Stat()
	switch {
	case err != nil:
		return 0, fault.Unavailable("the file cannot be read: %w", withoutPath(err))
	case now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime()):
		return 0, fault.Unavailable("the file changed while it was read: write it under another name, and then rename it")
	}
	return n, withoutPath(readErr)
}

// sourceRows closes the file with the rows.
type sourceRows struct {
	warehouse.Reader
	source   *source
	meanings tabular.Meanings
}

// Meanings lets a sync compare the file's units with those of the last.
func (r sourceRows) Meanings() tabular.Meanings { return r.meanings }

func (r sourceRows) Unwrap() warehouse.Reader { return r.Reader }

func (r sourceRows) Close() error {
	err := r.Reader.Close()
	_ = r.source.Close() // It was only read, and may be closed already.
	return err
}
