package plan

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

// openPlans is a query for the ids of the plans whose rows p may reuse: its author's own.
func (m *Manager) openPlans(p *plan) any {
	return bun.SafeQuery("SELECT id FROM vintage_plans WHERE space = ? AND author = ? AND expires_at > ? AND state NOT IN (?, ?)",
		p.Space, p.Author, m.meta.Stamp(), catalogtype.PlanPromoted, catalogtype.PlanUndone)
}

// fingerprint stands for all that a table's outcome depends on: its definition, what it reads, and the version that
// its rows are compared with.
func (m *Manager) fingerprint(t *table, reads []string) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %d %v %q", t.Row.ID, t.current().Version, t.Row.Columns, reads)
	if t.Before != nil {
		fmt.Fprint(sum, t.Before.Revision)
	}
	if t.Revision != nil {
		fmt.Fprint(sum, t.Revision.Definition)
	}
	text := hex.EncodeToString(sum.Sum(nil))
	return m.meta.Key().Digest(text, fingerprintPlace)
}

// identify describes each input of a build. One that the plan has built is known by its very rows, since a query
// may give others each time. An input's definition counts too, for a view's rows and for checks that it defers.
func (b *builder) identify(basis *meta.Basis) (inputs []string) {
	for _, read := range basis.Inputs {
		planned, _ := b.scope.Table(read.ID)
		text := fmt.Sprint(read.ID, read.Version, read.Revision, planned.Row.RowsRevision)
		if read.Version == meta.Planned {
			text += fmt.Sprint(b.byID[read.ID].Outcome.Segments)
		}
		if at := slices.IndexFunc(b.plan.Inputs, func(in input) bool { return in.ID == read.ID }); at >= 0 {
			text += fmt.Sprint(" ", b.plan.Inputs[at].RowsRevision)
		}
		if planned.Revision != nil {
			text += planned.Revision.Definition
		}
		inputs = append(inputs, text)
	}
	return inputs
}

// reuse gives a table the outcome that an earlier plan has for its fingerprint, if any. It needs the space's lock.
func (m *Manager) reuse(ctx context.Context, p *plan, t *table) error {
	row, err := store.Find[tableRow](ctx, m.db, "fingerprint = ? AND plan_id IN (?) ORDER BY plan_id DESC", t.Fingerprint, m.openPlans(p))
	if err != nil || row == nil {
		return err
	}
	var earlier table
	if err := json.Unmarshal([]byte(row.Detail), &earlier); err != nil {
		return err
	}
	if v := earlier.Outcome.Version; v != nil {
		if damaged, err := m.versions.DamagedAmong(ctx, []meta.Version{*v}); err != nil || len(damaged) > 0 {
			return err
		}
	}
	t.Reused, earlier.Outcome.AsOf = true, m.meta.Stamp()
	return m.keep(ctx, p, t, earlier.Outcome)
}
