package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// ShareOptions let a caller preview a share, and then share exactly what the preview showed.
type ShareOptions struct {
	// DryRun says what would open, and opens nothing.
	DryRun bool `json:"dry_run,omitempty" query:"dry_run" doc:"Say what would open, and open nothing."`
	// Expect is the Fingerprint of a dry run. It is a conflict if anything else would now open.
	Expect string `json:"expect,omitempty" query:"expect" doc:"A dry run's fingerprint. Opening anything else is a conflict."`
}

// Share is what sharing a dataset's tables did, or would do.
type Share struct {
	// Tables are those that the caller shares, whether or not any reader lacked them.
	Tables []string `json:"tables"`
	// Opens says who gains what.
	Opens []Opening `json:"opens"`
	// Skipped says why each other table is left as it is.
	Skipped []Skipped `json:"skipped,omitempty"`
	// Fingerprint is a hash of Opens, to give as [ShareOptions.Expect].
	Fingerprint string `json:"fingerprint"`
}

// Opening is the access to one table that a user, a group or the whole space gains.
type Opening struct {
	Table string `json:"table"`
	User  string `json:"user,omitempty"`
	Group string `json:"group,omitempty"`
	Space bool   `json:"space,omitempty"`
	// Releases are numbers. If there are any, only the versions that they pin open, and not the table,
	// whose name may be another's by now.
	Releases []int `json:"releases,omitempty"`
}

// Skipped is a table that sharing leaves as it is.
type Skipped struct {
	Table  string `json:"table"`
	Reason string `json:"reason"`
}

// Share lets all who can now read a dataset read its tables, until they are taken off it. It lowers no
// grant, leaves out what is restricted, and takes manage access to the dataset.
//
// If ref names a dataset, it shares the tables that the caller owns: each member whole, and of a former
// member the versions that releases pin. If ref names a release, as DATASET@LABEL, it shares the
// versions pinned there of every table that the caller manages.
func (r *Releases) Share(ctx context.Context, who access.Principal, ref catalog.Ref, opts ShareOptions) (Share, error) {
	s := &sharer{Releases: r, who: who, share: Share{Tables: []string{}, Opens: []Opening{}}}
	err := r.core.Meta.Attempt(ctx, ref.Space, opts.DryRun, func(ctx context.Context) error {
		share := s.shareDataset
		if _, which := naming.SplitRelease(ref.Name); which != "" {
			share = s.shareRelease
		}
		if err := share(ctx, ref); err != nil {
			return err
		}
		sum := sha256.Sum256([]byte(s.opened.String()))
		s.share.Fingerprint = hex.EncodeToString(sum[:16])
		if opts.Expect != "" && opts.Expect != s.share.Fingerprint {
			message := "the readers or the tables have changed since you looked, so nothing was shared: look again"
			return &catalog.ConflictError{Message: message, Current: s.share}
		}
		return nil
	})
	if err != nil {
		return Share{}, err
	}
	return s.share, nil
}

// sharer carries out one call of [Releases.Share], under the space's lock.
type sharer struct {
	*Releases
	who   access.Principal
	share Share
	// opened repeats the openings by id, since a name can pass to another table or group.
	opened strings.Builder
}

func (s *sharer) shareDataset(ctx context.Context, ref catalog.Ref) error {
	d, err := s.find(ctx, s.who, ref, access.Manage)
	if err != nil {
		return err
	}
	members, err := s.currentMembers(ctx, s.who, d)
	if err != nil {
		return err
	}
	for _, member := range members {
		if err := s.shareMember(ctx, d, member); err != nil {
			return err
		}
	}
	pinned, err := s.pinnedTables(ctx, s.who, d)
	if err != nil {
		return err
	}
	for _, table := range pinned {
		// A member that was skipped stays closed in its releases too.
		skipped := slices.ContainsFunc(members, func(m version.Status) bool { return m.Table.ID == table.ID && s.obstacle(m) != "" })
		if table.Owner != s.who.ID || table.State == catalog.Hidden || skipped {
			continue
		}
		if err := s.sharePins(ctx, d, table); err != nil {
			return err
		}
	}
	return nil
}

// obstacle says why the caller does not share a member, or is empty.
func (s *sharer) obstacle(member version.Status) string {
	if member.Table.Owner != s.who.ID {
		return member.Table.Name + " is for its owner, " + member.Table.Owner + ", to share"
	}
	return candidateOf(member).Reason
}

func (s *sharer) shareMember(ctx context.Context, d *datasetRow, member version.Status) error {
	if reason := s.obstacle(member); reason != "" {
		s.share.Skipped = append(s.share.Skipped, Skipped{member.Table.Name, reason})
		return nil
	}
	made, err := s.core.Access.ShareTable(ctx, s.who, d.ID, member.Table.ID)
	s.addOpenings(pinnedTable{Table: member.Table}, made)
	return err
}

func (s *sharer) shareRelease(ctx context.Context, ref catalog.Ref) error {
	row, err := s.open(ctx, s.who, ref, access.Manage)
	if err != nil {
		return err
	}
	all, err := s.pinnedTables(ctx, s.who, row.parent)
	if err != nil {
		return err
	}
	for _, pin := range row.members {
		if reason := pinObstacle(pin); reason != "" {
			s.share.Skipped = append(s.share.Skipped, Skipped{pin.Table.Name, reason})
			continue
		}
		table := all[slices.IndexFunc(all, func(t pinnedTable) bool { return t.ID == pin.Table.ID })]
		table.shareable = []int{pin.Version.Number}
		if err := s.sharePins(ctx, row.parent, table); err != nil {
			return err
		}
	}
	return nil
}

// pinObstacle says why the caller cannot share a pinned version, or is empty.
func pinObstacle(pin version.Status) string {
	switch name := pin.Table.Name; {
	case !manages(pin):
		return "you need manage access to " + name + ": ask its owner, " + pin.Table.Owner + ", or an administrator"
	case pin.Restricted || !pin.Readable:
		return candidateOf(pin).Reason
	}
	return ""
}

func (s *sharer) sharePins(ctx context.Context, d *datasetRow, table pinnedTable) error {
	if len(table.shareable) == 0 {
		return nil
	}
	made, err := s.core.Access.SharePins(ctx, s.who, d.ID, table.ID, table.shareable)
	s.addOpenings(table, made)
	return err
}

// addOpenings adds the grants that were made on a table to the result.
func (s *sharer) addOpenings(table pinnedTable, made []authz.Share) {
	if !slices.Contains(s.share.Tables, table.Name) {
		s.share.Tables = append(s.share.Tables, table.Name)
	}
	for _, m := range made {
		opening := Opening{Table: table.Name, User: m.To.User, Group: m.To.Group, Space: m.To.Space}
		for _, number := range m.Versions {
			opening.Releases = append(opening.Releases, table.releases[number]...)
		}
		slices.Sort(opening.Releases)
		s.share.Opens = append(s.share.Opens, opening)
		fmt.Fprintf(&s.opened, "%s %q %v\n", table.ID, m.Subject, m.Versions)
	}
}

// pinnedTable is a table, with the versions of it that a dataset's releases pin.
type pinnedTable struct {
	catalog.Table
	// releases has their numbers, by the version that they pin.
	releases map[int][]int
	// shareable are those of the versions that the caller could share.
	shareable []int
}

func (r *Releases) pinnedTables(ctx context.Context, who access.Principal, d *datasetRow) (tables []pinnedTable, _ error) {
	releases, err := store.Query[releaseRow](ctx, r.db,
		"SELECT id, space, number FROM vintage_releases WHERE dataset_id = ? ORDER BY number", d.ID)
	if err != nil {
		return nil, err
	}
	for _, row := range releases {
		pins, err := r.pins(ctx, who, &row)
		if err != nil {
			return nil, err
		}
		for _, pin := range pins {
			at := slices.IndexFunc(tables, func(t pinnedTable) bool { return t.ID == pin.Table.ID })
			if at < 0 {
				at, tables = len(tables), append(tables, pinnedTable{Table: pin.Table, releases: map[int][]int{}})
			}
			table, number := &tables[at], pin.Version.Number
			if table.releases[number] == nil && pinObstacle(pin) == "" {
				table.shareable = append(table.shareable, number)
			}
			table.releases[number] = append(table.releases[number], row.Number)
		}
	}
	return tables, nil
}

// unshareRemoved takes back what sharing gave of those tables in before that are no longer members of
// d. Readers keep the versions that its releases pin. It names the tables that the space lost.
func (r *Releases) unshareRemoved(ctx context.Context, who access.Principal, d *datasetRow, before []string) (unshared []string, _ error) {
	left := slices.DeleteFunc(slices.Clone(before), func(id string) bool { return slices.Contains(d.Members, id) })
	if len(left) == 0 {
		return nil, nil
	}
	pinned, err := r.pinnedTables(ctx, inspector(), d)
	if err != nil {
		return nil, err
	}
	for _, id := range left {
		var versions []int
		if at := slices.IndexFunc(pinned, func(t pinnedTable) bool { return t.ID == id }); at >= 0 {
			versions = slices.Sorted(maps.Keys(pinned[at].releases))
		}
		lost, err := r.core.Access.UnshareTable(ctx, who, d.ID, id, versions)
		if err != nil {
			return nil, err
		}
		unshared = append(unshared, lost...)
	}
	slices.Sort(unshared)
	return unshared, nil
}
