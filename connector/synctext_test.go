package connector_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/airtable"
	"github.com/vintage-data/vintage/connector/internal/apitest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

func TestARollupWithSeveralValuesArrivesAsText(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		service := apitest.NewAirtable(t, apitest.Column{ID: "h", Name: "Hours", Type: "rollup", Result: "number"})
		for _, cell := range []string{"[1,2]", "[30]", "4"} {
			service.Add("h", cell)
		}
		c := apiConnect(t, env, service.Timed(airtable.Kind()), service.Settings())
		c.expose(0)
		require.NoError(t, c.build())
		c.answers("SELECT hours FROM tasks ORDER BY record_id", "[1,2]", "[30]", "4")

		service.Rows[0].Cells["h"] = `{"error":"#ERROR!"}`
		require.NoError(t, c.build())
		c.answers("SELECT sum(hours) FROM tasks", "34")

		narrow := func(e connector.Exposure) {
			e.Table = "Tasks"
			_, err := c.connections.Expose(t.Context(), c.Admin, "", "api", []connector.Exposure{e}, catalog.SaveOptions{})
			require.NoError(t, err)
		}
		service.Rows[0].Cells["h"] = "[1,2]"
		narrow(connector.Exposure{Types: map[string]warehouse.Type{"hours": {Kind: warehouse.Decimal, Scale: 1}}})
		require.ErrorContains(t, c.build(), `column hours: "[1,2]"`)
		service.Rows[0].Cells["h"] = `{"specialValue":"NaN"}`
		require.NoError(t, c.build())
		c.answers("SELECT sum(hours) FROM tasks", "34.0")

		service.Rows[0].Cells["h"] = "[1,2]"
		narrow(connector.Exposure{Types: map[string]warehouse.Type{}, Filters: []warehouse.Filter{{Column: "hours", Op: "<", Value: "5"}}})
		require.ErrorContains(t, c.build(), "column hours has a value that does not fit the type", "as text, 30 would pass")
	})
}
