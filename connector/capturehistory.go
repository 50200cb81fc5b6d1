package connector

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// keepHistory refuses a change that would lose or garble what an accumulating capture has gathered.
func keepHistory(p *origin.Proposal, def Capture, shape *origin.Shape) error {
	var saved Capture
	if p.Current == nil || p.Current.Version == 0 {
		return nil
	}
	if err := json.Unmarshal(p.Saved, &saved); err != nil {
		return err
	}
	const advice = "save it under a new name, and a derived table can join the two"
	current := p.Current.Columns
	switch gathered := saved.Mode.stamped(current); {
	case !gathered && def.Mode.stamped(current):
		return fault.Invalid("mode", "the rows of %s have a %s of their own, so they cannot begin a history: %s",
			p.Name, def.Mode.stamps()[0].Name, advice)
	case !gathered:
		return nil
	case def.Mode != saved.Mode:
		return fault.Invalid("mode", "another mode would lose the history that %s has gathered: %s", p.Name, advice)
	case shape.Columns == nil:
		return nil
	case def.Mode == History && !slices.Equal(shape.Key, p.Current.Key):
		return fault.Invalid("key", "the history that %s has gathered is by another key: %s", p.Name, advice)
	}
	lost, loses := lostColumn(current, shape.Columns)
	switch {
	case !loses:
		return nil
	case def.Query == saved.Query && sameJSON(def.Types, saved.Types):
		// The source has changed, and runs go on yielding the columns that the history has.
		shape.Columns = current
		return nil
	}
	return fault.Invalid("query", "the history that %s has gathered has the column %s, of type %s, which the query must keep: or %s",
		p.Name, lost.Name, lost.Type, advice)
}

// lostColumn finds a column that after lacks, or has with another type.
func lostColumn(before, after warehouse.Schema) (warehouse.Column, bool) {
	for _, c := range before {
		if at := after.Index(c.Name); at < 0 || after[at].Type != c.Type {
			return c, true
		}
	}
	return warehouse.Column{}, false
}

// change is the difference between a capture's previous version and its next. Segments that it does not
// touch are shared by both, and older versions keep all of theirs, so a release loses nothing.
type change struct {
	*sets
	// held has the previous version's rows that the next one keeps, in whole segments.
	held warehouse.Relation
	// previous lists that version's segments.
	previous []warehouse.Name
	// widened, if set, is all of those rows under new columns, and stands in for them in held.
	widened warehouse.Stored
	added   []warehouse.Stored
}

// newChange starts from the previous version's rows. They have NULL in any column that schema has gained.
func newChange(ctx context.Context, s *sets, previous warehouse.Relation, schema warehouse.Schema) (*change, error) {
	c := &change{sets: s, held: previous, previous: previous.Tables}
	if lost, loses := lostColumn(previous.Schema, schema); loses {
		return nil, fault.Conflict("the new rows lack the column %s, of type %s, that the earlier ones have", lost.Name, lost.Type)
	}
	if !previous.Schema.Equal(schema) {
		c.widened = s.store(ctx, s.reshape(previous, schema, nil))
		c.held = c.widened.Relation
	}
	return c, s.err
}

// remove leaves out the rows for which a condition holds, by copying the rest of each segment that has any.
// The condition is never NULL.
func (c *change) remove(ctx context.Context, condition string, with ...warehouse.Binding) {
	var untouched []warehouse.Name
	for _, name := range c.held.Tables {
		segment := warehouse.Relation{Schema: c.held.Schema, Tables: []warehouse.Name{name}}
		if c.count(ctx, c.where(segment, condition, with...)) == 0 {
			untouched = append(untouched, name)
			continue
		}
		c.added = append(c.added, c.store(ctx, c.where(segment, "NOT ("+condition+")", with...)))
	}
	c.held.Tables = untouched
}

// output adds the run's new rows, and tells whether the result differs from the previous version.
func (c *change) output(fresh warehouse.Stored, key []string) (out origin.Output, changed bool) {
	out = origin.Output{Append: true, Key: key}
	kept := func(name warehouse.Name) bool { return slices.Contains(c.held.Tables, name) }
	out.Without = slices.DeleteFunc(slices.Clone(c.previous), kept)
	if slices.ContainsFunc(c.widened.Tables, kept) {
		out.Segments = append(out.Segments, c.widened)
	}
	empty := func(s warehouse.Stored) bool { return s.Rows == 0 }
	out.Segments = slices.DeleteFunc(slices.Concat(out.Segments, c.added, []warehouse.Stored{fresh}), empty)
	changed = len(out.Segments)+len(out.Without) > 0
	if len(out.Segments) == 0 {
		out.Segments = []warehouse.Stored{fresh}
	}
	return out, changed
}

// whole is all the rows of the version that out makes.
func (c *change) whole(ctx context.Context, out origin.Output) warehouse.Stored {
	whole := out.Whole()
	for _, name := range c.previous {
		if !slices.Contains(out.Without, name) {
			whole.Tables = append(whole.Tables, name)
		}
	}
	whole.Rows = c.count(ctx, whole.Relation)
	return whole
}
