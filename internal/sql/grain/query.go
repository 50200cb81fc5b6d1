package grain

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// scope is what names mean at one place in the SQL.
type scope struct {
	defined map[string]*definition
	// values are the expressions that ClickHouse's WITH names.
	values map[string]words
	outer  *correlation
}

// definition is a common table expression. Probes define them all at their start, each under a new name, so that a part
// of the SQL means the same wherever it is put.
type definition struct {
	*relation
	id, sql   string
	recursive bool
}

// query reads a SELECT, a union or the like. The name describes its rows.
func (q *Query) query(w words, s scope, name string) *relation {
	if w.at(0).is("WITH") {
		w, s = q.with(w, s)
	}
	runs := w.cut(func(i int) bool {
		return w[i].is("UNION", "INTERSECT", "EXCEPT") && !w[i-1].is("*") && (i < 2 || !w[i-2].is("COLUMNS"))
	})
	if len(runs) == 1 {
		return q.branch(w, s, name)
	}
	// A probe leaves out the whole's LIMIT, and the branches that only take rows away.
	runs[len(runs)-1] = runs[len(runs)-1].before("ORDER", "LIMIT", "OFFSET", "FETCH")
	branches, distinct, byName := []*relation{q.branch(runs[0], s, name)}, false, false
	var choosing []*total
	for _, run := range runs[1:] {
		start := 1
		for run.at(start).is("ALL", "DISTINCT", "BY", "NAME") {
			start++
		}
		distinct, byName = !run.at(1).is("ALL"), byName || run[:start].index("NAME") >= 0
		if branch := q.branch(run[start:], s, name); run[0].is("UNION") {
			branches = append(branches, branch)
		} else {
			choosing = union(choosing, branch.totals())
		}
	}
	r := q.stack(branches, distinct, byName)
	r.choosing = union(r.choosing, choosing)
	return r
}

func (q *Query) branch(w words, s scope, name string) *relation {
	switch first := w.at(0); {
	case first.is("("):
		return q.query(first.parts, s, name)
	case first.is("SELECT", "FROM"):
		return q.selection(w, s, name)
	case first.is("VALUES"):
		columns := make([]string, len(w.at(1).parts.items()))
		for i := range columns {
			if columns[i] = "col" + strconv.Itoa(i); q.dialect == warehouse.ClickHouse {
				columns[i] = "c" + strconv.Itoa(i+1)
			}
		}
		return opaque(name, "SELECT * FROM ("+w.sql()+")", columns)
	}
	q.lose(w[:min(1, len(w))])
	q.skipped = true
	return opaque(name, w.sql(), nil)
}

// with reads the definitions at the start of a query, and returns the rest.
func (q *Query) with(w words, s scope) (words, scope) {
	start, recursive := 1, w.at(1).is("RECURSIVE")
	if recursive {
		start++
	}
	end := start
	for end < len(w) && !w[end].is("SELECT", "FROM", "VALUES", "PIVOT", "UNPIVOT") && (!w[end].isQuery() || !w[end-1].isQuery()) {
		end++
	}
	for _, entry := range w[start:end].items() {
		last := entry.at(len(entry) - 1)
		if !last.is("(") {
			s.values = maps.Clone(s.values)
			s.values[last.name()] = entry[:max(0, len(entry)-2)]
			(&selection{Query: q, scope: s}).newReader().value(s.values[last.name()]) // This gives its tables their names in probes.
			q.definitions = append(q.definitions, &definition{id: last.name(), sql: entry.sql()})
			continue
		}
		name := strings.ToLower(entry[0].name())
		d := &definition{id: fmt.Sprintf(`"#with%d"`, q.nextID())}
		inner := s
		s.defined = maps.Clone(s.defined)
		s.defined[name] = d
		var aliases []string
		if entry[1].is("(") {
			aliases = entry[1].parts.names()
		}
		d.relation = q.renamed(q.query(firstBranch(last.parts, name, recursive), inner, name), aliases)
		if d.recursive = len(firstBranch(last.parts, name, recursive)) < len(last.parts); d.recursive {
			totals := d.totals()
			d.relation = opaque(name, "SELECT * FROM "+d.id, mapped(d.columns, func(c column) string { return c.name }))
			d.choosing = totals
			q.query(last.parts, s, name) // This gives its tables their names in probes.
		}
		d.sql = d.id + " " + entry[1:].sql()
		q.definitions = append(q.definitions, d)
	}
	for _, n := range w[:end] {
		n.defines = true
	}
	return w[end:], s
}

// firstBranch is the start of a recursive definition, and the whole of any other.
func firstBranch(body words, name string, recursive bool) words {
	first := body.before("UNION")
	mentions := func(w words, i int) bool { return w[i].isName() && strings.EqualFold(w[i].name(), name) }
	if recursive && body[len(first):].contains(mentions) {
		return first
	}
	return body
}

// totals lists all the aggregates that r's rows depend on.
func (r *relation) totals() []*total {
	return union(append(mapped(r.columns, func(c column) []*total { return c.totals }), r.choosing)...)
}

// finds runs a probe, with the definitions that it needs.
func (q *Query) finds(sql string) bool {
	var needed []string
	with := "WITH "
	for _, d := range slices.Backward(q.definitions) {
		if strings.Contains(sql, d.id) || slices.ContainsFunc(needed, func(other string) bool { return strings.Contains(other, d.id) }) {
			if needed = slices.Insert(needed, 0, d.sql); d.recursive {
				with = "WITH RECURSIVE "
			}
		}
	}
	if needed != nil {
		sql = with + strings.Join(needed, ",\n") + "\n" + sql
	}
	found, sure := q.probe(sql)
	q.unsure = q.unsure || !sure || q.work > maxWork
	return found || !sure || q.work > maxWork
}
