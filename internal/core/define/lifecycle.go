package define

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// change lets edit alter a table's row, and saves it. Edit returns a verb for the audit log, or
// nothing if it changed nothing.
func (e *Editor) change(
	ctx context.Context, who access.Principal, ref catalogtype.Ref,
	need access.Level, edit func(context.Context, *meta.Table) (string, error),
) (changed catalogtype.Table, err error) {
	err = e.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		t, level, err := e.access.FindTable(ctx, who, ref, need)
		if err != nil {
			return err
		}
		verb, err := edit(ctx, t)
		if err == nil && verb != "" {
			if err = e.meta.SaveTable(ctx, t); err == nil {
				err = e.meta.Audit(ctx, who, t.Space, "table."+verb, t.Name, "")
			}
		}
		if err == nil {
			changed, err = e.access.ShowTable(ctx, who, t, level)
		}
		return err
	})
	return changed, err
}

// moveTo puts t in a state, with its runs, schedule and stable name to match. The caller saves t.
func (e *Editor) moveTo(ctx context.Context, t *meta.Table, state catalogtype.TableState) error {
	err := e.versions.Suspend(ctx, t, "the table became "+string(state))
	t.State = state
	t.Reschedule(e.meta.Now())
	return err
}

// SetEnabled switches a table on or off.
func (e *Editor) SetEnabled(ctx context.Context, who access.Principal, ref catalogtype.Ref, enabled bool) (catalogtype.Table, error) {
	return e.change(ctx, who, ref, access.Edit, func(ctx context.Context, t *meta.Table) (string, error) {
		if t.Enabled == enabled {
			return "", nil
		}
		t.Enabled = enabled
		if !enabled {
			return "disable", e.versions.Suspend(ctx, t, "the table was disabled")
		}
		t.Reschedule(e.meta.Now())
		return "enable", nil
	})
}

// Trash takes a table out of use until it is restored.
func (e *Editor) Trash(ctx context.Context, who access.Principal, ref catalogtype.Ref) (catalogtype.Table, error) {
	return e.change(ctx, who, ref, access.Manage, func(ctx context.Context, t *meta.Table) (string, error) {
		if t.State == catalogtype.Trashed {
			return "", nil
		}
		if err := e.access.Withdraw(ctx, who, t.ID); err != nil {
			return "", err
		}
		return "trash", e.moveTo(ctx, t, catalogtype.Trashed)
	})
}

// Restore takes a table out of the trash.
func (e *Editor) Restore(ctx context.Context, who access.Principal, ref catalogtype.Ref) (catalogtype.Table, error) {
	return e.change(ctx, who, ref, access.Manage, func(ctx context.Context, t *meta.Table) (string, error) {
		if t.State == catalogtype.Active {
			return "", nil
		}
		return "restore", e.moveTo(ctx, t, catalogtype.Active)
	})
}

// Visibility is how much of an exposed table can be read.
type Visibility int

// The visibilities.
const (
	Exposed Visibility = iota
	// Hidden withdraws the table itself.
	Hidden
	// Recalled also withdraws all that was built from it, until it is exposed again.
	Recalled
)

// SetVisibility withdraws a table from every path at once, or makes it active again. It describes all
// that refers to the table. The reason is for the audit log.
func (e *Editor) SetVisibility(
	ctx context.Context, who access.Principal, id string, to Visibility, reason string,
) (users []string, err error) {
	err = e.meta.WithTable(ctx, id, func(ctx context.Context, t *meta.Table) error {
		if t.State == catalogtype.Deleted {
			return meta.NoTable(t.Name)
		}
		if users, err = e.usersOf(ctx, who, t, anyTable); err != nil || to == Exposed && t.State != catalogtype.Hidden {
			return err
		}
		state, action, mark := catalogtype.Hidden, "table.hide", meta.KeptOut{TableID: t.ID, Hidden: true}
		switch to {
		case Exposed:
			state, action, err = catalogtype.Active, "table.expose", e.letIn(ctx, t, mark, nil)
		case Hidden:
		case Recalled:
			action, err = "table.recall", e.keepOut(ctx, who, t, mark, func(*meta.Version) (bool, error) { return true, nil })
		}
		if err != nil {
			return err
		}
		if err := e.moveTo(ctx, t, state); err != nil {
			return err
		}
		if err := e.meta.SaveTable(ctx, t); err != nil {
			return err
		}
		return e.meta.Audit(ctx, who, t.Space, action, t.Name, reason)
	})
	return users, err
}

// Restrict sets or lifts the restriction on a table, and has the stable names follow.
func (e *Editor) Restrict(ctx context.Context, who access.Principal, ref catalogtype.Ref, restricted bool) (catalogtype.Table, error) {
	return e.change(ctx, who, ref, access.Manage, func(ctx context.Context, t *meta.Table) (string, error) {
		if t.Restricted == restricted {
			return "", nil
		}
		t.Restricted = restricted
		e.versions.RepairNamesLater(ctx)
		if restricted {
			return "restrict", e.access.Withdraw(ctx, who, t.ID)
		}
		return "unrestrict", e.meta.DeleteWhere(ctx, t.ID, "vintage_clearances.restricted_id")
	})
}

// AddClearance is package authz's. The cleared table, and what is built from it, then get stable names.
func (e *Editor) AddClearance(ctx context.Context, who access.Principal, restricted catalogtype.Ref, table string) error {
	return e.meta.Lock(ctx, restricted.Space, func(ctx context.Context) error {
		e.versions.RepairNamesLater(ctx)
		return e.access.AddClearance(ctx, who, restricted, table)
	})
}

// EndClearance is package authz's. The tables that are restricted again then lose their stable names.
func (e *Editor) EndClearance(ctx context.Context, who access.Principal, restricted catalogtype.Ref, table string) error {
	return e.meta.Lock(ctx, restricted.Space, func(ctx context.Context) error {
		e.versions.RepairNamesLater(ctx)
		return e.access.EndClearance(ctx, who, restricted, table)
	})
}

// Delete deletes a table for good, and leaves a tombstone.
func (e *Editor) Delete(ctx context.Context, who access.Principal, ref catalogtype.Ref) error {
	return e.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		t, _, err := e.access.FindTable(ctx, who, ref, access.Manage)
		if err != nil {
			return err
		}
		return e.deleteTable(ctx, who, t)
	})
}

// DeleteByID is [Editor.Delete] for a table in any state. It checks no access.
func (e *Editor) DeleteByID(ctx context.Context, who access.Principal, id string) error {
	return e.meta.WithTable(ctx, id, func(ctx context.Context, t *meta.Table) error { return e.deleteTable(ctx, who, t) })
}

func (e *Editor) deleteTable(ctx context.Context, who access.Principal, t *meta.Table) error {
	users, err := e.usersOf(ctx, who, t, anyTable)
	if err != nil {
		return err
	}
	if len(users) > 0 {
		return fault.Conflict("%s is still used by %s: change or delete those first", t.Name, strings.Join(users, ", "))
	}
	if err := e.checkStrandsNoRows(ctx, t); err != nil {
		return err
	}
	found, err := e.origins.Find(t.Origin)
	if err != nil && !t.LoadedOnly() {
		return err
	}
	if err := e.access.Withdraw(ctx, who, t.ID); err != nil {
		return err
	}
	if saver, ok := found.(origin.Saver); ok {
		if err := saver.Delete(ctx, who, t.Public(access.Manage)); err != nil {
			return err
		}
	}
	if err := e.versions.Suspend(ctx, t, "the table was deleted"); err != nil {
		return err
	}
	if err := e.meta.Supersede(ctx, t); err != nil {
		return err
	}
	if err := e.meta.EndPlansOver(ctx, t); err != nil {
		return err
	}
	// Grants and clearances stay, since they still guard the pinned versions.
	t.State, t.Object, t.Version, t.RowCount = catalogtype.Deleted, "", 0, 0
	if err := e.meta.SaveTable(ctx, t); err != nil {
		return err
	}
	err = e.meta.DeleteWhere(ctx, t.ID, "vintage_inputs.table_id", "vintage_requests.object_id", "vintage_references.holder")
	if err != nil {
		return err
	}
	if _, err := e.versions.SweepTable(ctx, t); err != nil {
		return err
	}
	return e.meta.Audit(ctx, who, t.Space, "table.delete", t.Name, "")
}

// Dependents describes all that refers to a table.
func (e *Editor) Dependents(ctx context.Context, who access.Principal, ref catalogtype.Ref) ([]string, error) {
	t, _, err := e.access.FindTable(ctx, who, ref, access.Manage)
	if err != nil {
		return nil, err
	}
	return e.usersOf(ctx, who, t, anyTable)
}

func anyTable(meta.Table) bool { return true }

// usersOf describes all that refers to t, as far as who may know of it. Of tables, it lists those that count.
func (e *Editor) usersOf(ctx context.Context, who access.Principal, t *meta.Table, counts func(meta.Table) bool) ([]string, error) {
	dependents, err := e.meta.DependentsOf(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	levels, err := e.access.TableLevels(ctx, who, dependents)
	if err != nil {
		return nil, err
	}
	var users []string
	for _, d := range dependents {
		switch {
		case !counts(d):
		case levels[d.ID] == access.None:
			users = append(users, "a table that you cannot see")
		default:
			users = append(users, "the table "+d.Name)
		}
	}
	references, err := store.Select[referenceRow](ctx, e.db, "table_id = ?", t.ID)
	for _, ref := range references {
		if ref.Kind == kindDraft {
			users = append(users, "a draft of "+ref.Owner+"'s")
			continue
		}
		holder, err := e.describeHolder(ctx, who, t.Space, ref)
		if err != nil {
			return nil, err
		}
		users = append(users, holder)
	}
	return meta.Union(users, nil), err
}
