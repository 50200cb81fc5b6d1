package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// These say how to mend a total. The second is for one that adds or subtracts values of different rows.
const (
	aggregateFirst = "aggregate before joining"
	mixedAdvice    = "each side of + or - is checked by itself. Multiply a value per unit by a quantity, as in " +
		"sum(quantity * (price - cost)). Otherwise " + aggregateFirst
)

// duplicates is a group of joined rows that agree in some columns, where only one row should.
type duplicates struct {
	rows int64
	// values are those that they agree in.
	values warehouse.Row
	// sourceVaries tells for each source whether they hold several of its rows.
	sourceVaries []bool
	// otherVaries tells the same of the values of other columns.
	otherVaries []bool
}

// firstDuplicates finds the first group of joined rows that agree in the given columns and the further
// terms, and of which having is true. It returns nil if there is none.
func (e evaluation) firstDuplicates(
	ctx context.Context, from string, agreed, others []typedColumn, further []string, having string,
) (*duplicates, error) {
	selected, schema := []string{"count(*)"}, warehouse.Schema{{Name: "#rows", Type: integerType}}
	for _, c := range agreed {
		selected, schema = append(selected, valueOf(c)), append(schema, c.Column)
	}
	for _, term := range slices.Concat(mapped(e.everySource(), rowOf), mapped(others, valueOf)) {
		selected, schema = append(selected, variesSQL(term)), append(schema, warehouse.Column{Name: term, Type: booleanType})
	}
	by := slices.Concat(mapped(agreed, valueOf), further)
	sql := "SELECT " + strings.Join(selected, ", ") + "\n" + from + clause("GROUP BY", by, ", ") +
		"\nHAVING " + having + clause("ORDER BY", by, ", ") + " LIMIT 1"
	rows, err := e.wh.QueryAll(ctx, warehouse.Query{SQL: sql, With: e.with, Schema: schema})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	varies := mapped(rows[0][1+len(agreed):], warehouse.Value.Bool)
	return &duplicates{rows[0][0].Int(), rows[0][1 : 1+len(agreed)], varies[:len(e.sources)], varies[len(e.sources):]}, nil
}

// variesSQL is true of a group in which a term has several values, of which NULL may be one.
func variesSQL(term string) string {
	return fmt.Sprintf("(count(DISTINCT %[1]s) > 1 OR count(%[1]s) BETWEEN 1 AND count(*) - 1)", term)
}

// multiplyingJoins describes the joins at which one row of the anchor became several, on the way to the
// target sources.
func (q *compiledQuery) multiplyingJoins(d *duplicates, anchor int, targets []int) string {
	var joins []int
	for _, target := range targets {
		path := q.path(anchor, target)
		if at := slices.IndexFunc(path, func(i int) bool { return d.sourceVaries[i] }); at > 0 && d.sourceVaries[target] {
			joins = append(joins, max(path[at-1], path[at])) // A join is its child's, which comes later.
		}
	}
	slices.Sort(joins)
	return strings.Join(mapped(slices.Compact(joins), q.describeJoin), " and ")
}

func (q *compiledQuery) describeJoin(j int) string {
	s, parent := q.sources[j], q.sources[q.parentOf(j)]
	return fmt.Sprintf("the %s join of %s to %s (%s)", s.join, s.describe(), parent.describe(), s.condition.text)
}

func (q *compiledQuery) parentOf(source int) int {
	return position(q.sources, q.sources[source].parent)
}

// path lists the sources from one to another along the joins, with both ends.
func (q *compiledQuery) path(from, to int) []int {
	switch {
	case from == to:
		return []int{from}
	case from > to:
		return append([]int{from}, q.path(q.parentOf(from), to)...)
	}
	return append(q.path(from, q.parentOf(to)), to)
}

func (s typedSource) describe() string {
	if name := s.tables[0].Name; name != s.Alias {
		return name + " as " + s.Alias
	}
	return s.Alias
}

// explainTotal says how a row of t's first source comes to be counted twice.
func (e evaluation) explainTotal(ctx context.Context, t total, absent []int) (string, error) {
	anchor, grouping := t.sources[0], e.grouping()
	row, name := rowOf(anchor), e.sources[anchor].describe()
	d, err := e.firstDuplicates(ctx, e.joinedSQL(grouping, t.counts, absent), grouping, nil, []string{row}, "count("+row+") > 1")
	if err != nil {
		return "", err
	}
	if d == nil {
		return "", fault.Conflict("the rows of %s changed while %s was being proved: try again", name, t.column)
	}
	advice := aggregateFirst
	if t.mixed {
		advice = mixedAdvice
	}
	advice += ", or if that is meant give the column repeats: true"
	group, joins := e.describeGroup(d.values), e.multiplyingJoins(d, anchor, e.everySource())
	return fmt.Sprintf("%s would count a row of %s %d times%s, because of %s: %s", t.column, name, d.rows, group, joins, advice), nil
}

// describeGroup says where an output row is, given the values of its grouping.
func (q *compiledQuery) describeGroup(values warehouse.Row) string {
	var where []string
	for i, column := range q.grouping() {
		if column.visible && len(where) < 5 {
			where = append(where, column.Name+" is "+quoteValue(values[i]))
		}
	}
	return strings.Replace(clause("where", where, " and "), "\n", " ", 1)
}

func quoteValue(v warehouse.Value) string {
	if v.Type().Kind == warehouse.String {
		return fault.Quote(v.String())
	}
	return v.String()
}

// explainKey says where the first key that repeats comes from.
func (e evaluation) explainKey(ctx context.Context) (string, error) {
	var key, others []typedColumn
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
	d, err := e.firstDuplicates(ctx, e.joinedSQL(slices.Concat(key, others), "true", nil), key, others, nil, strings.Join(having, " AND "))
	if err != nil || d == nil || len(keySources) == 0 {
		return "", err
	}
	for i, other := range others {
		if d.otherVaries[i] {
			targets = append(targets, e.positions(other.expr.Columns())...)
		}
	}
	if at := slices.IndexFunc(keySources, func(i int) bool { return !d.sourceVaries[i] }); at >= 0 {
		return ". Rows were multiplied by " + e.multiplyingJoins(d, keySources[at], targets), nil
	}
	// Several rows of the key's own source share it. If they joined a single row, that join made many of one.
	text := ". Several rows of " + e.sources[keySources[0]].describe() + " have the same key"
	if !d.sourceVaries[0] {
		text += ", and came in by " + e.multiplyingJoins(d, 0, keySources[:1])
	}
	return text, nil
}
