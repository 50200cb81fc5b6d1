package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// Read streams all the rows of a table at a version, or for 0 as it now stands. It has no time limit.
func (c *Catalog) Read(ctx context.Context, who access.Principal, ref Ref, version int) (warehouse.Reader, error) {
	return c.readAll(ctx, who, ref.Space, contract.Want{Table: ref.Name, Version: version})
}

// ReadPinned is [Catalog.Read] for the version that holder has pinned.
func (x extension) ReadPinned(ctx context.Context, who access.Principal, holder string, ref Ref) (warehouse.Reader, error) {
	return x.c.readAll(ctx, who, ref.Space, contract.Want{Table: ref.Name, Holder: holder})
}

func (c *Catalog) readAll(ctx context.Context, who access.Principal, space string, want contract.Want) (warehouse.Reader, error) {
	lease, err := c.hold(ctx, &who, space, []contract.Want{want})
	if err != nil {
		return nil, err
	}
	return lease.Query(c.wh.Scan(lease.sources[0].Relation))
}

// RowPage is some of a table's rows.
type RowPage struct {
	Columns warehouse.Schema
	// Version is the one that was read, and 0 for a live table.
	Version int
	Page[warehouse.Row]
}

type rowCursor struct {
	Version int   `json:"v"`
	Offset  int64 `json:"o"`
}

// Rows returns a page of a table at a version, or for 0 as it stood at the first page. Rows come in
// the table's own order if it has one, else by key, and else by all columns. A live table may
// change between pages.
func (c *Catalog) Rows(ctx context.Context, who access.Principal, ref Ref, version int, page Paging) (RowPage, error) {
	return c.readPage(ctx, who, ref.Space, contract.Want{Table: ref.Name, Version: version}, page)
}

// RowsPinned is [Catalog.Rows] for the version that holder has pinned.
func (x extension) RowsPinned(ctx context.Context, who access.Principal, holder string, ref Ref, page Paging) (RowPage, error) {
	return x.c.readPage(ctx, who, ref.Space, contract.Want{Table: ref.Name, Holder: holder}, page)
}

func (c *Catalog) readPage(ctx context.Context, who access.Principal, space string, want contract.Want, page Paging) (RowPage, error) {
	window, err := paging.Open(page, rowCursor{Version: want.Version})
	if err != nil {
		return RowPage{}, err
	}
	foreignCursor := fault.Invalid("cursor", "is not a cursor of this list: start again without it")
	if window.After.Offset < 0 {
		return RowPage{}, foreignCursor
	}
	want.Version = cmp.Or(want.Version, window.After.Version)
	var source *source
	reader, err := c.timed(ctx, 0, func(ctx context.Context) (warehouse.Reader, error) {
		lease, err := c.hold(ctx, &who, space, []contract.Want{want})
		if err != nil {
			return nil, err
		}
		source = lease.sources[0]
		if page.Cursor != "" && source.Version.Number != window.After.Version {
			lease.Close()
			return nil, foreignCursor
		}
		return lease.Query(c.pageQuery(source.Relation, source.order(), window.After.Offset, window.Fetch()))
	})
	if err != nil {
		return RowPage{}, err
	}
	rows, err := warehouse.ReadAll(ctx, reader)
	if err != nil {
		return RowPage{}, err
	}
	next := rowCursor{source.Version.Number, window.After.Offset + int64(window.Limit)}
	return RowPage{source.Relation.Schema, next.Version, paging.Fill(window, rows,
		func(*warehouse.Row) rowCursor { return next }, func(row *warehouse.Row) warehouse.Row { return *row })}, nil
}

// order is a total order on the source's rows, so that pages neither skip nor repeat.
func (s *source) order() []warehouse.Sort {
	order, tieBreak := slices.Clone(s.row.Shape.Order), s.Version.Key
	if len(tieBreak) == 0 {
		tieBreak = s.Relation.Schema.Names()
	}
	for _, column := range tieBreak {
		if !slices.ContainsFunc(order, func(by warehouse.Sort) bool { return by.Column == column }) {
			order = append(order, warehouse.Sort{Column: column})
		}
	}
	return slices.DeleteFunc(order, func(by warehouse.Sort) bool { return s.Relation.Schema.Index(by.Column) < 0 })
}

func (c *Catalog) pageQuery(r warehouse.Relation, order []warehouse.Sort, offset int64, limit int) warehouse.Query {
	terms := make([]string, len(order))
	for i, by := range order {
		terms[i] = c.wh.Dialect().Quote(by.Column)
		if by.Descending {
			terms[i] += " DESC"
		}
	}
	q := c.wh.Scan(r)
	q.SQL += fmt.Sprintf(" ORDER BY %s LIMIT %d OFFSET %d", strings.Join(terms, ", "), limit, offset)
	return q
}
