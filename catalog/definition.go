package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
)

type (
	// Definition says what a table is.
	Definition = catalogtype.Definition
	// SaveOptions apply to a whole set of definitions, or to a restore.
	SaveOptions = catalogtype.SaveOptions
	// Saved is the outcome for one definition.
	Saved = catalogtype.Saved
	// Change is what saving did.
	Change = catalogtype.Change
	// Revision is one saved state of a definition.
	Revision = catalogtype.Revision
	// Amendment changes what every origin's definition has.
	Amendment = catalogtype.Amendment
	// ColumnDescription says what one of a table's columns holds.
	ColumnDescription = catalogtype.ColumnDescription
	// MeasureDescription says what one of a model's measures is.
	MeasureDescription = catalogtype.MeasureDescription
	// Difference is one field that two revisions disagree on.
	Difference = catalogtype.Difference
	// Duration is a [time.Duration] that is written as text, such as 90s, 12h or 30d.
	Duration = catalogtype.Duration
)

// What saving did.
const (
	Created   = catalogtype.Created
	Updated   = catalogtype.Updated
	Unchanged = catalogtype.Unchanged
)

// BaseNew is the Base of a definition that must make a table.
const BaseNew = catalogtype.BaseNew

// Define encodes an origin's struct as a definition.
func Define(origin string, body any) (Definition, error) { return define.Encode(origin, body) }

// Save creates or updates a table. A definition equal to the saved one makes no revision.
func (c *Catalog) Save(ctx context.Context, who access.Principal, space string, def Definition, opts SaveOptions) (Saved, error) {
	return c.parts().Definitions.Save(ctx, who, space, def, opts)
}

// SaveAll saves all of the definitions or none. They may read one another, and come in any order.
// A fault's field starts with its definition's position, as in "[2].name".
func (c *Catalog) SaveAll(ctx context.Context, who access.Principal, space string, defs []Definition, opts SaveOptions) ([]Saved, error) {
	return c.parts().Definitions.SaveAll(ctx, who, space, defs, opts)
}

// Amend saves a table's definition again with some fields changed, whatever its origin.
func (c *Catalog) Amend(ctx context.Context, who access.Principal, ref Ref, changes Amendment) (Saved, error) {
	return c.parts().Definitions.Amend(ctx, who, ref, changes)
}

// Revision returns one revision of a table's definition, or for number 0 the current one.
func (c *Catalog) Revision(ctx context.Context, who access.Principal, ref Ref, number int) (Revision, error) {
	return c.parts().Definitions.Revision(ctx, authz.Reading(who), ref, number)
}

// Revisions lists a table's revisions, newest first.
func (c *Catalog) Revisions(ctx context.Context, who access.Principal, ref Ref, page Paging) (Page[Revision], error) {
	return c.parts().Definitions.Revisions(ctx, authz.Reading(who), ref, page)
}

// CompareRevisions lists what changed between two revisions, where 0 is the current one. Items of a
// list that have a name or an alias are matched by it, as in "columns[revenue].expr".
func (c *Catalog) CompareRevisions(ctx context.Context, who access.Principal, ref Ref, from, to int) ([]Difference, error) {
	return c.parts().Definitions.CompareRevisions(ctx, authz.Reading(who), ref, from, to)
}

// RestoreRevision saves an old revision's definition as a new revision. A model stays as published and as active as it is.
func (c *Catalog) RestoreRevision(ctx context.Context, who access.Principal, ref Ref, number int, opts SaveOptions) (Saved, error) {
	return c.parts().Definitions.RestoreRevision(ctx, who, ref, number, opts)
}
