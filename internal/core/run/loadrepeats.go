package run

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// withoutRepeats returns the rows to append. The stored rows are compared, and not files, so a repeat is found in any format or
// order. A key refuses repeats by itself. Equal rows may be separate events, so they are never left out unless that is chosen.
func (a addition) withoutRepeats(
	ctx context.Context, old, added warehouse.Stored, widths []int, choice catalogtype.OnConflict,
) (warehouse.Stored, error) {
	if choice == catalogtype.AcceptConflicts || len(a.key) > 0 && choice == catalogtype.RefuseConflicts || added.Rows == 0 {
		return added, nil
	}
	fresh, repeats, err := a.findRepeats(ctx, old, added, widths)
	name := a.job.Table.Name
	switch {
	case err != nil || repeats == 0:
		return added, err
	case fresh.Rows+repeats != added.Rows:
		return added, fault.Conflict("nothing was added, as %s has %d of the %d rows already, from before it had the columns that tell them "+
			"from other new rows: remove them from the file, or set conflicts (--conflicts) to accept to add them again",
			name, repeats, added.Rows)
	case choice == catalogtype.SkipConflicts:
		a.job.Warn("left out %d of the %d rows, which %s has already", repeats, added.Rows, name)
		return fresh, nil
	}
	return added, fault.Conflict("nothing was added, as %s has %d of the %d rows already: "+
		"set conflicts (--conflicts) to skip to leave those out, or to accept to add them again", name, repeats, added.Rows)
}

// findRepeats pairs added rows with equal old ones, and returns the rest. A row from when the table had fewer columns is compared
// in just those. If that leaves a choice of added rows, all of them are among the rest.
func (a addition) findRepeats(
	ctx context.Context, old, added warehouse.Stored, widths []int,
) (fresh warehouse.Stored, repeats int64, err error) {
	sets, names := compare.NewSets(a.wh, a.job), a.columns.Names()
	widths = slices.Concat([]int{len(names)}, widths)
	unpaired, err := sets.Store(ctx, sets.Matching(old.Relation, added.Relation, names[:slices.Min(widths)]), 0)
	if err != nil {
		return added, 0, err
	}
	fresh = added
	for _, width := range widths {
		if unpaired.Rows == 0 || fresh.Rows == 0 {
			break
		}
		// These are the new rows as the table would have stored them then.
		asThen := fresh
		if width < len(names) {
			asThen.Schema = a.columns[:width]
			if asThen, err = a.rewrite(ctx, asThen.Relation); err != nil {
				return added, 0, err
			}
		}
		rest, err := sets.Minus(ctx, asThen.Relation, unpaired.Relation)
		if err != nil {
			return added, 0, err
		}
		repeats += fresh.Rows - rest.Rows
		if width < len(names) {
			if rest, err = sets.Store(ctx, sets.Matching(fresh.Relation, rest.Relation, names[:width]), 0); err != nil {
				return added, 0, err
			}
		}
		if fresh = rest; width > slices.Min(widths) {
			if unpaired, err = sets.Minus(ctx, unpaired.Relation, asThen.Relation); err != nil {
				return added, 0, err
			}
		}
	}
	return fresh, repeats, nil
}
