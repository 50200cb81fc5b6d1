package connector

import (
	"context"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/internal/store"
)

// reach is the set of source tables whose rows one table can show, itself included.
type reach struct {
	// tables are by identity.
	tables map[string]bool
	// opaque says that there may be any others.
	opaque bool
}

func (r reach) intersects(other reach) bool {
	if len(other.tables) < len(r.tables) {
		r, other = other, r
	}
	for table := range r.tables {
		if other.tables[table] {
			return true
		}
	}
	return false
}

// overlaps finds the tables of a connection that would show a space rows which are kept from it
// under another name. It goes by what was last discovered.
type overlaps struct {
	// sources are in the order of their names.
	sources    []sourceRow
	byIdentity map[string]*sourceRow
	byName     map[TableName]*sourceRow
	tables     []exposedTable
	guarded    []guarded
}

// guarded is a table that is narrowed, private or withdrawn.
type guarded struct {
	exposedTable
	source *sourceRow
	// own is the rows that it holds. All includes those that it is computed from.
	own, all reach
}

func (c *Connections) loadOverlaps(ctx context.Context, connectionID, space string) (o *overlaps, err error) {
	o = &overlaps{byIdentity: map[string]*sourceRow{}, byName: map[TableName]*sourceRow{}}
	if o.sources, err = store.Select[sourceRow](ctx, c.db, "connection_id = ? ORDER BY name, source", connectionID); err != nil {
		return nil, err
	}
	for i := range o.sources {
		source := &o.sources[i]
		o.byIdentity[source.Source] = source
		if !source.Gone {
			o.byName[source.Described.TableName] = source
		}
	}
	if o.tables, err = c.exposedTables(ctx, connectionID, space); err != nil {
		return nil, err
	}

	// Nothing is kept from the space in a table that it has been given whole, by name.
	given := map[string]bool{}
	for _, t := range o.tables {
		given[t.Source] = given[t.Source] || t.open() && !t.Wildcard
	}
	for _, t := range o.tables {
		source := o.byIdentity[t.Source]
		if source != nil && !given[t.Source] && (t.def.narrowed() || t.private || t.withdrawal() != "") {
			o.guarded = append(o.guarded, guarded{t, source, o.reach(source, false), o.reach(source, true)})
		}
	}
	return o, nil
}

// reach follows a table's parts, and if asked to also what it reads, to any depth.
func (o *overlaps) reach(from *sourceRow, reads bool) reach {
	r := reach{tables: map[string]bool{from.Source: true}}
	for pending := []*sourceRow{from}; len(pending) > 0; pending = pending[1:] {
		next := pending[0].Described.Parts
		if reads {
			next = slices.Concat(next, pending[0].Described.Reads)
			r.opaque = r.opaque || pending[0].Described.Opaque
		}
		for _, name := range next {
			switch source := o.byName[name]; {
			case source == nil:
				r.tables[name.identity()] = true
			case !r.tables[source.Source]:
				r.tables[source.Source] = true
				pending = append(pending, source)
			}
		}
	}
	return r
}

// find returns the first guarded table whose rows t can show, with the reason in words. The reason
// is empty if there is none.
func (o *overlaps) find(t exposedTable) (guarded, string) {
	source := o.byIdentity[t.Source]
	if source == nil || len(o.guarded) == 0 {
		return guarded{}, ""
	}
	shown := o.reach(source, true)
	for _, g := range o.guarded {
		state, kept := g.keepsFrom(t)
		switch {
		case state == "":
		case shown.intersects(kept):
			return g, fmt.Sprintf("it can show rows of %s, which is %s", g.Name, state)
		case shown.opaque || kept.opaque:
			return g, fmt.Sprintf("the source does not tell whether it can show rows of %s, which is %s", g.Name, state)
		}
	}
	return guarded{}, ""
}

// keepsFrom says why t must not show g's rows, and which those are. The state is empty if it may.
func (g guarded) keepsFrom(t exposedTable) (state string, kept reach) {
	// A filter that was given with "*" is meant for all that "*" exposes.
	narrowedAlike := g.Wildcard && g.def.narrowing().equal(t.def.narrowing())
	switch {
	case g.TableID == t.TableID:
	case g.def.narrowed() && !narrowedAlike:
		return "narrowed", g.all
	case g.private && !t.private:
		return "private", g.all
	case g.withdrawal() != "" && g.Source != t.Source:
		// Hiding a view does not hide the tables that it reads.
		return g.withdrawal(), g.own
	}
	return "", reach{}
}

// findRenamed says why a table that has never been exposed could be a guarded one under a new name,
// or returns "". Most sources know a table by its name alone.
func (o *overlaps) findRenamed(source *sourceRow) string {
	columns := Schema(source.Described.Columns).Names()
	for _, g := range o.guarded {
		old := Schema(g.source.Described.Columns).Names()
		// A file's columns are not known, so one that was hidden would hold back new files for ever.
		if g.source.Gone && slices.Equal(old, columns) && (len(old) > 0 || g.withdrawal() == "") {
			return fmt.Sprintf("it could be %s under a new name, which has gone from the source and was not for the whole space", g.Name)
		}
	}
	return ""
}
