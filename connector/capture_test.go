package connector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/warehouse"
)

const day = 24 * time.Hour

func TestACaptureReplacesItsRowsOnlyWhenItRuns(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE sales (shop text, total numeric(6,2)); INSERT INTO sales VALUES ('a', 1.5), ('a', 2)")
		f.exposeAll()
		f.capture(connector.Capture{
			Name: "by_shop", Query: `SELECT shop AS "Shop", sum(total) AS total FROM sales GROUP BY 1`,
			Key: []string{"Shop"}, Types: map[string]warehouse.Type{"total": {Kind: warehouse.Decimal, Scale: 2}},
		})
		f.build("by_shop")
		assert.False(t, f.build("by_shop").Changed)
		f.do("INSERT INTO sales VALUES ('a', 1)")
		assert.Equal(t, []string{"a|3.50"}, f.QueryText("SELECT * FROM by_shop"))
		f.build("by_shop")
		assert.Equal(t, []string{"a|4.50"}, f.QueryText("SELECT * FROM by_shop"))
		assert.Empty(t, f.watch.take(), "the tables that it reads are not staged")

		f.do("INSERT INTO sales VALUES (NULL, 1)")
		_, err := f.tryBuild("by_shop")
		assert.ErrorContains(t, err, "NULL")
		lineage, err := f.Lineage(t.Context(), f.Member, catalog.Ref{Name: "by_shop"})
		require.NoError(t, err)
		assert.Equal(t, []string{"sales"}, lineage.Table.Reads)
	})
}

func TestACapturesNumericIsAnExactDecimalOrAnError(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE sales (shop int, total numeric); INSERT INTO sales VALUES (1, 12345678901234567.891), (2, 0.000000000001), (3, 1.7500000000000000)")
		f.exposeAll()
		saved, err := f.connections.SaveCapture(t.Context(), f.Member, "", connector.Capture{Name: "sums", Connection: "db", Query: "SELECT sum(total) AS total FROM sales GROUP BY shop"}, catalog.SaveOptions{})
		require.NoError(t, err)
		require.Len(t, saved.Warnings, 1)
		assert.Contains(t, saved.Warnings[0], "arrives as decimal(38,12)")
		f.build("sums")
		assert.Equal(t, []string{"12345678901234569.641000000001"}, f.QueryText("SELECT sum(total) FROM sums"))

		f.do("INSERT INTO sales VALUES (4, 1 / 3.0)")
		_, err = f.tryBuild("sums")
		assert.ErrorContains(t, err, `column total: "0.33333333333333333333"`)
	})
}

func TestColumnsOfOneNameKeepTheirOwnValues(t *testing.T) {
	f := embedded(t)
	f.capture(connector.Capture{
		Name: "sums", Query: "SELECT sum(1), sum(2), sum(3), NULL, 'x'", Mode: connector.Append, Cursor: "sum_2",
		Types: map[string]warehouse.Type{"sum_3": {Kind: warehouse.Decimal, Scale: 1}},
	})
	f.build("sums")
	f.build("sums")
	assert.Equal(t, []string{"1|2|3.0|NULL|x|2026-01-01T00:00:00Z"}, f.QueryText("SELECT * FROM sums"))

	f.do("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2 AS n")
	f.exposeAll()
	f.capture(connector.Capture{Name: "pairs", Query: "SELECT * FROM a, b"})
	f.do("ALTER TABLE b RENAME n TO m")
	_, err := f.tryBuild("pairs")
	assert.ErrorContains(t, err, "no longer has the column n_2")
}

func TestHistoryIsTrimmedButNeverUnderARelease(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		f.do("CREATE TABLE events AS SELECT 1 AS id")
		f.exposeAll()
		history := connector.Capture{Name: "history", Query: "TABLE events", Mode: connector.Append, Cursor: "id", KeepRows: catalog.Duration(2 * day)}
		f.capture(history)
		after := func(wait time.Duration, statement string) []string {
			f.Clock.Advance(wait)
			f.do(statement)
			f.build("history")
			return f.QueryText("SELECT * FROM history ORDER BY id")
		}
		after(0, "")
		assert.Equal(t, []string{"1|2026-01-01T00:00:00Z", "2|2026-01-02T00:00:00Z"}, after(day, "INSERT INTO events VALUES (2)"))
		require.NoError(t, enginetest.Parts(f.Catalog).Versions.Pin(ctx, "default", "release", []meta.Pin{{TableID: f.table("history").ID}}))
		assert.Equal(t, []string{"2|2026-01-02T00:00:00Z"}, after(2*day, "ALTER TABLE events ADD COLUMN extra int"))
		assert.Empty(t, after(30*day, ""))
		assert.Equal(t, []string{"3|2026-03-05T00:00:00Z"}, after(30*day, "INSERT INTO events VALUES (3)"), "trimmed rows are not archived again")

		_, err := f.Sweep(ctx, f.Admin)
		require.NoError(t, err)
		pinned, err := enginetest.Parts(f.Catalog).Versions.Query(ctx, f.Member, catalog.Query{SQL: "SELECT id FROM history ORDER BY id"}, enginetest.Parts(f.Catalog).Names.Pinned("release"))
		require.NoError(t, err)
		assert.Equal(t, []string{"1", "2"}, catalogtest.Text(t, pinned))

		f.capture(history)
		history.Query = "SELECT id::text, extra FROM events"
		assert.ErrorContains(t, f.tryCapture(history), "new name")
		assert.ErrorContains(t, f.tryCapture(connector.Capture{Name: "history", Query: "SELECT id FROM events"}), "lose the history")
	})
}

func TestTrimmingIsExactAfterRunsHaveBeenMerged(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.capture(connector.Capture{Name: "ticks", Query: "SELECT 1 AS n", Mode: connector.Append, KeepRows: catalog.Duration(33 * day)})
		for range 36 {
			f.build("ticks")
			f.Clock.Advance(day)
		}
		assert.Equal(t, []string{"34|2026-01-03T00:00:00Z"}, f.QueryText("SELECT count(*), min(captured_at) FROM ticks"))
	})
}

func TestACapMakesAPreviewPartialAndARunFail(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE a AS SELECT generate_series(1, 3) AS n")
		f.expose(connector.Exposure{Table: "a"}, connector.Exposure{Table: "a", As: "capped", MaxRows: 3})
		capture := connector.Capture{Name: "c", Connection: "db", Query: "TABLE a", MaxRows: 3}
		f.capture(capture)
		def, err := capture.Definition()
		require.NoError(t, err)
		partial := func(limit int) bool {
			sample, err := f.Sample(t.Context(), f.Member, "", def, limit)
			require.NoError(t, err)
			assert.Len(t, sample.Rows, 3)
			return sample.Partial
		}
		assert.Equal(t, []bool{false, false}, []bool{partial(3), partial(100)})
		f.build("c")
		assert.Len(t, f.QueryText("SELECT * FROM capped"), 3)

		f.do("INSERT INTO a VALUES (4)")
		assert.Equal(t, []bool{true, true}, []bool{partial(3), partial(100)})
		_, err = f.tryBuild("c")
		assert.ErrorIs(t, err, catalog.ErrTooLarge)
		assert.Len(t, f.QueryText("SELECT * FROM c"), 3)
		assert.ErrorIs(t, f.refused("SELECT * FROM capped"), catalog.ErrTooLarge)
	})
}

func TestBadCapturesAreRefused(t *testing.T) {
	f := embedded(t)
	f.do("CREATE TABLE a (id int); CREATE TABLE pay (id int)")
	f.expose(connector.Exposure{Table: "a"}, connector.Exposure{Table: "pay", Private: true})
	for want, capture := range map[string]connector.Capture{
		"query: a query is required":    {},
		"query: a capture is exactly":   {Query: "DELETE FROM a"},
		`query: column "nope"`:          {Query: "SELECT nope FROM a"},
		"not a table exposed":           {Query: "SELECT * FROM pg_shadow"},
		`no table "pay" that you can`:   {Query: "TABLE pay"},
		"query: the mode append adds":   {Query: "SELECT 1 AS captured_at", Mode: connector.Append},
		"query: it yields no columns":   {Query: "SELECT FROM a"},
		"mode:":                         {Query: "TABLE a", Mode: "upsert"},
		"cursor: needs the mode append": {Query: "TABLE a", Cursor: "id"},
		"append_changes: needs":         {Query: "TABLE a", AppendChanges: true},
		"cursor: the source has no":     {Query: "TABLE a", Cursor: "at", Mode: connector.Append},
		"key: the mode merge needs":     {Query: "TABLE a", Mode: connector.Merge},
		"adds the column valid_to":      {Query: "SELECT id, 1 AS valid_to FROM a", Mode: connector.History, Key: []string{"id"}},
		"connection:":                   {Query: "TABLE a", Connection: "none"},
	} {
		capture.Name = "c"
		err := f.tryCapture(capture)
		assert.ErrorIs(t, err, catalog.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}

	f.capture(connector.Capture{Name: "endless", Query: "WITH RECURSIVE r AS (SELECT 1 UNION ALL TABLE r) SELECT count(*) FROM r", Timeout: catalog.Duration(200 * time.Millisecond)})
	_, err := f.tryBuild("endless")
	assert.ErrorContains(t, err, "time limit of 200ms")
}

func TestAConnectionCanBeDeletedOnlyAfterItsCaptures(t *testing.T) {
	f := embedded(t)
	f.capture(connector.Capture{Name: "one", Query: "SELECT 1 AS n"})
	require.ErrorContains(t, f.connections.Delete(t.Context(), f.Admin, "db"), "still used by default/one")
	require.NoError(t, f.Delete(t.Context(), f.Admin, catalog.Ref{Name: "one"}))
	require.NoError(t, f.connections.Delete(t.Context(), f.Admin, "db"))
}
