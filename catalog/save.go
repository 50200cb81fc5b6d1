package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

const maxDefinitions = 5000

// SaveOptions apply to a whole set of definitions, or to a restore.
type SaveOptions struct {
	// Force allows a column in use to be removed or retyped. The tables that this breaks say so,
	// and do not build until they are mended.
	Force bool `json:"force,omitempty" query:"force"`
	// DryRun does all the checks, and saves nothing.
	DryRun bool `json:"dry_run,omitempty" query:"dry_run"`
}

// Change is what saving did.
type Change string

// The changes.
const (
	Created   Change = "created"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
)

// Saved is the outcome for one definition.
type Saved struct {
	Table    Table    `json:"table"`
	Change   Change   `json:"change"`
	Warnings []string `json:"warnings,omitempty"`
	// Unshared names the tables that stopped being shared with the space, since they now have or would
	// get the rows of a private one. It may include this table.
	Unshared []string `json:"unshared,omitempty"`
}

// Save creates or updates a table. A definition equal to the saved one makes no revision.
func (c *Catalog) Save(ctx context.Context, who access.Principal, space string, def Definition, opts SaveOptions) (Saved, error) {
	saved, err := c.save(ctx, who, space, []Definition{def}, opts, func(int) string { return "" })
	if err != nil {
		return Saved{}, err
	}
	return saved[0], nil
}

// SaveAll saves all of the definitions or none. They may read one another, and come in any order.
// A fault's field starts with its definition's position, as in "[2].name".
func (c *Catalog) SaveAll(ctx context.Context, who access.Principal, space string, defs []Definition, opts SaveOptions) ([]Saved, error) {
	return c.save(ctx, who, space, defs, opts, func(i int) string { return fault.Index("", i) })
}

func (c *Catalog) save(ctx context.Context, who access.Principal, space string, defs []Definition, opts SaveOptions, field func(int) string) (saved []Saved, err error) {
	if len(defs) > maxDefinitions {
		return nil, fault.TooLarge("at most %d definitions are saved at once", maxDefinitions)
	}
	err = c.attempt(ctx, space, opts.DryRun, func(ctx context.Context) error {
		space, err := c.enter(ctx, who, space)
		if err != nil {
			return err
		}
		s := &saveSet{Catalog: c, who: who, space: space, force: opts.Force, byName: map[string]*saveItem{}}
		saved, err = s.saveAll(ctx, defs, field)
		return err
	})
	if err != nil {
		return nil, err
	}
	return saved, nil
}
