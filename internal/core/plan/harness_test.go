package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/catalog/runner"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// shop is a project with a file, a model, a view between two stored tables, and a rollup.
const shop = `
files: [{name: orders, path: orders.csv, key: [id]}]
models:
  - name: sales
    published: true
    sources: [{alias: o, table: orders}]
    columns: [{name: id, key: true}, {name: town}, {name: amount, expr: o.amount}]
    measures: [{name: revenue, expr: amount, aggregate: sum}]
  - name: large_copy
    sources: [{alias: l, table: large}]
    columns: [{name: id, key: true}, {name: amount}]
views:
  - name: large
    sources: [{alias: s, table: sales}]
    columns: [{name: id, key: true}, {name: amount}]
    filters: [amount >= 10]
rollups:
  - {name: by_town, model: sales, dimensions: [{name: town}], measures: [{name: revenue}]}
datasets: [{name: report, members: [sales, large_copy, by_town]}]
consumers: [{name: weekly, tables: [by_town]}]
`

var doubled = edit(shop, "expr: o.amount", "expr: o.amount * 2")

func edit(text, old, now string) string {
	if !strings.Contains(text, old) {
		panic("the project has no " + old)
	}
	return strings.Replace(text, old, now, 1)
}

type fixture struct {
	*catalogtest.Env
	t        *testing.T
	applier  *apply.Applier
	models   *model.Models
	releases *release.Releases
	records  *managed.Tables
	// orders is the content of the project's file.
	orders string
}

// each runs test on both pairings of stores, with the shop applied and built by Member.
func each(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) { test(t, open(t, env).withShop()) })
}

// embedded is each for a rule that does not depend on the engines.
func embedded(t *testing.T) *fixture {
	t.Parallel()
	return open(t, catalogtest.New(t)).withShop()
}

func open(t *testing.T, env *catalogtest.Env) *fixture {
	f := &fixture{Env: env, t: t, orders: "id,town,amount\n1,Hull,4.00\n2,Hull,6.00\n3,York,20.00\n"}
	f.models, f.releases = must(model.Open(t.Context(), f.Catalog))(t), must(release.Open(t.Context(), f.Catalog))(t)
	f.records = must(managed.Open(t.Context(), f.Catalog))(t)
	f.applier = apply.New(f.Catalog, slices.Concat(f.models.Sections(), f.releases.Sections(), f.records.Sections())...)
	return f
}

func (f *fixture) withShop() *fixture {
	f.apply(shop)
	f.build()
	return f
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func ref(name string) catalog.Ref { return catalog.Ref{Name: name} }

func (f *fixture) request(text string) apply.Request {
	return apply.Request{
		Files: []apply.File{{Name: "shop.yaml", Content: text, Folder: "shop", Path: "shop.yaml"}},
		Data:  fstest.MapFS{"orders.csv": {Data: []byte(f.orders)}},
	}
}

// apply returns the names of the definitions that changed or have drifted.
func (f *fixture) apply(text string) (changed []string) {
	f.t.Helper()
	for _, result := range must(f.applier.Apply(f.t.Context(), f.Member, f.request(text)))(f.t) {
		if result.Change != catalog.Unchanged || len(result.Drift) > 0 {
			changed = append(changed, result.Name)
		}
	}
	return changed
}

// build returns the names of the tables that were not skipped.
func (f *fixture) build() (built []string) {
	f.t.Helper()
	for _, run := range must(runner.New(f.Catalog, runner.Config{}).Build(f.t.Context(), f.Member, runner.Request{}))(f.t) {
		if run.State != catalog.Skipped {
			built = append(built, run.Table)
		}
	}
	return built
}

func (f *fixture) plan(text string) catalog.Plan {
	f.t.Helper()
	return must(f.applier.Plan(f.t.Context(), f.Member, f.request(text)))(f.t)
}

func (f *fixture) planAs(who access.Principal, definitions ...model.Definition) catalog.Plan {
	f.t.Helper()
	var request catalog.PlanRequest
	for _, d := range definitions {
		request.Definitions = append(request.Definitions, must(d.Definition())(f.t))
	}
	return must(f.CreatePlan(f.t.Context(), who, request))(f.t)
}

func (f *fixture) promote(p catalog.Plan) error {
	_, err := f.applier.Promote(f.t.Context(), f.Member, "", p.ID)
	return err
}

func (f *fixture) undo(p catalog.Plan) error {
	_, err := f.UndoPromotion(f.t.Context(), f.Member, "", p.ID)
	return err
}

func (f *fixture) queryAs(who access.Principal, p catalog.Plan, sql string) ([]string, error) {
	rows, err := f.Query(f.t.Context(), who, catalog.Query{SQL: sql, Plan: p.ID})
	if err != nil {
		return nil, err
	}
	return catalogtest.Text(f.t, rows), nil
}

func (f *fixture) query(p catalog.Plan, sql string) []string {
	f.t.Helper()
	return must(f.queryAs(f.Member, p, sql))(f.t)
}

const sums = `SELECT (SELECT sum(amount) FROM sales) AS a, (SELECT sum(amount) FROM large_copy) AS b,
	(SELECT sum(revenue) FROM by_town) AS c`

// stored counts the warehouse's tables of rows.
func (f *fixture) stored() int {
	return len(enginetest.Objects(f.t, f.Config.Warehouse, pairing.StorageSchema))
}

// outline gives a line for each of a plan's tables.
func outline(p catalog.Plan) (lines []string) {
	for _, t := range p.Tables {
		line := fmt.Sprintf("%s %s +%d -%d ~%d", t.Table, t.Change, t.Added, t.Removed, t.Changed)
		if t.NotCompared != "" {
			line = t.Table + " not compared"
		}
		for _, total := range t.Totals {
			line += fmt.Sprintf(" %s:%s>%s", total.Name, text(total.Before), text(total.After))
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func text(total *string) string {
	if total == nil {
		return ""
	}
	return *total
}

func tableOf(t *testing.T, p catalog.Plan, name string) catalog.PlanTable {
	t.Helper()
	at := slices.IndexFunc(p.Tables, func(table catalog.PlanTable) bool { return table.Table == name })
	require.GreaterOrEqual(t, at, 0, "the plan has no %s", name)
	return p.Tables[at]
}

func reused(p catalog.Plan) (names []string) {
	for _, t := range p.Tables {
		if t.Reused {
			names = append(names, t.Table)
		}
	}
	return names
}
