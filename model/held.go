package model

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// held is the inputs that a run or a read holds.
type held struct {
	wh      *warehouse.Warehouse
	now     time.Time
	sources []*origin.Source
	// facts and with have an entry for each source. A binding has the hidden columns that the facts name.
	facts []meta.Facts
	with  []warehouse.Binding
}

// hold returns inputs with no facts, which is enough for rows that nothing aggregates.
func hold(wh *warehouse.Warehouse, sources []*origin.Source, now time.Time) held {
	return held{wh, now, sources, make([]meta.Facts, len(sources)), origin.Bindings(sources)}
}

// holdWithFacts also finds out what the inputs' columns are facts of.
func holdWithFacts(ctx context.Context, wh *warehouse.Warehouse, sources []*origin.Source, now time.Time) (h held, err error) {
	h = hold(wh, sources, now)
	for i, s := range sources {
		switch {
		case s.Stored != nil:
			h.facts[i], h.with[i].Relation = versionFacts(s), s.Stored.Facts.Widen(s.Relation)
		case s.Table.Origin == OriginView:
			if h.facts[i], h.with[i].Relation, err = h.viewFacts(ctx, s); err != nil {
				return h, err
			}
		}
	}
	return h, nil
}

// versionFacts are those of a stored input. Storage format 1 kept none, so until the table is built again each
// repeat that its keys allow is taken to be there.
func versionFacts(s *origin.Source) meta.Facts {
	facts := s.Stored.Facts
	upgraded := s.Row.Basis == nil || s.Row.Basis.Revision == 0 && s.Row.Basis.Recipe == ""
	if !upgraded || s.Row.Version != s.Stored.Number || !facts.Equal(meta.Facts{}) {
		return facts
	}
	facts.Columns = maps.Clone(s.Row.Shape.Facts.Columns)
	for name, column := range facts.Columns {
		column.Parts = mapped(column.Parts, func(p meta.Part) meta.Part {
			if p.IDs, p.Keyed, p.Levels = nil, "", nil; p.Summary == "" {
				p.Cause += ", for all that is known until the next build,"
			}
			return p
		})
		facts.Columns[name] = column
	}
	return facts
}

// viewFacts returns a view's facts, and its rows with the hidden columns. Unless it groups or divides, its rows are not
// looked at: whatever reads it does that.
func (h held) viewFacts(ctx context.Context, view *origin.Source) (facts meta.Facts, _ warehouse.Relation, _ error) {
	inputs, err := holdWithFacts(ctx, h.wh, view.Inputs, h.now)
	if err != nil {
		return facts, warehouse.Relation{}, err
	}
	e, err := evaluate[View](inputs, view.Definition, view.Table.Columns)
	if err != nil {
		return facts, warehouse.Relation{}, err
	}
	if e.grouped || slices.ContainsFunc(e.columns, func(c typedColumn) bool { return len(c.expr.Divisors()) > 0 }) {
		e.compiledQuery, facts, err = e.trackRows(ctx)
	} else {
		e.compiledQuery, facts = e.track(unseen{})
	}
	return facts, e.viewRelation(slices.Concat(e.schema(true), facts.Hidden)), err
}

// lookup finds an input, with the columns that it has here. Only a version's key has been proved: what a live
// table declares may not hold.
func (h held) lookup(name string) (table, error) {
	at := meta.FindAmong(h.sources, func(s *origin.Source) *meta.Table { return s.Row }, name)
	if at < 0 {
		return table{}, fault.NotFound("%s is not among the inputs", name)
	}
	s := h.sources[at]
	found := table{Table: s.Table, facts: h.facts[at], built: s.Relation.Schema, declaredKey: s.Version.Key}
	if s.Stored == nil {
		found.declaredKey = s.Table.Key
	}
	found.Columns, found.Key = slices.Clone(s.Relation.Schema), s.Version.Key
	for i, c := range found.Columns {
		// References were resolved against the present labels, which can change with no new version.
		if now := s.Table.Columns.Index(c.Name); now >= 0 {
			found.Columns[i].Label = s.Table.Columns[now].Label
		}
	}
	return found, nil
}

// evaluation is a compiled definition over the inputs that one run or read holds.
type evaluation struct {
	*compiledQuery
	wh     *warehouse.Warehouse
	target expr.Target
	with   []warehouse.Binding
	// disclose returns a part as far as whoever sees the error may know of it.
	disclose func(meta.Part) meta.Part
}

// evaluate decodes and compiles a saved definition. Its errors name tables upstream only if none of those is private.
func evaluate[T compilable](h held, body []byte, previous warehouse.Schema) (evaluation, error) {
	var definition T
	if err := origin.Decode(body, &definition); err != nil {
		return evaluation{}, err
	}
	q := definition.compile(h.lookup, previous)
	e := evaluation{&q.compiledQuery, h.wh, expr.Target{Dialect: h.wh.Dialect(), Now: h.now}, h.with, concealed}
	if !slices.ContainsFunc(origin.Reachable(h.sources...), hasPrivateRows) {
		e.disclose = func(p meta.Part) meta.Part { return p }
	}
	return e, q.faults.Err()
}

func hasPrivateRows(s *origin.Source) bool {
	if s.Stored == nil {
		return false
	}
	for _, step := range s.Stored.Provenance {
		if step.Private {
			return true
		}
	}
	return false
}
