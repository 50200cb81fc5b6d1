package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// Sample is some rows of a definition that has not been saved.
type Sample struct {
	Columns warehouse.Schema
	Rows    []warehouse.Row
	// Partial is set if there are more.
	Partial  bool
	Warnings []string
}

// preview is a draft's stored sample, with what is needed to guard it later.
type preview struct {
	Table      string           `json:"table"`
	Columns    warehouse.Schema `json:"columns"`
	Order      []warehouse.Sort `json:"order,omitempty"`
	Limit      int              `json:"limit"`
	Partial    bool             `json:"partial,omitempty"`
	Warnings   []string         `json:"warnings,omitempty"`
	Provenance provenance       `json:"provenance"`
}

// unsaved is the id of a table that exists only for a preview.
const unsaved = "unsaved"

// draftProposal proposes a definition as a new table, whatever has its name.
func (c *Catalog) draftProposal(who access.Principal, space, name string, def Definition) *proposal {
	if completer, ok := originAs[contract.Completer](c, def.Origin); ok {
		// Describing the body reports whatever stopped this.
		if body, err := completer.Complete(def.Body); err == nil {
			def.Body = body
		}
	}
	p := c.newProposal(who, space, name, def.Body)
	p.lookup = func(ctx context.Context, input string) (*tableRow, error) {
		return c.usableInput(ctx, who, Ref{space, input}, nil)
	}
	return p
}

// Shape is what a definition would make.
type Shape struct {
	// Columns are nil if only running tells.
	Columns  warehouse.Schema `json:"columns,omitempty"`
	Key      []string         `json:"key,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
}

// Describe returns what a definition would make, and saves nothing. Unlike a dry run of
// [Catalog.Save], it does not ask whether the caller may replace the table of that name.
func (c *Catalog) Describe(ctx context.Context, who access.Principal, space string, def Definition) (Shape, error) {
	_, shape, err := c.describeUnsaved(ctx, who, space, def)
	return Shape{shape.Columns, shape.Key, shape.Warnings}, err
}

func (c *Catalog) describeUnsaved(ctx context.Context, who access.Principal, space string, def Definition) (*proposal, contract.Shape, error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return nil, contract.Shape{}, err
	}
	var faults fault.List
	h, err := def.header()
	if faults.Merge("", err); h.Name == "" {
		return nil, contract.Shape{}, err
	}
	// An edit of a saved table may go on using what it uses already.
	p, _, err := c.propose(ctx, who, space, Definition{Origin: def.Origin, Body: def.Body}, h.Name)
	if fault.Refused(err) {
		p, err = c.draftProposal(who, space, h.Name, def), nil
	}
	if err != nil {
		return nil, contract.Shape{}, err
	}
	shape, err := c.describe(ctx, def.Origin, p)
	if err != nil && !errors.Is(err, ErrInvalid) {
		return nil, contract.Shape{}, err
	}
	faults.Merge("", err)
	return p, shape, faults.Err()
}

// Sample runs a definition against the current versions, under the time limit of a query, and
// returns up to limit rows: 100 if that is zero, and at most 1000. It saves nothing.
func (c *Catalog) Sample(ctx context.Context, who access.Principal, space string, def Definition, limit int) (Sample, error) {
	return c.sample(ctx, who, space, def, limit, func(context.Context, *lease, *preview) error { return nil })
}

// sample lets keep have the stored rows before the lease that owns them ends.
func (c *Catalog) sample(ctx context.Context, who access.Principal, space string, def Definition, limit int, keep func(context.Context, *lease, *preview) error) (Sample, error) {
	window, err := paging.Open(Paging{Limit: limit}, 0)
	if err != nil {
		return Sample{}, err
	}
	ctx, cancel := c.timeLimit(ctx, 0)
	defer cancel()
	job, own, err := c.claimSample(ctx, who, space, def, window.Fetch())
	if err != nil {
		return Sample{}, err
	}
	job.start(ctx)
	defer job.Close()
	if err := job.bind(job.ctx, job.resolved); err != nil {
		return Sample{}, err
	}
	if own.row.Shape.Buildable {
		out, err := c.build(job.ctx, job)
		if err != nil {
			return Sample{}, err
		}
		own.Relation = out.Relation
	}
	order := own.order()
	stored, err := job.Build(job.ctx, c.pageQuery(own.Relation, order, 0, window.Fetch()))
	if err != nil {
		return Sample{}, err
	}
	p := &preview{Table: stored.Tables[0].Table, Columns: stored.Schema, Order: order, Limit: window.Limit, Partial: job.Partial, Warnings: job.warnings, Provenance: own.provenance()}
	sample, err := c.readPreview(job.ctx, p)
	if err != nil {
		return Sample{}, err
	}
	return sample, keep(job.ctx, job.lease, p)
}

// claimSample holds a definition's inputs, and returns it as a job and as a source.
func (c *Catalog) claimSample(ctx context.Context, who access.Principal, space string, def Definition, limit int) (j *job, own *source, err error) {
	err = c.lock(ctx, space, func(ctx context.Context) error {
		p, shape, err := c.describeUnsaved(ctx, who, space, def)
		if err != nil {
			return err
		}
		if !shape.Live && !shape.Buildable {
			return fault.Conflict("a %s table like this has no rows until they are put in, so there is nothing to preview", def.Origin)
		}
		t := &tableRow{ID: unsaved, Space: p.Space, Name: p.Name, Origin: def.Origin, Owner: who.ID, State: Active, Enabled: true}
		t.setShape(shape)
		rows := make([]tableRow, len(p.inputs))
		for i, input := range p.inputs {
			rows[i] = *input
		}
		r := c.newResolver()
		inputs, err := r.used(ctx, rows, shape.Uses)
		if err != nil {
			return err
		}
		own = newSource(t, access.Edit)
		own.Definition, own.Limit = p.Definition, limit
		own.setInputs(inputs)
		if err := c.newResolver().admitInputs(ctx, who, t, inputs); err != nil {
			return err
		}
		j = &job{moduleJob: moduleJob{Who: who, Table: own.Table, Definition: p.Definition, Started: c.now().Time(), Limit: limit}, resolved: r.all}
		if shape.Unbound {
			j.resolved = nil
		}
		if shape.Live {
			j.resolved = append(j.resolved, own)
		}
		if j.lease, err = c.newLease(ctx, p.Space, "", r.all); err == nil {
			j.sources, j.warnings = inputs, slices.Clone(shape.Warnings)
		}
		return err
	})
	return j, own, err
}

func (c *Catalog) readPreview(ctx context.Context, p *preview) (Sample, error) {
	relation := warehouse.Relation{Schema: p.Columns, Tables: []warehouse.Name{storageName(p.Table)}}
	rows, err := c.wh.QueryAll(ctx, c.pageQuery(relation, p.Order, 0, p.Limit+1))
	return Sample{p.Columns, rows[:min(len(rows), p.Limit)], p.Partial || len(rows) > p.Limit, p.Warnings}, err
}

// PreviewDraft is [Catalog.Sample] for a draft, which keeps the rows until it changes or goes.
func (c *Catalog) PreviewDraft(ctx context.Context, who access.Principal, space, id string, limit int) (Sample, error) {
	d, err := c.findDraft(ctx, who, space, id, true)
	if err != nil {
		return Sample{}, err
	}
	return c.sample(ctx, who, space, d.definition(), limit, func(ctx context.Context, lease *lease, p *preview) error {
		return c.lock(ctx, space, func(ctx context.Context) error {
			now, err := c.findDraft(ctx, who, space, id, true)
			if err != nil || now.Definition != d.Definition {
				return cmp.Or(err, fault.Conflict("the draft changed while it was being previewed: preview it again"))
			}
			if err := c.doom(ctx, "owner = ?", d.ID); err != nil {
				return err
			}
			if err := lease.Keep(ctx, d.ID, storageName(p.Table)); err != nil {
				return err
			}
			now.Preview = p
			return c.db.Save(ctx, now, "preview")
		})
	})
}

// LastPreview returns the rows that [Catalog.PreviewDraft] kept, if the caller can still read all
// that they came from.
func (c *Catalog) LastPreview(ctx context.Context, who access.Principal, space, id string) (Sample, error) {
	d, err := c.findDraft(ctx, who, space, id, true)
	if err != nil {
		return Sample{}, err
	}
	if d.Preview == nil {
		return Sample{}, fault.NotFound("the draft has not been previewed since it last changed")
	}
	// Describing it again asks the origin too, which guards what is not a catalog table.
	p, _, err := c.describeUnsaved(ctx, who, space, d.definition())
	if err != nil {
		return Sample{}, fmt.Errorf("the preview is withheld: %w", err)
	}
	r := c.newResolver()
	for _, input := range p.inputs {
		s, err := r.at(ctx, input, 0)
		if err != nil {
			return Sample{}, err
		}
		if err := s.readable(false); err != nil {
			return Sample{}, err
		}
	}
	w, err := c.loadWalls(ctx, who, d.Space)
	if err != nil {
		return Sample{}, err
	}
	if err := w.pass(ctx, unsaved, "the preview", d.Preview.Provenance); err != nil {
		return Sample{}, err
	}
	return c.readPreview(ctx, d.Preview)
}
