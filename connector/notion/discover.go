package notion

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// endOf ends the id of the column that has the other end of a date's range.
const endOf = " end"

type dataSource struct {
	ID    string
	Title []struct {
		PlainText string `json:"plain_text"`
	}
	InTrash    bool `json:"in_trash"`
	Properties map[string]definition
}

func (d *driver) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	sources, err := d.search(ctx)
	if err != nil {
		return nil, err
	}
	var tables []connector.SourceTable
	for _, source := range sources {
		if source.Properties == nil || source.Title == nil { // A search may give only part of an object.
			if err := d.Call(ctx, webapi.Request{Path: webapi.Path("data_sources", source.ID)}, &source); err != nil {
				return nil, err
			}
		}
		if len(source.Properties) == 0 {
			return nil, webapi.Incomplete("Notion gave no properties for the data source %s", source.ID)
		}
		if !source.InTrash {
			tables = append(tables, source.describe())
		}
	}
	return tables, nil
}

func (d *driver) search(ctx context.Context) (sources []dataSource, err error) {
	if d.only != nil {
		for _, id := range d.only {
			sources = append(sources, dataSource{ID: id})
		}
		return sources, nil
	}
	type filter struct {
		Property string `json:"property"`
		Value    string `json:"value"`
	}
	return webapi.All(webapi.Pages(func(cursor string) ([]dataSource, string, error) {
		var reply listing[dataSource]
		err := d.Call(ctx, webapi.Request{Path: "search", JSON: struct {
			paging
			Filter filter `json:"filter"`
		}{paging{pageSize, cursor}, filter{"object", "data_source"}}}, &reply)
		if err != nil {
			return nil, "", err
		}
		if reply.Status.Type == "incomplete" {
			return nil, "", fault.Unavailable("Notion's search is incomplete: name what to read in the option data_sources")
		}
		return reply.page()
	}))
}

// describe puts the title first and the rest by id, an order that a rename leaves alone.
func (s dataSource) describe() connector.SourceTable {
	table := connector.SourceTable{ID: s.ID, Key: []string{"page_id"}, Columns: webapi.RowColumns("page")}
	for _, part := range s.Title {
		table.Name += part.PlainText
	}
	table.Name = cmp.Or(table.Name, "Untitled")
	rank := func(name string) string {
		if p := s.Properties[name]; p.Type != "title" {
			return p.ID
		}
		return ""
	}
	for _, name := range slices.SortedFunc(maps.Keys(s.Properties), func(a, b string) int { return cmp.Compare(rank(a), rank(b)) }) {
		p := s.Properties[name]
		if p.Type == "button" { // It has no value.
			continue
		}
		table.Columns = append(table.Columns, webapi.Column(p.ID, name, p.Type, kindOf(p.Type)))
		if p.Type == "date" {
			table.Columns = append(table.Columns, webapi.Column(p.ID+endOf, name+endOf, p.Type, warehouse.Timestamp))
		}
	}
	return table
}

// kindOf leaves formulas and rollups as text, since the schema does not say what they yield.
func kindOf(propertyType string) warehouse.Kind {
	switch propertyType {
	case "checkbox":
		return warehouse.Boolean
	case "number":
		return warehouse.Float
	case "date", "created_time", "last_edited_time":
		return warehouse.Timestamp
	}
	return warehouse.String
}
