package core

import (
	"context"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/audit"
	"github.com/vintage-data/vintage/internal/store/forms"
)

// Sweep applies retention and compacts versions in every space that the caller administers, and then does all that
// recovery does.
func (p *Parts) Sweep(ctx context.Context, who access.Principal) (catalogtype.Swept, error) {
	if err := who.CheckScope(); err != nil {
		return catalogtype.Swept{}, err
	}
	if who.ID == "" || !who.Admin && len(who.Administers) == 0 {
		return catalogtype.Swept{}, fault.Forbidden("only an administrator sweeps")
	}
	swept, err := p.sweep(ctx, who.AdminOf)
	if err != nil {
		return swept, err
	}
	return swept, p.removeOldHistory(ctx, func(space string) bool { return who.AdminOfInstance() || space != "" && who.AdminOf(space) })
}

// removeOldHistory applies the retention of runs and of the audit log. The instance's own log is that of the space "".
func (p *Parts) removeOldHistory(ctx context.Context, in func(space string) bool) error {
	spaces, err := store.Query[string](ctx, p.Meta.DB, "SELECT name FROM vintage_spaces UNION ALL SELECT ''")
	if err != nil {
		return err
	}
	for _, space := range spaces {
		if !in(space) {
			continue
		}
		if err := p.Runs.RemoveOld(ctx, space); err != nil {
			return err
		}
		if keep := p.Meta.Config.AuditRetention; keep > 0 {
			if err := audit.RemoveBefore(ctx, p.Meta.DB, space, p.Meta.Now().Add(-keep)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Parts) sweep(ctx context.Context, in func(space string) bool) (swept catalogtype.Swept, err error) {
	if err := p.Leases.EndDead(ctx); err != nil {
		return swept, err
	}
	if err := p.Meta.DB.Update(ctx, "runs", func(ctx context.Context) error {
		_, err := p.Meta.DB.Exec(ctx, "DELETE FROM vintage_runs WHERE table_id = '' AND ended_at > 0 AND ended_at < ?",
			store.At(p.Meta.Now().Add(-24*time.Hour)))
		return err
	}); err != nil {
		return swept, err
	}
	if err := p.Leases.RemoveSpools(ctx); err != nil {
		return swept, err
	}
	if err := forms.New(p.Meta.DB).RemoveExpired(ctx); err != nil {
		return swept, err
	}
	if err := p.Plans.Sweep(ctx, in); err != nil {
		return swept, err
	}
	// This also moves any stable name that is still on a superseded version.
	if swept.Orphans, err = p.Versions.RepairWarehouse(ctx); err != nil {
		return swept, err
	}
	if swept.Versions, err = p.Versions.ApplyRetention(ctx, in); err != nil {
		return swept, err
	}
	return swept, p.Versions.Compact(ctx, in)
}
