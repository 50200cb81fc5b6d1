package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on measures.
const (
	maxMeasures         = 200
	maxDescriptionBytes = 20_000
)

// Measure is a number that a model defines once, and that can be asked for at any grouping. Within a group it
// counts each row of a source once, however the model's joins repeat that row.
type Measure struct {
	Name        string `json:"name"`
	Label       string `json:"label,omitempty"`
	Description string `json:"description,omitempty"`
	// Expr is over the model's columns, hidden ones too. When empty it is the column of the same name, or with
	// Count every row. With no Aggregate it is over other measures, as in "revenue / orders", or else
	// holds aggregates of its own.
	Expr      string    `json:"expr,omitempty"`
	Aggregate Aggregate `json:"aggregate,omitempty"`
	// Filter is a condition over the model's columns. Only the rows that meet it count.
	Filter string `json:"filter,omitempty"`
	// Repeats counts a source's row once for each row that a join makes of it.
	Repeats bool `json:"repeats,omitempty"`
}

// typedMeasure is a measure as an expression over the model's columns, with other measures written out.
type typedMeasure struct {
	Measure
	typedColumn
}

func measureColumns(measures []typedMeasure) warehouse.Schema {
	return mapped(measures, func(m typedMeasure) warehouse.Column { return m.Column })
}

// typeMeasures compiles measures over a table. They may read one another, in any order.
func typeMeasures(table expr.Source, measures []Measure) (typed []typedMeasure, _ error) {
	if len(measures) > maxMeasures {
		return nil, fault.Invalid("measures", "there are at most %d measures", maxMeasures)
	}
	errs, done := make([]error, len(measures)), make([]bool, len(measures))
	for progress := true; progress; {
		progress = false
		for i, m := range measures {
			if done[i] {
				continue
			}
			var one typedMeasure
			if one, errs[i] = m.compile(table, typed); errs[i] == nil {
				one.field = fault.Index("measures", i)
				typed, done[i], progress = append(typed, one), true, true
			}
		}
	}
	var faults fault.List
	for i, err := range errs {
		faults.Merge(fault.Index("measures", i), err)
	}
	slices.SortFunc(typed, func(a, b typedMeasure) int {
		return slices.Index(measures, a.Measure) - slices.Index(measures, b.Measure)
	})
	return typed, faults.Err()
}

func (m Measure) compile(table expr.Source, others []typedMeasure) (typedMeasure, error) {
	q := &compiler{compiledQuery: compiledQuery{sources: []typedSource{{Source: table}}}}
	name, err := naming.Declared("name", m.Name)
	q.faults.Merge("", err)
	q.faults.Merge("", naming.CheckText("label", m.Label, naming.MaxLabelBytes))
	q.faults.Merge("", naming.CheckText("description", m.Description, maxDescriptionBytes))
	if measureColumns(others).Index(name) >= 0 {
		q.faults.Add("name", "there is already a measure named %s", name)
	}
	value, filter := m.value(q, others), written{}
	if m.Filter != "" {
		filter = q.condition("filter", q.typeExpr("filter", m.Filter))
	}
	if err := q.faults.Err(); err != nil {
		return typedMeasure{}, err
	}
	value.Expr = value.ReplaceCalls(func(call expr.Call) *expr.Expr {
		if filter.Expr != nil {
			call = call.Where(filter.Expr)
		}
		call.Once = call.Once && !m.Repeats
		return call.Expr()
	})
	if value.Volatile() {
		return typedMeasure{}, fault.Invalid("expr", "a measure cannot read the clock, since a release's answers never change: make it a column")
	}
	column := warehouse.Column{Name: name, Label: cmp.Or(m.Label, naming.Label(m.Name, name)), Type: value.Type()}
	return typedMeasure{m, typedColumn{Column: column, expr: value, visible: true, measure: true}}, fault.At("expr", value.CheckSize())
}

// value is the measure before its filter, with each aggregate counting a row once.
func (m Measure) value(q *compiler, others []typedMeasure) written {
	once := func(e written) written {
		if e.Expr != nil {
			e.Expr = e.ReplaceCalls(func(call expr.Call) *expr.Expr {
				call.Once = true
				return call.Expr()
			})
		}
		return e
	}
	if m.Aggregate != "" {
		return once(q.columnExpr("", Column{Name: m.Name, Expr: m.Expr, Aggregate: m.Aggregate}))
	}
	if own, err := expr.Compile(m.Expr, []expr.Source{q.sources[0].Source}); err == nil && len(own.Aggregates()) > 0 {
		if loose := own.Ungrouped(); len(loose) > 0 {
			q.faults.Add("expr", "%s is used beside an aggregate: put it inside one", loose[0].Column)
		}
		return once(written{own, m.Expr})
	}
	over, err := expr.Compile(m.Expr, []expr.Source{{Columns: measureColumns(others)}})
	if err != nil || len(over.Columns()) == 0 || len(over.Aggregates()) > 0 {
		detail := "it must read one, and not aggregate it"
		if err != nil {
			detail = strings.NewReplacer("no column", "no measure", "columns are", "measures that it can read are").Replace(err.Error())
			if detail = strings.TrimSpace(detail); strings.HasSuffix(detail, " are") {
				detail += " none"
			}
		}
		q.faults.Add("expr", "with no aggregate, such as sum, a measure is computed from other measures, and never from itself: %s", detail)
		return written{}
	}
	return written{over.Replace(func(part *expr.Expr) *expr.Expr {
		if ref, ok := part.Column(); ok {
			return others[measureColumns(others).Index(ref.Column)].expr.Expr
		}
		return nil
	}), m.Expr}
}

// addMeasures compiles a model's own. A column with no type already has a fault.
func (q *compiler) addMeasures(measures []Measure) {
	if all(q.schema(false), isTyped) {
		var err error
		q.measures, err = typeMeasures(expr.Source{Alias: q.name, Columns: q.schema(false)}, measures)
		q.faults.Merge("", err)
	}
}

// measured tells whether a measure reads the column.
func (q *compiledQuery) measured(column string) bool {
	return slices.ContainsFunc(q.measures, func(m typedMeasure) bool {
		return slices.ContainsFunc(m.expr.Columns(), func(ref expr.Ref) bool { return ref.Column == column })
	})
}

func (q *compiledQuery) storedMeasures() (stored []meta.Measure) {
	for _, m := range q.measures {
		d := m.Measure
		stored = append(stored, meta.Measure{
			Name: m.Column.Name, Label: m.Column.Label, Description: d.Description, Type: m.Type,
			Expr: cmp.Or(d.Expr, defaultExpr(d.Name, d.Aggregate)), Aggregate: string(d.Aggregate), Filter: d.Filter, Repeats: d.Repeats,
			Reads: mapped(m.expr.Columns(), func(ref expr.Ref) string { return ref.Column }),
		})
	}
	return stored
}

func storedName(m meta.Measure) string { return m.Name }

// measuresOf compiles the measures that a model's version, or its shape, has. They read it under an alias.
func measuresOf(model table, alias string) ([]typedMeasure, error) {
	measures := mapped(model.facts.Measures, func(m meta.Measure) Measure {
		return Measure{m.Name, m.Label, m.Description, m.Expr, Aggregate(m.Aggregate), m.Filter, m.Repeats}
	})
	typed, err := typeMeasures(expr.Source{Alias: model.Name, Columns: slices.Concat(model.columnsAsBuilt(), model.facts.Hidden)}, measures)
	for i, m := range typed {
		typed[i].expr.Expr = m.expr.Replace(func(part *expr.Expr) *expr.Expr {
			if ref, ok := part.Column(); ok {
				return expr.ColumnOf(expr.Ref{Alias: alias, Column: ref.Column}, part.Type())
			}
			return nil
		})
	}
	return typed, err
}

// repeatedPart returns the part whose rows an aggregate of a measure must take care to count once, or nil if no
// row repeats. It fails if there is no way to do that.
func (q *compiledQuery) repeatedPart(call expr.Call) (*part, error) {
	if !call.Once || !countsRows(call) || call.Argument == nil {
		return nil, nil
	}
	parts := q.partsOf(call.Argument)
	at := slices.IndexFunc(parts, func(p part) bool { return !q.settled(p) && p.summary() == nil })
	if err := q.refuseSummaries(call); err != nil || at < 0 {
		return nil, err
	}
	repeated := parts[at]
	switch column := repeated.term.Subjects()[0].Column; {
	case !all(parts, func(p part) bool { return keyOf(p.owners) == keyOf(repeated.owners) }):
		return nil, fault.Invalid("", "a join repeats the rows of %s, and the measure combines that with values of other rows: "+
			"give each its own column and measure, and add those in a third", column)
	case !q.identify(repeated).whole:
		return nil, fault.Invalid("", "the rows of %s repeat, and a grouping or a derived table upstream has lost what tells them apart: "+
			"define the measure in a model that joins their own table, or if the repeats are meant give it repeats: true", column)
	}
	return &repeated, nil
}

// refuseSummaries refuses an aggregate of a measure that adds up averages or the like.
func (q *compiledQuery) refuseSummaries(call expr.Call) error {
	if !call.Once || !adds(call) {
		return nil
	}
	for _, p := range q.partsOf(call.Argument) {
		if summary := p.summary(); summary != nil {
			return fault.Invalid("", "%s is %s, so adding it up or averaging it gives a wrong number: define the measure over the "+
				"rows that it summarises, or if that is meant give the measure repeats: true", p.term.Subjects()[0].Column, summary.Summary)
		}
	}
	return nil
}

// ownTable starts a query over the table that q makes.
func (q *compiledQuery) ownTable(columns warehouse.Schema, facts meta.Facts) *compiledQuery {
	return overTable(table{Table: catalog.Table{Name: q.name, Columns: columns}, facts: facts}, q.name)
}

// checkMeasures finds the faults of a model's measures that need no rows.
func (q *compiler) checkMeasures(shape origin.Shape) {
	own := q.ownTable(shape.Columns, shape.Facts)
	for _, m := range q.measures {
		for _, call := range m.expr.Aggregates() {
			q.faults.Merge(m.field, own.refuseSummaries(call))
		}
	}
}

// proveMeasures fails unless each measure can be answered from the rows that were built, at any grouping.
// If all but some added ones have been proved before, added has those.
func (e evaluation) proveMeasures(ctx context.Context, built warehouse.Relation, facts meta.Facts, added *warehouse.Relation) error {
	over := evaluation{compiledQuery: e.ownTable(built.Schema, facts), wh: e.wh, target: e.target}
	over.with = []warehouse.Binding{{Name: e.name, Relation: facts.Widen(built)}}
	var faults fault.List
	proved := map[string]bool{}
	for _, m := range e.measures {
		for _, call := range m.expr.Aggregates() {
			sql := call.Expr().Canonical()
			if proved[sql] && call.Once {
				continue
			}
			proved[sql] = call.Once
			if err := over.proveCall(ctx, call, added); fault.Refused(err) {
				faults.Add(m.field, "%s: %v", m.Column.Name, err)
			} else if err != nil {
				return err
			}
		}
	}
	return faults.Err()
}

// proveCall fails unless each row that repeats has one value to count. A sum also lets it be zero in some places.
func (e evaluation) proveCall(ctx context.Context, call expr.Call, added *warehouse.Relation) error {
	repeated, err := e.repeatedPart(call)
	if err != nil || repeated == nil {
		return err
	}
	probe := newProber(ctx, e.wh, e.with)
	if share, doubtful := e.isShare(*repeated, joinedRows{e, probe}); share || doubtful {
		return fault.Invalid("", "it divides %s by a count of rows, so it may be a share that belongs to each of them: if so, "+
			"give the measure repeats: true, and if not, compute the quotient before the join", repeated.term.Subjects()[0].Column)
	}
	twice := func(id identity) bool {
		return joinedRows{e, probe}.repeats(id, counted(call.Argument, Aggregate(call.Name)))
	}
	id := e.identify(*repeated)
	if apart := e.apart(*repeated); apart != nil && len(repeated.term.Divisors()) == 0 && all(apart, twice) && !twice(id) {
		return fault.Invalid("", "it multiplies values whose rows a join repeats on both sides: aggregate one side before the join, "+
			"or if that is meant give the measure repeats: true")
	}
	owners := len(id.ids)
	if added != nil && owners > 0 {
		columns := mapped(id.ids, func(id *expr.Expr) string { return id.Columns()[0].Column })
		sameOwners := compare.NewSets(e.wh, nil).Matching(e.with[0].Relation, *added, columns)
		probe.with = []warehouse.Binding{{Name: e.with[0].Name, Relation: sameOwners}}
	}
	id.ids = append(id.ids, call.Argument)
	selected, _, ids := e.identifiedSQL(id, counted(call.Argument, Aggregate(call.Name)), false)
	unowned := strings.Join(ids[:owners], " IS NULL AND ") + " IS NULL"
	if !probe.finds(fmt.Sprintf("SELECT true FROM (SELECT DISTINCT * FROM (%s)) GROUP BY %s HAVING count(*) > 1 OR %s",
		selected, strings.Join(ids[:owners], ", "), unowned)) {
		return probe.err
	}
	return fault.Invalid("", "a join repeats the rows of %s, and they do not each have one value to count once: move a condition to the "+
		"measure's filter, leave NULL where a join finds no row, or give the measure repeats: true", repeated.term.Subjects()[0].Column)
}
