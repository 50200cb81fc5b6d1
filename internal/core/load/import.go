package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// Import is rows that have arrived for one or more tables.
type Import struct {
	Space string
	// Tables are made in this order, each by a run of its own.
	Tables []string
	// Make is the first attempt.
	Make origin.Importer

	// The rest is used only if the caller does not wait, so that any process can finish the import.

	// Kind names the module's [origin.Importer] that makes later attempts.
	Kind string
	// Options are all that it needs besides the file.
	Options json.RawMessage
	// Save writes the file.
	Save func(io.Writer) error
}

// Starter stands for a caller who would rather not wait for an import.
type Starter interface {
	// Detachable tells whether the import can outlast the call.
	Detachable() bool
	// Started is given the pending runs, once they are recorded. Saved says that the file is too.
	Started(runs []catalogtype.Run, saved bool)
	// Slot waits until the import may begin or ctx ends, and returns what frees the slot.
	Slot(ctx context.Context) (release func())
}

type starterKey struct{}

// WithStarter returns a context whose import reports to s. It is a context because the host's own
// function stands between the runner and the import.
func WithStarter(ctx context.Context, s Starter) context.Context {
	return context.WithValue(ctx, starterKey{}, s)
}

// StarterOf returns nil if ctx has none.
func StarterOf(ctx context.Context) Starter {
	s, _ := ctx.Value(starterKey{}).(Starter)
	return s
}

// Import makes an import after all earlier ones into its tables, in any process. Call it once the
// file has arrived. Cancelling one of its runs, or the failure of one, ends those that are left. A
// pending run has no table yet, so only who and the space's administrators can see it.
func (q *Queue) Import(ctx context.Context, who access.Principal, imp Import) error {
	starter := StarterOf(ctx)
	// The host's OnRun gets this context, and may load a table of its own.
	ctx = WithStarter(ctx, nil)
	space, err := q.meta.SpaceName(ctx, imp.Space)
	if err != nil {
		return err
	}
	row := &meta.Import{Space: space, Actor: who, Position: math.MaxInt64}
	for _, text := range imp.Tables {
		_, name, err := q.meta.TableDeclared(ctx, space, text)
		if err != nil {
			return err
		}
		row.Targets = append(row.Targets, meta.ImportTarget{Name: name})
	}
	if starter == nil && len(imp.Tables) == 1 {
		if err := q.awaitEarlier(ctx, row); err != nil {
			return err
		}
		return imp.Make(ctx, origin.Attempt{Who: who, Space: row.Space, Tables: row.Tables()})
	}
	held, runs, err := q.acceptImport(ctx, row, imp, starter != nil && starter.Detachable())
	if err != nil {
		return err
	}
	slot := noSlot
	if starter != nil {
		starter.Started(runs, row.Kind != "")
		slot = starter.Slot
	}
	return q.attemptImport(ctx, held, row, runs, slot, imp.Make)
}

// acceptImport records an import and its runs, under the lease of its first attempt. With save, all
// that a later attempt needs is durable when it returns.
func (q *Queue) acceptImport(
	ctx context.Context, row *meta.Import, imp Import, save bool,
) (held *lease.Lease, runs []catalogtype.Run, err error) {
	err = q.meta.Lock(ctx, row.Space, func(ctx context.Context) (err error) {
		if _, err := q.access.Enter(ctx, row.Actor, row.Space); err != nil {
			return err
		}
		held, err = q.leases.New(ctx, lease.Request{Space: row.Space, RunID: lease.ForImport})
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	held.Start(ctx)
	accepted := false
	defer func() {
		if !accepted {
			// A commit that reported an error may have gone through, and must not be finished later.
			err = errors.Join(err, held.EndImportAttempt(catalogtype.Failed, errors.New("the import was not accepted")))
			held.Close()
		}
	}()
	row.ID, row.LeaseID = held.ID, held.ID
	if save {
		if err := q.saveSpool(held.Context(), row, imp); err != nil {
			return held, nil, err
		}
	}
	err = q.meta.Lock(ctx, row.Space, func(ctx context.Context) (err error) {
		if err := held.Alive(ctx); err != nil {
			return err
		}
		runs, err = q.insertImport(ctx, row)
		return err
	})
	accepted = err == nil
	return held, runs, err
}

// insertImport puts an import last in its space's order. It needs the space's lock.
func (q *Queue) insertImport(ctx context.Context, row *meta.Import) ([]catalogtype.Run, error) {
	if err := q.runs.RoomForRuns(ctx, row.Space, len(row.Targets)); err != nil {
		return nil, err
	}
	last, err := store.Query[int64](ctx, q.db, "SELECT coalesce(max(position), 0) FROM vintage_imports WHERE space = ?", row.Space)
	if err != nil {
		return nil, err
	}
	row.Position = last[0] + 1
	if row.Kind != "" && q.meta.Config.Directory != nil {
		listed, err := q.meta.Config.Directory.Principal(ctx, row.Actor.ID)
		if err != nil && !errors.Is(err, fault.ErrNotFound) {
			return nil, err
		}
		row.Listed = err == nil && listed.MemberOf(row.Space)
	}
	tables, err := store.Query[meta.Table](ctx, q.db, "SELECT id, name FROM vintage_tables WHERE space = ? AND state = ? AND name IN (?)",
		row.Space, catalogtype.Active, store.In(row.Tables()))
	if err != nil {
		return nil, err
	}
	runs, shown := make([]meta.Run, len(row.Targets)), make([]catalogtype.Run, len(row.Targets))
	for i, target := range row.Targets {
		if at := slices.IndexFunc(tables, func(t meta.Table) bool { return t.Name == target.Name }); at >= 0 {
			row.Targets[i].ID = tables[at].ID
		}
		runs[i] = *q.meta.NewRun(row.Actor, &meta.Table{Space: row.Space, Name: target.Name}, catalogtype.ByLoad, false)
		runs[i].ImportID = row.ID
		shown[i] = runs[i].Public()
	}
	q.meta.Changed(ctx)
	if err := q.db.Insert(ctx, row); err != nil {
		return nil, err
	}
	return shown, q.db.Insert(ctx, &runs)
}

// slotTaker waits for a concurrency slot, and returns what frees it.
type slotTaker = func(context.Context) (release func())

func noSlot(context.Context) (release func()) { return func() {} }

// attemptImport makes one attempt under the lease, which it closes. The runs are those that a
// waiting caller was given.
func (q *Queue) attemptImport(
	caller context.Context, l *lease.Lease, row *meta.Import, runs []catalogtype.Run, slot slotTaker, do origin.Importer,
) error {
	defer l.Close()
	err := q.awaitAndImport(l, row, slot, do)
	if err == nil {
		// No run is left. If the import's row cannot be removed now, the next attempt does only that.
		_ = l.EndImportAttempt(catalogtype.Failed, lease.ErrInterrupted)
		return nil
	}
	state := catalogtype.Failed
	switch {
	case caller.Err() != nil:
		state, err = catalogtype.Canceled, context.Cause(caller)
	case errors.Is(err, lease.ErrLost) || l.Context().Err() != nil && errors.Is(err, context.Canceled):
		err = cmp.Or(q.cancellationOf(caller, runs), lease.ErrLost)
	}
	if failure := l.EndImportAttempt(state, fault.Disk(err)); failure != nil {
		return errors.Join(err, failure)
	}
	return err
}

// cancellationOf says who cancelled one of the runs, or returns nil.
func (q *Queue) cancellationOf(ctx context.Context, runs []catalogtype.Run) error {
	if len(runs) == 0 {
		return nil
	}
	// Whichever was cancelled, the last one was too.
	last, err := q.meta.RunByID(ctx, runs[len(runs)-1].ID)
	if err != nil || last.State != catalogtype.Canceled {
		return err
	}
	return fault.Conflict("the run was %s", last.Error)
}

func (q *Queue) awaitAndImport(l *lease.Lease, row *meta.Import, slot slotTaker, do origin.Importer) (err error) {
	defer fault.Recover(l.Context(), q.meta.Logger, &err)
	if err := q.awaitEarlier(l.Context(), row); err != nil {
		return err
	}
	// The slot comes second, or later imports could hold every slot while they wait for this one.
	defer slot(l.Context())()
	var left []string
	err = q.meta.Lock(l.Context(), l.Space, func(ctx context.Context) error {
		begun, err := q.db.Exec(ctx, "UPDATE vintage_imports SET begun = ? WHERE lease_id = ?", true, l.ID)
		if err != nil || begun == 0 {
			return cmp.Or(err, lease.ErrLost)
		}
		left, err = store.Query[string](ctx, q.db, "SELECT id FROM vintage_runs WHERE ended_at = 0 AND import_id = ?", row.ID)
		return err
	})
	if err != nil || len(left) == 0 {
		return err
	}
	attempt := origin.Attempt{Who: row.Actor, Space: row.Space, Tables: row.Tables(), Made: len(row.Targets) - len(left), Lease: l.ID}
	if row.Listed {
		attempt.Who, err = q.access.Actor(l.Context(), row.Space, row.Actor.ID)
		if errors.Is(err, fault.ErrNotFound) || err == nil && !attempt.Who.MemberOf(row.Space) {
			return fault.Forbidden("the import was started by %s, who is no longer a member of the space", row.Actor.ID)
		}
		if err == nil {
			_, err = q.access.Enter(l.Context(), attempt.Who, row.Space) // A reader imports nothing.
		}
	}
	if err == nil && row.Kind != "" {
		attempt.Options, attempt.File, err = q.openSpool(l.Context(), row)
	}
	if err != nil {
		return err
	}
	return do(l.Context(), attempt)
}
