package managed

import (
	"context"
	"fmt"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/store"
)

// obstacles finds the first value of each table that the warehouse could not hold, among the entries that its copy
// did not have yet. A restore checks the others in that copy.
func (m *Tables) obstacles(ctx context.Context) (found []catalogtype.RestoreFinding, _ error) {
	behind, err := store.Select[tableRow](ctx, m.db, "shipped < position")
	if err != nil {
		return nil, err
	}
	for i := range behind {
		problem, err := m.firstMisfit(ctx, &behind[i])
		if err != nil {
			return nil, err
		}
		if problem == "" {
			continue
		}
		t, err := m.core.Meta.TableByID(ctx, behind[i].TableID)
		if err != nil {
			return nil, err
		}
		found = append(found, catalogtype.RestoreFinding{Subject: t.Space + "." + t.Name, Problem: problem})
	}
	return found, nil
}

func (m *Tables) firstMisfit(ctx context.Context, row *tableRow) (problem string, _ error) {
	parts, err := m.parts(ctx, row.TableID)
	if err != nil {
		return "", err
	}
	for i, p := range parts {
		for e, err := range m.scanLog(ctx, p.TableID, p.Columns, max(p.Follows, row.Shipped), endOf(parts, i, row.Position)) {
			if err != nil {
				return "", err
			}
			for at, v := range e.row {
				if misfit := m.wh.Check(v); misfit != nil {
					return fmt.Sprintf("column %s of record %s: %v", p.Columns[at].Name, e.RecordID, misfit), nil
				}
			}
		}
	}
	return "", nil
}
