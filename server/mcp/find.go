package mcp

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/server/client"
)

func (t tools) addFinding(s *sdk.Server) {
	add(t, s, &sdk.Tool{
		Name: "search_tables", Annotations: reads(),
		Description: "Find the tables that you can read, with their descriptions and measures. With no words, list them all.",
	}, t.searchTables)
	add(t, s, &sdk.Tool{
		Name: "describe_table", Annotations: reads(),
		Description: "Give a table's columns, types, key, measures, freshness and definition. " +
			`Do not add up a column that has "repeats" or "summary": ask for a measure.`,
	}, t.describeTable)
	add(t, s, &sdk.Tool{
		Name: "status", Annotations: reads(),
		Description: "List the tables that are failed, broken, blocked, stale or damaged, each with its first cause. " +
			"Mention it when an answer comes from one of them.",
	}, t.status)
}

type searchArguments struct {
	Search string `json:"search,omitempty" jsonschema:"Words that must each occur in a name, description, keyword, column or measure."`
	limited
}

type foundTables struct {
	extent
	Tables []foundTable `json:"tables"`
}

type foundTable struct {
	Name        string                       `json:"name"`
	Label       string                       `json:"label,omitempty"`
	Description string                       `json:"description,omitempty"`
	Origin      string                       `json:"origin"`
	Measures    []catalog.MeasureDescription `json:"measures,omitempty"`
}

func (t tools) searchTables(ctx context.Context, in searchArguments) (foundTables, error) {
	query := url.Values{"search": {in.Search}, "limit": {strconv.Itoa(in.most())}}
	page, err := client.Call[catalog.Page[catalog.Table]](ctx, t.api, http.MethodGet, t.api.SpacePath("tables")+"?"+query.Encode(), nil)
	found := foundTables{Tables: make([]foundTable, len(page.Items))}
	for i, table := range page.Items {
		found.Tables[i] = foundTable{table.Name, table.Label, table.Description, table.Origin, table.Measures}
	}
	if !fit(new(budget(maxResultBytes)), &found.Tables) || page.NextCursor != "" {
		found.leaveOut("More tables match: search with more words.")
	}
	return found, err
}

type describeArguments struct {
	Table string `json:"table" jsonschema:"Its name."`
}

type describedTable struct {
	extent
	Table catalog.Table `json:"table"`
	// Definition is as save_draft takes it. It is left out if it names a table that the caller cannot see.
	Definition *catalog.Definition `json:"definition,omitempty"`
}

func (t tools) describeTable(ctx context.Context, in describeArguments) (described describedTable, err error) {
	if described.Table, err = client.Call[catalog.Table](ctx, t.api, http.MethodGet, t.api.SpacePath("tables", in.Table), nil); err != nil {
		return described, err
	}
	table, room := &described.Table, budget(maxResultBytes)
	if !fit(&room, &table.Measures) {
		described.leaveOut("The table has more measures than fit.")
	}
	if !fit(&room, &table.Columns) {
		described.leaveOut("The table has more columns than fit.")
	}
	path := t.api.SpacePath("tables", table.Name, "revisions", strconv.Itoa(table.Revision))
	revision, err := client.Call[catalog.Revision](ctx, t.api, http.MethodGet, path, nil)
	switch {
	case err != nil || revision.Body == nil:
	case room.take(revision.Body):
		described.Definition = &catalog.Definition{Origin: revision.Origin, Body: revision.Body, Base: revision.Number}
	default:
		described.leaveOut("The definition does not fit.")
	}
	return described, err
}

type spaceStatus struct {
	extent
	catalog.Status
}

func (t tools) status(ctx context.Context, _ struct{}) (status spaceStatus, err error) {
	status.Status, err = client.Call[catalog.Status](ctx, t.api, http.MethodGet, t.api.SpacePath("status"), nil)
	if room := budget(maxResultBytes); !fit(&room, &status.Tables) || !fit(&room, &status.Outdated) {
		status.Outdated = nil
		status.leaveOut("More tables need attention than fit: describe_table gives the health of any one.")
	}
	return status, err
}
