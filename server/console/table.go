package console

import (
	"errors"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

const inTable = inSpace + "tables/{table}"

func (c *console) tableRoutes() {
	c.tablePage("", c.showTable, actions{
		"describe": c.describeTable,
		"collect":  c.addToDataset,
		"enable": func(v *visit) error {
			_, err := c.Catalog.SetEnabled(v.ctx, v.Who, v.ref("table"), v.checked("enabled"))
			return v.done(err, v.Here(), "Saved.")
		},
		"trash": func(v *visit) error {
			_, err := c.Catalog.Trash(v.ctx, v.Who, v.ref("table"))
			return v.done(err, v.Here(), "Moved to the trash.")
		},
		"restore": func(v *visit) error {
			_, err := c.Catalog.Restore(v.ctx, v.Who, v.ref("table"))
			return v.done(err, v.Here(), "Restored from the trash.")
		},
		"delete": func(v *visit) error {
			return v.done(c.Catalog.Delete(v.ctx, v.Who, v.ref("table")), v.Link("tables"), "Deleted permanently.")
		},
	})
	c.tablePage("/rows", c.showRows, nil)
	c.tablePage("/download", c.downloadTable, nil)
	c.tablePage("/versions", c.listVersions, actions{"restore": func(v *visit) error {
		opts := catalog.SaveOptions{Force: v.checked("force")}
		table, err := c.Catalog.RestoreVersion(v.ctx, v.Who, v.ref("table"), number(v.value("version")), opts)
		return v.done(err, v.Here(), withUnshared(fmt.Sprintf("Version %d is current again.", table.Version), table.Unshared))
	}})
	c.tablePage("/runs", c.listRuns, actions{"build": c.build, "cancel": c.cancel})
	c.tablePage("/lineage", c.showLineage, nil)
	c.tablePage("/access", c.showTableAccess, c.tableAccessActions())
}

// tableVisit is a visit to one of a table's pages, which start with the template "table-top".
type tableVisit struct {
	*visit
	Table catalog.Table
}

func (c *console) tablePage(pattern string, show func(tableVisit) error, can actions) {
	c.page(inTable+pattern, func(v *visit) error {
		table, err := c.Catalog.Table(v.ctx, v.Who, v.ref("table"))
		switch {
		case errors.Is(err, catalog.ErrNotFound):
			return v.showUnseen(catalog.KindTable)
		case err != nil:
			return err
		case table.State == catalog.Trashed && pattern != "" && pattern != "/download" && !v.Refused():
			return v.goTo(v.Link("tables", table.Name)) // That page says where it is, and restores it.
		}
		return show(tableVisit{v, table})
	}, can)
}

// Under is the address of one of the table's pages.
func (v tableVisit) Under(parts ...any) string {
	return v.Link(append([]any{"tables", v.Table.Name}, parts...)...)
}

// HasRecords tells whether the table is a managed one.
func (v tableVisit) HasRecords() bool {
	return v.c.Managed != nil && v.Table.Origin == managed.OriginContributed
}

// Tabs are the table's pages.
func (v tableVisit) Tabs() []tab {
	tabs := []tab{v.Tab("Overview", v.Under())}
	if v.Table.State != catalog.Active {
		return tabs
	}
	if v.HasRecords() {
		tabs = append(tabs, v.section("Records", v.Under("records")))
	}
	tabs = append(tabs, v.Tab("Rows", v.Under("rows")))
	if v.Table.Stored {
		tabs = append(tabs, v.Tab("Versions", v.Under("versions")))
	}
	if v.Table.Stored && !v.HasRecords() {
		tabs = append(tabs, v.Tab("Runs", v.Under("runs")))
	}
	return append(tabs, v.Tab("Lineage", v.Under("lineage")), v.Tab("Access", v.Under("access")))
}

// Definition is the address of the page that defines the table, if the viewer has one.
func (v tableVisit) Definition() string {
	switch v.Table.Origin {
	case model.OriginModel, model.OriginRollup, model.OriginView, model.OriginDerived, connector.OriginCaptured:
		if v.c.Models != nil {
			return v.Link("models", v.Table.Name)
		}
	case managed.OriginContributed:
		if v.HasRecords() && v.Admin() {
			return v.Link("managed", v.Table.Name)
		}
	}
	return ""
}

// CanDeclare tells whether the viewer can declare managed tables.
func (v *visit) CanDeclare() bool { return v.c.Managed != nil && v.Admin() }

func (c *console) showTable(v tableVisit) error {
	page := struct {
		tableVisit
		// Candidate is nil on a server that keeps no datasets.
		Candidate *release.Candidate
		Datasets  []option
		About     tableAbout
	}{tableVisit: v, About: aboutOf(v.Table)}
	v.started = asJSON(page.About)
	if v.did == "describe" {
		page.About = editing(v.visit, page.About, func(a tableAbout) tableAbout { return v.typedAbout(a, &fault.List{}) })
	}
	if c.Releases != nil {
		candidates, err := c.Releases.Candidates(v.ctx, v.Who, v.Space, v.Table.Name)
		if err != nil {
			return err
		}
		datasets, err := v.datasets()
		if err != nil {
			return err
		}
		page.Candidate = &candidates[0]
		for _, dataset := range datasets {
			if dataset.Access.Includes(access.Edit) {
				page.Datasets = append(page.Datasets, option{dataset.Name, dataset.Name})
			}
		}
	}
	return v.show("table", page)
}

// datasets lists every dataset that the viewer can see, for a picker.
func (v *visit) datasets() ([]release.Dataset, error) {
	return all(func(page catalog.Paging) (catalog.Page[release.Dataset], error) {
		return v.c.Releases.Datasets(v.ctx, v.Who, v.Space, "", page)
	})
}

func (c *console) addToDataset(v *visit) error {
	if c.Releases == nil {
		return errNoForm
	}
	dataset, err := c.Releases.AddMembers(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: v.value("dataset")}, v.path("table"))
	return v.done(err, v.Here(), "Added to the dataset "+dataset.Name+".")
}

func (c *console) showRows(v tableVisit) error {
	page := struct {
		tableVisit
		catalog.RowPage
	}{tableVisit: v}
	if !v.Table.Stored || v.Table.Version > 0 {
		err := v.request.AcquireSlot(v.ctx)
		if err == nil {
			page.RowPage, err = c.Catalog.Rows(v.ctx, v.Who, v.Table.Ref(), number(v.Query("version")), v.paging())
		}
		if err = v.explain(err); err != nil {
			return err
		}
	}
	return v.show("rows", page)
}

func (c *console) downloadTable(v tableVisit) error {
	rows, err := v.request.Read(v.ctx, func() (warehouse.Reader, error) {
		return c.Catalog.Read(v.ctx, v.Who, v.Table.Ref(), number(v.Query("version")))
	})
	if err != nil {
		return err
	}
	return v.download(v.Table.Name, v.Query("format"), rows)
}

// RefusedVersion tells whether making a version current was just refused for what it would break.
func (v tableVisit) RefusedVersion(n int) bool {
	return v.Refused() && number(v.value("version")) == n && strings.Contains(v.refusal.Error(), define.WouldBreak)
}

func (c *console) listVersions(v tableVisit) error {
	versions, err := c.Catalog.Versions(v.ctx, v.Who, v.Table.Ref(), v.paging())
	if err != nil {
		return err
	}
	return v.show("versions", struct {
		tableVisit
		catalog.Page[catalog.Version]
	}{v, versions})
}

func (c *console) listRuns(v tableVisit) error {
	runs, err := v.runs(v.Table)
	if err != nil {
		return err
	}
	return v.show("runs", struct {
		tableVisit
		Runs runList
	}{v, runs})
}
