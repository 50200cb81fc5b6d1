package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
)

type (
	// Draft is an unsaved definition of any origin.
	Draft = catalogtype.Draft
	// Shape is what a definition would make.
	Shape = catalogtype.Shape
	// Sample is some rows of a definition that has not been saved.
	Sample = catalogtype.Sample
	// ImportPreview is what an import would make of one table.
	ImportPreview = catalogtype.ImportPreview
	// ColumnChange is a column that an import would add, remove or give another type.
	ColumnChange = catalogtype.ColumnChange
	// RowChanges counts the rows that an import would add, remove and change.
	RowChanges = catalogtype.RowChanges
	// RecordChanges is what an import would do to a managed table's records.
	RecordChanges = catalogtype.RecordChanges
	// LineChange is what one row of a file would do.
	LineChange = catalogtype.LineChange
)

// Describe returns what a definition would make, and saves nothing. Unlike a dry run of
// [Catalog.Save], it does not ask whether the caller may replace the table of that name.
func (c *Catalog) Describe(ctx context.Context, who access.Principal, space string, def Definition) (Shape, error) {
	return c.parts().Definitions.Describe(ctx, authz.Drafting(who), space, def)
}

// Sample runs a definition against the current versions, under the time limit of a query, and
// returns up to limit rows: 100 if that is zero, and at most 1000. It saves nothing.
func (c *Catalog) Sample(ctx context.Context, who access.Principal, space string, def Definition, limit int) (Sample, error) {
	return c.parts().Runs.Sample(ctx, authz.Drafting(who), space, def, limit)
}

// CreateDraft starts a draft. With no Base it is based on the named table's current revision, or
// else must make a new table, so that saving it never overwrites someone's later work.
func (c *Catalog) CreateDraft(ctx context.Context, who access.Principal, space string, def Definition) (Draft, error) {
	return c.parts().Definitions.CreateDraft(ctx, authz.Drafting(who), space, def)
}

// UpdateDraft replaces a draft's definition, and drops its preview. With no Base it keeps the one
// that it had, unless its name has changed. A Revision that is not the draft's is a conflict.
func (c *Catalog) UpdateDraft(ctx context.Context, who access.Principal, space, id string, def Definition) (Draft, error) {
	return c.parts().Definitions.UpdateDraft(ctx, authz.Drafting(who), space, id, def)
}

// Draft returns one draft.
func (c *Catalog) Draft(ctx context.Context, who access.Principal, space, id string) (Draft, error) {
	return c.parts().Definitions.Draft(ctx, authz.Reading(who), space, id)
}

// Drafts lists the caller's drafts, or for an administrator everyone's, newest first.
func (c *Catalog) Drafts(ctx context.Context, who access.Principal, space string, page Paging) (Page[Draft], error) {
	return c.parts().Definitions.Drafts(ctx, authz.Reading(who), space, page)
}

// DeleteDraft removes a draft, and its preview with it.
func (c *Catalog) DeleteDraft(ctx context.Context, who access.Principal, space, id string) error {
	return c.parts().Definitions.DeleteDraft(ctx, who, space, id)
}

// SaveDraft saves a draft's definition and removes the draft. With DryRun it only validates.
func (c *Catalog) SaveDraft(ctx context.Context, who access.Principal, space, id string, opts SaveOptions) (Saved, error) {
	if opts.DryRun {
		who = authz.Drafting(who)
	}
	return c.parts().Definitions.SaveDraft(ctx, who, space, id, opts)
}

// PreviewDraft is [Catalog.Sample] for a draft, which keeps the rows until it changes or goes.
func (c *Catalog) PreviewDraft(ctx context.Context, who access.Principal, space, id string, limit int) (Sample, error) {
	return c.parts().Runs.PreviewDraft(ctx, authz.Drafting(who), space, id, limit)
}

// LastPreview returns the rows that [Catalog.PreviewDraft] kept, if the caller can still read all
// that they came from.
func (c *Catalog) LastPreview(ctx context.Context, who access.Principal, space, id string) (Sample, error) {
	return c.parts().Runs.LastPreview(ctx, authz.Reading(who), space, id)
}
