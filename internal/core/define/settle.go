package define

import (
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
)

// A reference check makes the table that it refers to an input. If that table is downstream, the check is deferred
// to its builds instead, and the edge runs the other way. So one save can change the inputs of tables outside its set.

// kindRule is the kind of a reference whose holder is a table.
const kindRule = "rule"

// settle follows the references to and from a definition that has been written, once all of its set have.
func (s *saveSet) settle(ctx context.Context, item *saveItem) error {
	if item.describeAgain {
		body, err := s.meta.Definition(ctx, item.after)
		if err != nil {
			return err
		}
		p, t, err := s.propose(ctx, s.who, s.space, catalogtype.Definition{Origin: item.Origin, Body: body}, item.Name)
		if err != nil {
			return err
		}
		if err := s.relink(ctx, p, t); err != nil {
			return err
		}
	}
	var before []meta.Reference
	if item.before != nil {
		before = item.before.Shape.Refers
	}
	if len(before)+len(item.after.Shape.Refers) > 0 {
		t, err := s.meta.TableByID(ctx, item.after.ID)
		if err != nil {
			return err
		}
		if err := s.mayDefer(ctx, before, t.Shape.Refers); err != nil {
			return err
		}
		if err := s.followReferences(ctx, t, before); err != nil {
			return err
		}
	}
	if item.change != catalogtype.Updated {
		return nil
	}
	if err := s.breakCycles(ctx, item.after.ID); err != nil {
		return err
	}
	return s.relinkReferrers(ctx, item.after)
}

// mayDefer refuses a new deferred check to someone who cannot edit the table whose builds it can stop.
func (s *saveSet) mayDefer(ctx context.Context, before, after []meta.Reference) error {
	for _, r := range after {
		if !r.Deferred || slices.ContainsFunc(before, r.SameRule) {
			continue
		}
		_, _, err := s.access.FindTable(ctx, s.who, catalogtype.Ref{Space: s.space, Name: r.Table}, access.Edit)
		if fault.Refused(err) {
			return fault.Invalid(r.Field+".table", "%s is downstream, so this check can stop its builds: %v", r.Table, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// followReferences records what t refers to, and brings up to date the tables whose builds now check something else for it.
func (s *saveSet) followReferences(ctx context.Context, t *meta.Table, before []meta.Reference) error {
	var names []string
	for _, r := range slices.Concat(before, t.Shape.Refers) {
		names = meta.Union(names, []string{r.Table})
	}
	var rows []referenceRow
	var checking []string
	for _, name := range names {
		other, err := s.meta.TableNamed(ctx, t.Space, name)
		if err != nil {
			return err
		}
		if other == nil || other.ID == t.ID {
			continue
		}
		if columns := referredColumns(t, other); columns != nil {
			rows = append(rows, referenceRow{Holder: t.ID, TableID: other.ID, Kind: kindRule, Name: t.Name, Owner: t.Owner, Columns: columns})
		}
		if !slices.EqualFunc(meta.Shape{Refers: before}.DeferredTo(name), t.Shape.DeferredTo(name), meta.Reference.Equal) {
			checking = append(checking, other.ID)
		}
	}
	if err := s.meta.DeleteWhere(ctx, t.ID, "vintage_references.holder"); err != nil {
		return err
	}
	if err := s.db.Insert(ctx, &rows); err != nil {
		return err
	}
	if err := s.noteReferred(ctx, t, rows); err != nil {
		return err
	}
	for _, id := range checking {
		if err := s.relinkSaved(ctx, id); err != nil {
			return err
		}
		if err := s.meta.WithTable(ctx, id, s.meta.MakeStale); err != nil {
			return err
		}
	}
	return nil
}

// referredColumns lists the columns of other that t refers to.
func referredColumns(t, other *meta.Table) (columns []string) {
	for _, r := range t.Shape.Refers {
		if r.Table == other.Name {
			found, _ := other.Columns.FindNames(r.References...) // Describing t has found them.
			columns = meta.Union(columns, found)
		}
	}
	return columns
}

// noteReferred adds the tables to t's revision, which is not shown to a reader who cannot see them.
func (s *saveSet) noteReferred(ctx context.Context, t *meta.Table, rows []referenceRow) error {
	revision, err := s.meta.Revision(ctx, t, t.Revision)
	if err != nil {
		return err
	}
	for _, row := range rows {
		revision.Refers = meta.Union(revision.Refers, []string{row.TableID})
	}
	return s.db.Save(ctx, revision, "refers")
}

// breakCycles defers the checks that close a cycle through a table, as far as the caller may edit them.
func (s *saveSet) breakCycles(ctx context.Context, id string) error {
	if cycle, err := s.meta.InCycle(ctx, id); err != nil || !cycle {
		return err
	}
	downstream, err := s.meta.DownstreamOf(ctx, id)
	if err != nil {
		return err
	}
	levels, err := s.access.TableLevels(ctx, s.who, downstream)
	if err != nil {
		return err
	}
	for _, t := range downstream {
		onCycle, err := s.meta.Reads(ctx, id, t.ID)
		if err == nil && onCycle && levels[t.ID].Includes(access.Edit) {
			err = s.relinkSaved(ctx, t.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// relinkReferrers gives back to each table upstream the checks that it deferred to t, if t no longer reads it.
func (s *saveSet) relinkReferrers(ctx context.Context, t *meta.Table) error {
	referrers, err := s.meta.ReferringTo(ctx, t.ID)
	if err != nil {
		return err
	}
	for _, referrer := range referrers {
		reads, err := s.meta.Reads(ctx, t.ID, referrer.ID)
		if err == nil && !reads && len(referrer.Shape.DeferredTo(t.Name)) > 0 {
			err = s.relinkSaved(ctx, referrer.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// relinkSaved is relink for a table as it is saved. A broken one never builds, and is linked when it is fixed.
func (s *saveSet) relinkSaved(ctx context.Context, id string) error {
	t, err := s.meta.TableByID(ctx, id)
	if err != nil || t.Broken != "" {
		return err
	}
	p, err := s.savedProposal(ctx, t)
	if err != nil {
		return err
	}
	err = s.relink(ctx, p, t)
	if errors.Is(err, fault.ErrInvalid) {
		// The caller may have no right to that definition.
		return fault.Invalid("", "a reference check would have to move between this table and another, and cannot: remove the check first")
	}
	return err
}

// relink describes t's definition again, stores its shape and inputs, and follows any change in those.
func (s *saveSet) relink(ctx context.Context, p *proposal, t *meta.Table) error {
	shape, err := s.describe(ctx, t.Origin, p)
	if err != nil {
		return err
	}
	inputs, err := s.meta.InputsOf(ctx, t.ID)
	if err != nil {
		return err
	}
	before := t.Shape.Refers
	t.SetShape(shape)
	if err := s.meta.SaveTable(ctx, t); err != nil {
		return err
	}
	lost := slices.ContainsFunc(inputs, func(input meta.Table) bool { return !slices.Contains(p.inputIDs(), input.ID) })
	if lost || len(inputs) != len(p.inputs) {
		if err := s.saveInputs(ctx, p, t); err != nil {
			return err
		}
		if err := s.noteInputs(ctx, p, t); err != nil {
			return err
		}
	}
	if !slices.EqualFunc(before, shape.Refers, meta.Reference.Equal) {
		if err := s.followReferences(ctx, t, before); err != nil {
			return err
		}
	}
	if !lost {
		return nil
	}
	return s.relinkReferrers(ctx, t)
}

// noteInputs brings the inputs of t's revision up to date.
func (s *saveSet) noteInputs(ctx context.Context, p *proposal, t *meta.Table) error {
	return s.db.Save(ctx, &meta.Revision{TableID: t.ID, Number: t.Revision, Inputs: p.inputIDs()}, "inputs")
}

// describeHolder says what holds a reference, as far as who may know of it.
func (e *Editor) describeHolder(ctx context.Context, who access.Principal, space string, ref referenceRow) (string, error) {
	if ref.Kind != kindRule {
		return "the " + ref.Kind + " " + ref.Name, nil
	}
	visible, err := e.access.Visible(ctx, who, space, []string{ref.Holder})
	if !visible[ref.Holder] {
		return "a table that you cannot see", err
	}
	return "a rule of the table " + ref.Name, nil
}
