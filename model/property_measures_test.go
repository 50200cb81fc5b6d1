package model_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/model"
)

// naiveRow is a row of a generated table, with its id and its parent's. A missing cell is NULL.
type naiveRow map[string]int

// naiveJoin is a joined row: one of each table, or none where an outer join found none.
type naiveJoin map[string]naiveRow

// A generated table T has the columns id, up (its parent's id), T_v (a value) and T_g (a group).
func (j naiveJoin) cell(column string) (value int, present bool) {
	value, present = j[column[:1]][column]
	return value, present
}

func (j naiveJoin) text(column string) string {
	if value, present := j.cell(column); present {
		return strconv.Itoa(value)
	}
	return "NULL"
}

// naiveMeasure aggregates one column, counting each row of that column's table once.
type naiveMeasure struct {
	column    string
	aggregate model.Aggregate
	// filter is a column that must be 1, or nothing.
	filter string
}

func (m naiveMeasure) name() string {
	return strings.TrimSuffix(string(m.aggregate)+"_"+m.column+"_"+m.filter, "_")
}

func (m naiveMeasure) over(rows []naiveJoin) string {
	byID := map[int]int{}
	for _, row := range rows {
		if value, present := row.cell(m.column); present && (m.filter == "" || row.text(m.filter) == "1") {
			byID[row[m.column[:1]]["id"]] = value
		}
	}
	values, sum := slices.Sorted(maps.Values(byID)), 0
	for _, value := range values {
		sum += value
	}
	switch {
	case m.aggregate == model.Count:
		return strconv.Itoa(len(values))
	case m.aggregate == model.CountDistinct:
		return strconv.Itoa(len(slices.Compact(values)))
	case len(values) == 0:
		return "NULL"
	case m.aggregate == model.Max:
		return strconv.Itoa(values[len(values)-1])
	case m.aggregate == model.Avg:
		return strconv.FormatFloat(float64(sum)/float64(len(values)), 'f', -1, 64)
	}
	return strconv.Itoa(sum)
}

func naiveAnswer(rows []naiveJoin, by []string, measures []naiveMeasure) (answer []string) {
	groups := map[string][]naiveJoin{}
	if len(by) == 0 {
		groups[""] = nil
	}
	for _, row := range rows {
		key := ""
		for _, column := range by {
			key += row.text(column) + "|"
		}
		groups[key] = append(groups[key], row)
	}
	for key, group := range groups {
		for _, m := range measures {
			key += m.over(group) + "|"
		}
		answer = append(answer, strings.TrimSuffix(key, "|"))
	}
	return answer
}

// naiveWorld is a generated schema, the model that joins it, and a chain of tables that pass its rows on.
type naiveWorld struct {
	shop
	*rand.Rand
	prefix         string
	values, groups []string
	// last is the end of the chain, and rows are the joined rows that have reached it.
	last string
	// from is the same rows in SQL.
	from   string
	stored bool
	rows   []naiveJoin
}

func (w *naiveWorld) table(letter string) (rows []naiveRow) {
	var lines []string
	for id := range 1 + w.IntN(6) {
		row := naiveRow{"id": id, "up": w.IntN(4), letter + "_g": w.IntN(2), letter + "_v": []int{0, 5, 5, -3, 10}[w.IntN(5)]}
		if w.IntN(6) == 0 {
			delete(row, letter+[]string{"_g", "_v"}[w.IntN(2)])
		}
		joined := naiveJoin{letter: row}
		rows, lines = append(rows, row), append(lines, fmt.Sprintf("%d|%d|%s|%s", id, row["up"], joined.text(letter+"_g"), joined.text(letter+"_v")))
	}
	key := [][]string{nil, {"id"}, {"id"}, {"id", "up"}}[w.IntN(4)]
	w.loadKeyed(w.prefix+letter, key, fmt.Sprintf("id integer; up integer; %[1]s_g integer; %[1]s_v integer", letter), lines...)
	w.values, w.groups = append(w.values, letter+"_v"), append(w.groups, letter+"_g")
	return rows
}

// join makes the first model. Each table is joined to an earlier one, as its lookup or as its many side.
func (w *naiveWorld) join() {
	letters := []string{"a", "b", "c", "d"}[:2+w.IntN(3)]
	sources := []model.Source{{Alias: "a", Table: w.prefix + "a"}}
	w.from = w.prefix + "a AS a"
	for _, row := range w.table("a") {
		w.rows = append(w.rows, naiveJoin{"a": row})
	}
	for i, letter := range letters[1:] {
		parent, join, sides := letters[w.IntN(i+1)], []model.Join{model.Inner, model.Left, model.Left}[w.IntN(3)], []string{"id", "up"}
		w.Shuffle(2, func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
		sources = append(sources, model.Source{
			Alias: letter, Table: w.prefix + letter, Parent: parent, Join: join, Condition: letter + "." + sides[0] + " = " + parent + "." + sides[1],
		})
		w.from += fmt.Sprintf(" %s JOIN %s AS %s ON %s", join, w.prefix+letter, letter, sources[i+1].Condition)
		var joined []naiveJoin
		table := w.table(letter)
		for _, left := range w.rows {
			before := len(joined)
			for _, row := range table {
				if left[parent] != nil && row[sides[0]] == left[parent][sides[1]] {
					joined = append(joined, maps.Clone(left))
					joined[len(joined)-1][letter] = row
				}
			}
			if len(joined) == before && join == model.Left {
				joined = append(joined, left)
			}
		}
		w.rows = joined
	}
	w.last, w.stored = w.prefix+"joined", true
	w.save(model.Model{Name: w.last, Published: true, Sources: sources, Columns: plainColumns(w.groups, w.values)})
}

func plainColumns(lists ...[]string) (columns []model.Column) {
	for _, name := range slices.Concat(lists...) {
		columns = append(columns, model.Column{Name: name})
	}
	return columns
}

func (w *naiveWorld) pick(from []string) string { return from[w.IntN(len(from))] }

func (w *naiveWorld) some(from []string) (chosen []string) {
	for _, at := range w.Perm(len(from))[:w.IntN(min(3, len(from)+1))] {
		chosen = append(chosen, from[at])
	}
	return chosen
}

// extend adds a table to the chain: a view, a model or SQL that filters, or a stack of two halves.
func (w *naiveWorld) extend(name string) {
	source, columns, column := []model.Source{{Table: w.last}}, plainColumns(w.groups, w.values), w.pick(w.groups)
	filters := []string{column + " IS DISTINCT FROM 0"}
	switch kind := w.IntN(7); kind {
	case 0, 1:
		w.save(model.Model{Name: name + "_1", Sources: source, Columns: columns, Filters: filters},
			model.View{Name: name + "_2", Sources: source, Columns: columns, Filters: []string{column + " = 0"}},
			model.Model{Name: name, Published: true, Sources: []model.Source{{Table: name + "_1", Stack: []string{name + "_2"}}}, Columns: columns})
	default:
		w.rows = slices.DeleteFunc(w.rows, func(row naiveJoin) bool { return row.text(column) == "0" })
		if kind == 2 && w.stored {
			w.save(model.Derived{Name: name, SQL: fmt.Sprintf("SELECT * FROM %s WHERE coalesce(%s, 1) <> 0", w.last, column)})
		} else if kind < 5 {
			w.stored = false
			w.save(model.View{Name: name, Sources: source, Columns: columns, Filters: filters})
		} else {
			w.save(model.Model{Name: name, Published: true, Sources: source, Columns: columns, Filters: filters})
		}
	}
	w.last = name
}

func (w *naiveWorld) measure() naiveMeasure {
	aggregates := []model.Aggregate{model.Sum, model.Sum, model.Sum, model.Count, model.Avg, model.Max, model.CountDistinct}
	return naiveMeasure{column: w.pick(w.values), aggregate: aggregates[w.IntN(len(aggregates))]}
}

// built saves and builds a definition. It returns false if that is refused.
func (w *naiveWorld) built(name string, definition model.Definition) bool {
	_, err := w.models.Save(w.t.Context(), w.Member, "", definition, catalog.SaveOptions{})
	if err == nil {
		_, err = w.build(name)
	}
	if errors.Is(err, catalog.ErrInvalid) {
		require.Regexp(w.t, "would (count|add up|average)|repeats? the rows|repeat, and", err.Error())
		return false
	}
	require.NoError(w.t, err)
	return true
}

// measureTally counts how the generated totals and questions ended.
type measureTally struct{ sqlTotals, refusedSQL, totals, refusedTotals, answers, fromRollups, refusedModels int }

// checkTotals aggregates a column with no measure: in one step, and then again at a coarser grouping.
func (w *naiveWorld) checkTotals(name, table string, m naiveMeasure, from string, by []string, again bool, tally *measureTally) {
	aggregate := m.aggregate
	if from != m.column && (aggregate == model.Count || aggregate == model.CountDistinct) {
		aggregate = model.Sum
	}
	columns := append(plainColumns(by), model.Column{Name: "total", Expr: from, Aggregate: aggregate})
	if !w.built(name, model.Rollup{Name: name, Table: table, Dimensions: columns[:len(by)], Measures: columns[len(by):]}) {
		tally.refusedTotals++
		return
	}
	tally.totals++
	if len(w.rows) > 0 {
		require.ElementsMatch(w.t, naiveAnswer(w.rows, by, []naiveMeasure{m}), w.shop.rows(name), "%s: %+v by %v", name, m, by)
	}
	if again && len(by) > 0 {
		w.checkTotals(name+"_again", name, m, "total", by[1:], false, tally)
	}
}

// checkSQL aggregates a column of the first joins in a derived table. That must be refused just if it counts a row twice.
func (w *naiveWorld) checkSQL(random *rand.Rand, tally *measureTally) {
	m := naiveMeasure{column: w.values[random.IntN(len(w.values))], aggregate: []model.Aggregate{model.Sum, model.Count}[random.IntN(2)]}
	by := w.groups[random.IntN(len(w.groups))]
	sql := fmt.Sprintf([]string{
		"SELECT %[1]s, %[2]s(%[3]s) FROM %[4]s WHERE %[3]s <> 10 GROUP BY 1",
		"WITH j AS (SELECT %[1]s, %[3]s AS v FROM %[4]s) SELECT %[1]s, %[2]s(v) FROM (SELECT * FROM j WHERE v <> 10) GROUP BY ALL",
		"SELECT DISTINCT %[1]s, %[2]s(%[3]s) OVER (PARTITION BY %[1]s) FROM %[4]s WHERE %[3]s <> 10",
	}[random.IntN(3)], by, m.aggregate, m.column, w.from)
	rows := slices.DeleteFunc(slices.Clone(w.rows), func(row naiveJoin) bool { return row.text(m.column) == "10" || row.text(m.column) == "NULL" })
	seen, twice := map[string]bool{}, false
	for _, row := range rows {
		at := fmt.Sprint(row.text(by), "|", row[m.column[:1]]["id"])
		twice, seen[at] = twice || seen[at] && (m.aggregate == model.Count || row.text(m.column) != "0"), true
	}
	require.Equal(w.t, twice, !w.built(w.prefix+"sql", model.Derived{Name: w.prefix + "sql", SQL: sql}), sql)
	if twice {
		tally.refusedSQL++
		return
	}
	tally.sqlTotals++
	require.ElementsMatch(w.t, naiveAnswer(rows, []string{by}, []naiveMeasure{m}), w.shop.rows(w.prefix+"sql"), sql)
}

func (w *naiveWorld) checkQuestions(tally *measureTally) {
	measured := model.Model{Name: w.prefix + "measured", Published: true, Sources: []model.Source{{Table: w.last}}, Columns: plainColumns(w.groups, w.values)}
	var measures []naiveMeasure
	var names []string
	for len(measures) < 3 {
		m, filter := w.measure(), ""
		if w.IntN(3) == 0 {
			m.filter = w.pick(w.groups)
			filter = m.filter + " = 1"
		}
		if !slices.Contains(measures, m) {
			measures, names = append(measures, m), append(names, m.name())
			measured.Measures = append(measured.Measures, model.Measure{Name: m.name(), Expr: m.column, Aggregate: m.aggregate, Filter: filter})
		}
	}
	if !w.built(measured.Name, measured) {
		tally.refusedModels++
		return
	}
	for round := range 8 {
		if round == 2 {
			rollup := model.Rollup{Name: w.prefix + "rollup", Model: measured.Name, Dimensions: plainColumns(w.groups[:2]), Measures: plainColumns(names)}
			require.True(w.t, w.built(rollup.Name, rollup))
			require.ElementsMatch(w.t, naiveAnswer(w.rows, w.groups[:2], measures), w.shop.rows(rollup.Name))
			w.checkTotals(w.prefix+"over_rollup", rollup.Name, measures[0], names[0], w.groups[1:2], false, tally)
		}
		groups, first := w.groups[:2+w.IntN(2)*(len(w.groups)-2)], w.IntN(3)
		question, rows := model.Question{Model: measured.Name, Measures: names[first:], By: w.some(groups)}, w.rows
		if column := w.pick(groups); w.IntN(3) == 0 {
			question.Where = []string{column + " = 1"}
			rows = slices.DeleteFunc(slices.Clone(rows), func(row naiveJoin) bool { return row.text(column) != "1" })
		}
		answer, err := w.models.Measure(w.t.Context(), w.Member, "", question)
		require.NoError(w.t, err)
		require.ElementsMatch(w.t, naiveAnswer(rows, question.By, measures[first:]), catalogtest.Text(w.t, answer), "%+v, from %q", question, answer.Rollup)
		tally.answers++
		if answer.Rollup != "" {
			tally.fromRollups++
		}
	}
}

func TestGeneratedTotalsAndQuestionsAreRightOrRefused(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		var tally measureTally
		worlds := 6 * *propTimes
		for i := range worlds {
			w := &naiveWorld{shop: s, Rand: rand.New(rand.NewPCG(*propSeed, uint64(i))), prefix: fmt.Sprintf("w%d_", i)}
			w.join()
			for n := range 2 {
				w.checkSQL(rand.New(rand.NewPCG(*propSeed+uint64(n), uint64(i))), &tally)
			}
			for step := range w.IntN(3) {
				w.extend(fmt.Sprint(w.prefix, "step", step))
			}
			for n := range 3 {
				m := w.measure()
				w.checkTotals(fmt.Sprint(w.prefix, "total", n), w.last, m, m.column, w.some(w.groups), true, &tally)
			}
			w.checkQuestions(&tally)
		}
		t.Logf("%+v", tally)
		require.Greater(t, tally.totals, tally.refusedTotals, "too few totals were built")
		require.Positive(t, min(tally.sqlTotals, tally.refusedSQL), "the SQL was always refused, or never")
		require.Positive(t, tally.refusedTotals, "no join repeated a row")
		require.LessOrEqual(t, tally.refusedModels, worlds/4, "too few models were built")
		require.Greater(t, tally.fromRollups, tally.answers/10, "too few questions were answered from rollups")
	})
}
