package plan

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// Undo takes the tables of a promoted plan back to their definitions and versions from before, in one transaction.
// Each step checks who's rights, as it would if they took it themselves.
func (m *Manager) Undo(ctx context.Context, who access.Principal, space, id string) (catalogtype.Plan, error) {
	p, err := m.find(ctx, who, space, id)
	if err != nil {
		return catalogtype.Plan{}, err
	}
	return m.change(ctx, who, p, func(ctx context.Context, p *plan) error {
		if p.State != catalogtype.PlanPromoted {
			return fault.Conflict("the plan is %s, so there is no promotion to undo", p.State)
		}
		if err := m.mayUndo(ctx, who, p); err != nil {
			return err
		}
		now, err := m.stamps(ctx, p)
		if err != nil {
			return err
		}
		if moved := p.movedSincePromotion(now); len(moved) > 0 {
			conflicts, err := m.describe(ctx, who, p.Space, moved)
			if err != nil {
				return err
			}
			return &fault.ConflictError{Current: conflicts, Message: "undoing the promotion would lose later changes, " +
				"so plan the old definitions instead: " + strings.Join(conflicts, "; ")}
		}
		if err := m.undo(ctx, who, p); err != nil {
			return err
		}
		p.State, p.ExpiresAt = catalogtype.PlanUndone, store.At(m.meta.Now().Add(lifetime))
		if err := m.savePlan(ctx, p); err != nil {
			return err
		}
		return m.meta.Audit(ctx, who, p.Space, "plan.undo", p.ID, "")
	})
}

// mayUndo admits whoever promoted the plan, administrators, and those who may edit all of its tables.
func (m *Manager) mayUndo(ctx context.Context, who access.Principal, p *plan) error {
	if who.ID == p.Promoter || who.AdminOf(p.Space) {
		return nil
	}
	ids := p.tableIDs()
	editable, err := store.Query[string](ctx, m.db, "SELECT id FROM vintage_tables AS t WHERE id IN (?) AND ?",
		store.In(ids), authz.Granted(who, p.Space, "t", access.Edit))
	if err == nil && (len(ids) == 0 || len(editable) < len(ids)) {
		return fault.Forbidden("undoing a promotion takes edit access to all of its tables: ask %s, who promoted it", p.Promoter)
	}
	return err
}

func (p *plan) movedSincePromotion(now map[string]stamp) (moved []movement) {
	for _, t := range p.tables {
		if t.Status != passedOver && t.Status != disabled || t.Revision != nil {
			moved = append(moved, compare(p.comparable(t, t.Promoted, now[t.Row.ID]), now[t.Row.ID])...)
		}
	}
	return moved
}

// canUndo tells whether a promotion's tables are as it left them, and still have their old versions.
func (m *Manager) canUndo(ctx context.Context, row *planRow) (bool, error) {
	p, err := m.read(ctx, row)
	if err != nil {
		return false, err
	}
	now, err := m.stamps(ctx, p)
	if err != nil || len(p.tables) == 0 || len(p.movedSincePromotion(now)) > 0 {
		return false, err
	}
	for _, t := range p.tables {
		if !t.adopted() || t.current().Version == 0 {
			continue
		}
		if _, err := m.meta.Version(ctx, t.Before, t.Before.Version); fault.Refused(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// undo goes in the order of the promotion: loaded rows, definitions, and then built rows.
func (m *Manager) undo(ctx context.Context, who access.Principal, p *plan) error {
	broken, err := m.brokenTables(ctx, p.Space)
	if err != nil {
		return err
	}
	var definitions []catalogtype.Definition
	for _, t := range p.tables {
		if t.Before == nil {
			continue
		}
		if t.Before.Broken != "" {
			broken = append(broken, t.Row.ID)
		}
		if err := m.undoBeforeSaving(ctx, who, t); err != nil {
			return err
		}
		if t.Revision != nil {
			old, err := m.meta.Revision(ctx, t.Before, t.Before.Revision)
			if err != nil {
				return err
			}
			definitions = append(definitions, catalogtype.Definition{Origin: t.Row.Origin, Body: json.RawMessage(old.Definition)})
		}
	}
	// The new tables may use columns that go, so only what stays in use is checked, below.
	if _, err := m.definitions.SaveAll(ctx, who, p.Space, definitions, catalogtype.SaveOptions{Force: true}); err != nil {
		return err
	}
	for _, t := range p.tables {
		if err := m.undoAfterSaving(ctx, who, p, t); err != nil {
			return err
		}
	}
	if err := m.checkNothingBroke(ctx, who, p, broken); err != nil {
		return err
	}
	return m.restoreRecords(ctx, p)
}

func (m *Manager) undoBeforeSaving(ctx context.Context, who access.Principal, t *table) error {
	if t.From == catalogtype.Active && t.Row.State == catalogtype.Trashed {
		_, err := m.definitions.Restore(ctx, who, catalogtype.Ref{Space: t.Row.Space, Name: t.Row.Name})
		return err
	}
	if t.Loaded && t.Before.Version > 0 {
		return m.runs.Revert(ctx, who, t.Row.ID, t.Before.Current, func(*meta.Basis) bool { return true })
	}
	return nil
}

func (m *Manager) undoAfterSaving(ctx context.Context, who access.Principal, p *plan, t *table) error {
	if t.adopted() && !t.Loaded && t.current().Version > 0 {
		upToDate := func(now *meta.Basis) bool { return p.gaveOldRows(t, now) }
		if err := m.runs.Revert(ctx, who, t.Row.ID, t.Before.Current, upToDate); err != nil {
			return err
		}
	}
	if t.From == catalogtype.Active || t.Row.State != catalogtype.Active {
		return nil
	}
	_, err := m.definitions.Trash(ctx, who, catalogtype.Ref{Space: t.Row.Space, Name: t.Row.Name})
	return err
}

// gaveOldRows tells whether a table's old version was built from its old definition, and from the inputs that it has now.
// A view that has just got its old definition back has that under a new number.
func (p *plan) gaveOldRows(t *table, now *meta.Basis) bool {
	then := meta.Basis{Revision: t.Before.RowsRevision, Inputs: slices.Clone(now.Inputs)}
	for i, input := range then.Inputs {
		if view := p.table(input.ID); view != nil && view.Before != nil && input.Revision > 0 {
			then.Inputs[i].Revision = view.Before.RowsRevision
		}
	}
	return t.Before.Basis.Equal(&then)
}

func (m *Manager) brokenTables(ctx context.Context, space string) ([]string, error) {
	return store.Query[string](ctx, m.db, "SELECT id FROM vintage_tables WHERE space = ? AND state = 'active' AND broken <> ''", space)
}

// checkNothingBroke refuses an undo that takes a column or a table from a table which has come to read it since.
func (m *Manager) checkNothingBroke(ctx context.Context, who access.Principal, p *plan, brokenBefore []string) error {
	hurt, err := store.Select[meta.Table](ctx, m.db, `space = ? AND state = 'active' AND (broken <> '' AND id NOT IN (?) OR id IN (
		SELECT i.table_id FROM vintage_inputs AS i JOIN vintage_tables AS x ON x.id = i.input_id WHERE x.state = 'trashed' AND x.id IN (?)))`,
		p.Space, store.In(append(brokenBefore, "")), store.In(p.tableIDs()))
	if err != nil || len(hurt) == 0 {
		return err
	}
	moved := make([]movement, len(hurt))
	for i, t := range hurt {
		moved[i] = movement{t.ID, t.Name, "needs what the promotion added"}
	}
	conflicts, err := m.describe(ctx, who, p.Space, moved)
	if err != nil {
		return err
	}
	return fault.Conflict("the promotion cannot be undone until these are changed: %s", strings.Join(conflicts, "; "))
}

// restoreRecords has apply remember of the tables what it did before, so that the old files change nothing.
func (m *Manager) restoreRecords(ctx context.Context, p *plan) error {
	records, err := applied.Load(ctx, m.db, p.Space)
	if err != nil {
		return err
	}
	for _, change := range p.Records {
		switch {
		case !slices.Contains(p.TableSections, change.Section):
		case change.Before == nil && slices.ContainsFunc(p.tables, func(t *table) bool { return t.Before == nil && t.Row.Name == change.Name }):
			// The table is in the trash as if it had been pruned, so a file that defines it again takes it out.
			change.After.Pruned = true
			records.Put(*change.After)
		case change.Before == nil:
			records.Forget(change.Section, change.Name)
		default:
			records.Put(*change.Before)
		}
	}
	return records.Save(ctx)
}
