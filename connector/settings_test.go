package connector_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

func TestAHiddenTableKeepsItsSettings(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE orders (id int, tenant text); INSERT INTO orders VALUES (1, 'north'), (2, 'south')")
		narrow := connector.Exposure{
			Table: "public.orders", As: "North orders", Columns: []string{"id"}, Filters: []warehouse.Filter{{Column: "tenant", Op: "=", Value: "north"}},
		}
		f.expose(narrow)
		_, err := f.connections.Hide(t.Context(), f.Admin, "", "db", "north_orders")
		require.NoError(t, err)
		tables, err := f.connections.Tables(t.Context(), f.Admin, "db", catalog.Paging{})
		require.NoError(t, err)

		_, err = f.connections.Exposures(t.Context(), f.Member, "", "db", tables.Items[0].Table)
		require.ErrorIs(t, err, catalog.ErrForbidden)
		saved, err := f.connections.Exposures(t.Context(), f.Admin, "", "db", tables.Items[0].Table)
		require.NoError(t, err)
		narrow.Revision, narrow.TableID = 2, saved[0].TableID // Hiding counts as a change.
		require.Equal(t, []connector.Exposure{narrow}, saved)
		f.expose(saved...)
		require.Equal(t, []string{"1"}, f.QueryText("SELECT * FROM north_orders"))
	})
}
