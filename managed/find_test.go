package managed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
)

// find returns a page, and its records' keys.
func (f *fixture) find(q managed.RecordQuery, cursor string, limit int) (page managed.RecordPage, keys []string) {
	f.t.Helper()
	page, err := f.m.FindRecords(f.t.Context(), operator, stops, q, catalog.Paging{Cursor: cursor, Limit: limit})
	require.NoError(f.t, err)
	for _, record := range page.Items {
		keys = append(keys, record.Values.Get("stop_id").String())
	}
	return page, keys
}

func filters(t *testing.T, texts ...string) (q managed.RecordQuery) {
	for _, text := range texts {
		filter, err := managed.ParseFilter(text)
		require.NoError(t, err)
		q.Filters = append(q.Filters, filter)
	}
	return q
}

func TestRecordsAreFoundAlikeInEveryStore(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, f *fixture) {
		f.add(managed.Values{"stop_id": "Zoo", "benches": 10, "shelter": "open"})
		f.add(managed.Values{"stop_id": "École 100%", "benches": 9})
		f.retract(f.edit(f.add(managed.Values{"stop_id": "Old mill", "benches": 1}), managed.Values{"benches": 2}))
		f.add(managed.Values{"stop_id": "abbey", "shelter": "heated"})
		f.edit(f.add(managed.Values{"stop_id": "Mill Straße", "shelter": "open"}), managed.Values{"benches": 9})
		for want, queries := range map[string][]managed.RecordQuery{
			"Zoo,École 100%,abbey,Mill Straße": {{}},
			"Mill Straße,abbey,École 100%,Zoo": {{Descending: true}},
			"abbey,École 100%,Mill Straße,Zoo": {{Sort: "Stop"}},
			"École 100%,Mill Straße,Zoo,abbey": {{Sort: "benches"}},
			"Zoo,Mill Straße,École 100%,abbey": {{Sort: "benches", Descending: true}},
			"École 100%":                       {{Search: "ECOLE"}, {Search: "%"}, filters(t, "Stop ~ éco"), filters(t, "shelter=")},
			"Mill Straße":                      {{Search: "open strasse 9"}, filters(t, "benches<10", "shelter=open")},
			"Zoo":                              {filters(t, "benches > 9"), filters(t, "benches>=10"), filters(t, "stop_id=Zoo")},
			"Zoo,abbey":                        {filters(t, "benches!=9")},
			"Old mill":                         {{Retracted: true}, {Retracted: true, Search: "mill 2", Sort: "benches"}},
			"":                                 {{Search: "null"}, {Search: "old"}, filters(t, "stop_id=zoo")},
		} {
			for _, q := range queries {
				q.Count = true
				page, keys := f.find(q, "", 0)
				require.Equal(t, want, strings.Join(keys, ","), "%+v", q)
				require.EqualValues(t, len(keys), *page.Total)
			}
		}
	}
	each(t, test)
	t.Run("encrypted", func(t *testing.T) {
		f := newFixture(t, catalogtest.Open(t, keyed(t, enginetest.SQLite(t), newKey(t))))
		f.declare(stopsDeclaration())
		test(t, f)
	})
}

func TestAQueryOfRecordsIsRefusedWithItsFault(t *testing.T) {
	t.Parallel()
	f := inMemory(t)
	for field, queries := range map[string][]managed.RecordQuery{
		"sort":   {{Sort: "nothing"}},
		"search": {{Search: strings.Repeat("a ", 21)}},
		"filter": {filters(t, "nothing=1"), filters(t, "benches>many"), filters(t, "benches<"), {Filters: []managed.Filter{{Column: "benches"}}}},
	} {
		for _, q := range queries {
			_, err := f.m.FindRecords(t.Context(), operator, stops, q, catalog.Paging{})
			require.Equal(t, []string{field}, fields(t, err), "%+v", q)
		}
	}
}

func TestPagesLeadBothWaysThroughEveryRecordOnce(t *testing.T) {
	t.Parallel()
	f, random, file := inMemory(t), rand.New(rand.NewPCG(1, 2)), "stop_id,benches\n"
	for i := range 530 { // More than are read at once.
		file += fmt.Sprintf("s%d,%s\n", i, []string{"", "1", "2", "10"}[random.IntN(4)])
	}
	_, err := f.m.Import(t.Context(), operator, stops, strings.NewReader(file), managed.ImportOptions{Name: "stops.csv"})
	require.NoError(t, err)
	for _, q := range []managed.RecordQuery{
		{}, {Descending: true}, {Sort: "benches"}, {Sort: "benches", Descending: true}, {Search: "1"}, {Search: "2", Count: true, Descending: true},
	} {
		_, whole := f.find(q, "", 1000)
		page, keys := f.find(q, "", 97)
		require.Empty(t, page.PreviousCursor)
		forward := keys
		for page.NextCursor != "" {
			page, keys = f.find(q, page.NextCursor, 97)
			forward = append(forward, keys...)
		}
		backward := keys
		for page.PreviousCursor != "" {
			page, keys = f.find(q, page.PreviousCursor, 97)
			backward = slices.Concat(keys, backward)
		}
		require.Equal(t, whole, forward, "%+v", q)
		require.Equal(t, whole, backward, "%+v", q)
	}

	q := managed.RecordQuery{Sort: "stop_id"}
	first, _ := f.find(q, "", 529)
	f.edit(first.Items[528], managed.Values{"stop_id": "a"})
	last, keys := f.find(q, first.NextCursor, 529)
	require.Equal(t, []string{"s99"}, keys, "a cursor stays where it was, when its record moves")
	f.retract(last.Items[0])
	last, keys = f.find(q, first.NextCursor, 1)
	require.Empty(t, keys)
	_, keys = f.find(q, last.PreviousCursor, 1)
	require.Equal(t, []string{"s97"}, keys, "a page that has become empty leads to the last")
}
