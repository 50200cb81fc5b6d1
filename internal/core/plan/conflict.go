package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// movement is how one table is no longer as it was. Its text follows the table's name.
type movement struct{ id, name, text string }

const affectedToo = "would be affected too"

// planAgain returns err, or else the conflict of a plan that is out of date.
func planAgain(conflicts []string, err error) error {
	if err != nil {
		return err
	}
	return &fault.ConflictError{Current: conflicts, Message: "the plan is out of date, so plan again: " + strings.Join(conflicts, "; ")}
}

// stamps reads those of the tables that a plan has or reads, and of any that has taken a new one's name.
func (m *Manager) stamps(ctx context.Context, p *plan) (map[string]stamp, error) {
	var ids, names []string
	for _, in := range p.Inputs {
		ids = append(ids, in.ID)
	}
	for _, t := range p.tables {
		ids, names = append(ids, t.Row.ID), append(names, t.Row.Name)
	}
	rows, err := store.Query[stamp](ctx, m.db, `SELECT id, name, state, revision, rows_revision, version FROM vintage_tables
		WHERE id IN (?) OR space = ? AND name IN (?) AND state <> 'deleted'`, store.In(ids), p.Space, store.In(names))
	byID := map[string]stamp{}
	for _, row := range rows {
		byID[row.ID] = row
	}
	return byID, err
}

// compare describes how a table has moved from one stamp to another, if it has.
func compare(then, now stamp) (moved []movement) {
	add := func(text string) []movement { return []movement{{then.ID, then.Name, text}} }
	switch {
	case now.State != then.State:
		return add("is now " + string(now.State))
	case now.RowsRevision != then.RowsRevision, then.Revision != 0 && now.Revision != then.Revision:
		return add("has a new definition")
	case now.Version != then.Version:
		return add("has other rows")
	}
	return nil
}

// comparable leaves out of a table's stamp what may move freely: descriptions that the plan does not save over, and
// rows that it has not looked at.
func (p *plan) comparable(t *table, then, now stamp) stamp {
	if t.Revision == nil {
		then.Revision = 0
	}
	read := p.open() && slices.ContainsFunc(p.tables, func(reader *table) bool { return slices.Contains(reader.Inputs, t.Row.ID) })
	if t.Status == untried || t.Status == kept && !read {
		then.Version = now.Version
	}
	return then
}

// moved says which of the tables that a plan has or reads are no longer as it found them, and what else keeps it
// from being promoted, as far as that shows without saving it.
func (m *Manager) moved(ctx context.Context, who access.Principal, p *plan) ([]string, error) {
	if here := m.meta.Warehouse.Dialect(); p.MovedFrom != "" && p.MovedFrom != here {
		return []string{fmt.Sprintf("it has SQL that was run on %s, and the store has been moved to %s", p.MovedFrom, here)}, nil
	}
	now, err := m.stamps(ctx, p)
	if err != nil {
		return nil, err
	}
	var moved []movement
	for _, in := range p.Inputs {
		then := stamp{ID: in.ID, Name: in.Name, State: in.State, RowsRevision: in.RowsRevision, Version: in.Current.Version}
		moved = append(moved, compare(then, now[in.ID])...)
	}
	for _, t := range p.tables {
		if b := t.Before; b != nil {
			then := stamp{b.ID, b.Name, b.State, b.Revision, b.RowsRevision, b.Version}
			moved = append(moved, compare(p.comparable(t, then, now[b.ID]), now[b.ID])...)
			continue
		}
		for _, other := range now {
			if other.ID == t.Row.ID || other.Name == t.Row.Name && other.State != catalogtype.Deleted {
				moved = append(moved, movement{other.ID, other.Name, "has been created"})
			}
		}
	}
	readers, err := m.newReaders(ctx, p)
	if err != nil {
		return nil, err
	}
	conflicts, err := m.describe(ctx, who, p.Space, append(moved, readers...))
	if err != nil {
		return nil, err
	}
	edited, err := m.draftEdited(ctx, p)
	if edited {
		conflicts = append(conflicts, "one of its drafts has been edited")
	}
	return conflicts, err
}

// newReaders finds the tables that have come to read one whose rows the plan may change.
func (m *Manager) newReaders(ctx context.Context, p *plan) (moved []movement, _ error) {
	var touched []string
	for _, t := range p.tables {
		if t.Touched {
			touched = append(touched, t.Row.ID)
		}
	}
	readers, err := store.Query[stamp](ctx, m.db, `SELECT id, name FROM vintage_tables
		WHERE state = ? AND id IN (SELECT table_id FROM vintage_inputs WHERE input_id IN (?))`, catalogtype.Active, store.In(touched))
	for _, reader := range readers {
		if p.table(reader.ID) == nil {
			moved = append(moved, movement{reader.ID, reader.Name, affectedToo})
		}
	}
	return moved, err
}

// otherEffects says how a save has differed from the one that the plan rehearsed.
func (m *Manager) otherEffects(ctx context.Context, who access.Principal, p *plan, e *effects) ([]string, error) {
	var moved []movement
	for _, id := range e.ids {
		if p.table(id) == nil {
			moved = append(moved, movement{id, e.after[id].Name, affectedToo})
		}
	}
	for _, t := range p.tables {
		before, after := e.before[t.Row.ID], e.after[t.Row.ID]
		same := after.State == t.Row.State && (after.Revision != before.Revision) == (t.Revision != nil)
		if t.Loaded {
			same = same && (after.Version != before.Version) == (t.Version != nil)
		}
		if same && t.Revision != nil {
			saved, err := m.meta.Revision(ctx, &t.Row, after.Revision)
			if err != nil {
				return nil, err
			}
			same = meta.SameJSON([]byte(saved.Definition), []byte(t.Revision.Definition)) && slices.Equal(saved.Inputs, t.Revision.Inputs)
		}
		if !same {
			moved = append(moved, movement{t.Row.ID, t.Row.Name, "would be saved in another way"})
		}
	}
	conflicts, err := m.describe(ctx, who, p.Space, moved)
	for _, change := range e.records {
		planned := func(r recordChange) bool {
			return r.Section == change.Section && r.Name == change.Name && sameRecord(r.Before, change.Before)
		}
		if len(conflicts) == 0 && !slices.ContainsFunc(p.Records, planned) {
			conflicts = append(conflicts, "other files have been applied to the section "+change.Section)
		}
	}
	return conflicts, err
}

// describe puts movements into words, and names only the tables that who can see.
func (m *Manager) describe(ctx context.Context, who access.Principal, space string, moved []movement) (lines []string, _ error) {
	if len(moved) == 0 {
		return nil, nil
	}
	ids := make([]string, len(moved))
	for i, table := range moved {
		ids[i] = table.id
	}
	visible, err := m.access.Visible(ctx, who, space, ids)
	for _, table := range moved {
		if visible[table.id] {
			lines = append(lines, table.name+" "+table.text)
		} else {
			lines = append(lines, "a table that you cannot see has changed")
		}
	}
	return meta.Union(lines, nil), err
}
