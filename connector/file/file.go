// Package file lands files as tables.
//
// Types are inferred from the whole file, so a late row cannot be misread: 0.99 is a decimal, and
// 0171 stays text. An empty field is NULL, and "" is the empty string. A file that cannot be read
// whole fails with its line, and changes nothing.
package file

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/tabular"
)

// Options adjust an import.
type Options struct {
	// Name is the file's name, for errors.
	Name string
	catalog.LoadOptions
}

// Import makes a CSV file a new version of a landed table, creating the table if need be. A column
// keeps its type if every value fits that.
func Import(ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, content io.Reader, opts Options) (catalog.Run, error) {
	return cat.Extension().Land(ctx, who, table, opts.LoadOptions, func(ctx context.Context, job *catalog.Job) (catalog.Output, error) {
		out, err := load(ctx, job, content)
		if err != nil && opts.Name != "" {
			err = inFile(opts.Name, err)
		}
		return out, err
	})
}

func load(ctx context.Context, job *catalog.Job, content io.Reader) (catalog.Output, error) {
	f, err := tabular.Spool(ctx, "", content)
	if err != nil {
		return catalog.Output{}, err
	}
	defer f.Close()
	t, err := f.Table(ctx, tabular.Options{}, job.Table.Columns)
	if err != nil {
		return catalog.Output{}, err
	}
	rows := t.Rows()
	defer rows.Close()
	stored, err := job.Load(ctx, rows)
	return catalog.Output{Stored: stored}, err
}

func inFile(name string, err error) error {
	invalid, ok := errors.AsType[*catalog.InvalidError](err)
	if !ok {
		return fmt.Errorf("%s: %w", name, err)
	}
	var faults fault.List
	for _, f := range invalid.Faults {
		faults.Add("", "%s: %s", name, f)
	}
	return faults.Err()
}
