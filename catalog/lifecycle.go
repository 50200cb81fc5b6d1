package catalog

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// change lets edit alter a table's row, and saves it. Edit returns a verb for the audit log, or
// nothing if it changed nothing.
func (c *Catalog) change(ctx context.Context, who access.Principal, ref Ref, need access.Level, edit func(context.Context, *tableRow) (string, error)) (changed Table, err error) {
	err = c.lock(ctx, ref.Space, func(ctx context.Context) error {
		t, level, err := c.find(ctx, who, ref, need)
		if err != nil {
			return err
		}
		verb, err := edit(ctx, t)
		if err == nil && verb != "" {
			if err = c.saveTable(ctx, t); err == nil {
				err = c.audit(ctx, who, t.Space, "table."+verb, t.Name, "")
			}
		}
		if err == nil {
			changed, err = c.showTable(ctx, who, t, level)
		}
		return err
	})
	return changed, err
}

func (c *Catalog) stopRuns(ctx context.Context, reason, where string, args ...any) error {
	runs, err := store.Select[runRow](ctx, c.db, "ended_at = 0 AND "+where, args...)
	for i := 0; err == nil && i < len(runs); i++ {
		err = c.stopRun(ctx, &runs[i], errors.New("stopped, since "+reason))
	}
	return err
}

// suspend stops t's runs and schedule, and has its stable name looked at again. The caller saves t.
func (c *Catalog) suspend(ctx context.Context, t *tableRow, reason string) error {
	t.RunID, t.DueAt = "", 0
	c.pointLater(ctx, t.Object)
	return c.stopRuns(ctx, reason, "table_id = ?", t.ID)
}

// moveTo puts t in a state, with its runs, schedule and stable name to match. The caller saves t.
func (c *Catalog) moveTo(ctx context.Context, t *tableRow, state TableState) error {
	err := c.suspend(ctx, t, "the table became "+string(state))
	t.State = state
	t.reschedule(c.cfg.Now())
	return err
}

// SetEnabled switches a table on or off. A disabled table can still be read, but has no runs, and
// nothing new can use it. It takes edit access.
func (c *Catalog) SetEnabled(ctx context.Context, who access.Principal, ref Ref, enabled bool) (Table, error) {
	return c.change(ctx, who, ref, access.Edit, func(ctx context.Context, t *tableRow) (string, error) {
		if t.Enabled == enabled {
			return "", nil
		}
		if t.Enabled = enabled; !enabled {
			return "disable", c.suspend(ctx, t, "the table was disabled")
		}
		t.reschedule(c.cfg.Now())
		return "enable", nil
	})
}

// Trash takes a table out of use until it is restored. It keeps its name and its rows, and releases
// go on reading it. It takes manage access.
func (c *Catalog) Trash(ctx context.Context, who access.Principal, ref Ref) (Table, error) {
	return c.change(ctx, who, ref, access.Manage, func(ctx context.Context, t *tableRow) (string, error) {
		if t.State == Trashed {
			return "", nil
		}
		if err := c.withdraw(ctx, who, t.ID); err != nil {
			return "", err
		}
		return "trash", c.moveTo(ctx, t, Trashed)
	})
}

// Restore takes a table out of the trash. It takes manage access.
func (c *Catalog) Restore(ctx context.Context, who access.Principal, ref Ref) (Table, error) {
	return c.change(ctx, who, ref, access.Manage, func(ctx context.Context, t *tableRow) (string, error) {
		if t.State == Active {
			return "", nil
		}
		return "restore", c.moveTo(ctx, t, Active)
	})
}

// SetHidden withdraws a table from every path at once, or makes it active again. It describes all
// that refers to the table. The reason is for the audit log.
func (x extension) SetHidden(
	ctx context.Context, who access.Principal, id string, hidden bool, reason string,
) (users []string, err error) {
	c := x.c
	err = c.withTable(ctx, id, func(ctx context.Context, t *tableRow) error {
		if t.State == Deleted {
			return noTable(t.Name)
		}
		if users, err = c.usersOf(ctx, who, t); err != nil || hidden == (t.State == Hidden) {
			return err
		}
		state, action := Active, "table.expose"
		if hidden {
			state, action = Hidden, "table.hide"
		}
		if err := c.moveTo(ctx, t, state); err != nil {
			return err
		}
		if err := c.saveTable(ctx, t); err != nil {
			return err
		}
		return c.audit(ctx, who, t.Space, action, t.Name, reason)
	})
	return users, err
}

// RestoreVersion makes an older version current again. It stays so until an input or the definition
// next changes. It takes edit access, and Force if it would take away a column in use.
func (c *Catalog) RestoreVersion(ctx context.Context, who access.Principal, ref Ref, number int, opts SaveOptions) (restored Table, err error) {
	err = c.attempt(ctx, ref.Space, opts.DryRun, func(ctx context.Context) error {
		t, level, err := c.findActive(ctx, who, ref, access.Edit)
		if err != nil {
			return err
		}
		v, err := c.version(ctx, t, number)
		switch {
		case err != nil:
			return err
		case v.State != Kept:
			return fault.Conflict("the rows of version %d have been erased", number)
		case len(v.Segments) == 0 || t.Shape.Accumulates:
			return fault.Conflict("%s only grows, so going back would lose history: read the old version instead", t.Name)
		case number != t.Version:
			if err := c.restoreVersion(ctx, who, t, v, opts.Force); err != nil {
				return err
			}
		}
		lost, err := c.unshareVersion(ctx, who, t.ID, v.Provenance)
		if err != nil {
			return err
		}
		if restored, err = c.showTable(ctx, who, t, level); err != nil {
			return err
		}
		restored.Unshared, err = c.unsharedNames(ctx, who, lost)
		return err
	})
	return restored, err
}

func (c *Catalog) restoreVersion(ctx context.Context, who access.Principal, t *tableRow, v *versionRow, force bool) error {
	damaged, err := c.damagedAmong(ctx, []versionRow{*v})
	if err != nil {
		return err
	}
	if len(damaged) > 0 {
		return damagedVersion(t.Name, v.Number)
	}
	if t.Shape.Columns != nil && !force {
		current, err := c.version(ctx, t, t.Version)
		if err != nil {
			return err
		}
		r := c.newReshaping(who)
		if err := cmp.Or(r.reverted(ctx, t, current.Columns, v.Columns), r.refusal(false)); err != nil {
			return err
		}
	}
	if err := c.suspend(ctx, t, "an older version was restored"); err != nil {
		return err
	}
	if t.Schedule != OnInputs {
		t.reschedule(c.cfg.Now())
	}
	r := c.newResolver()
	if _, err := r.inputs(ctx, t); err != nil {
		return err
	}
	t.Basis, _ = r.basis(t)
	t.AsOf, v.SupersededAt = v.CreatedAt, 0
	if err := c.db.Save(ctx, v, "superseded_at"); err != nil {
		return err
	}
	if err := c.makeCurrent(ctx, who, t, v, force); err != nil {
		return err
	}
	return c.audit(ctx, who, t.Space, "table.restore_version", t.Name, "version "+strconv.Itoa(v.Number))
}
