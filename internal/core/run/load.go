package run

import (
	"cmp"
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// MayLoad gives the refusal that Load would give now, so that no file is taken in for nothing.
func (e *Executor) MayLoad(ctx context.Context, who access.Principal, originName string, ref catalogtype.Ref) error {
	space, err := e.access.Enter(ctx, who, ref.Space)
	if err != nil {
		return err
	}
	if _, err := naming.Declared("table", ref.Name); err != nil {
		return err
	}
	t, _, err := e.meta.TableDeclared(ctx, space, ref.Name)
	if err != nil || t == nil || t.State == meta.Arriving {
		return err
	}
	return e.mayLoadInto(ctx, who, originName, t)
}

// Load makes the rows that fill writes a new version of one table of an import, creating the table
// with the origin if need be. fill sees the table as it stands, and may return a definition to
// remember. The catalog checks the key.
func (e *Executor) Load(
	ctx context.Context, attempt origin.Attempt, originName, table string, opts catalogtype.LoadOptions, fill Fill,
) (catalogtype.Run, error) {
	row, err := e.execute(ctx, attempt.Space, func(ctx context.Context) (*job, *meta.Run, error) {
		job, err := e.claimLoad(ctx, attempt, originName, table, opts)
		return job, nil, err
	}, func(ctx context.Context, job *origin.Job) (origin.Output, error) {
		out, err := withOptions(opts, table, fill)(ctx, job)
		if err != nil {
			return out, err
		}
		return e.addToPrevious(ctx, job, opts, out)
	})
	if row == nil {
		return catalogtype.Run{}, err
	}
	// An administrator may load a restricted table, and not read what it had.
	shown := []catalogtype.Run{row.Public()}
	if failure := e.access.WithholdRuns(context.WithoutCancel(ctx), attempt.Who, row.Space, []meta.Run{*row}, shown); failure != nil {
		shown[0].Rows, shown[0].Changed, shown[0].RowsWithheld = catalogtype.Withheld, false, true
	}
	return shown[0], err
}

// withOptions adds the options to what fill makes.
func withOptions(opts catalogtype.LoadOptions, name string, fill Fill) Fill {
	return func(ctx context.Context, job *origin.Job) (origin.Output, error) {
		out, err := fill(ctx, job)
		if err != nil {
			return origin.Output{}, err
		}
		out.Key = job.Table.Key
		if opts.Key != nil {
			if out.Key, err = out.Whole().Schema.FindNames(opts.Key...); err != nil {
				return origin.Output{}, fault.At("key", err)
			}
		}
		if out.Definition == nil {
			out.Definition = job.Definition
		}
		if out.Definition, err = define.WithLoadOptions(out.Definition, name, opts); err != nil {
			return origin.Output{}, err
		}
		return out, job.CheckKey(ctx, out.Whole(), out.Key)
	}
}

func (e *Executor) claimLoad(
	ctx context.Context, attempt origin.Attempt, originName, table string, opts catalogtype.LoadOptions,
) (*job, error) {
	who := attempt.Who
	space, err := e.access.Enter(ctx, who, attempt.Space)
	if err != nil {
		return nil, err
	}
	t, name, err := e.meta.TableDeclared(ctx, space, table)
	if err == nil && t != nil && t.State == meta.Arriving {
		// Fencing a dead first load frees the name.
		t, err = nil, e.leases.CheckUnlocked(ctx, t.ID)
	}
	if err != nil {
		return nil, err
	}
	if t == nil {
		t, err = e.definitions.InsertArriving(ctx, who, catalogtype.Ref{Space: space, Name: table}, originName, opts.Private)
	} else if err = e.mayLoadInto(ctx, who, originName, t); err == nil {
		err = e.leases.CheckUnlocked(ctx, t.ID)
	}
	if err != nil {
		return nil, err
	}
	// The run's lock keeps the version as it is from here to the commit.
	if opts.Expect != nil && opts.Expect[name] != VersionOf(t) {
		return nil, fault.Conflict("%s has changed since the preview, so it was left as it is: preview the import again", name)
	}
	run := e.meta.NewRun(who, t, catalogtype.ByLoad, opts.Force)
	if err := e.insertImportRun(ctx, run, attempt); err != nil {
		return nil, err
	}
	job, err := e.take(ctx, t, run, e.names.Resolver(), nil)
	if err != nil {
		return nil, err
	}
	job.force = opts.Force
	if Adds(opts.Mode) && job.Previous != nil {
		// The key check's failures would show the rows that are there.
		err = e.access.For(who, space).MayRead(ctx, job.Previous)
	}
	return job, err
}

// VersionOf identifies the rows of a table, which may be nil or still arriving.
func VersionOf(t *meta.Table) catalogtype.TableVersion {
	if t == nil || t.State == meta.Arriving {
		return catalogtype.TableVersion{}
	}
	return catalogtype.TableVersion{TableID: t.ID, Version: t.Version}
}

func (e *Executor) mayLoadInto(ctx context.Context, who access.Principal, originName string, t *meta.Table) error {
	_, _, err := e.access.FindActiveTable(ctx, who, catalogtype.Ref{Space: t.Space, Name: t.Name}, access.Edit)
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return &fault.ConflictError{Field: "table", Message: "the name " + t.Name + " is taken: choose another"}
	case err != nil:
		return err
	case t.Origin != originName || t.Shape.Buildable:
		return fault.Conflict("%s is a %s table that gets its rows from its definition: load into another name", t.Name, t.Origin)
	case !t.Enabled:
		return fault.Conflict("%s is disabled: enable it first", t.Name)
	}
	return nil
}

// insertImportRun records the run of one table of an import, or gives it the id of the pending run
// that was recorded ahead. It needs the space's lock.
func (e *Executor) insertImportRun(ctx context.Context, run *meta.Run, attempt origin.Attempt) error {
	if attempt.Lease == "" {
		return e.db.Insert(ctx, run)
	}
	row, err := store.Find[meta.Import](ctx, e.db, "lease_id = ?", attempt.Lease)
	if err != nil || row == nil {
		return cmp.Or(err, lease.ErrLost)
	}
	for _, target := range row.Targets {
		// A new table of the same name may have other readers than the one that was meant.
		if target.Name == run.TableName && target.ID != "" && target.ID != run.TableID {
			return fault.Conflict("%s was deleted while this import waited: import the file again", target.Name)
		}
	}
	pending, err := store.Find[meta.Run](ctx, e.db, "ended_at = 0 AND import_id = ? AND table_name = ?", row.ID, run.TableName)
	if err != nil || pending == nil {
		return cmp.Or(err, lease.ErrLost)
	}
	run.ID, run.CreatedAt, run.ImportID = pending.ID, pending.CreatedAt, row.ID
	return nil
}

// Track makes a run of an import that a module writes in the catalog database. The run does not take
// the table's run lock, since others write to it meanwhile. It succeeds in the transaction that commits its rows.
func (e *Executor) Track(
	ctx context.Context, attempt origin.Attempt, table string, prepare func(context.Context) (origin.Prepared, error),
) error {
	j := &job{executor: e}
	err := e.meta.Lock(ctx, attempt.Space, func(ctx context.Context) error {
		t, _, err := e.access.FindActiveTable(ctx, attempt.Who, catalogtype.Ref{Space: attempt.Space, Name: table}, access.Read)
		if err != nil {
			return err
		}
		j.run = e.meta.NewRun(attempt.Who, t, catalogtype.ByLoad, false)
		if err := e.insertImportRun(ctx, j.run, attempt); err != nil {
			return err
		}
		return j.begin(ctx, t, nil, lease.Request{})
	})
	if err != nil {
		return err
	}
	j.Start(ctx)
	defer j.Close()
	if err = j.track(ctx, prepare); err != nil {
		_, err = j.fail(ctx, fault.Disk(err))
	}
	return err
}

// track fails by a panic as it does by an error.
func (j *job) track(ctx context.Context, prepare func(context.Context) (origin.Prepared, error)) (err error) {
	defer fault.Recover(ctx, j.executor.meta.Logger, &err)
	prepared, err := prepare(j.Context())
	if err != nil {
		return err
	}
	for _, warning := range prepared.Warnings {
		j.Warn("%s", warning)
	}
	// Nothing can fence the run once it has the lock, so a renewal that waits for that must not stop it.
	return j.executor.meta.Lock(ctx, j.Space, func(ctx context.Context) error { return j.commitTracked(ctx, prepared) })
}

func (j *job) commitTracked(ctx context.Context, prepared origin.Prepared) error {
	e, run := j.executor, *j.run
	if err := j.Finish(ctx); err != nil {
		return err
	}
	before, err := e.meta.TableByID(ctx, run.TableID)
	if err != nil {
		return err
	}
	if err := prepared.Commit(ctx); err != nil {
		return err
	}
	t, err := e.meta.TableByID(ctx, run.TableID)
	if err != nil {
		return err
	}
	run.Changed = t.Version != before.Version
	return j.succeed(ctx, t, &run)
}
