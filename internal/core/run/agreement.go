package run

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	// maxBases bounds how many of the runs that gave one version are looked at, the latest first.
	maxBases = 100
	// maxDeadEnds bounds the search. Versions that were just built together meet none.
	maxDeadEnds = 1000
)

// Disagreement says why some versions do not belong together. It lists tables by id.
type Disagreement struct {
	// Disputed are the tables of which they come from more than one version.
	Disputed []string
	// Behind are those of the given tables that must be built.
	Behind []string
	// Restored are the tables on the way to those at which an older version was restored. Only a forced build moves them.
	Restored []string
	// Live is set if a disputed table is a live one. Only the builds of one snapshot share a read of it.
	Live bool
}

// Disagreement returns nil if the pinned versions agree: each table that they are or come from, at any depth,
// can be taken at one version. A view counts at the revision of its definition, and each read of a live table as a version.
//
// A build that gives equal rows makes no version, so a version may come from several sets of inputs, and any
// of them will do. The runs' history has them all, also for versions that are past their retention.
func (e *Executor) Disagreement(ctx context.Context, pins []meta.Pin) (*Disagreement, error) {
	a := &agreement{db: e.db, tables: map[string]*meta.Table{}, bases: map[state][][]state{}, chosen: map[string]state{},
		live: map[string]bool{}}
	given := make([]state, len(pins))
	for i, pin := range pins {
		given[i] = state{table: pin.TableID, version: pin.Version}
		a.chosen[pin.TableID] = given[i]
	}
	if agreed, err := a.search(ctx, given); err != nil || agreed {
		return nil, err
	}
	return a.explain(ctx, given)
}

// state is a stored table at a version, a view at a revision, or a live table as one run or snapshot read it.
type state struct {
	table             string
	version, revision int
	read              string
}

func statesOf(inputs []catalogtype.Input) []state {
	states := make([]state, len(inputs))
	for i, input := range inputs {
		states[i] = state{table: input.ID, version: input.Version, revision: input.Revision}
	}
	return states
}

type agreement struct {
	db *store.DB
	// tables has nil for one that has gone.
	tables map[string]*meta.Table
	bases  map[state][][]state
	// live tells, of each input so far that has no versions, whether it is a live table and not a view.
	live map[string]bool
	// chosen has the state at which the search takes each table so far.
	chosen   map[string]state
	deadEnds int
}

// basesOf lists the sets of inputs that are known to give s, the latest first. One that reads nothing has
// one empty set. So has a capture, which reads its inputs at their source.
func (a *agreement) basesOf(ctx context.Context, s state) (bases [][]state, err error) {
	if known := a.bases[s]; known != nil {
		return known, nil
	}
	t, err := store.Find[meta.Table](ctx, a.db, "id = ?", s.table)
	if err != nil {
		return nil, err
	}
	if t != nil && s.version > 0 && !t.Shape.Unbound {
		runs, err := store.Query[meta.Run](ctx, a.db, `SELECT id, snapshot_id, inputs FROM vintage_runs
			WHERE table_id = ? AND version = ? AND state = 'succeeded' ORDER BY id DESC LIMIT ?`, s.table, s.version, maxBases)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			basis, err := a.basisOf(ctx, &run)
			if err != nil {
				return nil, err
			}
			bases = append(bases, basis)
		}
	}
	if bases = slices.CompactFunc(bases, slices.Equal); bases == nil {
		bases = [][]state{nil}
	}
	a.tables[s.table], a.bases[s] = t, bases
	return bases, nil
}

// basisOf is the states at which a run read its inputs.
func (a *agreement) basisOf(ctx context.Context, run *meta.Run) ([]state, error) {
	basis := statesOf(run.Inputs)
	for i, s := range basis {
		if _, known := a.live[s.table]; !known && s.revision > 0 {
			made, err := store.Find[meta.Revision](ctx, a.db, "table_id = ? AND number = ?", s.table, s.revision)
			if err != nil {
				return nil, err
			}
			a.live[s.table] = made != nil && len(made.Inputs) == 0
		}
		if a.live[s.table] {
			basis[i].read = cmp.Or(run.SnapshotID, run.ID)
		}
	}
	return basis, nil
}

// search tells whether each pending state has a basis that fits the chosen states and the others' bases.
// When it fails, it leaves the chosen states as they were.
func (a *agreement) search(ctx context.Context, pending []state) (bool, error) {
	if len(pending) == 0 {
		return true, nil
	}
	next, bases, err := a.mostConstrained(ctx, pending)
	if err != nil {
		return false, err
	}
	for _, basis := range bases {
		added := slices.DeleteFunc(slices.Clone(basis), func(input state) bool { return a.chosen[input.table] == input })
		for _, input := range added {
			a.chosen[input.table] = input
		}
		if agreed, err := a.search(ctx, slices.Concat(pending[:next], pending[next+1:], added)); err != nil || agreed {
			return agreed, err
		}
		for _, input := range added {
			delete(a.chosen, input.table)
		}
		if a.deadEnds++; a.deadEnds > maxDeadEnds {
			break
		}
	}
	return false, nil
}

// mostConstrained picks the pending state with the fewest bases that fit, and returns its position and those.
func (a *agreement) mostConstrained(ctx context.Context, pending []state) (position int, fewest [][]state, _ error) {
	contradicts := func(input state) bool {
		chosen, known := a.chosen[input.table]
		return known && chosen != input
	}
	for i, s := range pending {
		bases, err := a.basesOf(ctx, s)
		if err != nil {
			return 0, nil, err
		}
		fitting := slices.DeleteFunc(slices.Clone(bases), func(basis []state) bool { return slices.ContainsFunc(basis, contradicts) })
		if i == 0 || len(fitting) < len(fewest) {
			position, fewest = i, fitting
		}
		if len(fewest) <= 1 {
			break
		}
	}
	return position, fewest, nil
}

// explain goes by each version's latest basis. A given table is behind if it comes from a disputed one at
// another state than the present.
func (a *agreement) explain(ctx context.Context, given []state) (*Disagreement, error) {
	ancestries, seen, disputed := make([]map[state]bool, len(given)), map[string]state{}, map[string]bool{}
	for i, s := range given {
		ancestries[i] = map[state]bool{}
		if err := a.addAncestry(ctx, s, ancestries[i]); err != nil {
			return nil, err
		}
		for ancestor := range ancestries[i] {
			if other, known := seen[ancestor.table]; known && other != ancestor {
				disputed[ancestor.table] = true
			}
			seen[ancestor.table] = ancestor
		}
	}
	d := &Disagreement{Disputed: slices.Sorted(maps.Keys(disputed))}
	d.Live = slices.ContainsFunc(d.Disputed, func(id string) bool { return a.live[id] })
	for i, s := range given {
		ancestors := slices.Collect(maps.Keys(ancestries[i]))
		if !slices.ContainsFunc(ancestors, func(ancestor state) bool { return disputed[ancestor.table] && !a.isPresent(ancestor) }) {
			continue
		}
		d.Behind = append(d.Behind, s.table)
		for _, ancestor := range ancestors {
			if a.wasRestored(ancestor) {
				d.Restored = meta.Union(d.Restored, []string{ancestor.table})
			}
		}
	}
	return d, nil
}

// addAncestry adds s and all that it comes from.
func (a *agreement) addAncestry(ctx context.Context, s state, ancestry map[state]bool) error {
	if ancestry[s] {
		return nil
	}
	ancestry[s] = true
	bases, err := a.basesOf(ctx, s)
	for i := 0; err == nil && i < len(bases[0]); i++ {
		err = a.addAncestry(ctx, bases[0][i], ancestry)
	}
	return err
}

// isPresent tells whether s is the state that was given for its table, or else the one that the table is in.
func (a *agreement) isPresent(s state) bool {
	if given, known := a.chosen[s.table]; known {
		return given == s
	}
	t := a.tables[s.table]
	if t != nil && t.Shape.Live {
		return s.read == "" && s.revision == t.RowsRevision
	}
	return t != nil && s.version == t.Version
}

// wasRestored tells whether s is current, and is taken to be up to date with inputs that no run made it from.
func (a *agreement) wasRestored(s state) bool {
	t := a.tables[s.table]
	if t == nil || t.Basis == nil || t.Shape.Unbound || t.Version != s.version {
		return false
	}
	inputs := statesOf(t.Basis.Inputs)
	same := func(read, input state) bool {
		return state{table: read.table, version: read.version, revision: read.revision} == input
	}
	return !slices.ContainsFunc(a.bases[s], func(basis []state) bool { return slices.EqualFunc(basis, inputs, same) })
}
