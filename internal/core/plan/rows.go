package plan

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/diff"
	"github.com/vintage-data/vintage/warehouse"
)

// staleTables has the ids of those whose rows may differ in the plan for a reason that is older than it.
func (p *plan) staleTables() map[string]bool {
	stale := map[string]bool{}
	for _, t := range p.tables {
		inherits := slices.ContainsFunc(t.Inputs, func(id string) bool { return stale[id] })
		stale[t.Row.ID] = t.Status == built && t.differs() && !t.Loaded && (t.Stale || inherits)
	}
	return stale
}

// maxSamples bounds the differing rows that a report shows of one table.
const maxSamples = 10

// compareRows adds all that a report says of a table's rows. It reads both sides as any query of the caller's would,
// so one who is refused either learns nothing of them, not even whether they differ.
func (r *reporter) compareRows(ctx context.Context, t *table, shown catalogtype.PlanTable) (catalogtype.PlanTable, error) {
	had := t.From == catalogtype.Active && (t.Before.Shape.Live || t.Before.Version > 0)
	has := t.Row.State == catalogtype.Active && (t.Row.Shape.Live || t.Row.Version > 0)
	if !had && !has || t.Row.Shape.Live && t.Status != built {
		return notCompared(shown, "it stores no rows"), nil
	}
	var wants []version.Want
	if had {
		wants = append(wants, version.Want{Table: t.Row.Name, In: r.before})
	}
	if has {
		wants = append(wants, version.Want{Table: t.Row.Name, In: r.after})
	}
	limited, cancel, err := r.versions.TimeLimit(ctx, r.who, 0)
	if err != nil {
		return shown, err
	}
	defer cancel()
	compared := shown
	lease, err := r.versions.Hold(limited, r.who, r.plan.Space, wants...)
	if err == nil {
		defer lease.Close()
		var before, after *origin.Source
		if had {
			before = lease.Sources[0]
		}
		if has {
			after = lease.Sources[len(wants)-1]
		}
		if compared.Private, err = r.private(ctx, t, before, after); err == nil {
			err = r.compareSources(lease.Context(), &compared, before, after)
		}
	}
	if fault.Refused(err) && ctx.Err() == nil {
		shown.Private = true
		return notCompared(shown, err.Error()), nil
	}
	compared.Reused = t.Reused
	compared.Outdated = had && r.stale[t.Row.ID] && compared.Added+compared.Removed+compared.Changed > 0
	return compared, err
}

// private tells whether either side of a table is unshared or restricted. A side may be nil.
func (r *reporter) private(ctx context.Context, t *table, before, after *origin.Source) (bool, error) {
	w, err := r.control.Restrictions(ctx, r.who, r.plan.Space)
	if err != nil {
		return false, err
	}
	restricted := func(s *origin.Source) bool { return s != nil && len(w.Over(t.Row.ID, s.Provenance())) > 0 }
	if private := restricted(before) || restricted(after) || after != nil && !t.Shared; private || before == nil {
		return private, nil
	}
	shared, err := r.access.Shared(ctx, t.Row.ID)
	return !shared, err
}

func (r *reporter) compareSources(ctx context.Context, shown *catalogtype.PlanTable, before, after *origin.Source) (err error) {
	if shown.Totals, err = r.versions.Totals(ctx, before, after); err != nil {
		return err
	}
	var from, to warehouse.Relation
	if before != nil {
		from = before.Relation
	}
	if after != nil {
		to = after.Relation
	}
	shown.Key = version.SharedKey(before, after)
	d, counts := diff.New(r.meta.Warehouse, from, to, shown.Key), diff.Counts{}
	if before == nil || after == nil || before.Stored == nil || before.Version.Number != after.Version.Number {
		if counts, err = d.Count(ctx); err != nil {
			return err
		}
	}
	shown.Added, shown.Removed, shown.Changed = counts.Added, counts.Removed, counts.Changed
	if counts == (diff.Counts{}) {
		if shown.Change == catalogtype.EffectChanged && len(shown.Definition)+len(shown.Columns) == 0 && sameTotals(shown.Totals) {
			shown.Change = catalogtype.EffectUnchanged
		}
		return nil
	}
	rows, err := d.Rows(ctx, 0, maxSamples)
	for _, row := range rows {
		shown.Samples = append(shown.Samples, catalogtype.RowSample{
			Change: catalogtype.Effect(row.Change), Count: row.Count, Key: row.Key, From: row.From, To: row.To,
		})
	}
	return err
}

func sameTotals(totals []catalogtype.Total) bool {
	for _, total := range totals {
		if total.Moved() {
			return false
		}
	}
	return true
}
