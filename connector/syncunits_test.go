package connector_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
)

func TestASyncRefusesAnotherUnitUntilItIsConfirmed(t *testing.T) {
	f := newFolder(embedded(t))
	e := connector.Exposure{Table: "orders", Columns: []string{"id", "card"}}
	refused := func(rows, message string) {
		require.NoError(t, os.WriteFile(filepath.Join(f.dir, "orders.csv"), []byte("id,Tenant,card\n"+rows), 0o600))
		f.buildFails("orders", message)
	}
	f.sync(",,kg\n1,$5,1\n", e)
	f.sync("1,€5,2\n", e) // It leaves out the unit, and the space does not see the currency.
	refused(",,mg\n1,5,3000\n", `card: is in "mg", and was in "kg" in an earlier file: if the change is meant, set units to "mg" for card`)
	e.Units = map[string]string{"Card": "mg"}
	f.sync(",,mg\n1,5,3000\n", e)
	refused(",,kg\n1,5,4\n", `is in "kg", and was in "mg"`)
	rows, err := f.version(0)
	require.NoError(t, err)
	require.Equal(t, []string{"1|3000"}, rows)
}
