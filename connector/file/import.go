package file

import (
	"context"
	"io"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/warehouse"
)

// Options adjust an import.
type Options struct {
	// Name is the file's name, for errors and to settle what its content does not.
	Name string
	// Read is remembered in the table's definition. What it leaves empty stays as it was.
	Read warehouse.FileOptions
	// Forget starts afresh, without the remembered options or the columns' present types. With rows that are appended
	// or merged, it only confirms that the file's units mean the same as the table's.
	Forget bool
	// Progress, if set, is called often, in the caller's goroutine, once the file has arrived.
	Progress func(Progress)
	catalog.LoadOptions
}

// Progress is how far an import has come. A file is checked from end to end, and then loaded.
type Progress struct {
	Table string `json:"table"`
	Rows  int64  `json:"rows"`
	// Total is zero while the file is checked.
	Total int64 `json:"total,omitempty"`
}

// Import makes a file a new version of an imported table, creating the table if need be. A column
// keeps its type if every value fits that. Of a file with several tables, Read.Sheet must pick one.
func Import(
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, content io.Reader, opts Options,
) (catalog.Run, error) {
	return (*core.Catalog)(cat).Parts().Imports.ImportFile(ctx, who, table, content, opts.forLanding())
}

// ImportAll is [Import], except that a workbook or zip with several tables makes one for each, named
// as the table with _ and the sheet's or entry's name. That is so only while no table has the name
// itself.
//
// All of them are read through before any is stored, so a fault in the file changes nothing. Each is
// then a run of its own, and one that fails, on its key for example, leaves those before it.
func ImportAll(
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, content io.Reader, opts Options,
) ([]catalog.Run, error) {
	return (*core.Catalog)(cat).Parts().Imports.ImportAll(ctx, who, table, content, opts.forLanding())
}

// Preview says what [ImportAll] would do to each table: its columns and types, its first rows, and what would
// change. It gives the refusal that the import would give, and stores nothing.
func Preview(
	ctx context.Context, cat *catalog.Catalog, who access.Principal, table catalog.Ref, content io.Reader, opts Options,
) ([]catalog.ImportPreview, error) {
	return (*core.Catalog)(cat).Parts().Imports.Preview(ctx, who, table, content, opts.forLanding())
}

func (opts Options) forLanding() load.FileOptions {
	landing := load.FileOptions{Name: opts.Name, Read: opts.Read, Forget: opts.Forget, LoadOptions: opts.LoadOptions}
	if opts.Progress != nil {
		landing.Progress = func(table string, rows, total int64) { opts.Progress(Progress{table, rows, total}) }
	}
	return landing
}
