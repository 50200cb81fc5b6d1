package plan

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/warehouse"
)

// computed tells whether a table's rows follow from those of its inputs. Any other gets them from outside.
func (m *Manager) computed(t *table) bool {
	_, synced := origin.As[origin.Narrower](m.origins, t.Row.Origin)
	shape := t.Row.Shape
	return !synced && (shape.Buildable && !shape.Unbound && !shape.Accumulates || shape.Live && len(t.Inputs) > 0)
}

// headers are the fields of any definition that decide no row.
var headers = []string{"name", "label", "description", "keywords", "schedule", "retention", "fresh_within", "private"}

// outsideStatus is that of a changed table whose rows come from outside: kept if the change cannot alter them.
func (m *Manager) outsideStatus(ctx context.Context, t *table) (status, error) {
	if t.From != catalogtype.Active || t.Revision == nil || t.Before.Version == 0 && !t.Before.Shape.Live {
		return untried, nil
	}
	columns := run.ColumnChanges(t.Before.Columns, t.Row.Columns)
	if records := t.Row.Shape.Accumulates && !t.Row.Shape.Buildable; records {
		altered := slices.ContainsFunc(columns, func(c catalogtype.ColumnChange) bool { return c.From != warehouse.Type{} })
		if altered || !slices.Equal(t.Before.KeyColumns, t.Row.KeyColumns) {
			return untried, nil
		}
		if !t.Before.Columns.Equal(t.Row.Columns) {
			t.Columns = t.Row.Columns
		}
		return kept, nil
	}
	old, err := m.meta.Revision(ctx, t.Before, t.Before.Revision)
	if err != nil || len(columns) > 0 {
		return untried, err
	}
	for _, d := range define.Differences(json.RawMessage(old.Definition), json.RawMessage(t.Revision.Definition)) {
		if field, _, _ := strings.Cut(d.Field, "["); !slices.Contains(headers, field) && !strings.HasSuffix(d.Field, "].description") {
			return untried, nil
		}
	}
	return kept, nil
}
