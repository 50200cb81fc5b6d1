package grain

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// maxWork bounds the expressions that are read and the marks that are written, which can double with each subquery.
const maxWork = 200_000

// Facts says what a column is a fact of. It and [Part] have the fields that a version stores.
type Facts struct {
	Parts            []Part
	Own, Total, Flag bool
}

// Part is one term of a column's value, with the rows that it belongs to. In is empty if the Cause is in this SQL.
type Part struct {
	IDs           []string
	Keyed         string
	Levels        []Level
	Repeats       bool
	Expected      bool
	Summary       string
	Of, In, Cause string
}

// WithHidden is the name by which probes read a table together with the hidden columns that its facts name.
func WithHidden(table string) string { return "#" + table }

// Result is the name by which probes read the rows that the SQL gave.
const Result = "#"

// Probe tells whether a SELECT finds a row. It is not sure if the engine refuses the SQL.
type Probe func(sql string) (found, sure bool)

// Query is a SELECT that has been read.
type Query struct {
	dialect warehouse.Dialect
	// tables are by the names that the SQL uses.
	tables      map[string]input
	words       words
	result      *relation
	columns     warehouse.Schema
	definitions []*definition
	calls       map[*node]*total
	subqueries  map[*node]subquery
	probe       Probe
	// lost is the first thing in the SQL that could not be followed, and mayRepeat says that anything in it may repeat rows.
	lost      string
	mayRepeat bool
	// skipped says that a part of it was not read at all.
	skipped bool
	// sameNumbers says that each mention of a table must number its rows alike.
	sameNumbers bool
	// unsure says that a probe gave no answer.
	unsure    bool
	ids, work int
}

// Read follows approved SQL whose result has the columns. Without a probe, only what the tables' facts say is known.
func Read(d warehouse.Dialect, sql string, tables map[string]Table, columns warehouse.Schema, probe Probe) *Query {
	q := &Query{dialect: d, columns: columns, calls: map[*node]*total{}, subqueries: map[*node]subquery{}, probe: probe}
	q.tables, q.words = inputsOf(tables), q.parse(sql)
	q.result = q.query(q.words, scope{defined: map[string]*definition{}, values: map[string]words{}}, "the result")
	if q.skipped = q.skipped || q.work > maxWork; q.skipped || len(q.result.columns) != len(columns) {
		q.lose(q.parse("its list of columns"))
	}
	return q
}

func (q *Query) parse(sql string) words {
	tokens, _ := sqltext.Of(string(q.dialect)).Split(sql) // Approval has split it.
	w, _ := nest(tokens, "")
	return w
}

func (q *Query) lose(at words) {
	if q.lost == "" {
		q.lost = "SQL that cannot be followed (" + at.written() + ")"
	}
}

func (q *Query) nextID() int {
	q.ids++
	return q.ids
}

func (q *Query) spend() bool {
	q.work++
	return q.work <= maxWork
}

// Repeat is an aggregate that counts a row twice, or adds up a table's averages or the like.
type Repeat struct {
	// Call is the aggregate as it is written.
	Call string
	// Columns are those of the result that it goes into. It has none if it only chooses rows.
	Columns []string
	Part
	// Unsure says that the repeat could only not be ruled out.
	Unsure bool
	// Mixed says that it adds or subtracts values of different rows, Flag that it counts a condition, and Subtotals that it takes
	// totals together with their parts.
	Mixed, Flag, Subtotals bool
}

// Repeats checks each aggregate, but for those whose columns are all meant to repeat. One that goes into no column is
// taken as meant if any is.
func (q *Query) Repeats(meant []string) (repeats []Repeat) {
	if q.lost != "" {
		counts := func(w words, i int) bool {
			arguments := w.at(i + 1).parts
			repeats := func(w words, i int) bool { return w[i].isName() && q.mayHaveRepeated(w[i].name()) }
			return countsRows(strings.ToLower(w[i].text)) && !arguments.at(0).is("DISTINCT") && arguments.contains(repeats)
		}
		if len(meant) == 0 && q.words.contains(counts) {
			return []Repeat{{Call: "a total", Part: Part{Of: "a table", Cause: q.lost}, Unsure: true}}
		}
		return nil
	}
	for _, t := range q.result.totals() {
		var columns []string
		isMeant := false
		for i, c := range q.result.columns {
			if name := q.columns[i].Name; slices.Contains(c.totals, t) && !slices.Contains(meant, name) {
				columns = append(columns, name)
			} else if slices.Contains(meant, name) {
				isMeant = true
			}
		}
		if isMeant && columns == nil {
			continue
		}
		if at := slices.IndexFunc(t.terms, func(one term) bool { q.unsure = false; return t.countsTwice(one) }); at >= 0 {
			r := Repeat{Call: t.call.written(), Columns: columns, Part: t.terms[at].describe(), Unsure: q.unsure, Flag: t.flag}
			r.Mixed = len(t.terms) > 1 && t.call.contains(func(w words, i int) bool { return w[i].is("+", "-") })
			r.Subtotals = strings.Contains(r.Cause, subtotals) || strings.Contains(r.Cause, rowOfTotals)
			repeats = append(repeats, r)
		}
	}
	return repeats
}

// mayHaveRepeated tells whether SQL that could not be followed has anything that may repeat the rows of a column. UNPIVOT
// repeats those that it does not make.
func (q *Query) mayHaveRepeated(column string) bool {
	has := func(word string) bool { return q.words.contains(func(w words, i int) bool { return w[i].is(word) }) }
	for _, t := range q.tables {
		if slices.ContainsFunc(t.Columns.Names(), equalTo(column)) && has("UNPIVOT") {
			return true
		}
		for _, facts := range t.Facts {
			if slices.ContainsFunc(facts.Parts, func(p Part) bool { return p.Repeats && p.Summary == "" }) {
				return true
			}
		}
	}
	return q.mayRepeat || q.skipped && has("JOIN")
}

// describe says which rows t belongs to, and what repeats them.
func (t term) describe() Part {
	o := t.owners[max(0, slices.IndexFunc(t.owners, func(o owner) bool { return o.part.Summary == "" }))]
	p := Part{Repeats: true, Of: o.part.Of, Cause: strings.Join(o.causes, " or ")}
	if o.part.Repeats && (o.part.Summary == "" || t.summary != nil) {
		p.In, p.Cause, p.Summary = o.part.In, o.part.Cause, o.part.Summary
	}
	return p
}

// Facts returns those of one column of the result.
func (q *Query) Facts(column int) (facts Facts) {
	if q.lost != "" {
		if q.probe != nil && q.mayHaveRepeated(q.columns[column].Name) {
			facts.Parts = []Part{{Repeats: true, Of: "a table", Cause: q.lost}}
		}
		return facts
	}
	c := q.result.columns[column]
	facts.Total, facts.Flag = c.total, c.flag && c.isNumber()
	for _, t := range c.terms {
		p := t.describe()
		switch {
		case t.isOverlap():
			if q.probe == nil || q.inResultTwice(column, t, &p) {
				facts.Parts = append(facts.Parts, p)
			}
		case t.summary != nil && t.summary.In == "":
			facts.Parts = append(facts.Parts, Part{Repeats: true, Summary: t.summary.Summary, Cause: "computed by the SQL"})
		case t.summary != nil, q.probe == nil && p.In != "" && t.provided == nil && !t.settled():
			facts.Parts = append(facts.Parts, p)
		case q.probe != nil && q.inResultTwice(column, t, &p):
			facts.Parts = append(facts.Parts, p)
		default:
			facts.Own = true
		}
	}
	facts.Own = facts.Own && len(facts.Parts) > 0
	return facts
}

// inResultTwice tells whether the result has a row of a column's term twice. It gives p the columns that tell those rows
// apart, if the result has them.
func (q *Query) inResultTwice(column int, t term, p *Part) bool {
	if t.settled() || t.provided != nil && !t.provided() {
		return false
	}
	c, o, name := q.result.columns[column], t.owners[0], q.dialect.Quote(q.columns[column].Name)
	if o.laterIDs != nil {
		o.ids = o.laterIDs()
		o.blind = len(o.ids) == 0
	}
	alone, counts := len(t.owners) == 1 && t.divisor == nil, "true"
	if alone && o.blind {
		return true
	}
	if !t.copied && (value{kind: q.columns[column].Type.Kind}).isNumber() {
		counts = name + " <> 0"
	}
	var ids []string
	if len(t.owners) == 1 {
		p.IDs = q.copiedAs(o.ids)
		ids = mapped(p.IDs, q.dialect.Quote)
		if q.copiedAs(mapped(o.levels, func(l Level) string { return l.Column })) != nil {
			p.Levels = withColumns(o.levels, func(id string) string { return q.copiedAs([]string{id})[0] })
		}
	}
	rows, given := "SELECT true FROM "+q.dialect.Quote(Result)+" WHERE ", "("+strings.Join(ids, " IS NOT NULL OR ")+" IS NOT NULL)"
	// The key of a subquery's group can be NULL, and then does not tell its row from none.
	ofGroups := o.part.Keyed == "" && (!o.part.Repeats || t.isOverlap())
	if p.IDs != nil && ofGroups && q.finds(rows+name+" IS NOT NULL AND "+counts+" AND NOT "+given) {
		p.IDs = nil
	}
	if p.IDs != nil {
		p.Keyed = o.part.Keyed
	}
	if p.IDs == nil || !alone || len(c.terms) > 1 && !t.isOverlap() {
		return q.twiceIn(q.result, t)
	}
	return q.finds(rows + given + " AND " + counts + " GROUP BY " + strings.Join(ids, ", ") + " HAVING count(*) > 1")
}

// copiedAs returns the result's names for some columns, or nil unless it has them all.
func (q *Query) copiedAs(ids []string) (names []string) {
	for _, id := range ids {
		at := slices.IndexFunc(q.result.columns, func(c column) bool { return slices.Contains(c.copies, id) })
		if at < 0 {
			return nil
		}
		names = append(names, q.columns[at].Name)
	}
	return names
}
