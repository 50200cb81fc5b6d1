package version

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// Read streams all the rows of one table. It has no time limit.
func (m *Manager) Read(ctx context.Context, who access.Principal, space string, want Want) (warehouse.Reader, error) {
	lease, err := m.Hold(ctx, who, space, want)
	if err != nil {
		return nil, err
	}
	return lease.Query(m.meta.Warehouse.Scan(lease.Sources[0].Relation))
}

type rowCursor struct {
	Version int   `json:"v"`
	Offset  int64 `json:"o"`
}

// Rows returns a page of one table. Later pages come from the version that the first one had.
func (m *Manager) Rows(
	ctx context.Context, who access.Principal, space string, want Want, page paging.Request,
) (catalogtype.RowPage, error) {
	window, err := paging.Open(page, rowCursor{Version: want.Version})
	if err != nil {
		return catalogtype.RowPage{}, err
	}
	foreignCursor := fault.Invalid("cursor", "is not a cursor of this list: start again without it")
	if window.After.Offset < 0 {
		return catalogtype.RowPage{}, foreignCursor
	}
	want.Version = cmp.Or(want.Version, window.After.Version)
	var source *origin.Source
	reader, err := m.Timed(ctx, who, 0, func(ctx context.Context) (warehouse.Reader, error) {
		lease, err := m.Hold(ctx, who, space, want)
		if err != nil {
			return nil, err
		}
		source = lease.Sources[0]
		if page.Cursor != "" && source.Version.Number != window.After.Version {
			lease.Close()
			return nil, foreignCursor
		}
		return lease.Query(m.PageQuery(source.Relation, source.Order(), window.After.Offset, window.Fetch()))
	})
	if err != nil {
		return catalogtype.RowPage{}, err
	}
	rows, err := warehouse.ReadAll(ctx, reader)
	if err != nil {
		return catalogtype.RowPage{}, err
	}
	next := rowCursor{source.Version.Number, window.After.Offset + int64(window.Limit)}
	return catalogtype.RowPage{Columns: source.Relation.Schema, Version: next.Version, Page: paging.Fill(window, rows,
		func(*warehouse.Row) rowCursor { return next }, func(row *warehouse.Row) warehouse.Row { return *row })}, nil
}

// PageQuery selects a page of a relation's rows, in the given order.
func (m *Manager) PageQuery(r warehouse.Relation, order []warehouse.Sort, offset int64, limit int) warehouse.Query {
	terms := make([]string, len(order))
	for i, by := range order {
		terms[i] = m.meta.Warehouse.Dialect().Quote(by.Column)
		if by.Descending {
			terms[i] += " DESC"
		}
	}
	q := m.meta.Warehouse.Scan(r)
	q.SQL += fmt.Sprintf(" ORDER BY %s LIMIT %d OFFSET %d", strings.Join(terms, ", "), limit, offset)
	return q
}

// Versions lists a table's versions, newest first.
func (m *Manager) Versions(
	ctx context.Context, who access.Principal, ref catalogtype.Ref, page paging.Request,
) (paging.Page[catalogtype.Version], error) {
	t, _, err := m.access.FindTable(ctx, who, ref, access.Read)
	if err != nil {
		return paging.Page[catalogtype.Version]{}, err
	}
	newest := paging.Descending("number", func(v *meta.Version) int { return v.Number })
	rows, err := paging.Select(ctx, m.db, page, newest, "table_id = ?", t.ID)
	if err != nil {
		return paging.Page[catalogtype.Version]{}, err
	}
	versions := paging.Map(rows, (*meta.Version).Public)
	if err := m.access.WithholdVersions(ctx, who, t.Space, rows.Items, versions.Items); err != nil {
		return paging.Page[catalogtype.Version]{}, err
	}
	lists := make([]*[]catalogtype.Input, len(versions.Items))
	for i := range lists {
		lists[i] = &versions.Items[i].Inputs
	}
	return versions, m.access.HideInputs(ctx, who, t.Space, lists...)
}
