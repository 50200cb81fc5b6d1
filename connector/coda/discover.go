package coda

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/warehouse"
)

// listOf starts the native type of a column whose cells hold several values.
const listOf = "list of "

// named is a doc or a table.
type named struct{ ID, Name string }

type column struct {
	ID, Name string
	Format   struct {
		Type    string
		IsArray bool
	}
}

func (d *driver) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	docs, err := d.docs(ctx)
	if err != nil {
		return nil, err
	}
	var all []connector.SourceTable
	for _, doc := range docs {
		tables, err := d.tables(ctx, doc)
		// One doc that is listed but cannot be opened does not stop the syncs of the others.
		closed := slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusGone}, webapi.RefusalIn(err).Status)
		if err != nil && (!closed || d.only != nil) {
			return nil, err
		}
		all = append(all, tables...)
	}
	return all, nil
}

func (d *driver) docs(ctx context.Context) ([]named, error) {
	if d.only == nil {
		return webapi.All(list[named](ctx, d, webapi.Request{Path: "docs", Query: url.Values{"limit": {"100"}}, Pace: d.listing}))
	}
	docs := make([]named, len(d.only))
	for i, id := range d.only {
		if err := d.Call(ctx, webapi.Request{Path: webapi.Path("docs", id)}, &docs[i]); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// tables leaves out views, which show the same rows again.
func (d *driver) tables(ctx context.Context, doc named) ([]connector.SourceTable, error) {
	found, err := webapi.All(list[named](ctx, d, webapi.Request{
		Path: webapi.Path("docs", doc.ID, "tables"), Query: url.Values{"tableTypes": {"table"}, "limit": {"100"}},
	}))
	if err != nil {
		return nil, err
	}
	tables := make([]connector.SourceTable, len(found))
	for i, t := range found {
		id := webapi.Path(doc.ID, "tables", t.ID)
		columns, err := webapi.All(list[column](ctx, d, webapi.Request{Path: "docs/" + id + "/columns", Query: url.Values{"limit": {"100"}}}))
		if err != nil {
			return nil, err
		}
		tables[i] = connector.SourceTable{
			TableName: connector.TableName{Schema: doc.Name, Name: t.Name}, ID: id, Key: []string{"row_id"},
			Columns: webapi.RowColumns("row"),
		}
		for _, c := range columns {
			tables[i].Columns = append(tables[i].Columns, c.describe())
		}
	}
	return tables, nil
}

func (c column) describe() connector.SourceColumn {
	native, kind := c.Format.Type, warehouse.String
	if c.Format.IsArray {
		native = listOf + native
	}
	switch native {
	case "checkbox":
		kind = warehouse.Boolean
	case "number", "percent", "currency", "slider", "scale":
		kind = warehouse.Float
	case "date":
		kind = warehouse.Date
	case "dateTime":
		kind = warehouse.Timestamp
	}
	return webapi.Column(c.ID, c.Name, native, kind)
}
