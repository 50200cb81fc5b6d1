package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// kind is a connection whose URL is a folder, and whose one table lists the files below it.
var kind = connector.Kind{
	Name: "listing",
	Open: func(s connector.Settings) (connector.Driver, error) {
		if s.URL == "" {
			return nil, fmt.Errorf("%w: give a folder as the url", warehouse.ErrInvalid)
		}
		return listing{os.DirFS(s.URL)}, nil
	},
}

// listing is a [connector.Driver] and a [connector.Discoverer].
type listing struct{ folder fs.FS }

func (l listing) Ping(context.Context) error {
	if _, err := fs.Stat(l.folder, "."); err != nil {
		return fmt.Errorf("%w: the folder cannot be opened", warehouse.ErrUnavailable)
	}
	return nil
}

func (listing) Close() error { return nil }

func (l listing) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	text, number := warehouse.Type{Kind: warehouse.String}, warehouse.Type{Kind: warehouse.Integer}
	return []connector.SourceTable{{
		TableName: connector.TableName{Name: "files"},
		Columns:   []connector.SourceColumn{{Name: "path", Type: text}, {Name: "extension", Type: text}, {Name: "bytes", Type: number}},
		Key:       []string{"path"},
	}}, l.Ping(ctx)
}

// Read ignores the request's filters and limit, which Vintage applies in any case.
func (l listing) Read(_ context.Context, r connector.Read) (warehouse.Reader, error) {
	next, stop := iter.Pull2(l.files)
	return warehouse.NewReader(connector.Schema(r.Columns), func() (warehouse.Row, error) {
		f, err, more := next()
		switch {
		case err != nil:
			return nil, fmt.Errorf("%w: %w", warehouse.ErrUnavailable, err)
		case !more:
			return nil, io.EOF
		}
		row := make(warehouse.Row, len(r.Columns))
		for i, column := range r.Columns {
			row[i] = f.value(column.Name)
		}
		return row, nil
	}, func() error { stop(); return nil }), nil
}

type file struct {
	path  string
	bytes int64
}

func (f file) value(column string) warehouse.Value {
	switch column {
	case "path":
		return warehouse.StringValue(f.path)
	case "extension":
		return warehouse.StringValue(path.Ext(f.path))
	}
	return warehouse.IntValue(f.bytes)
}

// files ends with an error if any part cannot be read: a shorter table would look whole.
func (l listing) files(yield func(file, error) bool) {
	err := fs.WalkDir(l.folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil && !yield(file{name, info.Size()}, nil) {
			return fs.SkipAll
		}
		return err
	})
	if err != nil {
		yield(file{}, err)
	}
}
