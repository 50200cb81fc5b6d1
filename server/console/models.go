package console

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// definitionKind is an origin that has a workspace and an editor.
type definitionKind struct {
	Origin, Noun, Title, Purpose string
	// bind moves a definition to the editor's inputs, or back.
	bind func(binder, json.RawMessage) (model.Definition, error)
}

var definitionKinds = []definitionKind{
	{model.OriginModel, "model", "Models", "A model joins tables, defines each figure once, and is checked at every build.", bound(bindModel)},
	{model.OriginRollup, "rollup", "Rollups",
		"A rollup groups a published model by some of its columns, and totals others.", bound(bindRollup)},
	{model.OriginView, "view", "Views", "A view is declared like a model, stores nothing, and is worked out at each read.", bound(bindView)},
	{model.OriginDerived, "derived table", "Derived tables",
		"A derived table stores the result of one SELECT in the warehouse's own SQL.", bound(bindDerived)},
	{connector.OriginCaptured, "capture", "Captures", "A capture runs one query on a connection, and stores its rows.", bound(bindCapture)},
}

func (c *console) definitionKinds() []definitionKind {
	return slices.DeleteFunc(slices.Clone(definitionKinds), func(k definitionKind) bool {
		return k.Origin == connector.OriginCaptured && c.Connections == nil
	})
}

func (c *console) definitionKind(origin string) (definitionKind, error) {
	for _, kind := range c.definitionKinds() {
		if kind.Origin == origin {
			return kind, nil
		}
	}
	return definitionKind{}, fault.NotFound("a table of the origin %s is not defined here", fault.Quote(origin))
}

// Joins tells whether the kind has sources.
func (k definitionKind) Joins() bool {
	return k.Origin == model.OriginModel || k.Origin == model.OriginView
}

// IsSQL tells whether the kind is one piece of SQL.
func (k definitionKind) IsSQL() bool { return !k.Joins() && k.Origin != model.OriginRollup }

// outline is what the pages show of a definition, of whichever kind.
type outline struct {
	Name, Grain, Model, Table string
	SQL, Connection, Query    string
	Mode, Cursor              string
	Published, Private        bool
	Sources                   []model.Source
	Columns, Dimensions       []model.Column
	// Measures are a model's, or those of a rollup, which have the same fields but for the filter.
	Measures []model.Measure
	Filters  []string
	Checks   []model.Check
	Order    []warehouse.Sort
}

// outlineOf decodes a definition. It is empty if the body is withheld from the viewer.
func outlineOf(body json.RawMessage) (o outline) {
	_ = json.Unmarshal(body, &o) // What does not fit is left out, and validation reports it.
	return o
}

// Root is the table that the definition starts from, if it has one.
func (o outline) Root() string {
	for _, source := range o.Sources {
		if source.Parent == "" {
			return source.Table
		}
	}
	return cmp.Or(o.Model, o.Table)
}

// modelRoutes uses the segment "-" for pages that are not about one table, since no table has that name.
func (c *console) modelRoutes() {
	c.page(inSpace+"models", c.listModels, nil)
	c.page(inSpace+"models/-/drafts", c.listDrafts, actions{"discard": c.discardDraft})
	c.workspaceRoutes()
	c.editorRoutes()
}

// modelTabs are the kinds, and then the drafts, which are current if no kind is.
func (v *visit) modelTabs(origin string) (tabs []tab) {
	for _, kind := range v.c.definitionKinds() {
		tabs = append(tabs, tab{kind.Title, v.modelList(kind.Origin), kind.Origin == origin})
	}
	return append(tabs, v.Tab("Drafts", v.Link("models", "-", "drafts")))
}

func (v *visit) modelList(origin string) string { return v.Link("models") + "?origin=" + origin }

func (c *console) listModels(v *visit) error {
	kind, err := c.definitionKind(cmp.Or(v.Query("origin"), model.OriginModel))
	if err != nil {
		return err
	}
	tables, err := c.Catalog.Tables(v.ctx, v.Who, v.Space, catalog.TableFilter{Origin: kind.Origin, Search: v.Query("search")}, v.paging())
	if err != nil {
		return err
	}
	type item struct {
		Table   catalog.Table
		Outline outline
	}
	items := make([]item, len(tables.Items))
	for i, table := range tables.Items {
		revision, err := c.Catalog.Revision(v.ctx, v.Who, table.Ref(), table.Revision)
		if err != nil {
			return err
		}
		items[i] = item{table, outlineOf(revision.Body)}
	}
	return v.show("models", struct {
		*visit
		Kind       definitionKind
		Tabs       []tab
		Items      []item
		NextCursor string
	}{v, kind, v.modelTabs(kind.Origin), items, tables.NextCursor})
}

func (c *console) listDrafts(v *visit) error {
	drafts, err := c.Catalog.Drafts(v.ctx, v.Who, v.Space, v.paging())
	if err != nil {
		return err
	}
	return v.show("drafts", struct {
		*visit
		catalog.Page[catalog.Draft]
		Tabs []tab
	}{v, drafts, v.modelTabs("")})
}

// ownDrafts lists the viewer's, newest first.
func (v *visit) ownDrafts() ([]catalog.Draft, error) {
	drafts, err := all(func(page catalog.Paging) (catalog.Page[catalog.Draft], error) {
		return v.c.Catalog.Drafts(v.ctx, v.Who, v.Space, page)
	})
	return slices.DeleteFunc(drafts, func(d catalog.Draft) bool { return d.Owner != v.Who.ID }), err
}

func (c *console) discardDraft(v *visit) error {
	err := c.Catalog.DeleteDraft(v.ctx, v.Who, v.Space, v.Query("draft"))
	return v.done(err, v.Link("models", "-", "drafts"), "The draft is discarded.")
}

// DiscardDraft is for the template "confirm".
func (v *visit) DiscardDraft(id string) confirmation {
	address := v.Link("models", "-", "drafts") + "?" + url.Values{"do": {"discard"}, "draft": {id}}.Encode()
	return confirmation{address, "Discard", "The draft will be gone. What is already saved stays as it is."}
}
