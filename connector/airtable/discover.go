package airtable

import (
	"context"
	"net/url"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

type base struct{ ID, Name string }

type table struct {
	ID, Name, Description string
	Fields                []field
}

type field struct {
	ID, Name, Type string
	// Result is what a computed field yields.
	Options struct{ Result struct{ Type string } }
}

func (d *driver) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	bases, err := d.bases(ctx)
	if err != nil {
		return nil, err
	}
	var tables []connector.SourceTable
	for _, b := range bases {
		var schema struct{ Tables []table }
		if err := d.Call(ctx, webapi.Request{Path: webapi.Path("meta", "bases", b.ID, "tables")}, &schema); err != nil {
			return nil, err
		}
		for _, t := range schema.Tables {
			tables = append(tables, t.describe(b))
		}
	}
	return tables, nil
}

func (d *driver) bases(ctx context.Context) ([]base, error) {
	all, err := webapi.All(webapi.Pages(func(offset string) ([]base, string, error) {
		r := webapi.Request{Path: "meta/bases"}
		if offset != "" {
			r.Query = url.Values{"offset": {offset}}
		}
		var page struct {
			Bases  []base
			Offset string
		}
		err := d.Call(ctx, r, &page)
		return page.Bases, page.Offset, err
	}))
	if err != nil || d.only == nil {
		return all, err
	}
	chosen := make([]base, len(d.only))
	for i, id := range d.only {
		at := slices.IndexFunc(all, func(b base) bool { return b.ID == id })
		if at < 0 {
			return nil, fault.NotFound("the token has no access to a base %s, which the option bases names", fault.Quote(id))
		}
		chosen[i] = all[at]
	}
	return chosen, nil
}

func (t table) describe(b base) connector.SourceTable {
	columns := webapi.RowColumns("record")[:2] // A record has no time of last update.
	for _, f := range t.Fields {
		native := f.Type
		if result := f.Options.Result.Type; result != "" {
			native += " of " + result
		}
		columns = append(columns, webapi.Column(f.ID, f.Name, native, f.kind()))
	}
	return connector.SourceTable{
		TableName: connector.TableName{Schema: b.Name, Name: t.Name},
		ID:        webapi.Path(b.ID, t.ID), Comment: t.Description, Columns: columns, Key: []string{"record_id"},
	}
}

// kind ignores a number's precision, which rounds only what Airtable shows.
func (f field) kind() warehouse.Kind {
	yields := f.Type
	if f.Type == "formula" || f.Type == "rollup" {
		yields = f.Options.Result.Type
		if yields == "date" {
			return warehouse.Timestamp // A computed date can have a time that is not shown.
		}
	}
	switch yields {
	case "checkbox":
		return warehouse.Boolean
	case "autoNumber", "count":
		return warehouse.Integer
	case "number", "currency", "percent", "duration", "rating":
		return warehouse.Float
	case "date":
		return warehouse.Date
	case "dateTime", "createdTime", "lastModifiedTime":
		return warehouse.Timestamp
	}
	return warehouse.String
}
