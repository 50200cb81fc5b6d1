package grain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// renamed gives r's first columns other names.
func (q *Query) renamed(r *relation, names []string) *relation {
	if len(names) == 0 {
		return r
	}
	stack := q.stack([]*relation{r}, false, false)
	for i := range min(len(names), len(stack.columns)) {
		stack.columns[i].name = names[i]
	}
	return stack
}

// stack has the rows of its branches, whose columns are matched by name or by position.
func (q *Query) stack(branches []*relation, distinct, byName bool) *relation {
	r := &relation{name: branches[0].name}
	sources, places := make([]*source, len(branches)), make([]map[int]string, len(branches))
	for b, branch := range branches {
		sources[b], places[b] = &source{relation: branch, path: "u" + strconv.Itoa(b)}, map[int]string{}
		r.choosing = union(r.choosing, branch.choosing)
		for i, c := range branch.columns {
			v, at := sources[b].value(i), i
			if byName {
				at = r.index(c.name)
			}
			if at < 0 || at == len(r.columns) {
				at, r.columns = len(r.columns), append(r.columns, column{c.name, v})
			} else {
				r.columns[at].value = q.stacked(r.columns[at].value, v)
			}
			places[b][at] = c.name
		}
	}
	if len(branches) == 1 {
		r.key, r.keyed = branches[0].key, branches[0].keyed
	}
	if distinct {
		r.merge(r.columns)
		r.keyed, r.key = true, nil
		for i := range r.columns {
			r.columns[i].terms = mapped(r.columns[i].terms, func(t term) term { return t.carried(anyOf) })
			r.key = append(r.key, i)
		}
	}
	r.finish()
	r.write = func(w *writer, more []extra) string { return w.stackSQL(r, sources, places, more, distinct) }
	return r
}

// stacked is a column of two branches. Where both copy the same column of a table, they may have the same row of it.
func (q *Query) stacked(a, b value) value {
	v := value{kind: cmp.Or(a.kind, b.kind), total: a.total && b.total, flag: a.flag && b.flag, totals: union(a.totals, b.totals)}
	v.terms = slices.Clone(a.terms)
	for _, t := range b.terms {
		at := slices.IndexFunc(v.terms, func(other term) bool { return t.copy != "" && other.copy == t.copy })
		if at < 0 {
			v.terms = append(v.terms, t)
			continue
		}
		v.terms[at] = v.terms[at].withOwners(func(o *owner) {
			o.mark, o.ids = either(o.mark, t.owners[0].mark), nil
			o.causes = union(o.causes, t.owners[0].causes, []string{"a UNION that reads " + o.part.Of + " twice"})
		})
		q.sameNumbers, q.mayRepeat = true, true
	}
	return v
}

func (w *writer) stackSQL(r *relation, sources []*source, places []map[int]string, more []extra, distinct bool) string {
	names := mapped(r.columns, func(c column) string { return w.dialect.Quote(c.name) })
	selected := slices.Concat(names, w.selected(more))
	var branches []string
	for b, s := range sources {
		var columns []string
		for i, name := range names {
			if from, has := places[b][i]; has {
				columns = append(columns, w.dialect.Quote(from)+" AS "+name)
			} else {
				columns = append(columns, "NULL AS "+name)
			}
		}
		for _, other := range sources {
			for _, e := range w.needs[other] {
				columns = append(columns, map[bool]string{false: "NULL AS "}[other == s]+e.name)
			}
		}
		branches = append(branches, "SELECT "+strings.Join(columns, ", ")+" FROM ("+w.marked(s)+")")
	}
	sql := "SELECT " + strings.Join(selected, ", ") + " FROM (" + strings.Join(branches, " UNION ALL ") + ")"
	if distinct {
		sql += " GROUP BY " + strings.Join(names, ", ")
	}
	return sql
}
