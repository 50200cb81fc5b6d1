package connector_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
)

func (f *fixture) segments(name string) []meta.Segment {
	table := f.table(name)
	v, err := store.Find[meta.Version](f.t.Context(), enginetest.Parts(f.Catalog).Meta.DB, "table_id = ? AND number = ?", table.ID, table.Version)
	require.NoError(f.t, err)
	return v.Segments
}

func TestAMergeFollowsItsSourceAndSharesWhatItDoesNotTouch(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, parts := t.Context(), enginetest.Parts(f.Catalog)
		capture := connector.Capture{Name: "log", Query: eventLog.Query, Mode: connector.Merge, Key: []string{"v"}, Cursor: "id"}
		f.startLog(capture, "(1, 'a'), (2, 'b')")
		first := f.segments("log")[0]
		f.logAfter("INSERT INTO events VALUES (3, 'c'), (4, 'd')", "1|a 2|b 3|c 4|d")
		require.NoError(t, parts.Versions.Pin(ctx, "default", "release", []meta.Pin{{TableID: f.table("log").ID}}))
		f.logAfter("UPDATE events SET id = NULL WHERE v = 'c'; DELETE FROM events WHERE v = 'd'", "1|a 2|b NULL|c")
		assert.Contains(t, f.segments("log"), first)
		assert.False(t, f.logAfter("", "1|a 2|b NULL|c").Changed)

		f.do("INSERT INTO events VALUES (9, 'a')")
		f.buildFails("log", "must be unique")
		f.logAfter("DELETE FROM events WHERE id = 1", "9|a 2|b NULL|c")

		f.Clock.Advance(30 * day)
		_, err := f.Sweep(ctx, f.Admin)
		require.NoError(t, err)
		pinned, err := parts.Versions.Query(ctx, f.Member, catalog.Query{SQL: "SELECT v FROM log ORDER BY id"}, parts.Names.Pinned("release"))
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "c", "d"}, catalogtest.Text(t, pinned))

		require.NoError(t, f.Config.Warehouse.Drop(ctx, pairing.StorageName(f.segments("log")[0].Name)))
		f.logAfter("", "9|a 2|b NULL|c")
		capture.Query = "SELECT id + 1 AS id, v, 1 AS more FROM events"
		f.capture(capture)
		f.logAfter("", "10|a 3|b NULL|c")
		f.logAfter("DELETE FROM events", "")
	})
}

func TestAHistoryKeepsEachState(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		capture := connector.Capture{Name: "log", Query: eventLog.Query, Mode: connector.History, Key: []string{"id"}}
		f.startLog(capture, "(1, 'a'), (2, 'b')")
		f.logAfter("UPDATE events SET v = NULL WHERE id = 1; DELETE FROM events WHERE id = 2", "1|a 1|NULL 2|b")
		f.logAfter("INSERT INTO events VALUES (2, 'b')", "1|a 1|NULL 2|b 2|b")
		capture.Query = "SELECT id, v, length(v) AS size FROM events"
		f.capture(capture)
		f.logAfter("", "1|a 1|NULL 2|b 2|b 2|b")
		assert.Equal(t, []string{
			"1|a|NULL|2026-01-01T00:00:00Z|2026-01-02T00:00:00Z",
			"1|NULL|NULL|2026-01-02T00:00:00Z|NULL",
			"2|b|NULL|2026-01-01T00:00:00Z|2026-01-02T00:00:00Z",
			"2|b|NULL|2026-01-03T00:00:00Z|2026-01-04T00:00:00Z",
			"2|b|1|2026-01-04T00:00:00Z|NULL",
		}, f.QueryText("SELECT * FROM log ORDER BY id, valid_from"))
		assert.Equal(t, []string{"id", "valid_from"}, f.table("log").Key)

		capture.Key = []string{"v"}
		require.ErrorContains(t, f.tryCapture(capture), "another key")
		capture.Mode = connector.Merge
		require.ErrorContains(t, f.tryCapture(capture), "lose the history")
	})
}
