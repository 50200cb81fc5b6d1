package connector

import (
	"context"
	"encoding/json"
	"slices"

	sqlcompare "github.com/vintage-data/vintage/internal/sql/compare"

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

// change is the difference between a capture's previous version and its next, which shares the rest of its rows.
type change struct {
	*sets
	// held has the previous version's rows. If widened is set, they have been copied under new columns.
	held    warehouse.Stored
	widened bool
	// removed are those that go, and no other has their values in the columns removedBy.
	removed   warehouse.Stored
	removedBy []string
	added     []warehouse.Stored
}

// newChange starts from the previous version's rows. They have NULL in any column that schema has gained.
func newChange(ctx context.Context, s *sets, previous warehouse.Stored, schema warehouse.Schema) (*change, error) {
	c := &change{sets: s, held: previous}
	if lost, loses := lostColumn(previous.Schema, schema); loses {
		return nil, fault.Conflict("the new rows lack the column %s, of type %s, that the earlier ones have", lost.Name, lost.Type)
	}
	if c.widened = !previous.Schema.Equal(schema); c.widened {
		c.held = s.store(ctx, s.reshape(previous.Relation, schema, nil))
	}
	return c, s.err
}

// kept has the held rows that stay.
func (c *change) kept() warehouse.Relation {
	if c.removed.Rows == 0 {
		return c.held.Relation
	}
	return sqlcompare.NewSets(c.wh, c.lease).NotMatching(c.held.Relation, c.removed.Relation, c.removedBy)
}

// output adds the run's new rows, and tells whether the result differs from the previous version.
func (c *change) output(ctx context.Context, fresh warehouse.Stored, key []string) (out origin.Output, changed bool) {
	out = origin.Output{Append: true, Segments: append(c.added, fresh), Key: key, Removed: c.removed, RemovedBy: c.removedBy}
	if c.widened {
		kept := c.held
		if c.removed.Rows > 0 {
			kept = c.store(ctx, c.kept())
		}
		out.Segments, out.Removed = slices.Insert(out.Segments, 0, kept), c.held
	}
	return out, c.widened || out.Whole().Rows+out.Removed.Rows > 0
}
