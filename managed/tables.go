// Package managed keeps tables whose records people type in.
package managed

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
)

// Tables keeps a catalog's managed tables.
type Tables struct {
	ext *catalog.Extension
}

// Open returns the catalog's managed tables.
func Open(_ context.Context, cat *catalog.Catalog) (*Tables, error) {
	return &Tables{cat.Extension()}, nil
}
