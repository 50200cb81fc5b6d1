package console

import (
	"cmp"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
)

var errWithheld = fault.Forbidden("the definition names a table that you cannot see")

// workspace is a visit to the pages of a saved definition, which start with "workspace-top".
type workspace struct {
	*visit
	Table   catalog.Table
	Kind    definitionKind
	Outline outline
	// Withheld is set if the viewer may not read the definition.
	Withheld bool
	// Latest are the newest runs.
	Latest runList
}

func (c *console) workspaceRoutes() {
	c.workspacePage("", c.showOverview, actions{
		"validate": readOnly(c.validateSaved),
		"preview":  readOnly(c.previewSaved),
		"publish":  c.publishModel,
		"activate": func(v *visit) error {
			_, err := c.Catalog.SetEnabled(v.ctx, v.Who, v.ref("table"), v.checked("active"))
			return v.done(err, v.Here(), "Saved.")
		},
		"delete": func(v *visit) error {
			table, err := c.Catalog.Trash(v.ctx, v.Who, v.ref("table"))
			return v.done(err, v.modelList(table.Origin), "Moved to the catalog's trash, from where it can be restored.")
		},
	})
	c.workspacePage("/sources", func(w workspace) error {
		suggestions, err := w.suggestJoins(w.Outline.Sources)
		if err != nil {
			return err
		}
		return w.show("workspace-sources", struct {
			workspace
			Suggestions []suggestedJoin
		}{w, suggestions})
	}, actions{})
	c.workspacePage("/columns", func(w workspace) error { return w.show("workspace-columns", w) }, actions{})
	c.workspacePage("/filters", func(w workspace) error { return w.show("workspace-filters", w) }, actions{})
	c.workspacePage("/builds", func(w workspace) error {
		runs, err := w.runs(w.Table)
		if err != nil {
			return err
		}
		return w.show("workspace-builds", struct {
			workspace
			Runs runList
		}{w, runs})
	}, actions{"build": c.build})
	c.workspacePage("/revisions", c.listRevisions, actions{"restore": c.restoreRevision})
}

// workspacePage adds "cancel" to the actions, since each page shows a build's progress.
func (c *console) workspacePage(pattern string, show func(workspace) error, can actions) {
	can["cancel"] = c.cancel
	c.page(inSpace+"models/{table}"+pattern, func(v *visit) error { return c.inWorkspace(v, show) }, can)
}

func (c *console) inWorkspace(v *visit, show func(workspace) error) (err error) {
	w := workspace{visit: v}
	if w.Table, err = c.Catalog.Table(v.ctx, v.Who, v.ref("table")); err != nil {
		return err
	}
	w.Kind, err = c.definitionKind(w.Table.Origin)
	if err != nil || w.Table.State != catalog.Active {
		return v.goTo(v.Link("tables", w.Table.Name))
	}
	revision, err := c.Catalog.Revision(v.ctx, v.Who, w.Table.Ref(), w.Table.Revision)
	if err != nil {
		return err
	}
	runs, err := c.Catalog.Runs(v.ctx, v.Who, w.Table.Ref(), catalog.Paging{Limit: pageSize})
	if err != nil {
		return err
	}
	w.Outline, w.Withheld, w.Latest = outlineOf(revision.Body), revision.Body == nil, runList{v, runs, w.Table}
	return show(w)
}

// Under is the address of one of the workspace's pages.
func (w workspace) Under(parts ...any) string {
	return w.Link(append([]any{"models", w.Table.Name}, parts...)...)
}

// Tabs are the pages that the kind has.
func (w workspace) Tabs() (tabs []tab) {
	add := func(shown bool, label string, part ...any) {
		if shown {
			tabs = append(tabs, w.Tab(label, w.Under(part...)))
		}
	}
	add(true, "Overview")
	add(w.Kind.Joins() && !w.Withheld, "Sources", "sources")
	add(true, "Columns", "columns")
	add(!w.Kind.IsSQL() && !w.Withheld, "Filters", "filters")
	add(w.Table.Buildable, "Build history", "builds")
	add(true, "Revisions", "revisions")
	return tabs
}

// shownColumn is a column as it is declared, with its type if it is visible.
type shownColumn struct {
	model.Column
	Type, Role, Filter string
	Hidden             bool
}

// Columns are those that the definition declares, or else the table's own. Its measures come last.
func (w workspace) Columns() (columns []shownColumn) {
	add := func(role string, declared ...model.Column) {
		for _, column := range declared {
			shown := shownColumn{Column: column, Role: role, Hidden: hiddenColumn(column)}
			if found, err := w.Table.Columns.Find(column.Name); err == nil && !shown.Hidden {
				shown.Type = found.Type.String()
			}
			columns = append(columns, shown)
		}
	}
	if w.Kind.IsSQL() || w.Withheld {
		for _, c := range w.Table.Columns {
			add("", model.Column{Name: c.Name, Label: c.Label, Description: c.Description, Key: slices.Contains(w.Table.Key, c.Name)})
		}
		return columns
	}
	add("", w.Outline.Columns...)
	add("Dimension", w.Outline.Dimensions...)
	for i, m := range w.Outline.Measures {
		add("Measure", model.Column{
			Name: m.Name, Label: m.Label, Description: m.Description, Expr: m.Expr, Aggregate: m.Aggregate, Repeats: m.Repeats,
		})
		if shown := &columns[len(columns)-1]; i < len(w.Table.Measures) {
			shown.Type, shown.Filter = w.Table.Measures[i].Type.String(), m.Filter
		}
	}
	return columns
}

func (c *console) showOverview(w workspace) error { return c.showTrial(w, nil) }

func (c *console) showTrial(w workspace, found *trial) error {
	drafts, err := w.ownDrafts()
	if err != nil {
		return err
	}
	return w.show("workspace", struct {
		workspace
		Trial  *trial
		Drafts []catalog.Draft
	}{w, found, slices.DeleteFunc(drafts, func(d catalog.Draft) bool { return d.Name != w.Table.Name })})
}

// savedDefinition returns the current definition of the table in the address.
func (v *visit) savedDefinition() (catalog.Definition, error) {
	revision, err := v.c.Catalog.Revision(v.ctx, v.Who, v.ref("table"), 0)
	if err == nil && revision.Body == nil {
		err = errWithheld
	}
	return catalog.Definition{Origin: revision.Origin, Body: revision.Body, Base: revision.Number, TableID: revision.TableID}, err
}

// publishModel sets only the field Published, on the revision that the viewer saw.
func (c *console) publishModel(v *visit) error {
	saved, err := model.Get[model.Model](v.ctx, c.Models, v.Who, v.ref("table"))
	if err != nil || saved.Definition == nil {
		return cmp.Or(err, errWithheld)
	}
	saved.Definition.Published = v.checked("published")
	def, err := saved.Definition.Definition()
	if err != nil {
		return err
	}
	def.Base = cmp.Or(number(v.value("base")), saved.Table.Revision)
	def.TableID = v.value("table_id")
	_, err = c.Catalog.Save(v.ctx, v.Who, v.Space, def, catalog.SaveOptions{})
	if saved.Definition.Published {
		return v.done(err, v.Here(), "Published. Rollups can now bind to it, and its schedule runs.")
	}
	return v.done(err, v.Here(), "No longer published. Its rollups go on reading it.")
}
