package managed_test

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

const marker = "tangerine"

func eachDatabase(t *testing.T, test func(*testing.T, func(testing.TB) *bun.DB)) {
	t.Run("sqlite", func(t *testing.T) { test(t, enginetest.SQLite) })
	t.Run("postgres", func(t *testing.T) { test(t, enginetest.Postgres) })
}

func newKey(t *testing.T) *warehouse.Key {
	key, err := warehouse.NewKey()
	require.NoError(t, err)
	return key
}

// keyed has an empty warehouse. The key may be nil.
func keyed(t *testing.T, db *bun.DB, key *warehouse.Key) catalog.Config {
	wh, err := duckdb.Open(t.Context(), duckdb.Config{Key: key})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wh.Close()) })
	return catalog.Config{DB: db, Warehouse: wh, Key: key}
}

// dump has every cell of the catalog database, by table and column.
func dump(t *testing.T, db *bun.DB) map[string]string {
	list := "SELECT name FROM sqlite_schema WHERE type = 'table'"
	if db.Dialect().Name() == dialect.PG {
		list = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
	}
	var tables []string
	require.NoError(t, db.NewRaw(list).Scan(t.Context(), &tables))
	cells := map[string]string{}
	for _, table := range tables {
		var rows []map[string]any
		require.NoError(t, db.NewRaw("SELECT * FROM ? ORDER BY 1", bun.Ident(table)).Scan(t.Context(), &rows), table)
		for _, row := range rows {
			for column, cell := range row {
				cells[table+"."+column] += fmt.Sprintf("%s\n", cell)
			}
		}
	}
	return cells
}

func holding(cells map[string]string, text string) (places []string) {
	for place, cell := range cells {
		if strings.Contains(cell, text) {
			places = append(places, strings.TrimPrefix(place, "vintage_managed_"))
		}
	}
	return places
}

// guess is the digest that someone who knows the parts can work out.
func guess(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(fmt.Appendf(nil, "%d:%s", len(part), part))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

var longMarker = strings.Repeat(marker, 10)

// writeMarkers takes a value down every path that stores one.
func (f *fixture) writeMarkers() {
	t, ctx := f.t, f.t.Context()
	d := stopsDeclaration()
	f.declare(d)
	for range 2 {
		require.NoError(t, f.adding(ctx, marker, marker)())
		_, err := f.m.Import(ctx, operator, stops, strings.NewReader("stop_id\n"+longMarker+"\n"), managed.ImportOptions{IdempotencyKey: marker + ".csv"})
		require.NoError(t, err)
	}
	require.ErrorIs(t, f.adding(ctx, "other", marker)(), catalog.ErrConflict)
	d.Columns[0].Key = false
	f.declare(d)
	f.declare(stopsDeclaration())
	require.ErrorIs(t, f.adding(ctx, marker, "")(), catalog.ErrConflict)
	require.ErrorIs(t, f.adding(ctx, longMarker, "")(), catalog.ErrConflict)

	gone := f.retract(f.edit(f.add(managed.Values{"stop_id": marker + "2"}), managed.Values{"benches": 3}))
	history, err := f.m.Revisions(ctx, operator, stops, gone.ID, catalog.Paging{})
	require.NoError(t, err)
	require.Len(t, history.Items, 3)
	require.Equal(t, marker+"2|3|NULL", text(history.Items[0].Values))
	require.Equal(t, []string{marker + "|NULL|NULL", longMarker + "|NULL|NULL"}, f.rows())

	require.NoError(t, f.m.FailShipping(ctx, stops, "cannot store "+marker))
	require.Equal(t, "cannot store "+marker, f.state().Error)
}

func TestWithAKeyNoTableHoldsOrBetraysAValue(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func(testing.TB) *bun.DB) {
		stored := func(key *warehouse.Key) map[string]string {
			f := newFixture(t, catalogtest.Open(t, keyed(t, open(t), key)))
			f.writeMarkers()
			return dump(t, f.Config.DB)
		}
		inTheClear, encrypted := stored(nil), stored(newKey(t))
		for sought, places := range map[string][]string{
			marker:            {"log.content", "log.request_key", "heads.record_key", "tables.failure"},
			guess(longMarker): {"heads.record_key"},
			guess("add", "", "stop_id", `"`+marker+`"`): {"log.request_digest"},
		} {
			require.ElementsMatch(t, places, holding(inTheClear, sought), sought)
			require.Empty(t, holding(encrypted, sought), sought)
		}
	})
}

func TestWrongOrMissingKeyHarmsNoRecord(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func(testing.TB) *bun.DB) {
		db, key := open(t), newKey(t)
		stores := keyed(t, db, key)
		newFixture(t, catalogtest.Open(t, stores)).writeMarkers()
		before := dump(t, db)
		for message, wrong := range map[string]*warehouse.Key{"another key": newKey(t), "give its key": nil} {
			_, err := catalog.Open(t.Context(), keyed(t, db, wrong))
			require.ErrorContains(t, err, message)
		}
		require.Equal(t, before, dump(t, db))

		f := newFixture(t, catalogtest.Open(t, stores))
		require.Equal(t, []string{marker + "|NULL|NULL", longMarker + "|NULL|NULL"}, f.rows())
		require.ErrorIs(t, f.adding(t.Context(), marker, "")(), catalog.ErrConflict)
		require.NoError(t, f.adding(t.Context(), marker, marker)())
	})
}

func TestSealedValuesCannotBeMovedToAnotherRecord(t *testing.T) {
	f := newFixture(t, catalogtest.Open(t, keyed(t, nil, newKey(t))))
	f.declare(stopsDeclaration())
	a, b := f.add(managed.Values{"stop_id": "a"}), f.add(managed.Values{"stop_id": "b"})
	_, err := f.Config.DB.ExecContext(t.Context(), "UPDATE vintage_managed_log SET content = (SELECT content FROM vintage_managed_log WHERE record_id = ?)", a.ID)
	require.NoError(t, err)
	_, err = f.m.Record(t.Context(), operator, stops, a.ID)
	require.NoError(t, err)
	_, err = f.m.Record(t.Context(), operator, stops, b.ID)
	require.ErrorContains(t, err, "revision 1 of record "+b.ID+" cannot be read")
}

func TestKeysAreToldApartByEveryColumnAndTable(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"pairs", "more_pairs"} {
			f.declare(managed.Declaration{Name: name, Writers: []string{"ops"}, Columns: []managed.Column{
				{Name: "b", Type: "string", Key: true}, {Name: "a", Type: "string", Key: true},
			}})
			for _, want := range []error{nil, catalog.ErrConflict} {
				for _, pair := range [][2]string{{"", ""}, {"x", ""}, {"", "x"}, {"1:x", ""}, {"x\x00", ""}, {"x\x00y", ""}, {longMarker, "1"}, {longMarker, "2"}} {
					_, err := f.m.Add(t.Context(), operator, catalog.Ref{Name: name}, managed.Addition{Values: managed.Values{"a": pair[0], "b": pair[1]}})
					require.ErrorIs(t, err, want, "%q", pair)
				}
			}
		}
	})
}
