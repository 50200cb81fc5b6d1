package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/warehouse"
)

type (
	// Query is one SELECT over the tables of a space, in the warehouse's own dialect.
	Query = catalogtype.Query
	// RowPage is some of a table's rows.
	RowPage = catalogtype.RowPage
	// TableSchema is a table as a query finds it.
	TableSchema = catalogtype.TableSchema
)

// Query runs q against the versions that are current as it starts. It runs until its reader is
// closed, ctx ends or its time is up, which is [ErrTooLarge].
//
// SQL that writes, or reaches a file, the network, a setting or a physical table, is [ErrInvalid].
func (c *Catalog) Query(ctx context.Context, who access.Principal, q Query) (warehouse.Reader, error) {
	who = authz.Reading(who)
	scope, err := c.parts().Plans.Scope(ctx, who, q.Space, q.Plan)
	if err != nil {
		return nil, err
	}
	return c.parts().Versions.Query(ctx, who, q, scope)
}

// DescribeQuery returns the columns that q would have. It makes the checks of [Catalog.Query], and reads no row.
func (c *Catalog) DescribeQuery(ctx context.Context, who access.Principal, q Query) (warehouse.Schema, error) {
	who = authz.Reading(who)
	scope, err := c.parts().Plans.Scope(ctx, who, q.Space, q.Plan)
	if err != nil {
		return nil, err
	}
	return c.parts().Versions.Describe(ctx, who, q, scope)
}

// Columns returns the columns that a query finds in a table, if the caller may read its rows. They are the current
// version's, which differ from the definition's between a change and the next build.
func (c *Catalog) Columns(ctx context.Context, who access.Principal, table Ref) (warehouse.Schema, error) {
	return c.parts().Versions.Columns(ctx, authz.Reading(who), table, nil)
}

// Schemas lists by name all the tables of a space that the caller can see, for a tool that writes SQL.
func (c *Catalog) Schemas(ctx context.Context, who access.Principal, space string) ([]TableSchema, error) {
	return c.parts().Versions.Schemas(ctx, authz.Reading(who), space)
}

// Select runs q and collects its rows, as [warehouse.Collect] does.
func Select[T any](ctx context.Context, c *Catalog, who access.Principal, q Query) ([]T, error) {
	rows, err := c.Query(ctx, who, q)
	if err != nil {
		return nil, err
	}
	return warehouse.Collect[T](ctx, rows)
}

// Read streams all the rows of a table at a version, or for 0 as it now stands. It has no time limit.
func (c *Catalog) Read(ctx context.Context, who access.Principal, ref Ref, number int) (warehouse.Reader, error) {
	return c.parts().Versions.Read(ctx, authz.Reading(who), ref.Space, version.Want{Table: ref.Name, Version: number})
}

// Rows returns a page of a table at a version, or for 0 as it stood at the first page. Rows come in
// the table's own order if it has one, else by key, and else by all columns. A live table may
// change between pages.
func (c *Catalog) Rows(ctx context.Context, who access.Principal, ref Ref, number int, page Paging) (RowPage, error) {
	return c.parts().Versions.Rows(ctx, authz.Reading(who), ref.Space, version.Want{Table: ref.Name, Version: number}, page)
}

// Dialect is the SQL in which a [Query] is written.
func (c *Catalog) Dialect() warehouse.Dialect { return c.parts().Meta.Warehouse.Dialect() }
