package run

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/diff"
	"github.com/vintage-data/vintage/warehouse"
)

// PreviewLoad says what [Executor.Load] would do, or gives its refusal. It makes no run and no version, and
// the rows that fill writes are dropped when it returns.
func (e *Executor) PreviewLoad(
	ctx context.Context, who access.Principal, originName string, ref catalogtype.Ref, opts catalogtype.LoadOptions, fill Fill,
) (preview catalogtype.ImportPreview, err error) {
	defer fault.Recover(ctx, e.meta.Logger, &err)
	job, err := e.claimPreview(ctx, who, originName, ref, opts.Mode)
	if err != nil {
		return preview, err
	}
	job.Start(ctx)
	defer job.Close()
	out, err := withOptions(opts, ref.Name, fill)(job.Context(), job)
	if err != nil {
		return preview, fault.Disk(err)
	}
	rows := out.Whole()
	if out, err = e.addToPrevious(job.Context(), job, opts, out); err != nil {
		return preview, fault.Disk(err)
	}
	preview = catalogtype.ImportPreview{
		Table: job.Table.Name, New: job.Table.ID == "", Columns: rows.Schema, Key: out.Key, Rows: rows.Rows, Warnings: job.Warnings(),
	}
	if preview.New {
		preview.RowChanges = &catalogtype.RowChanges{Added: rows.Rows}
		return preview, nil
	}
	columns := out.Whole().Schema
	preview.ColumnChanges = ColumnChanges(job.Table.Columns, columns)
	if job.Previous != nil {
		if preview.RowChanges, err = e.rowChanges(job.Context(), job.Previous, out); err != nil {
			return preview, err
		}
	}
	return preview, e.meta.Attempt(ctx, job.Space, true, func(ctx context.Context) error {
		t, err := e.meta.TableByID(ctx, job.Table.ID)
		if err != nil {
			return err
		}
		return e.definitions.FollowRows(ctx, who, t, &meta.Version{Columns: columns, KeyColumns: out.Key}, opts.Force)
	})
}

// claimPreview returns a job that has no run. It has the current version only if who may read its rows.
func (e *Executor) claimPreview(
	ctx context.Context, who access.Principal, originName string, ref catalogtype.Ref, mode catalogtype.LoadMode,
) (*origin.Job, error) {
	job := &origin.Job{Who: who, Started: e.meta.Now()}
	return job, e.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		if err := e.MayLoad(ctx, who, originName, ref); err != nil {
			return err
		}
		return e.leaseWithoutRun(ctx, job, ref, mode)
	})
}

// leaseWithoutRun gives a job its table and its lease. It needs the space's lock.
func (e *Executor) leaseWithoutRun(ctx context.Context, job *origin.Job, ref catalogtype.Ref, mode catalogtype.LoadMode) error {
	space, err := e.meta.SpaceName(ctx, ref.Space)
	if err != nil {
		return err
	}
	t, name, err := e.meta.TableDeclared(ctx, space, ref.Name)
	if err != nil {
		return err
	}
	r := e.names.Resolver()
	job.Table = catalogtype.Table{Space: space, Name: name}
	if t.Findable() {
		job.Table, job.KnownColumns = t.Public(access.Edit), t.KnownColumns()
		if job.Definition, err = e.meta.Definition(ctx, t); err != nil {
			return err
		}
		if job.Previous, err = r.At(ctx, t, 0); err != nil {
			return err
		}
		if err := e.access.For(job.Who, space).MayRead(ctx, job.Previous); fault.Refused(err) && !Adds(mode) {
			job.Previous = nil
		} else if err != nil {
			return err
		}
		if job.Previous != nil && (job.Previous.Stored == nil || job.Previous.Stored.State != catalogtype.Kept) {
			job.Previous = nil
		}
	}
	held, err := e.leases.New(ctx, lease.Request{Space: space, Holds: origin.StoredVersions(r.All)})
	job.Lease = &origin.Lease{Lease: held}
	return err
}

// rowChanges returns nil if the previous rows cannot be read, as when they are damaged.
func (e *Executor) rowChanges(ctx context.Context, previous *origin.Source, out origin.Output) (*catalogtype.RowChanges, error) {
	damaged, err := e.versions.DamagedAmong(ctx, []meta.Version{*previous.Stored})
	if err != nil || len(damaged) > 0 || previous.Readable() != nil {
		return nil, err
	}
	var key []string
	if slices.Equal(previous.Version.Key, out.Key) {
		key = out.Key
	}
	counts, err := diff.New(e.meta.Warehouse, previous.Relation, out.Result(e.meta.Warehouse, previous).Relation, key).Count(ctx)
	return new(catalogtype.RowChanges(counts)), err
}

// ColumnChanges lists the columns that are added, retyped or removed.
func ColumnChanges(old, now warehouse.Schema) (changes []catalogtype.ColumnChange) {
	for _, c := range now {
		if at := old.Index(c.Name); at < 0 {
			changes = append(changes, catalogtype.ColumnChange{Name: c.Name, To: c.Type})
		} else if old[at].Type != c.Type {
			changes = append(changes, catalogtype.ColumnChange{Name: c.Name, From: old[at].Type, To: c.Type})
		}
	}
	for _, c := range old {
		if now.Index(c.Name) < 0 {
			changes = append(changes, catalogtype.ColumnChange{Name: c.Name, From: c.Type})
		}
	}
	return changes
}
