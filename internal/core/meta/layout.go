package meta

import (
	"slices"

	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Segment is a table in the storage schema, which never changes. It adds rows to a version, or else it is a mask.
type Segment struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Hides is set for a mask, which hides the rows of earlier segments that equal one of its own in these columns.
	// It holds exactly those rows.
	Hides warehouse.Schema `json:"hides,omitempty"`
	// Since and At are the version that a mask first took rows from, and the time.
	Since int           `json:"since,omitempty"`
	At    store.Instant `json:"at,omitempty"`
}

// IsMask tells whether s takes rows away.
func (s Segment) IsMask() bool { return len(s.Hides) > 0 }

// Layout is a version's segments, oldest first. Its rows are those of the plain segments, less those of the masks.
// Two versions therefore differ by just the segments that they do not share.
type Layout []Segment

// Relation reads some columns of the layout's rows.
func (l Layout) Relation(schema warehouse.Schema) warehouse.Relation {
	r := warehouse.Relation{Schema: schema}
	for _, s := range l {
		if name := pairing.StorageName(s.Name); s.IsMask() {
			r.Masks = append(r.Masks, warehouse.Mask{Table: name, By: s.Hides, Covers: len(r.Tables)})
		} else {
			r.Tables = append(r.Tables, name)
		}
	}
	return r
}

// Rows counts them.
func (l Layout) Rows() int64 {
	plain, masks := l.Split()
	return plain.Stacked(nil).Rows - masks.Stacked(nil).Rows
}

// Split sorts the segments by kind.
func (l Layout) Split() (plain, masks Layout) {
	for _, s := range l {
		if s.IsMask() {
			masks = append(masks, s)
		} else {
			plain = append(plain, s)
		}
	}
	return plain, masks
}

// Stacked is all that the segments hold, masks too, with nothing hidden.
func (l Layout) Stacked(schema warehouse.Schema) warehouse.Stored {
	all := warehouse.Stored{Relation: warehouse.Relation{Schema: schema}}
	for _, s := range l {
		all.Tables, all.Rows = append(all.Tables, pairing.StorageName(s.Name)), all.Rows+s.Rows
	}
	return all
}

// Names lists the segments' tables.
func (l Layout) Names() []string {
	names := make([]string, len(l))
	for i, s := range l {
		names[i] = s.Name
	}
	return names
}

// Without leaves out the segments that other has.
func (l Layout) Without(other Layout) Layout {
	names := other.Names()
	return slices.DeleteFunc(slices.Clone(l), func(s Segment) bool { return slices.Contains(names, s.Name) })
}

// Since returns the segments whose rows lead from an earlier layout to l: those to add, and those to take away.
// A row can be in both.
func (l Layout) Since(earlier Layout) (added, removed Layout) {
	newPlain, newMasks := l.Without(earlier).Split()
	oldPlain, oldMasks := earlier.Without(l).Split()
	return append(newPlain, oldMasks...), append(newMasks, oldPlain...)
}
