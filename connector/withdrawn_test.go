package connector_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/connector"
)

var ordersRef = catalog.Ref{Name: "orders"}

// privacies are the ways to keep the table orders from the space without hiding it.
var privacies = map[string]func(context.Context, *fixture) error{
	"revoked": func(ctx context.Context, f *fixture) error {
		_, err := f.Revoke(ctx, f.Admin, catalog.KindTable, ordersRef, access.Grant{Space: true})
		return err
	},
	"restricted": func(ctx context.Context, f *fixture) error {
		_, err := f.Restrict(ctx, f.Admin, ordersRef, true)
		return err
	},
	"saved as private": func(ctx context.Context, f *fixture) error {
		body := `{"name":"orders","connection":"db","table":"public.orders","private":true}`
		_, err := f.Save(ctx, f.Admin, "", catalog.Definition{Origin: connector.OriginLive, Body: []byte(body)}, catalog.SaveOptions{})
		return err
	},
}

func TestANewNameForAPrivateTableStartsPrivate(t *testing.T) {
	for way, keep := range privacies {
		t.Run(way, func(t *testing.T) {
			f, ctx := embedded(t), t.Context()
			f.do(createOrders)
			f.expose(connector.Exposure{Table: "orders"})
			require.NoError(t, keep(ctx, f))
			body := `{"name":"saved","connection":"db","table":"orders","columns":[],"filters":[]}`
			_, err := f.Save(ctx, f.Admin, "", catalog.Definition{Origin: connector.OriginLive, Body: []byte(body)}, catalog.SaveOptions{})
			assert.ErrorContains(t, err, "private or restricted in this space")

			f.hide("db", "orders")
			north := northOrders()
			north.As = "north"
			assert.Equal(t, []string{"north is private, like orders: grant it to the space to share it"}, f.expose(north)[0].Warnings)
			assert.ErrorIs(t, f.refused("SELECT * FROM north"), catalog.ErrNotFound)
			require.NoError(t, f.Grant(ctx, f.Admin, catalog.KindTable, catalog.Ref{Name: "north"}, access.Grant{Space: true, Level: access.Read}))
			assert.Equal(t, []string{"1"}, f.QueryText("SELECT * FROM north"))

			f.define("connections: [{name: db, kind: postgres, expose: [{table: orders, as: copy, columns: [], filters: []}]}]")
			assert.Equal(t, []string{"north"}, f.seen(), "one shared name does not open the next")
		})
	}
}

func TestAPrivateNameHoldsBackNoneThatIsGivenWithIt(t *testing.T) {
	f := embedded(t)
	f.do(createOrders)
	north := northOrders()
	north.As = "north"
	saved := f.expose(connector.Exposure{Table: "orders", Private: true}, north)
	assert.Equal(t, []string{"orders", "north"}, []string{saved[0].Table.Name, saved[1].Table.Name})
	assert.Equal(t, []string{"north"}, f.seen())
}

func TestSettingsThatWereReadBeforeAHidingCannotUndoIt(t *testing.T) {
	f := embedded(t)
	f.do(createOrders)
	f.expose(northOrders())
	read := func() []connector.Exposure {
		settings, err := f.connections.Exposures(t.Context(), f.Admin, "", "db", "public.orders")
		require.NoError(t, err)
		return settings
	}
	for range 2 {
		before := read()
		f.hide("db", "orders")
		_, err := f.tryExpose("db", before...)
		var conflict *catalog.ConflictError
		require.ErrorAs(t, err, &conflict)
		assert.Equal(t, read()[0], conflict.Current)
		assert.Empty(t, f.seen())

		f.expose(read()...)
		assert.Equal(t, []string{"orders"}, f.seen())
	}
}

func TestWhatShowsAWithdrawnTablesRowsIsHiddenWithIt(t *testing.T) {
	ways := map[string]func(context.Context, *fixture) error{
		"trashed": func(ctx context.Context, f *fixture) error {
			_, err := f.Trash(ctx, f.Admin, ordersRef)
			return err
		},
		"deleted": func(ctx context.Context, f *fixture) error { return f.Delete(ctx, f.Admin, ordersRef) },
	}
	maps.Copy(ways, privacies)
	for way, withdraw := range ways {
		t.Run(way, func(t *testing.T) {
			each(t, func(t *testing.T, f *fixture) {
				f.do(partitionedOrders + "CREATE VIEW recent AS TABLE orders; CREATE TABLE stops (name text)")
				f.exposeAll()
				require.NoError(t, withdraw(t.Context(), f))
				for _, name := range []string{"low", "high", "high_rest", "recent"} {
					assert.ErrorIs(t, f.refused("SELECT * FROM "+name), catalog.ErrNotFound)
				}
				assert.Empty(t, f.QueryText("SELECT * FROM stops"))
				log, err := f.Audit(t.Context(), f.Admin, "default", catalog.Paging{})
				require.NoError(t, err)
				at := slices.IndexFunc(log.Items, func(e catalog.AuditEntry) bool { return e.Action == "table.hide" && e.Subject == "recent" })
				require.GreaterOrEqual(t, at, 0)
				assert.Contains(t, log.Items[at].Detail, "* had exposed it, and it can show rows of orders")
			})
		})
	}
}
