package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// crowd is joined rows that agree where only one should.
type crowd struct {
	rows int64
	// values are those that they agree in.
	values warehouse.Row
	// sourceVaries tells for each source whether they hold several of its rows.
	sourceVaries []bool
	// otherVaries tells the same of the values of other columns.
	otherVaries []bool
}

// firstCrowd finds joined rows that agree in the given columns, and in the further terms, and of
// which having is true. It returns nil if there are none.
func (e evaluation) firstCrowd(ctx context.Context, from string, agreed, others []plannedColumn, further []string, having string) (*crowd, error) {
	selected, schema := []string{"count(*)"}, warehouse.Schema{{Name: "#rows", Type: integerType}}
	for _, c := range agreed {
		selected, schema = append(selected, valueOf(c)), append(schema, c.Column)
	}
	var compared []string
	for i := range e.sources {
		compared = append(compared, rowOf(i))
	}
	for _, term := range append(compared, valuesOf(others)...) {
		selected, schema = append(selected, variesSQL(term)), append(schema, warehouse.Column{Name: term, Type: booleanType})
	}
	by := slices.Concat(valuesOf(agreed), further)
	sql := "SELECT " + strings.Join(selected, ", ") + "\n" + from + clause("GROUP BY", by, ", ") + "\nHAVING " + having + clause("ORDER BY", by, ", ") + " LIMIT 1"
	rows, err := e.wh.QueryAll(ctx, warehouse.Query{SQL: sql, With: e.with, Schema: schema})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	var varies []bool
	for _, v := range rows[0][1+len(agreed):] {
		varies = append(varies, v.Bool())
	}
	return &crowd{rows[0][0].Int(), rows[0][1 : 1+len(agreed)], varies[:len(e.sources)], varies[len(e.sources):]}, nil
}

// variesSQL is true of a group in which a term has several values, of which NULL may be one.
func variesSQL(term string) string {
	return fmt.Sprintf("(count(DISTINCT %[1]s) > 1 OR count(%[1]s) BETWEEN 1 AND count(*) - 1)", term)
}

// culprits describes the joins at which one row of the anchor became several, on the way to the
// target sources.
func (p *plan) culprits(c *crowd, anchor int, targets []int) string {
	var joins []int
	for _, target := range targets {
		path := p.path(anchor, target)
		if at := slices.IndexFunc(path, func(i int) bool { return c.sourceVaries[i] }); at > 0 && c.sourceVaries[target] {
			joins = append(joins, max(path[at-1], path[at])) // A join is its child's, which comes later.
		}
	}
	slices.Sort(joins)
	var described []string
	for _, j := range slices.Compact(joins) {
		s := p.sources[j]
		described = append(described, fmt.Sprintf("the %s join of %s to %s (%s)", s.join, s.describe(), p.sources[position(p.sources, s.parent)].describe(), s.condition.text))
	}
	return strings.Join(described, " and ")
}

// path lists the sources from one to another along the joins, with both ends.
func (p *plan) path(from, to int) []int {
	switch {
	case from == to:
		return []int{from}
	case from > to:
		return append([]int{from}, p.path(position(p.sources, p.sources[from].parent), to)...)
	}
	return append(p.path(from, position(p.sources, p.sources[to].parent)), to)
}

func (s plannedSource) describe() string {
	if name := s.tables[0].Name; name != s.Alias {
		return name + " as " + s.Alias
	}
	return s.Alias
}

// explainTotal says how a row of t's first source comes to be counted twice.
func (e evaluation) explainTotal(ctx context.Context, t total, absent []int) (string, error) {
	anchor, grouping := t.sources[0], e.grouping()
	c, err := e.firstCrowd(ctx, e.joinedSQL(grouping, t.counts, absent), grouping, nil, []string{rowOf(anchor)}, "count("+rowOf(anchor)+") > 1")
	if err != nil {
		return "", err
	}
	if c == nil {
		return "", fault.Conflict("the rows of %s changed while %s was being proved: try again", e.sources[anchor].describe(), t.column)
	}
	var where []string
	for i, column := range grouping {
		if column.visible && len(where) < 5 {
			where = append(where, column.Name+" is "+quoteValue(c.values[i]))
		}
	}
	return fmt.Sprintf("%s would count a row of %s %d times%s, because of %s: aggregate before joining, or if that is meant give the column repeats: true",
		t.column, e.sources[anchor].describe(), c.rows, strings.Replace(clause("where", where, " and "), "\n", " ", 1), e.culprits(c, anchor, e.everySource())), nil
}

func quoteValue(v warehouse.Value) string {
	if v.Type().Kind == warehouse.String {
		return fault.Quote(v.String())
	}
	return v.String()
}

// proveKey fails unless a key that was given is unique and never NULL in the plan's rows.
func (e evaluation) proveKey(ctx context.Context, rows warehouse.Stored) error {
	if !e.keyGiven {
		return nil
	}
	bad, err := compare.BadKeys(ctx, e.wh, rows, e.key)
	if err != nil || len(bad) == 0 {
		return err
	}
	cause, err := e.explainKey(ctx)
	if err != nil {
		return err
	}
	return fault.Invalid("", "%s%s", compare.DescribeBadKeys(e.key, bad), cause)
}

// explainKey says where the first key that repeats comes from.
func (e evaluation) explainKey(ctx context.Context) (string, error) {
	var key, others []plannedColumn
	var keySources, targets []int
	having, differences := []string{"count(*) > 1"}, []string{"false"}
	for _, c := range e.columns {
		switch isKey := slices.Contains(e.key, c.Name); {
		case isKey && c.aggregates():
			return "", nil
		case isKey:
			key, having = append(key, c), append(having, valueOf(c)+" IS NOT NULL")
			keySources = append(keySources, e.positions(c.expr.Columns())...)
		case e.grouped && !c.aggregates():
			others, differences = append(others, c), append(differences, variesSQL(valueOf(c)))
		}
	}
	// Grouping merges joined rows, so only those that differ in another grouped column repeat a key.
	if e.grouped {
		having = append(having, "("+strings.Join(differences, " OR ")+")")
	} else {
		targets = e.everySource()
	}
	c, err := e.firstCrowd(ctx, e.joinedSQL(slices.Concat(key, others), "true", nil), key, others, nil, strings.Join(having, " AND "))
	if err != nil || c == nil || len(keySources) == 0 {
		return "", err
	}
	for i, other := range others {
		if c.otherVaries[i] {
			targets = append(targets, e.positions(other.expr.Columns())...)
		}
	}
	if at := slices.IndexFunc(keySources, func(i int) bool { return !c.sourceVaries[i] }); at >= 0 {
		return ". Rows were multiplied by " + e.culprits(c, keySources[at], targets), nil
	}
	return ". " + e.repeatedInSource(c, keySources[0]), nil
}

// repeatedInSource explains a key that several rows of its own source share. If those rows were
// joined to a single row, it is that join that made many of one.
func (p *plan) repeatedInSource(c *crowd, source int) string {
	text := "Several rows of " + p.sources[source].describe() + " have the same key"
	if !c.sourceVaries[0] {
		text += ", and came in by " + p.culprits(c, 0, []int{source})
	}
	return text
}
