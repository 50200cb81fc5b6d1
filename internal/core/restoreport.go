package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// CheckDefinitions reports, for a dry run, which definitions the new engine approves. It compares no rows.
func (r *Restore) CheckDefinitions(ctx context.Context) error {
	return r.eachPorted(ctx, func(p *porting) error {
		_, err := r.judge(ctx, p, p.describe(ctx))
		return err
	})
}

// portDefinitions approves again each definition that was written for another engine. One that gives the same rows
// here goes on, in the same revision, so all that was granted for it holds. Any other is marked broken.
func (r *Restore) portDefinitions(ctx context.Context, who access.Principal) error {
	m := r.parts.Meta
	return r.eachPorted(ctx, func(p *porting) error {
		failure := p.describe(ctx)
		// A definition that is back on its own engine made its rows there.
		if failure == nil && p.table.Version > 0 && !meta.SameJSON(p.saved, p.ported) {
			failure = p.compareRows(ctx)
		}
		problem, err := r.judge(ctx, p, failure)
		if err != nil {
			return err
		}
		return m.WithTable(ctx, p.table.ID, func(ctx context.Context, t *meta.Table) error {
			if t.Broken != problem {
				t.Broken = problem
				if err := m.SaveTable(ctx, t); err != nil {
					return err
				}
			}
			if problem != "" {
				return m.Audit(ctx, who, t.Space, "table.move", t.Name, "broken on "+string(r.target.Dialect()))
			}
			revision := &meta.Revision{TableID: t.ID, Number: t.Revision, Definition: string(p.ported)}
			if err := m.DB.Save(ctx, revision, "definition"); err != nil {
				return err
			}
			return m.Audit(ctx, who, t.Space, "table.move", t.Name, "approved on "+string(r.target.Dialect()))
		})
	})
}

// porting is one table's definition on its way to another engine.
type porting struct {
	parts         *Parts
	origin        origin.Porter
	table         *meta.Table
	saved, ported json.RawMessage
}

func (r *Restore) eachPorted(ctx context.Context, do func(*porting) error) error {
	if !r.moves() {
		return nil
	}
	m := r.parts.Meta
	tables, err := store.Query[meta.Table](ctx, m.DB,
		"SELECT id, origin FROM vintage_tables WHERE state IN (?, ?) ORDER BY space, name", catalogtype.Active, catalogtype.Trashed)
	if err != nil {
		return err
	}
	for _, t := range tables {
		porter, ports := origin.As[origin.Porter](r.parts.Origins, t.Origin)
		if !ports {
			continue
		}
		p := &porting{parts: r.parts, origin: porter}
		if p.table, err = m.TableByID(ctx, t.ID); err != nil {
			return err
		}
		if p.saved, err = m.Definition(ctx, p.table); err != nil {
			return err
		}
		if p.ported, err = porter.Port(p.saved); err != nil {
			return err
		}
		if err := do(p); err != nil {
			return err
		}
	}
	return nil
}

// judge reports how a definition fared, and returns why it is broken. An engine that does not answer is no fault of it.
func (r *Restore) judge(ctx context.Context, p *porting, failure error) (problem string, _ error) {
	name := p.table.Space + "." + p.table.Name
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(failure, fault.ErrUnavailable):
		return "", fmt.Errorf("%s: %w", name, failure)
	case failure == nil:
		r.Report.Approved = append(r.Report.Approved, name)
		return "", nil
	}
	problem = naming.Storable(fmt.Sprintf(meta.MovedFrom+"%s to %s, where %v", r.file.Engine(), r.target.Dialect(), failure))
	r.Report.Broken = append(r.Report.Broken, catalogtype.RestoreFinding{Subject: name, Problem: problem})
	return problem, nil
}

// describe fails unless the engine approves the definition, and gives it the same columns.
func (p *porting) describe(ctx context.Context) error {
	shape, err := p.parts.Definitions.DescribeAs(ctx, p.table, p.ported)
	if err != nil {
		return fmt.Errorf("its SQL is refused: %w", err)
	}
	return sameColumns(p.table.Shape.Columns, shape.Columns)
}

func sameColumns(before, now warehouse.Schema) error {
	if !slices.Equal(before.Names(), now.Names()) {
		return fmt.Errorf("its columns are %s, and not %s", strings.Join(now.Names(), ", "), strings.Join(before.Names(), ", "))
	}
	for i, c := range before {
		if now[i].Type != c.Type {
			return fmt.Errorf("its column %s is of type %s, and not %s", c.Name, now[i].Type, c.Type)
		}
	}
	return nil
}

// compareRows fails unless the definition yields the current version's rows, from the versions that those were built from.
func (p *porting) compareRows(ctx context.Context) error {
	t := p.table
	wants, exact, err := p.wants(ctx)
	if err != nil {
		return err
	}
	held, err := p.parts.Versions.HoldUnchecked(ctx, t.Space, wants...)
	if err != nil {
		return fmt.Errorf("its rows could not be compared: %w", err)
	}
	defer held.Close()
	ctx, wh, stored := held.Context(), p.parts.Meta.Warehouse, held.Sources[0].Relation
	query, err := p.origin.Query(ctx, p.ported, held.Sources[1:], stored.Schema)
	var digests [2]string
	for i, q := range []warehouse.Query{query, wh.Scan(stored)} {
		var rows warehouse.Reader
		if err == nil {
			rows, err = wh.Query(ctx, q)
		}
		if err == nil {
			digests[i], err = warehouse.Digest(ctx, rows)
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("its SQL fails: %w", err)
	case digests[0] == digests[1]:
		return nil
	case t.Shape.Volatile:
		return errors.New("its SQL gives other rows, which may be only because it reads the clock or is random")
	case !exact:
		return errors.New("its SQL gives other rows, which may be only because the table was not up to date")
	}
	return errors.New("its SQL gives other rows")
}

// wants asks for the table, and then for each input as the last build read it. If the definition has changed since, or
// one of those versions is gone, that is not exact, and the input's current version takes its place.
func (p *porting) wants(ctx context.Context) (wants []version.Want, exact bool, _ error) {
	m, t := p.parts.Meta, p.table
	current, err := m.Version(ctx, t, t.Version)
	if err != nil {
		return nil, false, err
	}
	read, revision := current.Inputs, current.Revision
	if t.Basis != nil && t.Basis.Revision > 0 {
		read, revision = t.Basis.Inputs, t.Basis.Revision
	}
	inputs, err := m.InputsOf(ctx, t.ID)
	if err != nil {
		return nil, false, err
	}
	wants, exact = []version.Want{{Table: t.Name}}, revision >= t.RowsRevision
	for _, input := range inputs {
		want := version.Want{Table: input.Name}
		if at := slices.IndexFunc(read, func(in catalogtype.Input) bool { return in.ID == input.ID }); at >= 0 {
			v, err := store.Find[meta.Version](ctx, m.DB, "table_id = ? AND number = ? AND state = ?",
				input.ID, read[at].Version, catalogtype.Kept)
			if err != nil {
				return nil, false, err
			}
			if v != nil {
				want.Version = v.Number
			}
		}
		wants, exact = append(wants, want), exact && want.Version > 0
	}
	return wants, exact, nil
}
