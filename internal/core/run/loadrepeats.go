package run

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

// withoutRepeats returns the rows to append. The stored rows are compared, and not files, so a repeat is found in any format or
// order. A key refuses repeats by itself. Equal rows may be separate events, so they are never left out unless that is chosen.
func (a addition) withoutRepeats(
	ctx context.Context, old, added warehouse.Stored, choice catalogtype.OnConflict,
) (warehouse.Stored, error) {
	if choice == catalogtype.AcceptConflicts || len(a.key) > 0 && choice == catalogtype.RefuseConflicts || added.Rows == 0 {
		return added, nil
	}
	sets := compare.NewSets(a.wh, a.job)
	matched, err := sets.Store(ctx, sets.Matching(old.Relation, added.Relation, a.columns.Names()), 0)
	if err != nil || matched.Rows == 0 {
		return added, err
	}
	fresh, err := sets.Minus(ctx, added.Relation, matched.Relation)
	if err != nil {
		return added, err
	}
	repeats, name := added.Rows-fresh.Rows, a.job.Table.Name
	// A part in common is ordinary in a table that has equal rows already.
	ordinary := repeats < added.Rows && repeats < old.Rows
	if ordinary && matched.Rows == repeats {
		ordinary, err = a.hasEqualRows(ctx, old.Relation)
	}
	switch {
	case err != nil || repeats == 0:
		return added, err
	case ordinary:
		a.job.Warn("added all %d rows, of which %d equal rows that %s had", added.Rows, repeats, name)
		return added, nil
	case choice == catalogtype.SkipConflicts:
		a.job.Warn("left out %d of the %d rows, which %s has already", repeats, added.Rows, name)
		return fresh, nil
	}
	return added, fault.Conflict("nothing was added, as %s has %d of the %d rows already: "+
		"set conflicts (--conflicts) to skip to leave those out, or to accept to add them again", name, repeats, added.Rows)
}

func (a addition) hasEqualRows(ctx context.Context, rows warehouse.Relation) (bool, error) {
	d, values := a.wh.Dialect(), make([]string, len(rows.Schema))
	for i, c := range rows.Schema {
		values[i] = d.Identity("t."+d.Quote(c.Name), c.Type)
	}
	found, err := a.wh.QueryAll(ctx, warehouse.Query{
		SQL:  `SELECT count(*) AS "#times" FROM "#rows" AS t GROUP BY ` + strings.Join(values, ", ") + " HAVING count(*) > 1 LIMIT 1",
		With: []warehouse.Binding{{Name: "#rows", Relation: rows}},
	})
	return len(found) > 0, err
}
