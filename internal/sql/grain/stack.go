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
				r.columns[at].value = q.stacked(r.columns[at].value, v, byName)
			}
			places[b][at] = c.name
		}
	}
	if len(branches) == 1 {
		r.key, r.keyed = branches[0].key, branches[0].keyed
	}
	if !byName {
		q.noteRowsOfTotals(r, branches)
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

// stacked is a column of two branches. Where both compute it alike from the same rows, they may have a row twice.
func (q *Query) stacked(a, b value, byName bool) value {
	v := value{kind: cmp.Or(a.kind, b.kind), total: a.total && b.total, flag: a.flag && b.flag, totals: union(a.totals, b.totals)}
	v.terms, v.formula = slices.Clone(a.terms), formulaOf(a.formula+"|"+b.formula)
	if a.formula == b.formula && !byName { // By name, a further branch may lack it.
		v.formula, v.copies = a.formula, a.copies
	}
	for _, t := range b.terms {
		if at := slices.IndexFunc(v.terms, t.mayShareRows); at >= 0 {
			v.terms[at], q.sameNumbers, q.mayRepeat = v.terms[at].stackedOn(t), true, true
		} else {
			v.terms = append(v.terms, t)
		}
	}
	return v
}

func (t term) mayShareRows(other term) bool {
	rows := func(t term) []string {
		return slices.Sorted(slices.Values(mapped(t.owners, func(o owner) string { return o.rows })))
	}
	return t.formula != "" && t.formula == other.formula && rows(t)[0] != "" && slices.Equal(rows(t), rows(other))
}

// stackedOn makes one term of the same one in two branches.
func (t term) stackedOn(other term) term {
	t.when, t.divisor = either(t.when, other.when), either(t.divisor, other.divisor)
	return t.withOwners(func(o *owner) {
		twin := other.owners[slices.IndexFunc(other.owners, func(twin owner) bool { return twin.rows == o.rows })]
		cause := "a UNION that reads " + o.part.Of + " twice"
		if o.part.Keyed != twin.part.Keyed {
			cause = "a UNION with " + twin.part.Of + ", whose keys are taken to mean the same rows unless that SQL has own_keys: true"
			o.path += t.formula // The two can differ for one key, so DISTINCT may keep both.
		} else if o.part.Of != twin.part.Of {
			cause = "a UNION with " + twin.part.Of + ", which has rows of the same table"
		}
		o.mark, o.causes = either(o.mark, twin.mark), union(o.causes, twin.causes, []string{cause})
		o.optional = o.optional || twin.optional
	})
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
