package grain

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// Table is one that the SQL reads.
type Table struct {
	Name    string
	Columns warehouse.Schema
	// Key has been proved unique. Keyed is the table's id, if the key is never NULL too.
	Key   []string
	Keyed string
	// OwnKeys says that its keys mean nothing in a table of the same shape.
	OwnKeys bool
	Facts   map[string]Facts
	Subset  *Subset
}

// Subset says that each row of a table is one row of another. It has the fields that a version stores.
type Subset struct {
	Of       string
	Key      []string
	Formulas map[string]string
}

// input is a table, with what tells whether a union has one of its rows twice.
type input struct {
	Table
	// rows is the same for tables in which one key means one row.
	rows     string
	formulas map[string]string
}

// formulaOf is a short form of some SQL, whatever its case and spaces.
func formulaOf(sql string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(strings.ReplaceAll(sql, " ", ""))))
	return fmt.Sprintf("<%x>", sum[:8])
}

// withFormula gives a column's formula to those of its terms that have none.
func withFormula(formula string, terms []term) []term {
	terms = slices.Clone(terms)
	for i, t := range terms {
		terms[i].formula = cmp.Or(t.formula, formula+strconv.Itoa(i))
	}
	return terms
}

// inputsOf finds the tables that may have the same rows: subsets of one table, and those of one shape, such as a table and
// its archive.
func inputsOf(tables map[string]Table) map[string]input {
	inputs, names := map[string]input{}, slices.Sorted(maps.Keys(tables))
	for i, name := range names {
		in := input{Table: tables[name], formulas: map[string]string{}}
		for _, c := range in.Columns {
			in.formulas[c.Name] = formulaOf(cmp.Or(in.Keyed, in.Name) + "." + c.Name)
		}
		if s := in.Subset; s != nil && (len(in.Key) == 0 || slices.Equal(in.Key, s.Key)) {
			in.Key, in.Keyed = s.Key, s.Of
			maps.Copy(in.formulas, s.Formulas)
		}
		in.rows = cmp.Or(in.Keyed, "table "+in.Name)
		if at := slices.IndexFunc(names[:i], func(other string) bool { return tables[name].isLike(tables[other]) }); at >= 0 {
			in.takeRowsOf(inputs[names[at]])
		}
		inputs[name] = in
	}
	return inputs
}

// isLike tells whether two tables declare the same key, and one has all the columns of the other.
func (t Table) isLike(other Table) bool {
	if t.Keyed == "" || other.Keyed == "" || t.OwnKeys || other.OwnKeys || !slices.Equal(t.Key, other.Key) {
		return false
	}
	if len(t.Columns) > len(other.Columns) {
		t, other = other, t
	}
	return !slices.ContainsFunc(t.Columns, func(c warehouse.Column) bool {
		at := other.Columns.Index(c.Name)
		return at < 0 || slices.Contains(t.Key, c.Name) && other.Columns[at].Type != c.Type
	})
}

// takeRowsOf makes in's rows those of a table like it. Totals by the same key, such as a day, can be of different things.
func (in *input) takeRowsOf(other input) {
	if in.Keyed == other.Keyed {
		return
	}
	in.rows = other.rows
	for name := range in.formulas {
		if formula, has := other.formulas[name]; has && !in.Facts[name].Total {
			in.formulas[name] = formula
		}
	}
}

// table is a new mention of one of the query's tables.
func (q *Query) table(name string, t input) *relation {
	r := &relation{name: t.Name, keyed: len(t.Key) > 0, key: mapped(t.Key, t.Columns.Index)}
	list := q.dialect.QuoteAll(t.Columns.Names())
	r.write = func(w *writer, more []extra) string {
		return "SELECT " + strings.Join(append([]string{list}, w.selected(more)...), ", ") + " FROM " + q.dialect.Quote(WithHidden(name))
	}
	own := owner{path: "own", rows: t.rows, part: Part{Of: t.Name, Keyed: t.Keyed}, mark: func(w *writer) string {
		switch {
		case !q.sameNumbers:
			return "row_number() OVER ()"
		case t.Keyed != "":
			return together(mapped(mapped(t.Key, q.dialect.Quote), fixed)...)(w)
		}
		return "row_number() OVER (ORDER BY " + cmp.Or(q.dialect.QuoteAll(t.Key), list) + ")"
	}}
	if t.Keyed != "" {
		own.ids = mapped(t.Key, ownCopy)
	}
	for _, c := range t.Columns {
		facts := t.Facts[c.Name]
		v := value{kind: c.Type.Kind, copies: []string{ownCopy(c.Name)}, formula: t.formulas[c.Name], total: facts.Total, flag: facts.Flag}
		for _, p := range facts.Parts {
			o := q.storedOwner(t.Name, p)
			switch {
			case p.Summary != "":
				v.terms, facts.Own = append(v.terms, term{owners: []owner{o}, summary: &p}), facts.Own || p.Summary == DistinctCount
			case p.Repeats:
				v.terms, q.mayRepeat = append(v.terms, term{owners: []owner{o}}), true
			default:
				facts.Own = true
			}
		}
		if facts.Own || len(v.terms) == 0 {
			v.terms = append(v.terms, term{owners: []owner{own}})
		}
		for i := range v.terms {
			v.terms[i].copied = true
		}
		v.terms = withFormula(v.formula, v.terms)
		r.columns = append(r.columns, column{c.Name, v})
	}
	return r
}

// ownCopy is how [value.copies] names a column in its own relation.
func ownCopy(name string) string { return "own." + name }

// storedOwner is the rows behind a part of a table's column.
func (q *Query) storedOwner(table string, p Part) owner {
	o := owner{path: fmt.Sprint(p.Of, p.IDs, p.Summary, p.Levels), part: p, blind: len(p.IDs)+len(p.Levels) == 0}
	o.rows, o.mark, o.ids = table+" "+o.path, q.identifiedBy(p.IDs), mapped(p.IDs, ownCopy)
	if len(p.Levels) > 0 {
		o.mark, o.levels = levelMark(withColumns(p.Levels, q.dialect.Quote)), withColumns(p.Levels, ownCopy)
	}
	return o
}

// identifiedBy is the mark of rows that some of a table's columns tell apart. It is NULL where those all are.
func (q *Query) identifiedBy(ids []string) mark {
	quoted := mapped(ids, q.dialect.Quote)
	if len(ids) < 2 {
		return fixed(cmp.Or(strings.Join(quoted, ""), "1"))
	}
	return fixed(fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN dense_rank() OVER (ORDER BY %s) END",
		strings.Join(quoted, " IS NOT NULL OR "), strings.Join(quoted, ", ")))
}

// Subset is nil unless the keys show that each row of the result is one row of a table, and the result has that table's key.
func (q *Query) Subset() (s *Subset) {
	if q.lost != "" || !q.result.keyed {
		return nil
	}
	for i, c := range q.result.columns {
		if len(c.terms) != 1 || len(c.terms[0].owners) != 1 {
			continue
		}
		o := c.terms[0].owners[0]
		key := q.copiedAs(o.ids)
		if key == nil || o.rows != o.part.Keyed || o.rows == "" || o.mayRepeat() || o.optional {
			continue
		}
		if s = cmp.Or(s, &Subset{Of: o.rows, Key: key, Formulas: map[string]string{}}); s.Of == o.rows && slices.Equal(s.Key, key) {
			s.Formulas[q.columns[i].Name] = c.formula
		}
	}
	return s
}
