package managed_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
)

// afterKeyLookup calls do once, when an import has looked for the records that have its keys.
type afterKeyLookup struct{ do func() }

func (*afterKeyLookup) BeforeQuery(ctx context.Context, _ *bun.QueryEvent) context.Context {
	return ctx
}

func (h *afterKeyLookup) AfterQuery(_ context.Context, event *bun.QueryEvent) {
	if strings.Contains(event.Query, "h.record_key IN") && h.do != nil {
		do := h.do
		h.do = nil
		do()
	}
}

func TestAWriteGoesAheadOfAnImportThatIsBeingChecked(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		cfg, hook := p.Config(t, catalog.Config{}), &afterKeyLookup{}
		cfg.DB = cfg.DB.WithQueryHook(hook)
		f := newFixture(t, catalogtest.Open(t, cfg))
		f.declare(stopsDeclaration())
		hook.do = func() {
			_, err := f.m.Add(t.Context(), surveyor, stops, managed.Addition{Values: managed.Values{"stop_id": "a", "shelter": "open"}})
			require.NoError(t, err)
		}
		imported, err := f.m.Import(t.Context(), surveyor, stops, strings.NewReader("stop_id,benches\na,1\nb,2\n"), managed.ImportOptions{})
		require.NoError(t, err)
		require.Equal(t, managed.Imported{Added: 1, Updated: 1}, imported)
		require.Equal(t, []string{"a|1|open", "b|2|NULL"}, f.QueryText("SELECT * FROM stops ORDER BY stop_id"))
	})
}
