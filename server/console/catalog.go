package console

import (
	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
)

var origins = []option{
	{connector.OriginLive, "Live"}, {connector.OriginLanded, "Landed"}, {connector.OriginCaptured, "Captured"},
	{model.OriginModel, "Model"}, {model.OriginRollup, "Rollup"}, {model.OriginDerived, "Derived"},
	{model.OriginView, "View"}, {managed.OriginContributed, "Managed"},
}

func originLabel(origin string) string {
	for _, known := range origins {
		if known.Value == origin {
			return known.Label
		}
	}
	return origin
}

// CanUpload tells whether there is a page to upload files on.
func (v *visit) CanUpload() bool { return v.c.Connections != nil && v.CanWrite() }

func (c *console) catalogRoutes() {
	c.page(inSpace+"health", c.showHealth, nil)
	c.page(inSpace+"tables", c.listTables, actions{
		"restore": func(v *visit) error {
			table, err := c.Catalog.Restore(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: v.value("table")})
			return v.done(err, v.Link("tables", table.Name), "Restored from the trash.")
		},
	})
}

func (c *console) listTables(v *visit) error {
	filter := catalog.TableFilter{Search: v.Query("search"), Origin: v.Query("origin"), Owner: v.Query("owner")}
	trash := v.Query("state") == string(catalog.Trashed)
	if trash {
		filter.State = catalog.Trashed
	}
	tables, err := c.Catalog.Tables(v.ctx, v.Who, v.Space, filter, v.paging())
	if err != nil {
		return err
	}
	filtered := filter.Search+filter.Origin+filter.Owner != ""
	var lead attention
	if !trash && !filtered && v.Query("cursor") == "" { // This is the home page.
		lead = v.briefAttention()
	}
	return v.show("catalog", struct {
		*visit
		catalog.Page[catalog.Table]
		Attention       attention
		Trash, Filtered bool
		Origins, Owners []option
	}{
		v, tables, lead, trash, filtered,
		append(options("=Any origin"), origins...), []option{{"", "Anyone's"}, {v.Who.ID, "Mine"}},
	})
}

// tableNames lists the tables that the viewer can see, of one origin or of all, for a picker.
func (v *visit) tableNames(origin string) ([]option, error) {
	tables, err := all(func(page catalog.Paging) (catalog.Page[catalog.Table], error) {
		return v.c.Catalog.Tables(v.ctx, v.Who, v.Space, catalog.TableFilter{Origin: origin}, page)
	})
	return optionsOf(tables, func(t catalog.Table) string { return t.Name }), err
}
