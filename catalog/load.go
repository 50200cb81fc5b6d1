package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// LoadOptions go with rows that are handed to a table. What is left empty stays as it was.
type LoadOptions struct {
	Label       string
	Description string
	// Key names columns that must be unique together and never NULL. Later loads are held to it.
	Key []string
	// Retention is how long superseded versions are kept.
	Retention Duration
	// Private keeps the table from the rest of its space.
	Private bool
	// Force allows a column in use to be removed or retyped.
	Force bool
}

// MayLand gives the refusal that Land would give now, so that no file is taken in for nothing.
func (x extension) MayLand(ctx context.Context, who access.Principal, origin string, ref Ref) error {
	c := x.c
	space, err := c.enter(ctx, who, ref.Space)
	if err != nil {
		return err
	}
	name, err := naming.Declared("table", ref.Name)
	if err != nil {
		return err
	}
	t, err := c.tableNamed(ctx, space, name)
	if err != nil || t == nil || t.State == arriving {
		return err
	}
	return c.mayLand(ctx, who, origin, t)
}

// Land makes the rows that fill writes a new version of one table of an import, creating the table
// with the origin if need be. fill sees the table as it stands, and may return a definition to
// remember. The catalog checks the key.
func (x extension) Land(
	ctx context.Context, attempt contract.Attempt, origin, table string, opts LoadOptions,
	fill func(context.Context, *moduleJob) (contract.Output, error),
) (Run, error) {
	row, err := x.c.execute(ctx, attempt.Space, func(ctx context.Context) (*job, *runRow, error) {
		job, err := x.c.claimLanding(ctx, attempt, origin, naming.Name(table), opts)
		return job, nil, err
	}, opts.filler(table, fill))
	if row == nil {
		return Run{}, err
	}
	// An administrator may load a restricted table, and not read what it had.
	shown := []Run{row.public()}
	if failure := x.c.withholdRuns(context.WithoutCancel(ctx), attempt.Who, row.Space, []runRow{*row}, shown); failure != nil {
		shown[0].Rows, shown[0].Changed, shown[0].RowsWithheld = Withheld, false, true
	}
	return shown[0], err
}

// filler adds the options to what fill makes.
func (opts LoadOptions) filler(name string, fill func(context.Context, *moduleJob) (contract.Output, error)) filler {
	return func(ctx context.Context, job *job) (contract.Output, error) {
		out, err := fill(ctx, job.forModule())
		if err != nil {
			return contract.Output{}, err
		}
		out.Key = job.Table.Key
		if opts.Key != nil {
			out.Key = nil
			for _, column := range opts.Key {
				out.Key = append(out.Key, naming.Name(column))
			}
		}
		if out.Definition == nil {
			out.Definition = job.Definition
		}
		if out.Definition, err = opts.amend(out.Definition, name); err != nil {
			return contract.Output{}, err
		}
		return out, job.CheckKey(ctx, out.Stored, out.Key)
	}
}

// amend sets the catalog's own fields in a definition, which may be nil.
func (opts LoadOptions) amend(definition json.RawMessage, name string) (json.RawMessage, error) {
	if definition == nil {
		definition = json.RawMessage("{}")
	}
	var old header
	if err := json.Unmarshal(definition, &old); err != nil {
		return nil, err
	}
	return overlay(definition, header{Name: cmp.Or(old.Name, name), Label: opts.Label, Description: opts.Description, Retention: opts.Retention, Private: opts.Private})
}

func (c *Catalog) claimLanding(ctx context.Context, attempt contract.Attempt, origin, table string, opts LoadOptions) (*job, error) {
	who, ref := attempt.Who, Ref{attempt.Space, table}
	space, err := c.enter(ctx, who, ref.Space)
	if err != nil {
		return nil, err
	}
	t, err := c.tableNamed(ctx, space, ref.Name)
	if err == nil && t != nil && t.State == arriving {
		// Fencing a dead first load frees the name.
		t, err = nil, c.free(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	if t == nil {
		t, err = c.insertArriving(ctx, c.newProposal(who, space, ref.Name, nil), origin, opts.Private)
	} else if err = c.mayLand(ctx, who, origin, t); err == nil {
		err = c.free(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	run := c.newRun(who, t, ByLoad, opts.Force)
	if err := c.insertImportRun(ctx, run, attempt); err != nil {
		return nil, err
	}
	job, err := c.take(ctx, t, run, c.newResolver(), nil)
	if err == nil {
		job.force = opts.Force
	}
	return job, err
}

func (c *Catalog) insertArriving(ctx context.Context, p *proposal, origin string, private bool) (*tableRow, error) {
	t, err := c.insertTable(ctx, p, origin, private)
	if err != nil {
		return nil, err
	}
	t.State = arriving
	return t, c.saveTable(ctx, t)
}

func (c *Catalog) mayLand(ctx context.Context, who access.Principal, origin string, t *tableRow) error {
	_, _, err := c.findActive(ctx, who, Ref{t.Space, t.Name}, access.Edit)
	switch {
	case errors.Is(err, ErrNotFound):
		return &ConflictError{Field: "table", Message: "the name " + t.Name + " is taken: choose another"}
	case err != nil:
		return err
	case t.Origin != origin || t.Shape.Buildable:
		return fault.Conflict("%s is a %s table that gets its rows from its definition: load into another name", t.Name, t.Origin)
	case !t.Enabled:
		return fault.Conflict("%s is disabled: enable it first", t.Name)
	}
	return nil
}

// handed tells whether t only has the rows that it was handed. Its origin then has nothing to say
// of it, so a program that has not opened the origin's package can still change or delete it.
func (t *tableRow) handed() bool {
	return t != nil && !t.Shape.Buildable && !t.Shape.Live && t.Shape.Columns == nil
}
