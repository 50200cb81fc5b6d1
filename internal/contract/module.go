package contract

import (
	"context"
	"time"
)

// Module is what a package adds to the catalog. Hosts open the package, which does this for them.
type Module[Table any] struct {
	// Name identifies the module's migrations. Registering again under a name replaces that module.
	Name string
	// Migrations are numbered steps of SQL that make the module's own tables, whose names start
	// with vintage_. A released step is never changed.
	Migrations []string
	// Origins are by name.
	Origins map[string]Origin[Table]
	// Importers finish interrupted imports, by kind.
	Importers map[string]Importer
	// Chores run while a runner does. Every answer must be right without them.
	Chores []Chore
	// Digest returns the digest that the module has recorded for a version, or nothing.
	Digest func(ctx context.Context, tableID string, version int) (string, error)
	// HolderName says what to call one of the module's holders of pins. It is empty for any other.
	HolderName func(ctx context.Context, holder string) (string, error)
	// DeleteSpace removes the module's rows for a space, in the transaction that deletes it.
	DeleteSpace func(ctx context.Context, space string) error
}

// Chore is background work that is done again and again.
type Chore struct {
	Name  string
	Every time.Duration
	Do    func(context.Context) error
}
