package model_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// changingColumns are those of each table that the random graphs read. The first is the key, where there is one.
const changingColumns = "id integer; ref integer; n integer; d decimal(38,2); f float; s string"

// changing is an origin of tables that gain and lose the rows that a test says, as a capture does.
type changing struct {
	t  *testing.T
	wh *warehouse.Warehouse
	// rows has each table's, and added and removed what its next build does.
	rows, added, removed map[string][]string
}

type changingTable struct {
	Name string   `json:"name"`
	Key  []string `json:"key,omitempty"`
}

func (c changingTable) Definition() (catalog.Definition, error) { return catalog.Define("changing", c) }

func (s shop) openChanging() *changing {
	c := &changing{s.t, s.Config.Warehouse, map[string][]string{}, map[string][]string{}, map[string][]string{}}
	module := origin.Module{Name: "changing", Origins: map[string]origin.Origin{"changing": c}}
	require.NoError(s.t, enginetest.Parts(s.Catalog).Origins.Register(s.t.Context(), module))
	return c
}

func (c *changing) Describe(_ context.Context, p *origin.Proposal) (origin.Shape, error) {
	var table changingTable
	err := origin.Decode(p.Definition, &table)
	return origin.Shape{Columns: catalogtest.Rows(c.t, changingColumns).Schema(), Key: table.Key, Buildable: true}, err
}

func (c *changing) Build(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
	name := job.Table.Name
	out = origin.Output{Append: true, Key: job.Table.Key, RemovedBy: []string{"id"}, Segments: make([]warehouse.Stored, 1)}
	if out.Segments[0], err = job.Load(ctx, catalogtest.Rows(c.t, changingColumns, c.added[name]...)); err != nil {
		return out, err
	}
	out.Removed, err = job.Load(ctx, catalogtest.Rows(c.t, changingColumns, c.removed[name]...))
	c.added[name], c.removed[name] = nil, nil
	return out, err
}

// graph is some tables that change at random, and random models and rollups over them.
type graph struct {
	shop
	*rand.Rand
	source *changing
	nextID map[string]int
	// tables can be read by the next model. All have the changingColumns.
	tables, built []string
	definitions   map[string]model.Definition
}

func (g *graph) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g *graph) row(id int) string {
	orNull := func(value string) string { return g.pick(value, value, value, value, value, "NULL") }
	return strings.Join([]string{
		fmt.Sprint(id), orNull(fmt.Sprint(g.IntN(120))), orNull(fmt.Sprint(g.IntN(9) - 2)), orNull(g.pick("0.00", "1.50", "-2.25", "10.00")),
		orNull(g.pick("0", "-0", "0.5", "NaN", "-3")), orNull(g.pick("a", "b", "A", "é", "c%s", "d", "e", "f", "g")),
	}, "|")
}

// add gives a table a row. In one with no key, it may be a twin of another.
func (g *graph) add(table string) {
	row := g.row(g.nextID[table])
	g.nextID[table]++
	rows := []string{row}
	if table == "loose" && g.IntN(4) == 0 {
		rows = append(rows, row)
	}
	g.source.rows[table], g.source.added[table] = append(g.source.rows[table], rows...), append(g.source.added[table], rows...)
}

// change adds, updates and deletes a few rows of a table.
func (g *graph) change(table string) {
	c := g.source
	onlyAdds, touched := g.IntN(3) == 0, map[string]bool{}
	for range 1 + g.IntN(3) {
		row := c.rows[table][g.IntN(len(c.rows[table]))]
		id, _, _ := strings.Cut(row, "|")
		if onlyAdds || touched[id] || slices.Contains(c.added[table], row) || g.IntN(3) == 0 {
			g.add(table)
			continue
		}
		touched[id] = true
		c.rows[table] = slices.DeleteFunc(c.rows[table], func(other string) bool {
			if other == row {
				c.removed[table] = append(c.removed[table], row)
			}
			return other == row
		})
		if g.IntN(3) > 0 {
			_, rest, _ := strings.Cut(g.row(0), "|")
			c.rows[table], c.added[table] = append(c.rows[table], id+"|"+rest), append(c.added[table], id+"|"+rest)
		}
	}
}

// sources joins up to three tables, any of which may be a stack.
func (g *graph) sources() (sources []model.Source, aliases []string) {
	for i := range 1 + g.IntN(3) {
		s := model.Source{Alias: fmt.Sprint("t", i), Table: g.pick(g.tables...)}
		if other := g.pick(g.tables...); other != s.Table && g.IntN(6) == 0 {
			s.Stack, s.OwnKeys = []string{other}, true
		}
		if i > 0 {
			s.Parent, s.Join = g.pick(aliases...), model.Join(g.pick("inner", "left"))
			s.Condition = strings.NewReplacer("A.", s.Alias+".", "B.", s.Parent+".").Replace(g.pick(
				"A.id = B.ref", "A.id = B.ref", "A.id = B.ref AND A.n > 0", "A.ref = B.id", "A.id = coalesce(B.ref, 0)",
				"A.id = B.id AND A.f = B.f", "A.id = B.ref + B.n", "A.ref IS NOT DISTINCT FROM B.ref AND A.s = B.s"))
		}
		sources, aliases = append(sources, s), append(aliases, s.Alias)
	}
	return sources, aliases
}

func (g *graph) model(name string) model.Model {
	m := model.Model{Name: name, Published: true}
	var aliases []string
	m.Sources, aliases = g.sources()
	of := func(form string) string {
		return strings.NewReplacer("A.", g.pick(aliases...)+".", "B.", g.pick(aliases...)+".").Replace(form)
	}
	if g.IntN(3) == 0 {
		m.Filters = []string{of(g.pick("A.n > 0", "A.s IS NULL OR B.d > 0", "A.id IS NULL OR B.n < 5", "A.s <> 'a'"))}
	}
	forms := []string{g.pick("t0.id", "t0.id", "t0.id", "A.id"), "A.ref", g.pick("A.n", "A.n + B.n"), g.pick("A.d", "A.d * B.n"), "A.f", "A.s"}
	grouped := g.IntN(4) == 0
	if grouped {
		forms = []string{g.pick("t0.ref", "A.ref", "coalesce(A.ref, B.n)"), g.pick("max(A.ref)", "count(DISTINCT A.s)"),
			g.pick("sum(A.n)", "count(*)", "count(A.s)"), g.pick("sum(A.d)", "min(A.d)"), g.pick("max(A.f)", "avg(A.n)", "A.f"), "min(A.s)"}
	}
	for i, c := range catalogtest.Rows(g.t, changingColumns).Schema() {
		m.Columns = append(m.Columns, model.Column{Name: c.Name, Expr: of(forms[i]), Repeats: grouped && g.IntN(2) == 0})
	}
	switch g.IntN(4) {
	case 0:
		m.Columns[0].Key = !grouped
	case 1:
		for _, alias := range aliases[:1+g.IntN(len(aliases))] {
			m.Columns = append(m.Columns, model.Column{Name: alias + "_id", Expr: alias + ".id", Key: true, Visible: new(false)})
		}
	}
	if !grouped && g.IntN(2) == 0 {
		m.Measures = []model.Measure{{Name: "total", Expr: "d", Aggregate: model.Sum}}
	}
	return m
}

func (g *graph) rollup(name string, of model.Model) model.Rollup {
	r := model.Rollup{Name: name, Model: of.Name}
	for i := range g.IntN(6)*2/5 + g.IntN(2) {
		r.Dimensions = append(r.Dimensions, model.Column{Name: fmt.Sprint("by", i), Expr: g.pick("ref", "ref", "s", "f", "id % 20")})
	}
	for i := range 1 + g.IntN(2) {
		r.Measures = append(r.Measures, model.Column{Name: fmt.Sprint("m", i), Repeats: g.IntN(2) == 0,
			Expr: g.pick("sum(d)", "sum(n)", "count(*)", "count(s)", "min(s)", "max(f)", "avg(n)", "count(DISTINCT s)", "median(n)")})
	}
	if len(of.Measures) > 0 {
		r.Measures = append(r.Measures, model.Column{Name: "total"})
	}
	return r
}

// define saves a definition and its twin, unless the rows as they are would fail its build.
func (g *graph) define(name string, definition, twin model.Definition) bool {
	if _, err := g.models.SaveAll(g.t.Context(), g.Member, "", []model.Definition{definition, twin}, catalog.SaveOptions{}); err != nil {
		return false
	}
	if _, err := g.build(name); err != nil {
		return false
	}
	g.built, g.definitions[name] = append(g.built, name), definition
	return true
}

func (g *graph) run(table string, force bool) (catalog.Run, error) {
	runs, err := runner.New(g.Catalog, runner.Config{}).Build(g.t.Context(), g.Member, runner.Request{Tables: []string{table}, Force: force})
	return runs[len(runs)-1], err
}

func (g *graph) digest(table string) string {
	rows, err := g.Read(g.t.Context(), g.Member, named(table), 0)
	require.NoError(g.t, err)
	digest, err := warehouse.Digest(g.t.Context(), rows)
	require.NoError(g.t, err)
	return digest
}

func newGraph(s shop, source *changing, seed uint64) *graph {
	g := &graph{shop: s, Rand: rand.New(rand.NewPCG(*propSeed, seed)), source: source, nextID: map[string]int{}}
	g.tables, g.definitions = []string{"first", "second", "loose"}, map[string]model.Definition{}
	for _, name := range g.tables {
		table := changingTable{Name: name}
		if name != "loose" {
			table.Key = []string{"id"}
		}
		definition, err := table.Definition()
		require.NoError(s.t, err)
		_, err = s.Save(s.t.Context(), s.Member, "", definition, catalog.SaveOptions{})
		require.NoError(s.t, err)
		for range 150 {
			g.add(name)
		}
	}
	g.tables = append(g.tables, "first", "second", "first", "second")
	for i := 0; len(g.built) < 5; i++ {
		require.Less(s.t, i, 40, "too few of the definitions can be built")
		m := g.model(fmt.Sprint("m", i))
		twin := m
		twin.Name += "_whole"
		if !g.define(m.Name, m, twin) {
			continue
		}
		if table, err := s.Table(s.t.Context(), s.Member, named(m.Name)); err == nil && table.Rows < 400 && table.Columns[4].Type.Kind == warehouse.Float {
			g.tables = append(g.tables, m.Name, m.Name)
		}
		if r := g.rollup(fmt.Sprint("r", i), m); g.IntN(3) > 0 {
			twin := r
			twin.Name += "_whole"
			g.define(r.Name, r, twin)
		}
	}
	return g
}

// step changes some tables, and compares each one that is built from them with its twin, which is built whole.
func (g *graph) step(outcomes map[string]int) {
	t := g.t
	for range 1 + g.IntN(2) {
		table := g.tables[g.IntN(3)]
		for range 1 + g.IntN(7)/6*6 { // Several versions at times, so that segments are merged.
			g.change(table)
			_, err := g.run(table, true)
			require.NoError(t, err)
		}
		want, err := warehouse.Digest(t.Context(), catalogtest.Rows(t, changingColumns, g.source.rows[table]...))
		require.NoError(t, err)
		require.Equal(t, want, g.digest(table), table)
	}
	for _, name := range g.built {
		run, err := g.run(name, false)
		if run.State == catalog.Skipped || run.State == catalog.Canceled {
			continue
		}
		whole, wholeErr := g.run(name+"_whole", true)
		require.False(t, whole.Incremental)
		require.Equal(t, wholeErr == nil, err == nil, "%+v\n%v\n%v", g.definitions[name], err, wholeErr)
		switch {
		case err != nil:
			outcomes["failed"]++
			continue
		case run.Incremental:
			outcomes["incremental"]++
		default:
			outcomes[run.WholeBecause]++
		}
		require.Equal(t, whole.Rows, run.Rows, "%+v", g.definitions[name])
		require.Equal(t, g.digest(name+"_whole"), g.digest(name), "%+v", g.definitions[name])
	}
	if g.IntN(4) == 0 {
		_, err := g.Sweep(t.Context(), g.Admin)
		require.NoError(t, err)
	}
}

func TestIncrementalBuildsEqualWholeOnes(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		graphs := map[bool]int{false: 3, true: 1}[p.ClickHouse] * *propTimes
		outcomes, builds := map[string]int{}, 0
		for seed := range uint64(graphs) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				s := openShop(t, catalogtest.Open(t, p.Config(t, catalog.Config{})))
				g := newGraph(s, s.openChanging(), seed)
				for range 5 {
					g.step(outcomes)
				}
			})
		}
		for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
			t.Logf("%5d %s", outcomes[outcome], outcome)
			builds += outcomes[outcome]
		}
		require.Greater(t, outcomes["incremental"], builds/3)
		require.Zero(t, outcomes["the changes could not be computed alone"], "only a build that fails has cause to say so")
	})
}
