// Package connector keeps connections to the places that data comes from.
package connector

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
)

// Config says which kinds of connection there are.
type Config struct{}

// Connections keeps a catalog's connections.
type Connections struct {
	ext *catalog.Extension
}

// Open returns the catalog's connections.
func Open(_ context.Context, cat *catalog.Catalog, _ Config) (*Connections, error) {
	return &Connections{cat.Extension()}, nil
}
