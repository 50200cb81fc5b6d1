package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// LeftOut is a table that [AllTables] did not expose. Naming it exposes it.
type LeftOut struct {
	// Table is its name at the source.
	Table  string `json:"table"`
	Reason string `json:"reason"`
}

// exposeAll exposes every table of the source, but never widens what a space sees of one. A table that
// was exposed before keeps its own settings, and one that someone withdrew, or whose name is taken, is left out.
func (x *exposing) exposeAll(ctx context.Context, each Exposure) error {
	if each.As != "" || each.Label != "" || each.Revision != 0 || len(each.Descriptions) > 0 {
		return fault.Invalid("table", "* stands for many tables, so it takes no as, label, descriptions or revision")
	}
	o, err := x.loadOverlaps(ctx, x.connection.ID, x.space)
	if err != nil {
		return err
	}
	sources := slices.DeleteFunc(slices.Clone(o.sources), func(s sourceRow) bool { return s.Gone })
	sharing := map[string]int{}
	for _, source := range sources {
		sharing[naming.Name(source.Described.Name)]++
	}

	var faults fault.List
	for _, source := range sources {
		def := exposed{Name: source.Described.Name, Connection: x.connection.Name, Exposure: each}
		def.Table = cmp.Or(source.Described.ID, source.Name)
		if sharing[naming.Name(def.Name)] > 1 {
			def.Name = source.Name
		}
		for _, t := range o.candidates(&source, def) {
			if slices.ContainsFunc(x.saved, func(s catalog.Saved) bool { return s.Table.ID == t.TableID }) {
				continue
			}
			if reason := o.reasonToLeaveOut(t); reason != "" {
				x.leftOut = append(x.leftOut, LeftOut{source.Name, reason})
				continue
			}
			err := x.save(ctx, t.def, t.Wildcard)
			if nameIsTaken(err) {
				x.leftOut = append(x.leftOut, LeftOut{source.Name, "another table has its name, so expose it under another"})
			} else if errors.Is(err, catalog.ErrInvalid) {
				faults.Add("table", "%s: %v", source.Name, err)
			} else if err != nil {
				return err
			}
		}
	}
	return faults.Err()
}

// nameIsTaken tells whether a table was refused for its name in the space, before anything was saved.
func nameIsTaken(err error) bool {
	invalid, ok := errors.AsType[*catalog.InvalidError](err)
	return ok && len(invalid.Faults) == 1 && invalid.Faults[0].Field == "as"
}

// candidates are the tables that "*" stands for at one of the source's: those that show it already,
// or else one whose source has gone and whose name it takes, or else a new one defined by def.
func (o *overlaps) candidates(source *sourceRow, def exposed) []exposedTable {
	if known := namesOf(o.tables, source.Source); len(known) > 0 {
		return known
	}
	for _, t := range o.tables {
		if old := o.byIdentity[t.Source]; t.answersTo(def.Name) && (old == nil || old.Gone) {
			t.Source, t.def.Table = source.Source, def.Table
			return []exposedTable{t}
		}
	}
	return []exposedTable{{exposureRow: exposureRow{Source: source.Source, Wildcard: true}, def: def, private: def.Private}}
}

// reasonToLeaveOut is empty if "*" may expose the table.
func (o *overlaps) reasonToLeaveOut(t exposedTable) string {
	source, isNew := o.byIdentity[t.Source], t.TableID == ""
	switch {
	case t.withdrawal() != "":
		return "it is " + t.withdrawal()
	case !t.Wildcard:
		return ""
	case isNew && !source.Traced && len(o.guarded) > 0:
		return "the source must be online to tell whether it can show rows of a narrowed or hidden table"
	}
	_, reason := o.find(t)
	if reason == "" && isNew {
		return o.findRenamed(source)
	}
	return reason
}

// hideOverlapping hides each table that "*" exposed and would now leave out, so that the order of
// calls does not matter. It needs the space's lock.
func (c *Connections) hideOverlapping(
	ctx context.Context, who access.Principal, to define.Visibility, connectionID, space string,
) ([]Hidden, error) {
	o, err := c.loadOverlaps(ctx, connectionID, space)
	if err != nil {
		return nil, err
	}
	var hidden []Hidden
	for _, t := range o.tables {
		if !t.Wildcard || t.Hidden {
			continue
		}
		if source := o.byIdentity[t.Source]; t.Unchecked && !source.untraced() {
			if err := c.db.Save(ctx, &exposureRow{TableID: t.TableID}, "unchecked"); err != nil {
				return nil, err
			}
		}
		_, reason := o.find(t)
		if reason == "" {
			continue
		}
		// One that is in the trash is hidden too, since it could be restored.
		one, err := c.hideTable(ctx, who, t, to, reason)
		if err != nil {
			return nil, err
		}
		hidden = append(hidden, one)
	}
	return hidden, nil
}

// Withdraw implements [origin.Withdrawer]. It waits for the end of the transaction, which may yet
// change the other tables too.
func (o exposedOrigin) Withdraw(ctx context.Context, who access.Principal, tableID string) error {
	row, err := o.exposureOf(ctx, tableID)
	if err != nil || row == nil {
		return err
	}
	return o.db.BeforeCommit(ctx, "hide overlapping "+row.ConnectionID+" "+row.Space, func(ctx context.Context) error {
		_, err := o.hideOverlapping(ctx, who, define.Hidden, row.ConnectionID, row.Space)
		return err
	})
}

// hideOverlappingIn calls hideOverlapping under the lock of each space.
func (c *Connections) hideOverlappingIn(ctx context.Context, who access.Principal, connectionID string, spaces ...string) error {
	for _, space := range spaces {
		err := c.meta.Lock(ctx, space, func(ctx context.Context) error {
			_, err := c.hideOverlapping(ctx, who, define.Hidden, connectionID, space)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// warnOfOverlaps warns of each table that stays whole because it was exposed by name, though it can
// show the rows of a guarded one. The warning goes on whichever of the two this call has changed.
func (x *exposing) warnOfOverlaps(ctx context.Context) error {
	o, err := x.loadOverlaps(ctx, x.connection.ID, x.space)
	if err != nil {
		return err
	}
	for _, t := range o.tables {
		if !t.open() {
			continue
		}
		g, reason := o.find(t)
		at := slices.IndexFunc(x.saved, func(s catalog.Saved) bool {
			return s.Change != catalog.Unchanged && (s.Table.ID == t.TableID || s.Table.ID == g.TableID)
		})
		if reason != "" && at >= 0 {
			x.saved[at].Warnings = append(x.saved[at].Warnings, fmt.Sprintf("%s is exposed whole, by name, though %s", t.Name, reason))
		}
	}
	return nil
}
