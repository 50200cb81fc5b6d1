package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// editorPage is an editor with all that it offers to pick from.
type editorPage struct {
	*draftEditor
	Outline                     outline
	Tables, Models, Connections []option
	Suggestions                 []suggestedJoin
	Offers                      []sourceOffer
	// Capturable are the tables of a capture's connection.
	Capturable []connector.Capturable
}

// suggestedJoin has the value of the button that adds it.
type suggestedJoin struct {
	model.Suggestion
	Value string
}

// sourceOffer is the columns of one source that can be picked.
type sourceOffer struct {
	Table, Alias string
	Columns      []columnOffer
	// Measures are those of a rollup's model that it does not have yet.
	Measures []string
}

type columnOffer struct {
	warehouse.Column
	Expr string
}

func (e *draftEditor) outline() outline {
	_, def, _ := e.read() // The valid inputs are still read if one is at fault.
	return outlineOf(def.Body)
}

func (e *draftEditor) draw() (err error) {
	page := editorPage{draftEditor: e, Outline: e.outline()}
	if err := page.findChoices(); err != nil {
		return err
	}
	if page.Offers, err = e.offers(page.Outline); err != nil {
		return err
	}
	if page.Suggestions, err = e.suggestJoins(page.Outline.Sources); err != nil {
		return err
	}
	return e.show("editor", page)
}

// Aliases are what a source can be joined to.
func (p editorPage) Aliases() []option { return optionsOf(p.Outline.Sources, aliasOf) }

func aliasOf(s model.Source) string { return naming.Name(cmp.Or(s.Alias, s.Table)) }

func (p *editorPage) findChoices() error {
	tables, err := p.tableNames("")
	if err != nil {
		return err
	}
	p.Tables = append(options("=Choose a table"), tables...)
	switch p.Kind.Origin {
	case model.OriginRollup:
		models, err := p.tableNames(model.OriginModel)
		p.Models, p.Tables[0].Label = append(options("=Choose a model"), models...), "None"
		return err
	case connector.OriginCaptured:
		linked, err := all(func(page catalog.Paging) (catalog.Page[connector.Connection], error) {
			return p.c.Connections.Linked(p.ctx, p.Who, p.Space, page)
		})
		p.Connections = append(options("=Choose a connection"), optionsOf(linked, func(c connector.Connection) string { return c.Name })...)
		if err != nil || len(linked) == 0 {
			return err
		}
		if p.Outline.Connection == "" && len(linked) == 1 {
			p.Outline.Connection = linked[0].Name
			p.typed.Set("connection", linked[0].Name)
		}
		if p.Capturable, err = p.c.Connections.Capturable(p.ctx, p.Who, p.Space, p.Outline.Connection); !fault.Refused(err) {
			return err
		}
	}
	return nil
}

// suggestJoins returns joins that could be added, or none if the sources are invalid.
func (v *visit) suggestJoins(sources []model.Source) (joins []suggestedJoin, _ error) {
	if len(sources) == 0 || sources[0].Table == "" {
		return nil, nil
	}
	suggestions, err := v.c.Models.SuggestJoins(v.ctx, v.Who, v.Space, sources)
	if err != nil && !fault.Refused(err) {
		return nil, err
	}
	for _, suggestion := range suggestions {
		joins = append(joins, suggestedJoin{suggestion, asJSON(suggestion.Source)})
	}
	return joins, nil
}

func (e *draftEditor) addJoin() error {
	sources := make([]model.Source, 1)
	if err := origin.Decode(json.RawMessage(e.value("join")), &sources[0]); err != nil {
		return err
	}
	bindRows(binder{v: e.visit}, "sources", &sources, bindSource)
	return nil
}

// Picked tells whether a column's box is ticked.
func (e *draftEditor) Picked(expression string) bool {
	return slices.Contains(e.typed["pick"], expression)
}

// offers lists the columns to pick from, without those that a model or view has already.
// A rollup may measure one twice.
func (e *draftEditor) offers(o outline) (offers []sourceOffer, _ error) {
	used := map[string]bool{}
	for _, column := range o.Columns {
		used[cmp.Or(column.Expr, column.Name)] = true
	}
	sources := o.Sources
	if e.Kind.Origin == model.OriginRollup {
		sources = []model.Source{{Table: o.Root()}}
	}
	for _, source := range sources {
		table, err := e.c.Catalog.Table(e.ctx, e.Who, catalog.Ref{Space: e.Space, Name: source.Table})
		if err != nil && !fault.Refused(err) {
			return nil, err
		}
		offer := sourceOffer{Table: table.Name, Alias: aliasOf(source)}
		for _, column := range table.Columns {
			text := nameInExpression(column.Name)
			if e.Kind.Joins() {
				text = nameInExpression(offer.Alias) + "." + text
			}
			if !used[text] && !used[column.Name] {
				offer.Columns = append(offer.Columns, columnOffer{column, text})
			}
		}
		for _, m := range table.Measures {
			if !e.Kind.Joins() && !slices.ContainsFunc(o.Measures, func(has model.Measure) bool { return naming.Same(has.Name, m.Name) }) {
				offer.Measures = append(offer.Measures, m.Name)
			}
		}
		if len(offer.Columns)+len(offer.Measures) > 0 {
			offers = append(offers, offer)
		}
	}
	return offers, nil
}

// nameInExpression quotes a name only if the language would read it as something else.
func nameInExpression(name string) string {
	scope := []expr.Source{{Columns: warehouse.Schema{{Name: name, Type: warehouse.Type{Kind: warehouse.Integer}}}}}
	if e, err := expr.Compile(name, scope); err == nil && len(e.Columns()) == 1 {
		return name
	}
	return `"` + name + `"`
}

// addColumns adds the ticked columns to the list that the button names. With none named, the
// page is only drawn again, with what its sources now offer.
func (e *draftEditor) addColumns() error {
	if e.value("to") == "" {
		return nil
	}
	return e.addTickedTo(e.value("to"))
}

// addTicked adds what is ticked, where it is plain which list that goes in.
func (e *draftEditor) addTicked() error {
	switch {
	case len(e.typed["pick"])+len(e.typed["pick_measure"]) == 0:
		return nil
	case e.Kind.Joins():
		return e.addTickedTo("columns")
	case e.typed.Has("pick"):
		return fault.Invalid("", "Some columns are ticked. Press Add as dimensions or Add as measures, or untick them.")
	}
	return e.addTickedTo("measures")
}

// MeasurePicked tells whether the box of a model's measure is ticked.
func (e *draftEditor) MeasurePicked(name string) bool {
	return slices.Contains(e.typed["pick_measure"], name)
}

// addTickedTo adds the ticked columns to a list, and a model's ticked measures to the measures.
func (e *draftEditor) addTickedTo(list string) error {
	o := e.outline()
	offers, err := e.offers(o)
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, column := range slices.Concat(o.Columns, o.Dimensions) {
		taken[naming.Name(column.Name)] = true
	}
	var measures []model.Column
	for _, name := range e.typed["pick_measure"] {
		measures, taken[name] = append(measures, model.Column{Name: name}), true
	}
	if !e.Kind.Joins() { // A model's measure may have the name of a column.
		for _, m := range o.Measures {
			taken[naming.Name(m.Name)] = true
		}
	}
	var added []model.Column
	for _, source := range offers {
		for _, offer := range source.Columns {
			if !e.Picked(offer.Expr) {
				continue
			}
			column := model.Column{Name: offer.Name, Label: offer.Label, Expr: offer.Expr}
			switch {
			case list == "measures" && numeric(offer.Type):
				column.Aggregate = model.Sum
			case list == "measures":
				column.Name, column.Label, column.Aggregate = offer.Name+"_count", "", model.CountDistinct
			case taken[column.Name] && e.Kind.Joins():
				column.Name, column.Label = source.Alias+"_"+offer.Name, ""
			}
			for n, stem := 2, column.Name; taken[column.Name]; n++ {
				column.Name, column.Label = fmt.Sprint(stem, "_", n), ""
			}
			added, taken[column.Name] = append(added, column), true
		}
	}
	bindRows(binder{v: e.visit}, list, &added, bindRollupColumn)
	bindRows(binder{v: e.visit}, "measures", &measures, bindRollupColumn)
	e.typed.Del("pick")
	e.typed.Del("pick_measure")
	return nil
}
