package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
)

type (
	// Ref names a table or a dataset.
	Ref = catalogtype.Ref
	// Table is anything with a name, columns and rows.
	Table = catalogtype.Table
	// TableState is where a table is in its life.
	TableState = catalogtype.TableState
	// TableFilter narrows a list of tables.
	TableFilter = catalogtype.TableFilter
	// Version is a table's rows at one time.
	Version = catalogtype.Version
	// VersionState says whether a version's rows can still be read.
	VersionState = catalogtype.VersionState
	// Input is a table as a run found it: a stored one at a Version, or a live one at a Revision.
	Input = catalogtype.Input
)

// The states of a table, which [catalogtype.TableState] describes.
const (
	Active  = catalogtype.Active
	Trashed = catalogtype.Trashed
	Deleted = catalogtype.Deleted
	Hidden  = catalogtype.Hidden
)

// The states of a version, which [catalogtype.VersionState] describes.
const (
	Kept   = catalogtype.Kept
	Erased = catalogtype.Erased
)

// Withheld stands for a count of rows that the caller may not read. JSON leaves such a count out.
const Withheld = catalogtype.Withheld

// Table returns one table, even if it is in the trash.
func (c *Catalog) Table(ctx context.Context, who access.Principal, ref Ref) (Table, error) {
	table, err := c.parts().Health.Table(ctx, authz.Reading(who), ref)
	table.Access = authz.Usable(who, table.Space, table.Access)
	return table, err
}

// Tables lists by name the tables of a space that the caller can see.
func (c *Catalog) Tables(ctx context.Context, who access.Principal, space string, filter TableFilter, page Paging) (Page[Table], error) {
	tables, err := c.parts().Health.Tables(ctx, authz.Reading(who), space, filter, page)
	for i, table := range tables.Items {
		tables.Items[i].Access = authz.Usable(who, table.Space, table.Access)
	}
	return tables, err
}

// Versions lists a table's versions, newest first.
func (c *Catalog) Versions(ctx context.Context, who access.Principal, ref Ref, page Paging) (Page[Version], error) {
	return c.parts().Versions.Versions(ctx, authz.Reading(who), ref, page)
}

// RestoreVersion makes an older version current again. It stays so until an input or the definition
// next changes. It takes edit access, and Force if it would take away a column in use.
func (c *Catalog) RestoreVersion(ctx context.Context, who access.Principal, ref Ref, number int, opts SaveOptions) (Table, error) {
	return c.parts().Runs.RestoreVersion(ctx, who, ref, number, opts)
}

// SetEnabled switches a table on or off. A disabled table can still be read, but has no runs, and
// nothing new can use it. It takes edit access.
func (c *Catalog) SetEnabled(ctx context.Context, who access.Principal, ref Ref, enabled bool) (Table, error) {
	return c.parts().Definitions.SetEnabled(ctx, who, ref, enabled)
}

// Dependents describes what refers to a table: the tables, drafts and consumers that would stop working
// without it, and that keep it from being deleted. It names only those that the caller can see, and takes
// manage access.
func (c *Catalog) Dependents(ctx context.Context, who access.Principal, ref Ref) ([]string, error) {
	return c.parts().Definitions.Dependents(ctx, authz.Reading(who), ref)
}

// Trash takes a table out of use until it is restored. It keeps its name and its rows, and releases
// go on reading it. It takes manage access.
func (c *Catalog) Trash(ctx context.Context, who access.Principal, ref Ref) (Table, error) {
	return c.parts().Definitions.Trash(ctx, who, ref)
}

// Restore takes a table out of the trash. It takes manage access.
func (c *Catalog) Restore(ctx context.Context, who access.Principal, ref Ref) (Table, error) {
	return c.parts().Definitions.Restore(ctx, who, ref)
}

// Delete deletes a table for good, and leaves a tombstone. It is refused while a definition, a draft
// or a consumer refers to the table. Versions that a release has pinned stay readable there. It
// takes manage access.
func (c *Catalog) Delete(ctx context.Context, who access.Principal, ref Ref) error {
	return c.parts().Definitions.Delete(ctx, who, ref)
}
