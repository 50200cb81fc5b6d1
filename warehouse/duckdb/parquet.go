package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) Parquet(ctx context.Context, s warehouse.Statement) (io.ReadCloser, error) {
	if err := os.MkdirAll(d.staging(), 0o700); err != nil {
		return nil, fault.Disk(err)
	}
	s, _, err := d.guarded(ctx, s)
	if err != nil {
		return nil, err
	}
	columns := make([]string, len(s.Schema))
	for i, c := range s.Schema {
		name := dialect.Quote(c.Name)
		columns[i] = "q." + name
		if c.Type.Kind == warehouse.Timestamp {
			columns[i] = "make_timestamptz(epoch_us(q." + name + ")) AS " + name // The file then says that it is in UTC.
		}
	}
	path := filepath.Join(d.staging(), naming.NewID()+".parquet")
	const options = "FORMAT parquet, COMPRESSION snappy, WRITE_BLOOM_FILTER false"
	sql := fmt.Sprintf("COPY (SELECT %s FROM (%s) AS q) TO %s (%s)", strings.Join(columns, ", "), conform(s), text(path), options)
	_, err = d.all(ctx, sql, s.Params, warehouse.Integer)
	var file *os.File
	if err == nil {
		file, err = os.Open(path)
	}
	if err != nil {
		_ = os.Remove(path) // There may be none.
		return nil, err
	}
	return stagedFile{file}, nil
}

type stagedFile struct{ *os.File }

func (f stagedFile) Close() error { return errors.Join(f.File.Close(), os.Remove(f.Name())) }
