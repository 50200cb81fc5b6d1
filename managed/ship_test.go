package managed_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/managed"
)

func TestQueriesSeeEachRecordsLastRevision(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		require.Empty(t, f.rows())
		require.Empty(t, f.outside())
		a := f.add(managed.Values{"stop_id": "a", "benches": 2, "shelter": "open"})
		b := f.add(managed.Values{"stop_id": "b"})
		require.Equal(t, []string{"a|2|open", "b|NULL|NULL"}, f.rows())

		f.edit(a, managed.Values{"benches": nil})
		f.retract(b)
		require.Equal(t, []string{"a|NULL|open"}, f.rows())
		require.Equal(t, []string{"a|NULL|open"}, f.outside())
		require.Empty(t, f.QueryText("SELECT * FROM stops WHERE benches = 2"), "a filter must not bring back an old revision")

		d := stopsDeclaration()
		d.Columns = append(d.Columns, managed.Column{Name: "checked", Type: "date"})
		f.declare(d)
		f.add(managed.Values{"stop_id": "b", "checked": "2026-03-01"})
		require.Equal(t, []string{"a|NULL|open|NULL", "b|NULL|NULL|2026-03-01"}, f.rows())
		require.Equal(t, f.rows(), f.outside())
	})
}
