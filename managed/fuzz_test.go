package managed_test

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/managed"
)

// FuzzFindRecords holds that a filter is read back from its own text, that a query is refused or gives the same
// records in pages as at once, and that a forged cursor is refused or gives a run of those.
func FuzzFindRecords(f *testing.F) {
	f.Add("benches >= 9", "", "Stop", "3", false)
	f.Add("Stop~É", "e", "benches", "-2", true)
	f.Add("shelter!=", "", "", "-9223372036854775808", true)
	f.Add("stop_id< =z", "\xff", "", `"a"`, false)
	f.Add("benches<1e400", "", "x", "9223372036854775807", false)
	env := catalogtest.New(f)
	m, err := managed.Open(f.Context(), env.Catalog)
	require.NoError(f, err)
	_, err = m.Change(f.Context(), env.Admin, "", stopsDeclaration(), 0, catalog.SaveOptions{})
	require.NoError(f, err)
	for _, values := range []managed.Values{
		{"stop_id": "Zoo", "benches": 10, "shelter": "open"}, {"stop_id": "École", "benches": 9}, {"stop_id": "abbey", "shelter": "heated"},
		{"stop_id": "ecole", "benches": 9, "shelter": "open"}, {"stop_id": "Straße", "benches": -1},
	} {
		_, err := m.Add(f.Context(), operator, stops, managed.Addition{Values: values})
		require.NoError(f, err)
	}
	f.Fuzz(func(t *testing.T, text, search, sort, cursor string, descending bool) {
		q := managed.RecordQuery{Search: search, Sort: sort, Descending: descending}
		if filter, err := managed.ParseFilter(text); err == nil {
			q.Filters = filters(t, filter.String()).Filters
			require.Equal(t, filter, q.Filters[0])
		}
		find := func(cursor string, limit int) (keys, next string, ok bool) {
			page, err := m.FindRecords(t.Context(), operator, stops, q, catalog.Paging{Cursor: cursor, Limit: limit})
			require.True(t, err == nil || fault.Refused(err), err)
			for _, record := range page.Items {
				keys += "<" + record.Values.Get("stop_id").String() + ">"
			}
			return keys, page.NextCursor, err == nil
		}
		whole, _, ok := find("", 0)
		if !ok {
			return
		}
		paged, next, _ := find("", 2)
		for next != "" && len(paged) <= len(whole) {
			var keys string
			keys, next, _ = find(next, 2)
			paged += keys
		}
		require.Equal(t, whole, paged)
		forged, _, _ := find(base64.RawURLEncoding.EncodeToString([]byte(cursor)), 2)
		require.Contains(t, whole, forged)
	})
}
