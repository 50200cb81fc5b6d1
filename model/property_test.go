package model_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	propSeed  = flag.Uint64("property.seed", 1, "the seed of the tests that compare engines")
	propTimes = flag.Int("property.times", 1, "how many times longer those tests run")
)

// propOutcome is what one engine gave.
type propOutcome struct {
	rows []warehouse.Row
	err  error
}

// propTally counts how the comparisons ended.
type propTally struct{ answered, empty, failed, outOfRange int }

// compare returns how DuckDB and ClickHouse disagree, or "" if they do not.
func (n *propTally) compare(duck, click propOutcome) string {
	for _, err := range []error{duck.err, click.err} {
		if err != nil && !errors.Is(err, warehouse.ErrInvalid) {
			return fmt.Sprintf("an error is not the input's fault: %v", err)
		}
	}
	switch {
	case duck.err != nil && click.err != nil:
		n.failed++
	case click.err != nil && strings.Contains(click.err.Error(), "outside what this warehouse can hold"):
		n.outOfRange++
	case duck.err != nil || click.err != nil:
		return fmt.Sprintf("only one engine fails\nDuckDB: %v\nClickHouse: %v", duck.err, click.err)
	case len(duck.rows)+len(click.rows) == 0:
		n.empty++
	default:
		n.answered++
		if onlyDuck, onlyClick := propUnmatched(duck.rows, click.rows); len(onlyDuck)+len(onlyClick) > 0 {
			return fmt.Sprintf("the rows differ\nonly DuckDB: %.600s\nonly ClickHouse: %.600s", fmt.Sprintf("%q", onlyDuck), fmt.Sprintf("%q", onlyClick))
		}
	}
	return ""
}

// requireMostAnswered keeps the tests from passing because everything fails, or is empty, on both.
func (n *propTally) requireMostAnswered(t *testing.T) {
	t.Helper()
	t.Logf("%+v", *n)
	total := n.answered + n.empty + n.failed + n.outOfRange
	require.Greater(t, n.answered, total/2, "too few cases gave rows")
	require.LessOrEqual(t, n.outOfRange, total/8, "too many cases were excused by ClickHouse's range of dates")
}

// propUnmatched pairs rows off in any order, and returns those left over.
func propUnmatched(left, right []warehouse.Row) (onlyLeft, onlyRight []warehouse.Row) {
	onlyRight = slices.Clone(right)
	for _, row := range left {
		if i := slices.IndexFunc(onlyRight, func(other warehouse.Row) bool { return slices.EqualFunc(row, other, propSame) }); i >= 0 {
			onlyRight = slices.Delete(onlyRight, i, i+1)
		} else {
			onlyLeft = append(onlyLeft, row)
		}
	}
	return onlyLeft, onlyRight
}

func propSame(a, b warehouse.Value) bool {
	if a == b || a.Type().Kind != warehouse.Float || b.Type().Kind != warehouse.Float {
		return a == b
	}
	return math.Abs(a.Float()-b.Float()) <= 1e-12*min(math.Abs(a.Float()), math.Abs(b.Float()), math.MaxFloat64)
}

func TestGeneratedExpressionsAgreeOnBothEngines(t *testing.T) {
	g := &propGenerator{Rand: rand.New(rand.NewPCG(*propSeed, 1)), aliases: []string{"t"}}
	engines := [2]*warehouse.Warehouse{enginetest.Warehouse(t, false), enginetest.Warehouse(t, true)}
	var tally propTally
	for round := range 6 * *propTimes {
		schema, rows := g.rows(t, 12, []int{2, 6, 30}[round%3])
		var tables [2]warehouse.Relation
		for i, wh := range engines {
			stored, err := wh.Load(t.Context(), warehouse.Name{Schema: "s", Table: fmt.Sprint("t", round)}, warehouse.FromRows(schema, rows...))
			require.NoError(t, err)
			tables[i] = stored.Relation
		}
		compare := func(tally *propTally, text string) string {
			e, err := expr.Compile(text, []expr.Source{{Alias: "t", Columns: schema}})
			require.NoError(t, err, text)
			return tally.compare(propEvaluate(t, engines[0], tables[0], e), propEvaluate(t, engines[1], tables[1], e))
		}
		for range 50 {
			g.parts = nil
			if compare(&tally, g.expression("type", 1+g.IntN(4))) == "" {
				continue
			}
			// A part is listed before whatever holds it, so the first that disagrees is the cause.
			for _, part := range g.parts {
				if difference := compare(&propTally{}, part); difference != "" {
					t.Errorf("%s: %s", part, difference)
					break
				}
			}
			t.Fail()
		}
	}
	tally.requireMostAnswered(t)
}

// propEvaluate gives rows of e's value, followed by the columns that it read.
func propEvaluate(t *testing.T, wh *warehouse.Warehouse, table warehouse.Relation, e *expr.Expr) (outcome propOutcome) {
	t.Helper()
	q := warehouse.Query{
		SQL:    "SELECT " + e.SQL(expr.Target{Dialect: wh.Dialect()}) + " AS result",
		With:   []warehouse.Binding{{Name: "t", Relation: table}},
		Schema: warehouse.Schema{{Name: "result", Type: e.Type()}},
	}
	for _, ref := range e.Columns() {
		q.SQL += ", t." + wh.Dialect().Quote(ref.Column)
		q.Schema = append(q.Schema, table.Schema[table.Schema.Index(ref.Column)])
	}
	q.SQL += " FROM t"
	outcome.rows, outcome.err = wh.QueryAll(t.Context(), q)
	return outcome
}

func TestGeneratedModelsAgreeOnBothEngines(t *testing.T) {
	g := &propGenerator{Rand: rand.New(rand.NewPCG(*propSeed, 2))}
	var envs [2]*catalogtest.Env
	var models [2]*model.Models
	for i, pairing := range []enginetest.Pairing{{}, {Postgres: true, ClickHouse: true}} {
		var err error
		envs[i] = catalogtest.Open(t, pairing.Config(t, catalog.Config{}))
		models[i], err = model.Open(t.Context(), envs[i].Catalog)
		require.NoError(t, err)
	}
	var tally propTally
	for round := range *propTimes {
		var tables []string
		for _, size := range []struct{ rows, extremeOneIn, weight int }{{0, 1, 1}, {8, 30, 4}, {10, 8, 3}, {6, 2, 2}} {
			name := fmt.Sprintf("t%d_%d", round, size.rows)
			schema, rows := g.rows(t, size.rows, size.extremeOneIn)
			for _, env := range envs {
				_, err := env.Load(t.Context(), env.Member, catalog.Ref{Name: name}, warehouse.FromRows(schema, rows...), catalog.LoadOptions{})
				require.NoError(t, err)
			}
			tables = append(tables, slices.Repeat([]string{name}, size.weight)...)
		}
		for i := range 50 {
			m := g.model(fmt.Sprintf("m%d_%d", round, i), tables)
			if difference := tally.compare(propBuild(t, envs[0], models[0], m), propBuild(t, envs[1], models[1], m)); difference != "" {
				definition, err := m.Definition()
				require.NoError(t, err)
				t.Errorf("%s: %s", definition.Body, difference)
			}
		}
	}
	tally.requireMostAnswered(t)
}

func propBuild(t *testing.T, env *catalogtest.Env, models *model.Models, m model.Model) (outcome propOutcome) {
	t.Helper()
	_, err := models.Save(t.Context(), env.Member, catalog.DefaultSpace, m, catalog.SaveOptions{})
	require.NoError(t, err, "%+v", m)
	if _, outcome.err = models.Build(t.Context(), env.Member, catalog.Ref{Name: m.Name}); outcome.err != nil {
		return outcome
	}
	rows, err := env.Read(t.Context(), env.Member, catalog.Ref{Name: m.Name}, 0)
	require.NoError(t, err)
	outcome.rows, err = warehouse.ReadAll(t.Context(), rows)
	require.NoError(t, err)
	return outcome
}
