package grain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// relation is a table, or the rows of a query.
type relation struct {
	// name describes it in a message.
	name    string
	columns []column
	// key has the positions of columns that are unique together, if keyed is set. With none, there is at most one row.
	key   []int
	keyed bool
	// choosing are the aggregates that decide which rows it has.
	choosing []*total
	// from is set if it is one SELECT.
	from *selection
	// write gives its SQL, with more columns after its own.
	write func(w *writer, more []extra) string
}

type column struct {
	name string
	value
}

// extra is a column that a probe adds.
type extra struct {
	name string
	mark mark
}

// writer writes one SELECT of a probe, and notes the marks that it needs from each of its sources.
type writer struct {
	*Query
	needs map[*source][]extra
	// marks counts those of the whole probe.
	marks *int
}

func (q *Query) newWriter() *writer { return &writer{q, map[*source][]extra{}, new(int)} }

func (w *writer) inner() *writer { return &writer{w.Query, map[*source][]extra{}, w.marks} }

// carry makes a mark inside a source into one of the SELECT that reads it.
func (s *source) carry(m mark) mark {
	return func(w *writer) string {
		*w.marks++
		name := fmt.Sprintf(`"#m%d"`, *w.marks)
		if w.spend() {
			w.needs[s] = append(w.needs[s], extra{name, m})
		}
		return name
	}
}

// marked is the SQL of a source, with the marks that have been asked of it.
func (w *writer) marked(s *source) string {
	var inside []extra
	var numbers, order string
	if w.sameNumbers && len(s.key) > 0 {
		order = "ORDER BY " + w.dialect.QuoteAll(mapped(s.key, func(at int) string { return s.columns[at].name }))
	}
	for _, e := range w.needs[s] {
		if e.mark == nil {
			numbers += ", row_number() OVER (" + order + ") AS " + e.name
		} else {
			inside = append(inside, e)
		}
	}
	sql := s.write(w.inner(), inside)
	if numbers != "" {
		return "SELECT *" + numbers + " FROM (" + sql + ")"
	}
	return sql
}

func (w *writer) selected(more []extra) []string {
	return mapped(more, func(e extra) string { return e.mark(w) + " AS " + e.name })
}

func (r *relation) index(name string) int {
	if at := slices.IndexFunc(r.columns, func(c column) bool { return c.name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(r.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

// own is the owner of what belongs to r's own rows.
func (r *relation) own() owner {
	o := owner{path: "own", part: Part{Of: r.name}}
	for _, at := range r.key {
		o.ids, o.rows = append(o.ids, "own."+r.columns[at].name), fmt.Sprintf("%p", r)
	}
	return o
}

// opaque is rows whose values all belong to them, since they are read from no table or cannot be followed.
func opaque(name, sql string, columns []string) *relation {
	r := &relation{name: name, write: func(*writer, []extra) string { return sql }}
	for _, c := range columns {
		r.columns = append(r.columns, column{c, value{terms: []term{{owners: []owner{r.own()}}}}})
	}
	return r
}

// anyOf is the mark of a group's row. If no two groups have the same one, each has a row of its own behind it.
func anyOf(m mark) mark { return func(w *writer) string { return "max(" + m(w) + ")" } }

// merge says that r has one row for each value of the keys. A name in a group stands for the group. If all keys belong
// to one row, that row is in one group, however often it was repeated.
func (r *relation) merge(keys []column) {
	var paths []string
	for _, key := range keys {
		paths = union(paths, mapped(key.terms, term.paths))
		if len(key.copies) == 0 || len(key.terms) != 1 || key.terms[0].owners[0].part.Repeats {
			paths = append(paths, "", "computed")
		}
	}
	for i, c := range r.columns {
		if c.kind != 0 && !c.isNumber() {
			r.columns[i].terms = nil
			continue
		}
		r.columns[i].terms = mapped(c.terms, func(t term) term {
			return t.withOwners(func(o *owner) {
				if len(paths) == 1 && o.path == paths[0] {
					o.causes = nil
				}
			})
		})
	}
}

// finish gives r's own rows each column that has no other owner, and numbers a name that repeats as DuckDB does.
func (r *relation) finish() {
	taken := map[string]bool{}
	for i := range r.columns {
		c := &r.columns[i]
		for n, first := 1, c.name; taken[strings.ToLower(c.name)]; n++ {
			c.name = first + "_" + strconv.Itoa(n)
		}
		taken[strings.ToLower(c.name)] = true
	}
	for i := range r.columns {
		c := &r.columns[i]
		c.copies = append(slices.Clip(c.copies), "own."+c.name)
		if len(c.terms) == 0 {
			c.terms = []term{{owners: []owner{r.own()}}}
		}
		c.terms = mapped(c.terms, func(t term) term {
			return t.withOwners(func(o *owner) {
				if o.path == "own" {
					*o = r.own()
				}
			})
		})
	}
}
