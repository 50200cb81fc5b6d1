package model_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

func TestOuterJoinsLeaveNull(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.LoadText("orders", "id integer; customer integer", "1|7", "2|9")
		s.LoadText("customers", "id integer; credit integer", "7|5", "8|NULL")
		for join, want := range map[string][]string{
			"inner": {"1|7|5"}, "left": {"1|7|5", "2|NULL|NULL"}, "right": {"1|7|5", "NULL|8|NULL"}, "full": {"1|7|5", "2|NULL|NULL", "NULL|8|NULL"},
		} {
			// Each alias is the other's table, and the child is written before its parent.
			sources := `sources: [{alias: orders, table: customers, parent: customers, join: ` + join + `, condition: orders.id = customers.customer}, {alias: customers, table: orders}]`
			assert.Equal(t, want, s.made(s.model(`name: m, columns: [{name: id, expr: customers.id}, {name: customer, expr: orders.id}, {name: credit}], `+sources)), join)
			assert.Equal(t, []string{"5"}, s.made(s.model(`name: m, columns: [{name: credit, aggregate: avg}], `+sources)), join)
		}
	})
}

func TestColumnsAggregatesAndFilters(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		assert.Equal(t, []string{"bread|6|2|2|3|2|4|1|2"}, s.made(s.model(`name: Order, sources: [{table: lines}], filters: [quantity > 1, kind = 'bread' OR kind = 'soup'],
			columns: [{name: Select, expr: kind}, {name: quantity, aggregate: sum}, {name: n, aggregate: count}, {name: id, aggregate: count},
			{name: mean, expr: quantity, aggregate: avg}, {name: lo, expr: quantity, aggregate: min}, {name: hi, expr: quantity, aggregate: max},
			{name: kinds, expr: kind, aggregate: count_distinct}, {name: spread, expr: max(quantity) - min(quantity)}]`)))

		assert.Equal(t, []string{"102", "103"}, s.made(s.model(`name: m, sources: [{table: orders}], filters: [id > 1],
			columns: [{name: id, expr: id + 100}, {name: secret, expr: id, key: true, visible: false}]`)), "a filter reads the source, whatever a column is named")
		assert.Contains(t, s.refused(s.model(`name: n, sources: [{table: m}], columns: [{name: secret}]`))["columns[0].expr"], "there is no column secret")
		assert.Equal(t, []string{"1|0", "2|1", "3|2"}, s.made(s.model(`name: n, columns: [{name: id, expr: a.id}, {name: before, expr: b.id, aggregate: count}],
			sources: [{alias: a, table: orders}, {alias: b, table: orders, parent: a, join: left, condition: b.id < a.id}]`)))
	})
}

func TestBuildsFollowDependenciesAndSkipWhatStands(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		s.save(s.rollup(`name: r, model: m, measures: [{name: amount, aggregate: sum}]`),
			s.model(`name: m, published: true, sources: [{table: orders}], columns: [{name: amount}]`))
		d := s.derived(`name: d, sql: SELECT amount * 2 AS twice FROM r`)
		assert.Equal(t, []string{"240.00"}, s.made(d))
		run, err := s.build("d")
		require.NoError(t, err)
		assert.Equal(t, catalog.Skipped, run.State)
		s.LoadText("orders", "id integer; amount decimal(38,2)", "1|1.25")
		assert.Equal(t, []string{"2.50"}, s.made(d))
	})
}

func TestValidateReportsEveryFaultWithTheWarehouseClosed(t *testing.T) {
	wh, err := duckdb.Open(t.Context(), duckdb.Config{})
	require.NoError(t, err)
	s := openShop(t, catalogtest.Open(t, catalog.Config{Warehouse: wh}))
	s.loadOrders()
	require.NoError(t, wh.Close())
	for text, want := range map[string][]string{
		`name: m, sources: [], columns: []`: {"columns", "sources"},
		`name: m, schedule: often, sources: [{alias: o, table: orders}, {alias: x, table: missing, parent: o, join: cross, condition: x.id = o.id},
			{alias: l, table: lines, parent: o, join: left, condition: l.kind}, {alias: y, table: lines, parent: nobody, join: left, condition: "y.id ="}],
			columns: [{name: a, expr: x.anything}, {name: A, expr: o.id}, {name: b, expr: o.nothing}, {name: c, expr: o.status, aggregate: sum},
			{name: d, expr: o.id + sum(o.amount)}, {name: e, expr: "NULL"}, {name: f, expr: o.id, aggregate: mode}, {name: ""}],
			filters: [sum(o.id) > 0, o.id > 'x'], checks: [{kind: unique, columns: [z]}]`: {
			"checks[0].columns", "columns[1].name", "columns[2].expr", "columns[3].aggregate", "columns[4].expr", "columns[5].expr", "columns[6].aggregate", "columns[7].name",
			"filters[0]", "filters[1]", "schedule", "sources[1].join", "sources[1].table", "sources[2].condition", "sources[3].condition", "sources[3].parent"},
		`name: m, sources: [{table: orders}, {table: lines}], columns: [{name: id}]`:                                              {"columns[0].expr", "sources[1].parent"},
		`name: m, sources: [{table: orders}, {table: orders, parent: orders, join: left}], columns: [{name: id}]`:                 {"sources[1].alias", "sources[1].condition"},
		`name: m, sources: [{table: orders, parent: orders, join: left, condition: "true"}], columns: [{name: id}]`:               {"sources", "sources[0].parent"},
		`name: m, sources: [{table: m}], columns: [{name: id, visible: false}]`:                                                   {"columns", "sources[0].table"},
		`name: m, sources: [{table: orders, stack: [lines, orders, missing]}], columns: [{name: id}, {name: amount}]`:             {"sources[0].stack[0]", "sources[0].stack[1]", "sources[0].stack[2]"},
		`name: m, sources: [{table: missing, stack: [orders]}], columns: [{name: id}], checks: [{kind: not_null, columns: [id]}]`: {"sources[0].table"},
	} {
		_, err := s.models.Validate(t.Context(), s.Member, "", s.model(text))
		assert.Equal(t, want, slices.Sorted(maps.Keys(s.faults(err))), "%s\n%v", text, err)
	}

	preview, err := s.models.Preview(t.Context(), s.Member, "", s.model(`name: m, grain: one row per status, schedule: inputs, `+ordersWithLines+
		`columns: [{name: status, expr: o.status, key: true}, {name: From, expr: l.quantity, aggregate: sum}], filters: [o.id > 0, o.id = 1 or o.id = 2]`))
	require.NoError(t, err)
	assert.Equal(t, `SELECT
  o.status AS status,
  sum(l.quantity) AS "from"
FROM orders AS o
LEFT JOIN lines AS l ON l.order_id = o.id
WHERE o.id > 0
  AND (o.id = 1 or o.id = 2)
GROUP BY 1`, preview.SQL)
	assert.Equal(t, warehouse.Schema{{Name: "status", Type: warehouse.Type{Kind: warehouse.String}}, {Name: "from", Label: "From", Type: warehouse.Type{Kind: warehouse.Integer}}}, preview.Columns)
	assert.Equal(t, []string{"status"}, preview.Key)
	assert.Equal(t, []string{"the schedule does not run until the model is published"}, preview.Warnings)

	preview, err = s.models.Preview(t.Context(), s.Member, "", s.model(`name: m, sources: [{table: orders}], columns: [{name: n, expr: "id -- the key"}]`))
	require.NoError(t, err)
	assert.Contains(t, preview.SQL, "id -- the key\n AS n")
}

func TestABrokenDefinitionStartsNoRun(t *testing.T) {
	s := openShop(t, catalogtest.New(t))
	s.LoadText("goods", "price integer; cost integer; note string", "5|3|x")
	s.save(s.model(`name: m, sources: [{table: goods}], columns: [{name: margin, expr: price - cost}]`))
	s.LoadText("goods", "price integer; cost integer", "5|3")
	_, err := s.Load(t.Context(), s.Member, named("goods"), catalogtest.Rows(t, "price integer", "5"), catalog.LoadOptions{})
	require.ErrorContains(t, err, "for its margin")
	_, err = s.Load(t.Context(), s.Member, named("goods"), catalogtest.Rows(t, "price integer", "5"), catalog.LoadOptions{Force: true})
	require.NoError(t, err)

	_, err = s.build("m")
	require.ErrorContains(t, err, "there is no column cost")
	runs, err := s.Runs(t.Context(), s.Member, named("m"), catalog.Paging{})
	require.NoError(t, err)
	assert.Empty(t, runs.Items)
}

func TestSchedulesNeedBothSwitches(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		s.loadOrders()
		m := s.model(`name: m, schedule: "0 3 * * *", sources: [{table: orders}], columns: [{name: id}]`)
		table := s.save(m).Table
		assert.True(t, table.Enabled)
		assert.Zero(t, table.NextRunAt)
		assert.Len(t, s.made(m), 3, "by hand it builds unpublished")

		m.Published = true
		assert.NotZero(t, s.save(m).Table.NextRunAt)
		m.Active = new(false)
		table = s.save(m).Table
		assert.False(t, table.Enabled)
		assert.Zero(t, table.NextRunAt)
		_, err := s.build("m")
		require.ErrorIs(t, err, catalog.ErrConflict)
		m.Active = nil
		assert.NotZero(t, s.save(m).Table.NextRunAt)

		_, err = s.SetEnabled(t.Context(), s.Member, named("m"), false)
		require.NoError(t, err)
		m.Label = "Renamed"
		assert.False(t, s.save(m).Table.Enabled, "another edit leaves the switch alone")
		m.Name, m.Active = "born_idle", new(false)
		assert.False(t, s.save(m).Table.Enabled)
	})
}

func TestChangingTheObjectRetiresTheOldName(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		ctx, wh := t.Context(), s.Config.Warehouse
		s.loadOrders()
		_, err := wh.Load(ctx, warehouse.Name{Schema: "default", Table: "stranger"}, catalogtest.Rows(t, "n integer", "1"))
		require.NoError(t, err)
		m := s.model(`name: sales, object: sales_a, sources: [{table: orders}], columns: [{name: id}]`)
		s.made(m)
		require.NoError(t, enginetest.Parts(s.Catalog).Versions.Pin(ctx, "default", "holder", []meta.Pin{{TableID: s.save(m).Table.ID}}))

		m.Object, m.Filters = "sales_b", []string{"id = 2"}
		s.made(m)
		objects, err := wh.List(ctx, warehouse.Name{Schema: "default"})
		require.NoError(t, err)
		var names []string
		for _, o := range objects {
			names = append(names, o.Name.Table)
		}
		assert.Equal(t, []string{"lines", "orders", "sales_b", "stranger"}, names)
		outside, err := wh.Query(ctx, warehouse.Query{SQL: "SELECT * FROM " + wh.Qualify(warehouse.Name{Schema: "default", Table: "sales_b"})})
		require.NoError(t, err)
		assert.Equal(t, []string{"2"}, catalogtest.Text(t, outside))
		pinned, err := enginetest.Parts(s.Catalog).Versions.Query(ctx, s.Member, catalog.Query{SQL: "SELECT id FROM sales ORDER BY id"}, enginetest.Parts(s.Catalog).Names.Pinned("holder"))
		require.NoError(t, err)
		assert.Equal(t, []string{"1", "2", "3"}, catalogtest.Text(t, pinned))

		for _, m.Object = range []string{"stranger", "orders"} {
			assert.Contains(t, s.refused(m)["object"], "is taken")
		}
		m.Object = "marts.sales"
		_, err = s.models.Save(ctx, s.Member, "", m, catalog.SaveOptions{})
		require.ErrorIs(t, err, catalog.ErrForbidden)
		saved, err := s.models.Save(ctx, s.Admin, "", m, catalog.SaveOptions{})
		require.NoError(t, err)
		assert.Equal(t, "marts.sales", saved.Table.StableName)
	})
}

func TestDraftsOfEveryKind(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop) {
		ctx := t.Context()
		s.loadOrders()
		for _, d := range []model.Definition{
			s.model(`name: m, sources: [{table: orders}], columns: [{name: id}]`),
			s.rollup(`name: r, table: orders, dimensions: [{name: id}]`),
			s.view(`name: v, sources: [{table: orders}], columns: [{name: id}]`),
			s.derived(`name: d, sql: "SELECT id FROM orders -- all of them"`),
		} {
			def, err := d.Definition()
			require.NoError(t, err)
			draft, err := s.CreateDraft(ctx, s.Member, "", def)
			require.NoError(t, err)
			rival, err := s.CreateDraft(ctx, s.Member, "", def)
			require.NoError(t, err)
			sample, err := s.PreviewDraft(ctx, s.Member, "", draft.ID, 2)
			require.NoError(t, err, def.Origin)
			assert.Len(t, sample.Rows, 2)
			assert.True(t, sample.Partial)
			_, err = s.LastPreview(ctx, s.Member, "", rival.ID)
			require.ErrorIs(t, err, catalog.ErrNotFound)
			_, err = s.Table(ctx, s.Member, named(draft.Name))
			require.ErrorIs(t, err, catalog.ErrNotFound)

			saved, err := s.SaveDraft(ctx, s.Member, "", draft.ID, catalog.SaveOptions{})
			require.NoError(t, err)
			assert.Equal(t, 1, saved.Table.Revision)
			_, err = s.LastPreview(ctx, s.Member, "", draft.ID)
			require.ErrorIs(t, err, catalog.ErrNotFound)
			_, err = s.SaveDraft(ctx, s.Member, "", rival.ID, catalog.SaveOptions{})
			require.ErrorIs(t, err, catalog.ErrConflict)
		}
	})
}
