package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// maxDimensions bounds what a question groups by.
const maxDimensions = 20

// subtotalColumn ends an answer that has subtotals.
const subtotalColumn = "subtotal"

// Question asks for some of a model's measures.
type Question struct {
	Model    string   `json:"model"`
	Measures []string `json:"measures"`
	// By are the dimensions: expressions over the model's visible columns, each with an optional "AS name".
	By []string `json:"by,omitempty"`
	// Where are conditions over the same columns, which a row must all meet.
	Where []string `json:"where,omitempty"`
	// Order names dimensions and measures. Rows that it leaves equal are ordered by the dimensions.
	Order []warehouse.Sort `json:"order,omitempty"`
	Limit int              `json:"limit,omitempty"`
	// Subtotals adds a row for each group of the first dimensions, and one for the whole. A last column,
	// subtotal, then counts the dimensions that a row leaves out.
	Subtotals bool `json:"subtotals,omitempty"`
	// Release, such as "sales@2026-q1", reads the model and its measures as that release pinned them.
	Release string `json:"release,omitempty"`
	// Plan reads the model and its measures as the plan with this id has them.
	Plan string `json:"plan,omitempty"`
	// Timeout shortens the time limit of a query.
	Timeout catalog.Duration `json:"timeout,omitempty"`
}

// Answer has a row for each group, with the dimensions and then the measures. It must be closed.
type Answer struct {
	warehouse.Reader
	// Rollup names the rollup that answered. It is empty if the model did.
	Rollup string
}

// Measure answers a question from the model's current version, with the measures that it was built with. A rollup
// of that version answers in its place if the caller can read it, and it gives exactly the same rows.
func (m *Models) Measure(ctx context.Context, who access.Principal, space string, question Question) (answer Answer, err error) {
	who = authz.Reading(who)
	scope, err := m.scopeOf(ctx, who, space, question)
	if err != nil {
		return answer, err
	}
	limit := time.Duration(question.Timeout)
	answer.Reader, err = m.core.Versions.Timed(ctx, who, limit, func(ctx context.Context) (warehouse.Reader, error) {
		lease, q, err := m.prepare(ctx, who, space, scope, question)
		if err != nil {
			return nil, err
		}
		source := lease.Sources[0]
		if source.Table.Origin == OriginRollup {
			answer.Rollup = source.Table.Name
		}
		target := expr.Target{Dialect: m.meta.Warehouse.Dialect(), Now: m.meta.Now()}
		query := question.query(q, target)
		query.With = []warehouse.Binding{{Name: source.Table.Name, Relation: source.Stored.Facts.Widen(source.Relation)}}
		return lease.Query(query)
	})
	return answer, err
}

func (m *Models) scopeOf(ctx context.Context, who access.Principal, space string, question Question) (resolve.Scope, error) {
	switch {
	case question.Plan != "" && question.Release != "":
		return nil, fault.Invalid("plan", "a question reads a release or a plan, and not both")
	case question.Plan != "":
		return m.core.Plans.Scope(ctx, who, space, question.Plan)
	case question.Release != "":
		holder, err := m.core.Origins.FindRelease(ctx, who, catalog.Ref{Space: space, Name: question.Release})
		return m.core.Names.Pinned(holder), err
	}
	return m.core.Names.Saved(), nil
}

// prepare compiles a question over the model or one of its rollups, and holds that table.
func (m *Models) prepare(
	ctx context.Context, who access.Principal, space string, scope resolve.Scope, question Question,
) (*origin.Lease, *compiledQuery, error) {
	// A live table is not read for nothing.
	lease, err := m.core.Versions.Hold(ctx, who, space, version.Want{Table: question.Model, In: scope, Limit: 1})
	if err != nil {
		return nil, nil, err
	}
	q, err := question.compile(lease.Sources[0])
	var rolledUp *origin.Lease
	if err == nil {
		rolledUp, q, err = m.standIn(ctx, who, scope, lease.Sources[0], q, question.Subtotals)
	}
	if err != nil || rolledUp != nil {
		lease.Close()
		return rolledUp, q, err
	}
	return lease, q, nil
}

func (question Question) compile(model *origin.Source) (*compiledQuery, error) {
	if model.Table.Origin != OriginModel {
		return nil, notAModel(model.Table.Name)
	}
	built := table{Table: model.Table, facts: model.Stored.Facts}
	built.Columns = model.Relation.Schema
	q := &compiler{compiledQuery: *overTable(built, built.Name)}
	if len(question.By) > maxDimensions || len(question.Measures) == 0 || len(question.Measures) > maxMeasures {
		return nil, fault.Invalid("measures", "a question has from 1 to %d measures, and at most %d dimensions", maxMeasures, maxDimensions)
	}
	for i, text := range question.By {
		q.addDimension(fault.Index("by", i), text)
	}
	for i, name := range question.Measures {
		field := fault.Index("measures", i)
		if !q.addModelMeasure(field, name) {
			q.faults.Add(field, "%s", noMeasure(model, name))
		}
	}
	for i, name := range naming.Distinct(append(q.schema(false).Names(), subtotalColumn))[:len(q.columns)] {
		q.columns[i].Name = name
	}
	q.addFilters("where", question.Where)
	if len(q.faults) == 0 {
		q.addOrder(question.Order)
	}
	if question.Limit < 0 {
		q.faults.Add("limit", "cannot be negative")
	}
	return &q.compiledQuery, q.faults.Err()
}

func notAModel(table string) error {
	return fault.Invalid("model", "%s is not a model, so it has no measures", table)
}

// addDimension names a dimension after AS, or else after the first column that it reads.
func (q *compiler) addDimension(field, text string) {
	text, name := expr.CutAlias(text)
	value := q.typeExpr(field, text)
	if value.Expr == nil {
		return
	}
	if len(value.Aggregates()) > 0 || len(value.Columns()) == 0 {
		q.faults.Add(field, "a dimension reads the model's columns, and does not aggregate them")
		return
	}
	name = cmp.Or(naming.Name(name), value.Columns()[0].Column)
	q.columns = append(q.columns, typedColumn{Column: warehouse.Column{Name: name, Type: value.Type()}, expr: value, visible: true})
}

func noMeasure(model *origin.Source, name string) string {
	names := mapped(model.Stored.Facts.Measures, storedName)
	problem := fmt.Sprintf("%s has no measure %s; its measures are %s", model.Table.Name, fault.Quote(name), strings.Join(names, ", "))
	switch {
	case !model.Pinned && slices.Contains(mapped(model.Row.Shape.Facts.Measures, storedName), naming.Name(name)):
		return fmt.Sprintf("%s has gained the measure %s since its last build: build it", model.Table.Name, name)
	case len(names) == 0:
		return fmt.Sprintf("%s has no measures: declare some in the model, under measures", model.Table.Name)
	}
	return problem
}

// query writes the answer. Subtotals are computed from the rows again, since a measure need not add up.
func (question Question) query(q *compiledQuery, t expr.Target) warehouse.Query {
	dimensions, schema := len(q.grouping()), q.schema(false)
	levels := []string{q.levelSQL(t, dimensions)}
	level, order := `"#subtotal"`, []string{}
	for kept := dimensions - 1; question.Subtotals && kept >= 0; kept-- {
		levels = append(levels, q.levelSQL(t, kept))
	}
	if len(q.order) > 0 {
		order = append(order, level)
	}
	for _, by := range q.order {
		order = append(order, answered(schema.Index(by.Column))+direction(by))
	}
	selected := make([]string, len(schema))
	for i, c := range schema {
		selected[i] = answered(i) + " AS " + t.Dialect.Quote(c.Name)
		if i < dimensions {
			order = append(order, level+" >= "+strconv.Itoa(dimensions-i), answered(i))
		}
	}
	if question.Subtotals {
		name := naming.Distinct(append(schema.Names(), subtotalColumn))[len(schema)]
		selected = append(selected, level+" AS "+t.Dialect.Quote(name))
		schema = append(schema, warehouse.Column{Name: name, Type: integerType})
	}
	sql := "SELECT " + strings.Join(selected, ", ") + " FROM (\n" + strings.Join(levels, "\nUNION ALL\n") + "\n)" +
		clause("ORDER BY", order, ", ")
	if question.Limit > 0 {
		sql += " LIMIT " + strconv.Itoa(question.Limit)
	}
	return warehouse.Query{SQL: sql, Schema: schema}
}

// levelSQL groups by only the first dimensions, and has NULL for the others.
func (q *compiledQuery) levelSQL(t expr.Target, kept int) string {
	dimensions, level := len(q.grouping()), *q
	level.columns = slices.Concat(q.columns[:kept], q.columns[dimensions:])
	selected := []string{t.Dialect.Literal(warehouse.IntValue(int64(dimensions-kept))) + ` AS "#subtotal"`}
	for i, c := range q.columns {
		value := "NULL"
		if i < kept {
			value = numbered(i)
		} else if i >= dimensions {
			value = numbered(i - dimensions + kept)
		}
		selected = append(selected, "CAST("+value+" AS "+t.Dialect.TypeName(c.Type)+") AS "+answered(i))
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM (\n" + level.selectSQL(t) + "\n)"
}

func answered(i int) string { return `"#answer` + strconv.Itoa(i) + `"` }
