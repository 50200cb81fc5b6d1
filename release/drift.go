package release

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/version"
)

// Change is how a member, a column or a row differs.
type Change string

// The changes.
const (
	Unchanged Change = "unchanged"
	Added     Change = "added"
	Removed   Change = "removed"
	// Changed is used in a diff.
	Changed Change = "changed"
	// Ahead and Behind are used in a [Drift]. A table is behind once an older version is restored.
	Ahead  Change = "ahead"
	Behind Change = "behind"
)

// Drift compares a member's current version with the one that a release pins.
type Drift struct {
	Table  string `json:"table"`
	Change Change `json:"change"`
	// Pinned and Current are versions, and 0 where there is none.
	Pinned  int `json:"pinned,omitempty"`
	Current int `json:"current,omitempty"`
}

// Drift says, by name, how each member has changed since a release. It reads no row.
func (r *Releases) Drift(ctx context.Context, who access.Principal, release catalog.Ref) ([]Drift, error) {
	who = authz.Reading(who)
	row, err := r.open(ctx, who, release, access.Read)
	if err != nil {
		return nil, err
	}
	members, err := r.currentMembers(ctx, who, row.parent)
	if err != nil {
		return nil, err
	}
	return drift(row.members, members), nil
}

// redescribed tells whether a member, or one of its columns, has another description than it was pinned with.
func redescribed(pinned, members []version.Status) bool {
	return slices.ContainsFunc(pinned, func(then version.Status) bool {
		return slices.ContainsFunc(members, func(now version.Status) bool {
			return now.Table.ID == then.Table.ID && (now.Description != then.Description ||
				!slices.Equal(now.Version.Columns, then.Version.Columns) || !slices.Equal(now.Measures, then.Measures))
		})
	})
}

// drift matches tables by id, so a new table with a deleted one's name is another member.
func drift(pinned, members []version.Status) []Drift {
	drifts, at := make([]Drift, len(pinned)), map[string]int{}
	for i, s := range pinned {
		drifts[i], at[s.Table.ID] = Drift{Table: s.Table.Name, Change: Removed, Pinned: s.Version.Number}, i
	}
	for _, s := range members {
		i, was := at[s.Table.ID]
		if !was {
			drifts = append(drifts, Drift{Table: s.Table.Name, Change: Added, Current: s.Version.Number})
			continue
		}
		d := &drifts[i]
		d.Current = s.Version.Number
		switch {
		case d.Current == d.Pinned:
			d.Change = Unchanged
		// A version that was built for a release may have a higher number than a newer one.
		case d.Current > d.Pinned, s.Version.CreatedAt.After(pinned[i].Version.CreatedAt):
			d.Change = Ahead
		default:
			d.Change = Behind
		}
	}
	slices.SortStableFunc(drifts, func(a, b Drift) int { return strings.Compare(a.Table, b.Table) })
	return drifts
}
