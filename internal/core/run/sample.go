package run

import (
	"cmp"
	"context"
	"fmt"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/lease"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// Sample runs a definition against the current versions, under the time limit of a query, and
// returns up to limit rows: 100 if that is zero, and at most 1000.
func (e *Executor) Sample(
	ctx context.Context, who access.Principal, space string, def catalogtype.Definition, limit int,
) (catalogtype.Sample, error) {
	return e.sample(ctx, who, space, def, limit, func(context.Context, *lease.Lease, *define.Preview) error { return nil })
}

// sample lets keep have the stored rows before the lease that owns them ends.
func (e *Executor) sample(
	ctx context.Context, who access.Principal, space string, def catalogtype.Definition,
	limit int, keep func(context.Context, *lease.Lease, *define.Preview) error,
) (catalogtype.Sample, error) {
	window, err := paging.Open(paging.Request{Limit: limit}, 0)
	if err != nil {
		return catalogtype.Sample{}, err
	}
	ctx, cancel, err := e.versions.TimeLimit(ctx, who, 0)
	if err != nil {
		return catalogtype.Sample{}, err
	}
	defer cancel()
	job, own, resolved, err := e.claimSample(ctx, who, space, def, window.Fetch())
	if err != nil {
		return catalogtype.Sample{}, err
	}
	job.Start(ctx)
	defer job.Close()
	if err := e.versions.Bind(job.Lease, resolved); err != nil {
		return catalogtype.Sample{}, err
	}
	var out origin.Output
	if own.Row.Shape.Buildable {
		if out, err = e.build(job.Context(), job); err != nil {
			return catalogtype.Sample{}, err
		}
		own.Relation = out.Whole().Relation
	}
	order := own.Order()
	if columns := own.Relation.Schema; out.Numbered {
		order = []warehouse.Sort{{Column: columns[len(columns)-1].Name}}
	}
	stored, err := job.Build(job.Context(), e.versions.PageQuery(own.Relation, order, 0, window.Fetch()))
	if err != nil {
		return catalogtype.Sample{}, err
	}
	p := &define.Preview{
		Table: stored.Tables[0].Table, Columns: stored.Schema, Order: order, Numbered: out.Numbered, Limit: window.Limit,
		Partial: job.Partial, Warnings: job.Warnings(), Provenance: own.Provenance(),
	}
	sample, err := e.readPreview(job.Context(), p)
	if err != nil {
		return catalogtype.Sample{}, err
	}
	return sample, keep(job.Context(), job.Lease.Lease, p)
}

// claimSample holds a definition's inputs. It returns the definition as a job and as a source, and all
// the sources that must be bound.
func (e *Executor) claimSample(
	ctx context.Context, who access.Principal, space string, def catalogtype.Definition, limit int,
) (job *origin.Job, own *origin.Source, resolved []*origin.Source, err error) {
	err = e.meta.Lock(ctx, space, func(ctx context.Context) error {
		unsaved, err := e.definitions.Unsaved(ctx, who, space, def)
		if err != nil {
			return err
		}
		t, r := unsaved.Table, e.names.Resolver()
		if !t.Shape.Live && !t.Shape.Buildable {
			return fault.Conflict("a %s table like this has no rows until they are put in, so there is nothing to preview", def.Origin)
		}
		own = origin.NewSource(t)
		own.Definition, own.Limit = unsaved.Definition, limit
		if own.Inputs, err = r.Used(ctx, unsaved.Inputs, t.Shape.Uses); err != nil {
			return err
		}
		if err := e.access.For(who, t.Space).MayBuildFrom(ctx, t, own.Inputs); err != nil {
			return err
		}
		if !t.Shape.Unbound {
			resolved = r.All
		}
		if t.Shape.Live {
			resolved = append(resolved, own)
		}
		held, err := e.leases.New(ctx, lease.Request{Space: t.Space, Holds: origin.StoredVersions(r.All)})
		if err != nil {
			return err
		}
		for _, warning := range t.Shape.Warnings {
			held.Warn("%s", warning)
		}
		job = &origin.Job{
			Lease: &origin.Lease{Lease: held, Sources: own.Inputs},
			Who:   who, Table: t.Public(access.Edit), Definition: own.Definition, Refers: t.Shape.Refers, Started: e.meta.Now(), Limit: limit,
		}
		return nil
	})
	return job, own, resolved, err
}

func (e *Executor) readPreview(ctx context.Context, p *define.Preview) (catalogtype.Sample, error) {
	relation := warehouse.Relation{Schema: p.Columns, Tables: []warehouse.Name{pairing.StorageName(p.Table)}}
	rows, err := e.meta.Warehouse.QueryAll(ctx, e.versions.PageQuery(relation, p.Order, 0, p.Limit+1))
	columns := p.Columns
	if p.Numbered {
		columns = columns[:len(columns)-1]
		for i := range rows {
			rows[i] = rows[i][:len(columns)]
		}
	}
	return catalogtype.Sample{
		Columns: columns, Rows: rows[:min(len(rows), p.Limit)],
		Partial: p.Partial || len(rows) > p.Limit, Warnings: p.Warnings,
	}, err
}

// PreviewDraft is [Executor.Sample] for a draft, which keeps the rows until it changes or goes.
func (e *Executor) PreviewDraft(ctx context.Context, who access.Principal, space, id string, limit int) (catalogtype.Sample, error) {
	d, err := e.definitions.FindDraft(ctx, who, space, id, true)
	if err != nil {
		return catalogtype.Sample{}, err
	}
	return e.sample(ctx, who, space, d.Edited(), limit, func(ctx context.Context, lease *lease.Lease, p *define.Preview) error {
		return e.meta.Lock(ctx, space, func(ctx context.Context) error {
			now, err := e.definitions.FindDraft(ctx, who, space, id, true)
			if err != nil || now.Definition != d.Definition {
				return cmp.Or(err, fault.Conflict("the draft changed while it was being previewed: preview it again"))
			}
			if err := e.meta.Discard(ctx, d.ID); err != nil {
				return err
			}
			if err := lease.Keep(ctx, d.ID, pairing.StorageName(p.Table)); err != nil {
				return err
			}
			now.Preview = p
			return e.db.Save(ctx, now, "preview")
		})
	})
}

// LastPreview returns the rows that [Executor.PreviewDraft] kept, if the caller can still read all
// that they came from.
func (e *Executor) LastPreview(ctx context.Context, who access.Principal, space, id string) (catalogtype.Sample, error) {
	d, err := e.definitions.FindDraft(ctx, who, space, id, true)
	if err != nil {
		return catalogtype.Sample{}, err
	}
	if d.Preview == nil {
		return catalogtype.Sample{}, fault.NotFound("the draft has not been previewed since it last changed")
	}
	// Describing it again asks the origin too, which guards what is not a catalog table.
	unsaved, err := e.definitions.Unsaved(ctx, who, space, d.Edited())
	if err != nil {
		return catalogtype.Sample{}, fmt.Errorf("the preview is withheld: %w", err)
	}
	r := e.names.Resolver()
	for i := range unsaved.Inputs {
		s, err := r.At(ctx, &unsaved.Inputs[i], 0)
		if err != nil {
			return catalogtype.Sample{}, err
		}
		if err := s.Readable(); err != nil {
			return catalogtype.Sample{}, err
		}
	}
	w, err := e.access.Restrictions(ctx, who, d.Space)
	if err != nil {
		return catalogtype.Sample{}, err
	}
	if err := w.Check(ctx, unsaved.Table.ID, "the preview", d.Preview.Provenance); err != nil {
		return catalogtype.Sample{}, err
	}
	return e.readPreview(ctx, d.Preview)
}
