package connector_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

const createOrders = `CREATE TABLE orders (id int, tenant text, card text);
	INSERT INTO orders VALUES (1, 'north', 'secret'), (2, 'south', 'secret')`

func where(column, op, value string) []warehouse.Filter {
	return []warehouse.Filter{{Column: column, Op: op, Value: value}}
}

func northOrders() connector.Exposure {
	return connector.Exposure{Table: "orders", Columns: []string{"id"}, Filters: where("tenant", "=", "north")}
}

func whole(table string) connector.Exposure {
	return connector.Exposure{Table: table, Columns: []string{}, Filters: []warehouse.Filter{}}
}

func (f *fixture) hide(connection string, tables ...string) []connector.Hidden {
	f.t.Helper()
	hidden, err := f.connections.Hide(f.t.Context(), f.Admin, "", connection, tables...)
	require.NoError(f.t, err)
	return hidden
}

func (f *fixture) report(connection string, tables ...connector.Exposure) connector.Exposed {
	f.t.Helper()
	done, err := f.connections.ExposeAndReport(f.t.Context(), f.Admin, "", connection, tables, catalog.SaveOptions{})
	require.NoError(f.t, err)
	return done
}

func TestATableThatIsExposedAgainKeepsItsNarrowing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, orders := t.Context(), catalog.Ref{Name: "orders"}
		f.do(createOrders)
		f.expose(northOrders())
		byName, all := connector.Exposure{Table: "orders"}, connector.Exposure{Table: connector.AllTables}
		relink := func() {
			f.connect(connector.Definition{Name: "db", Kind: "postgres", Spaces: []string{}})
			f.connect(connector.Definition{Name: "db", Kind: "postgres", Spaces: []string{"default"}})
		}
		narrowAfter := func(e connector.Exposure) {
			t.Helper()
			f.expose(e)
			assert.Equal(t, []string{"1"}, f.QueryText("SELECT * FROM orders"))
		}
		leftOut := func(reason string) {
			t.Helper()
			assert.Equal(t, []connector.LeftOut{{Table: "public.orders", Reason: reason}}, f.report("db", all).LeftOut)
			assert.NotContains(t, f.refused("SELECT * FROM orders").Error(), "secret")
		}

		assert.Equal(t, catalog.Unchanged, f.expose(byName)[0].Change)
		narrowAfter(connector.Exposure{Table: "public.orders", Label: "Ours"})
		relink()
		narrowAfter(all)
		relink()
		narrowAfter(byName)

		f.hide("db", "orders")
		relink()
		leftOut("it is hidden")
		narrowAfter(byName)

		_, err := f.Trash(ctx, f.Admin, orders)
		require.NoError(t, err)
		leftOut("it is in the trash")
		require.NoError(t, f.Delete(ctx, f.Admin, orders))
		leftOut("it is deleted")
		narrowAfter(byName)
		narrowAfter(all)

		f.expose(connector.Exposure{Table: "orders", Columns: []string{}})
		assert.Equal(t, []string{"1|north|secret"}, f.QueryText("SELECT * FROM orders"), "each list is replaced alone")
		f.expose(whole("orders"))
		assert.Equal(t, []string{"2"}, f.QueryText("SELECT count(*) FROM orders"))
		assert.Equal(t, catalog.Unchanged, f.expose(whole("orders"))[0].Change)
		assert.Equal(t, catalog.Unchanged, f.expose(byName)[0].Change)
	})
}

func TestAKeptFilterKeepsTheTypeThatItCompares(t *testing.T) {
	f := embedded(t)
	f.do("CREATE TABLE fares (amount text); INSERT INTO fares VALUES ('5'), ('100')")
	f.expose(connector.Exposure{
		Table: "fares", Filters: where("amount", "<", "9"), Types: map[string]warehouse.Type{"amount": {Kind: warehouse.Integer}},
	})
	f.expose(connector.Exposure{Table: "fares"})
	assert.Equal(t, []string{"5"}, f.QueryText("SELECT * FROM fares"), "as text, 100 comes before 9")
}

func TestAnEmptyListIsNotAnAbsentOne(t *testing.T) {
	for text, exposure := range map[string]connector.Exposure{
		`{"table":"t"}`: {Table: "t"}, `{"table":"t","columns":[],"filters":[]}`: whole("t"),
	} {
		encoded, err := json.Marshal(exposure)
		require.NoError(t, err)
		assert.JSONEq(t, text, string(encoded))
		var decoded connector.Exposure
		require.NoError(t, json.Unmarshal(encoded, &decoded))
		assert.Equal(t, exposure, decoded)
	}

	f := embedded(t)
	f.do(createOrders)
	f.expose(northOrders())
	const file = "connections: [{name: db, kind: postgres, expose: [{table: orders, as: copy, columns: [], filters: []}]}]"
	f.define(file)
	assert.Equal(t, []string{"secret", "secret"}, f.QueryText("SELECT card FROM copy"))
}

func TestANewNameIsNoWayRoundANarrowing(t *testing.T) {
	f := embedded(t)
	f.do(createOrders + "; CREATE TABLE pay AS SELECT 1 AS amount")
	f.expose(northOrders(), connector.Exposure{Table: "pay", Private: true})

	saved := f.expose(connector.Exposure{Table: "orders", As: "again"})
	assert.Equal(t, []string{"1"}, f.QueryText("SELECT * FROM again"))
	assert.Contains(t, saved[0].Warnings, "again has the filters of orders: give filters: [] for none")
	f.expose(connector.Exposure{Table: "orders", As: "south", Filters: where("tenant", "=", "south")})
	assert.Equal(t, []string{"2"}, f.QueryText("SELECT * FROM south"))
	_, err := f.tryExpose("db", connector.Exposure{Table: "orders", As: "which"})
	assert.ErrorContains(t, err, "expose[0].filters")

	f.expose(connector.Exposure{Table: "pay"}, connector.Exposure{Table: "pay", As: "wages"})
	f.hide("db", "pay")
	f.expose(connector.Exposure{Table: "pay"})
	for _, name := range []string{"pay", "wages"} {
		assert.ErrorIs(t, f.refused("SELECT * FROM "+name), catalog.ErrNotFound)
	}
}

func TestNamesThatAreGivenTogetherDoNotNarrowOneAnother(t *testing.T) {
	f := embedded(t)
	f.do(createOrders)
	both := []connector.Exposure{northOrders(), {Table: "orders", As: "every", Private: true}}
	f.expose(both...)
	assert.Equal(t, catalog.Unchanged, f.expose(both...)[1].Change)
	share := access.Grant{Space: true, Level: access.Read}
	require.NoError(t, f.Grant(t.Context(), f.Admin, catalog.KindTable, catalog.Ref{Name: "every"}, share))
	assert.Equal(t, []string{"2"}, f.QueryText("SELECT count(card) FROM every"))
}

func TestOnlyExposingChangesANarrowing(t *testing.T) {
	f := embedded(t)
	ctx, orders := t.Context(), catalog.Ref{Name: "orders"}
	f.do(createOrders)
	f.expose(whole("orders"))
	f.expose(northOrders())

	_, err := f.RestoreRevision(ctx, f.Admin, orders, 1, catalog.SaveOptions{Force: true})
	assert.ErrorContains(t, err, "only exposing it again")
	for _, body := range []string{
		`{"name":"orders","connection":"db","table":"orders"}`,
		`{"name":"orders","connection":"db","table":"orders","columns":["id"],"filters":[]}`,
		`{"name":"other","connection":"db","table":"orders"}`,
	} {
		_, err = f.Save(ctx, f.Admin, "", catalog.Definition{Origin: connector.OriginLive, Body: []byte(body)}, catalog.SaveOptions{})
		assert.ErrorIs(t, err, catalog.ErrInvalid, body)
	}
	_, err = f.Amend(ctx, f.Admin, orders, catalog.Amendment{Description: new("Ours")})
	require.NoError(t, err)
	_, err = f.RestoreRevision(ctx, f.Admin, orders, 2, catalog.SaveOptions{})
	require.NoError(t, err)
	assert.Equal(t, []string{"1"}, f.QueryText("SELECT * FROM orders"))
}

func TestAStaleExposureOrConnectionIsAConflict(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		f.do(createOrders)
		f.expose(whole("orders"))
		read, err := f.connections.Exposures(ctx, f.Admin, "", "db", "public.orders")
		require.NoError(t, err)
		f.expose(northOrders())
		_, err = f.tryExpose("db", read...)
		var conflict *catalog.ConflictError
		require.ErrorAs(t, err, &conflict)
		now := northOrders()
		now.As, now.Revision, now.TableID = "orders", 2, read[0].TableID
		assert.Equal(t, now, conflict.Current)

		edit := connector.Definition{Name: "db", Kind: "postgres", Revision: 1}
		assert.Equal(t, 1, f.connect(edit).Revision, "a save that changes nothing makes no revision")
		edit.Description = "Theirs"
		theirs := f.connect(edit)
		assert.Equal(t, 2, theirs.Revision)
		edit.Description, edit.Spaces = "Mine", []string{}
		_, err = f.connections.Save(ctx, f.Admin, edit)
		require.ErrorAs(t, err, &conflict)
		theirs.Status = nil
		assert.Equal(t, theirs, conflict.Current)
		assert.Equal(t, []string{"1"}, f.QueryText("SELECT * FROM orders"))

		edit.Name = "deleted"
		_, err = f.connections.Save(ctx, f.Admin, edit)
		assert.ErrorIs(t, err, catalog.ErrConflict)
	})
}
