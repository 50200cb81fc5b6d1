package run

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/store"
)

// earlier is what the build of a job's previous version read, where that differs from what the job reads.
type earlier struct {
	basis *meta.Basis
	// versions and positions are by the input's id. Only a log has a position.
	versions  map[string]*meta.Version
	positions map[string]int64
}

// holds lists the versions, which the job must keep from being swept.
func (e *earlier) holds() (versions []*meta.Version) {
	if e != nil {
		for _, v := range e.versions {
			versions = append(versions, v)
		}
	}
	return versions
}

// notePositions records in the basis how far each log reached, as the version that says so is soon swept.
func notePositions(basis *meta.Basis, inputs []*origin.Source) {
	for _, s := range inputs {
		if s.Stored != nil && len(s.Stored.Segments) == 0 {
			if basis.Positions == nil {
				basis.Positions = map[string]int64{}
			}
			basis.Positions[s.Row.ID] = s.Stored.Position
		}
	}
}

// findEarlier returns what a job of t can go on from, or else why there is nothing. It needs the space's lock.
// A reason names no table, since those who see the run may not know of it.
func (j *job) findEarlier(ctx context.Context, t *meta.Table, inputs []*origin.Source, volatile bool) (*earlier, string, error) {
	last := t.Basis
	switch {
	case t.Version == 0:
		return nil, "", nil
	case j.run.Forced:
		return nil, "it was forced", nil
	case volatile:
		return nil, "it reads a live table or the clock", nil
	case j.Previous == nil || j.Previous.TooWide || last == nil || last.Recipe == "" || last.Made != t.Version:
		return nil, "its current version was restored or erased, or is from before an upgrade", nil
	case last.Revision != j.basis.Revision || !slices.EqualFunc(last.Inputs, j.basis.Inputs, sameDefinition):
		return nil, "its definition, or that of a view that it reads, has changed", nil
	}
	var underViews []*origin.Source
	for _, s := range inputs {
		underViews = append(underViews, origin.Reachable(s.Inputs...)...)
	}
	found := &earlier{last, map[string]*meta.Version{}, map[string]int64{}}
	for i, then := range last.Inputs {
		isInput := func(s *origin.Source) bool { return s.Row.ID == then.ID }
		position, isLog := last.Positions[then.ID]
		switch {
		case then.Version == j.basis.Inputs[i].Version:
			continue
		case slices.ContainsFunc(underViews, isInput):
			return nil, "it reads a changed table through a view", nil
		case isLog:
			found.positions[then.ID] = position
			continue
		}
		v, err := store.Find[meta.Version](ctx, j.executor.db, "table_id = ? AND number = ?", then.ID, then.Version)
		if err != nil {
			return nil, "", err
		}
		if v == nil || v.State != catalogtype.Kept {
			return nil, "a version that it was built from is no longer kept", nil
		}
		found.versions[then.ID] = v
	}
	return found, "", nil
}

func sameDefinition(a, b catalogtype.Input) bool { return a.ID == b.ID && a.Revision == b.Revision }

// offerChanges tells the origin how the inputs have changed since the previous version was built, or why that is unknown.
func (j *job) offerChanges(ctx context.Context) (err error) {
	switch {
	case j.earlier == nil:
		return nil
	case j.PreviousDamaged:
		j.WholeBecause = "its current rows are damaged"
		return nil
	case !j.Previous.Stored.Provenance.SameTables(j.provenance(j.run.Revision)):
		j.WholeBecause = "its rows now come from other tables"
		return nil
	}
	since := &origin.Since{Recipe: j.earlier.basis.Recipe, Changes: map[string]origin.Change{}}
	for _, s := range j.Sources {
		change, known := origin.Change{}, false
		if position, changed := j.earlier.positions[s.Row.ID]; changed {
			if log, isLog := origin.As[origin.Log](j.executor.origins, s.Row.Origin); isLog && position <= s.Version.Position {
				change, err = log.Since(ctx, s, position)
				known = true
			}
		} else if v := j.earlier.versions[s.Row.ID]; v != nil {
			change, known, err = j.changeSince(ctx, v, s.Stored)
		} else {
			continue
		}
		if err != nil || !known {
			j.WholeBecause = "a table that it reads has other columns now, or its earlier version is damaged"
			return err
		}
		since.Changes[s.Row.ID] = change
	}
	j.Since = since
	return nil
}

// changeSince compares two versions by their layouts, and reads no row.
func (j *job) changeSince(ctx context.Context, then, now *meta.Version) (_ origin.Change, known bool, _ error) {
	if now == nil || !then.StoredColumns().Equal(now.StoredColumns()) {
		return origin.Change{}, false, nil
	}
	damaged, err := j.executor.versions.DamagedAmong(ctx, []meta.Version{*then})
	columns := now.StoredColumns()
	added, removed := now.Segments.Since(then.Segments)
	return origin.Change{
		Before: then.Segments.Relation(columns), Added: added.Stacked(columns), Removed: removed.Stacked(columns),
		OtherFacts: !then.Facts.Equal(now.Facts),
	}, len(damaged) == 0, err
}
