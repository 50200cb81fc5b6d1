package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Replay returns the save of a [Change] again, for whoever promotes it. It comes before the space is locked.
type Replay func(ctx context.Context, space string, request json.RawMessage, stage Stager) (Save, error)

// Promote makes a plan's definitions and versions current in one transaction, as who. Drafts need no replay, and a
// plan of any other kind does.
func (m *Manager) Promote(ctx context.Context, who access.Principal, space, id string, replay Replay) (shown catalogtype.Plan, _ error) {
	p, err := m.find(ctx, who, space, id)
	if err != nil {
		return shown, err
	}
	if err := m.mayPromote(ctx, who, p); err != nil {
		return shown, err
	}
	if p.Kind == kindDrafts {
		replay = m.replayDrafts(who)
	} else if replay == nil {
		return shown, fault.Invalid("", "this is the plan of a project: promote it with package apply, which knows its sections")
	}
	if err := m.checkRows(ctx, p); err != nil {
		return shown, err
	}
	save, err := replay(ctx, p.Space, p.Request, m.stageKept(who, p))
	if err != nil {
		return shown, err
	}
	return m.change(ctx, who, p, func(ctx context.Context, p *plan) error { return m.promote(ctx, who, p, save) })
}

// change reads a plan again under the space's lock, once none of its tables is being built, and has fn move them.
func (m *Manager) change(
	ctx context.Context, who access.Principal, found *plan, fn func(context.Context, *plan) error,
) (shown catalogtype.Plan, _ error) {
	err := lease.WhileBusy(ctx, func() error {
		return m.meta.Lock(ctx, found.Space, func(ctx context.Context) error {
			p, err := m.find(ctx, who, found.Space, found.ID)
			if err != nil {
				return err
			}
			for _, t := range p.tables {
				if err := m.leases.CheckUnlocked(ctx, t.Row.ID); err != nil {
					return err
				}
			}
			if err := fn(ctx, p); err != nil {
				return err
			}
			m.db.AfterCommit(ctx, m.meta.Checkpoint)
			shown, err = m.report(ctx, who, p)
			return err
		})
	})
	return shown, err
}

// mayPromote refuses a plan that is not ready or is out of date. Anyone but its author must be able to read all that
// it would make current, since they come to own its new tables. Saving and building then check their rights.
func (m *Manager) mayPromote(ctx context.Context, who access.Principal, p *plan) error {
	switch p.State {
	case catalogtype.PlanReady:
	case catalogtype.PlanUnfinished:
		return errUnfinished
	case catalogtype.PlanFailed:
		return fault.Conflict("a build, check or test failed in this plan: mend that, and plan again")
	default:
		return fault.Conflict("the plan has been %s already", p.State)
	}
	if conflicts, err := m.moved(ctx, who, p); err != nil || len(conflicts) > 0 {
		return planAgain(conflicts, err)
	}
	if who.ID == p.Author {
		return nil
	}
	// Only administrators would have read the note that says so.
	if req, err := p.draftsRequest(); err != nil || len(req.Private) > 0 && !who.AdminOf(p.Space) {
		return cmp.Or(err, fault.Forbidden("the plan changes who can read a table: ask %s to promote it", p.Author))
	}
	_, scope := m.scopes(p)
	check, r := m.access.In(scope).For(who, p.Space), m.names.In(scope)
	for _, t := range p.tables {
		if !t.adopted() && t.Revision == nil {
			continue
		}
		row, _, err := scope.Lookup(ctx, p.Space, t.Row.Name)
		if err == nil {
			err = check.Require(ctx, row, access.Read)
		}
		if err == nil {
			source, failure := r.At(ctx, row, 0)
			if err = failure; err == nil {
				err = check.MayRead(ctx, source)
			}
		}
		if fault.Refused(err) {
			return fault.Forbidden("the plan changes a table that you cannot read: ask %s to promote it", p.Author)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkRows refuses a plan whose rows the warehouse has lost.
func (m *Manager) checkRows(ctx context.Context, p *plan) error {
	var versions []meta.Version
	for _, t := range p.tables {
		if t.Version != nil {
			versions = append(versions, *t.Version)
		}
	}
	damaged, err := m.versions.DamagedAmong(ctx, versions)
	if len(damaged) > 0 {
		return fault.Damaged("the warehouse no longer has the rows that this plan built: plan again")
	}
	return err
}

func (m *Manager) promote(ctx context.Context, who access.Principal, p *plan, save Save) error {
	if err := m.mayPromote(ctx, who, p); err != nil {
		return err
	}
	ids := map[string]string{}
	for _, t := range p.tables {
		if t.Before == nil {
			ids[t.Row.Name] = t.Row.ID
		}
	}
	e, err := m.perform(ctx, p, ids, save)
	if err != nil {
		return err
	}
	if conflicts, err := m.otherEffects(ctx, who, p, &e); err != nil || len(conflicts) > 0 {
		return planAgain(conflicts, err)
	}
	for _, t := range p.tables {
		if t.adopted() && !t.Loaded {
			if err := m.runs.Adopt(ctx, who, t.Row.ID, t.Outcome); err != nil {
				return err
			}
		}
	}
	if err := m.notePromoted(ctx, p); err != nil {
		return err
	}
	now := m.meta.Now()
	p.State, p.Promoter, p.PromotedAt, p.ExpiresAt = catalogtype.PlanPromoted, who.ID, store.At(now), store.At(now.Add(lifetime))
	p.Request, p.Records = nil, e.records
	if err := m.savePlan(ctx, p); err != nil {
		return err
	}
	if err := m.release(ctx, &p.planRow); err != nil {
		return err
	}
	return m.meta.Audit(ctx, who, p.Space, "plan.promote", p.ID, "made by "+p.Author)
}

// notePromoted records how the promotion leaves each table. Other plans that share its rows now hold them as versions.
func (m *Manager) notePromoted(ctx context.Context, p *plan) error {
	now, err := m.stamps(ctx, p)
	if err != nil {
		return err
	}
	for _, t := range p.tables {
		t.Promoted, t.Fingerprint = now[t.Row.ID], ""
		if t.Shared, err = m.access.Shared(ctx, t.Row.ID); err != nil {
			return err
		}
		sharing, err := store.Query[string](ctx, m.db, "SELECT DISTINCT plan_id FROM vintage_plan_segments WHERE name IN (?)",
			store.In(t.Outcome.Segments))
		if err != nil {
			return err
		}
		for _, other := range slices.DeleteFunc(sharing, func(id string) bool { return id == p.ID }) {
			if err := m.holdFor(ctx, other, t.Row.ID, t.Promoted.Version); err != nil {
				return err
			}
			_, err := m.db.Exec(ctx, "UPDATE vintage_plan_tables SET fingerprint = '' WHERE plan_id = ? AND table_id = ?", other, t.Row.ID)
			if err != nil {
				return err
			}
		}
	}
	return m.saveTables(ctx, p, p.tables...)
}
