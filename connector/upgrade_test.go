package connector_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// upgraded is as an upgrade leaves a store in which "*" exposed partitions beside their filtered parent.
func upgraded(t *testing.T) *fixture {
	f := embedded(t)
	f.do(partitionedOrders + "CREATE TABLE stops (name text); INSERT INTO stops VALUES ('pier')")
	f.expose(whole("low"), whole("high"), whole("stops"), connector.Exposure{Table: "orders", Filters: where("tenant", "=", "north")})
	f.capture(connector.Capture{Name: "c", Query: "TABLE high"})
	for _, statement := range []string{
		"UPDATE vintage_exposures SET wildcard = NOT narrowed, unchecked = NOT narrowed",
		"UPDATE vintage_source_tables SET traced = false, described = json_remove(described, '$.parts')",
	} {
		_, err := enginetest.Parts(f.Catalog).Meta.DB.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	return f
}

func TestWhatAllExposedBeforeAnUpgradeIsCheckedUnasked(t *testing.T) {
	for name, first := range map[string]func(context.Context, *fixture){
		"a read": func(_ context.Context, f *fixture) {
			assert.ErrorContains(f.t, f.refused("SELECT * FROM high"), "hidden")
		},
		"a read of another table": func(_ context.Context, f *fixture) {
			assert.Equal(f.t, []string{"pier"}, f.QueryText("SELECT * FROM stops"))
		},
		"a read after doctor has discovered": func(ctx context.Context, f *fixture) {
			_, err := f.connections.Doctor(ctx, f.Admin, "", "db")
			require.NoError(f.t, err)
			assert.ErrorContains(f.t, f.refused("SELECT * FROM high"), "hidden")
		},
		"a capture": func(_ context.Context, f *fixture) {
			_, err := f.tryBuild("c")
			assert.Error(f.t, err)
		},
		"the background": func(ctx context.Context, f *fixture) {
			for _, task := range enginetest.Parts(f.Catalog).Origins.Tasks() {
				require.NoError(f.t, task.Do(ctx), task.Name)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := upgraded(t)
			first(t.Context(), f)
			tables, err := f.connections.Tables(t.Context(), f.Admin, "db", catalog.Paging{})
			require.NoError(t, err)
			var exposed []string
			for _, table := range tables.Items {
				exposed = append(exposed, table.Exposed...)
			}
			assert.Equal(t, []string{"default/orders", "default/stops"}, exposed)
		})
	}
}
