package plan

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/store"
)

// rehearse saves the definitions and undoes that, and stores the tables as the save left them.
func (m *Manager) rehearse(ctx context.Context, p *plan, ids map[string]string, save Save) error {
	err := m.db.Rehearse(ctx, func(ctx context.Context) error {
		e, err := m.perform(ctx, p, ids, save)
		if err != nil {
			return err
		}
		p.Summary, p.Records = e.summary, e.records
		return m.noteTables(ctx, p, &e)
	})
	if err != nil {
		return err
	}
	if err := m.noteSaved(ctx, p); err != nil {
		return err
	}
	if err := m.hold(ctx, p); err != nil {
		return err
	}
	if err := m.saveTables(ctx, p, p.tables...); err != nil {
		return err
	}
	return m.savePlan(ctx, p)
}

// noteTables gives the plan the tables that a save has just affected, in dependency order.
func (m *Manager) noteTables(ctx context.Context, p *plan, e *effects) error {
	rows, err := store.Select[meta.Table](ctx, m.db, "id IN (?) ORDER BY name", store.In(e.ids))
	if err != nil {
		return err
	}
	byID := map[string]*table{}
	for _, row := range rows {
		t := p.table(row.ID)
		if t == nil {
			t = &table{}
		}
		t.Row, t.From, t.Reshaped, byID[row.ID] = row, e.before[row.ID].State, e.reshaped(row.ID), t
		if err := m.noteTable(ctx, t, e.before[row.ID].stamp); err != nil {
			return err
		}
	}
	p.tables = nil
	var visit func(id string)
	visit = func(id string) {
		if t := byID[id]; t != nil {
			delete(byID, id)
			for _, input := range t.Inputs {
				visit(input)
			}
			touched := func(input string) bool { return p.table(input) != nil && p.table(input).Touched }
			t.Touched = t.Reshaped || slices.ContainsFunc(t.Inputs, touched)
			t.Position, p.tables = len(p.tables), append(p.tables, t)
		}
	}
	for _, row := range rows {
		visit(row.ID)
	}
	return nil
}

func (m *Manager) noteTable(ctx context.Context, t *table, before stamp) (err error) {
	if t.Shared, err = m.access.Shared(ctx, t.Row.ID); err != nil {
		return err
	}
	t.Inputs, err = store.Query[string](ctx, m.db, "SELECT input_id FROM vintage_inputs WHERE table_id = ? ORDER BY input_id", t.Row.ID)
	if err != nil || t.Row.Revision == before.Revision {
		return err
	}
	if t.Revision, err = m.meta.Revision(ctx, &t.Row, t.Row.Revision); err != nil {
		return err
	}
	t.Row.Revision = meta.Planned
	if t.Row.RowsRevision != before.RowsRevision {
		t.Row.RowsRevision = meta.Planned
	}
	if t.Loaded && t.Outcome.Version != nil {
		t.Outcome.Version.Revision, t.Outcome.Version.Provenance = meta.Planned, origin.ProvenanceOf(t.Row.ID, meta.Planned, nil)
	}
	return nil
}

// noteSaved records the plan's tables and their inputs as they are saved, and which tables wait to be built.
func (m *Manager) noteSaved(ctx context.Context, p *plan) (err error) {
	var inputs []string
	for _, t := range p.tables {
		if t.From != "" {
			if err := m.noteBefore(ctx, t); err != nil {
				return err
			}
		}
		first := m.firstStatus(p, t)
		if first == untried && !m.computed(t) {
			if first, err = m.outsideStatus(ctx, t); err != nil {
				return err
			}
		}
		t.settle(first)
		if t.Status == waiting {
			inputs = append(inputs, t.Inputs...)
		}
	}
	for seen := map[string]bool{}; len(inputs) > 0; inputs = inputs[1:] {
		if seen[inputs[0]] || p.table(inputs[0]) != nil && !p.table(inputs[0]).Row.Shape.Live {
			continue
		}
		seen[inputs[0]] = true
		if own := p.table(inputs[0]); own != nil {
			inputs = append(inputs, own.Inputs...)
			continue
		}
		row, err := m.meta.TableByID(ctx, inputs[0])
		if err != nil {
			return err
		}
		p.Inputs = append(p.Inputs, input{row.ID, row.Name, row.State, row.RowsRevision, row.Current})
		if row.Shape.Live {
			behind, err := store.Query[string](ctx, m.db, "SELECT input_id FROM vintage_inputs WHERE table_id = ?", row.ID)
			if err != nil {
				return err
			}
			inputs = append(inputs, behind...)
		}
	}
	return nil
}

func (m *Manager) noteBefore(ctx context.Context, t *table) (err error) {
	if t.Before, err = m.meta.TableByID(ctx, t.Row.ID); err != nil {
		return err
	}
	if t.Stale, err = m.names.Stale(ctx, t.Before); err != nil {
		return err
	}
	t.WasShared, err = m.access.Shared(ctx, t.Row.ID)
	return err
}

// firstStatus is that of a table before any build. Those that it reads have theirs.
func (m *Manager) firstStatus(p *plan, t *table) status {
	reads := func(s ...status) bool {
		return slices.ContainsFunc(t.Inputs, func(id string) bool { return p.table(id) != nil && slices.Contains(s, p.table(id).Status) })
	}
	computed := m.computed(t)
	switch {
	case t.Loaded:
		return built
	case t.Row.State != catalogtype.Active:
		return unaffected
	case computed && reads(untried), !computed && t.Reshaped && !t.Row.LoadedOnly():
		return untried
	case computed && (t.Reshaped || reads(waiting, built, kept)):
		return waiting
	}
	return unaffected
}

// hold keeps the versions that the plan reads, or is compared with, until it ends.
func (m *Manager) hold(ctx context.Context, p *plan) error {
	versions := map[string]int{}
	for _, in := range p.Inputs {
		versions[in.ID] = in.Current.Version
	}
	for _, t := range p.tables {
		versions[t.Row.ID] = t.current().Version
	}
	for id, number := range versions {
		if err := m.holdFor(ctx, p.ID, id, number); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) holdFor(ctx context.Context, planID, tableID string, version int) error {
	if version == 0 {
		return nil
	}
	_, err := m.db.Exec(ctx, "INSERT INTO vintage_holds (lease_id, table_id, version) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
		planID, tableID, version)
	return err
}
