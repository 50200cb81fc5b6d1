package connector_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/apitest"
	"github.com/vintage-data/vintage/connector/powerbi"
)

func TestASourceWithoutSQLIsFollowedInEachMode(t *testing.T) {
	t.Parallel()
	for mode, want := range map[connector.Mode][]string{
		connector.Append:  {"5|NULL", "6|late", "7|NULL", "7|x"},
		connector.Merge:   {"6|late", "7|x"},
		connector.History: {"5|NULL", "6|late", "7|NULL", "7|x"},
	} {
		service := apitest.NewPowerBI(t, `{"Sales[Id]":5,"[N]":1}`, `{"Sales[Id]":7,"[N]":1}`)
		c := apiConnect(t, catalogtest.New(t), service.Timed(powerbi.Kind()), service.Settings())
		capture := connector.Capture{Name: "tasks", Connection: "api", Mode: mode, Key: []string{"id"}, Cursor: "id"}
		capture.AppendChanges = mode == connector.Append
		run := func(query string) {
			capture.Query = query
			_, err := c.connections.SaveCapture(t.Context(), c.Admin, "", capture, catalog.SaveOptions{})
			require.NoError(t, err)
			require.NoError(t, c.build())
		}
		run("EVALUATE Sales")
		service.Rows = []string{`{"Sales[Id]":6,"[N]":1,"[Note]":"late"}`, `{"Sales[Id]":7,"[N]":1,"[Note]":null}`}
		run("EVALUATE WideSales")
		service.Rows[1] = `{"Sales[Id]":7,"[N]":1,"[Note]":"x"}`
		run("EVALUATE WideSales")
		c.answers("SELECT id, note FROM tasks ORDER BY id, note NULLS FIRST", want...)
	}
}
