package release

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

const maxMembers = 1000

// Member is a table of a dataset, in its present state.
type Member struct {
	Table  string `json:"table"`
	Origin string `json:"origin"`
	// State may say that it is in the trash, or deleted for good. New releases leave a deleted one out.
	State catalog.TableState `json:"state"`
	// Version is the current one, and 0 if there is none.
	Version int `json:"version"`
	// Readable tells whether the caller may read its rows.
	Readable bool `json:"readable"`
}

// Obstacle is why a table cannot be added to a dataset, or released.
type Obstacle string

// The obstacles.
const (
	Live       Obstacle = "live" // a live table or a view
	Restricted Obstacle = "restricted"
	Unreadable Obstacle = "unreadable" // or there is no such table
	Inactive   Obstacle = "inactive"   // in the trash, or hidden
)

// Candidate is a table that might be added to a dataset.
type Candidate struct {
	Table string `json:"table"`
	// Obstacle and Reason are empty if it can be added.
	Obstacle Obstacle `json:"obstacle,omitempty"`
	Reason   string   `json:"reason,omitempty"`
}

// candidateOf says whether a table can be a member, and if not why.
func candidateOf(s version.Status) Candidate {
	switch name := s.Table.Name; {
	case s.Table.Access == access.None:
		return Candidate{name, Unreadable, "you cannot read " + name + ": ask its owner, " + s.Table.Owner}
	case !s.Table.Stored:
		return Candidate{name, Live, name + " is read live, so it has no version to pin: build a model from it"}
	case s.Restricted:
		return Candidate{name, Restricted, name + " is restricted, or is built from a restricted table"}
	case !s.Readable:
		return Candidate{name, Unreadable, name + " is built from a private table that you cannot read"}
	case s.Table.State == catalog.Trashed:
		return Candidate{name, Inactive, name + " is in the trash: restore it first"}
	case s.Table.State != catalog.Active:
		return Candidate{name, Inactive, name + " is " + string(s.Table.State)}
	default:
		return Candidate{Table: name}
	}
}

// candidate is candidateOf for a table by name. It also returns the table's id, if the caller can see it.
func (r *Releases) candidate(ctx context.Context, who access.Principal, ref catalog.Ref) (Candidate, string, error) {
	table, err := r.cat.Table(ctx, who, ref)
	if errors.Is(err, catalog.ErrNotFound) {
		return Candidate{naming.Name(ref.Name), Unreadable, err.Error()}, "", nil
	}
	if err != nil {
		return Candidate{}, "", err
	}
	statuses, err := r.core.Versions.Inspect(ctx, who, table.Space, []string{table.ID})
	if err != nil {
		return Candidate{}, "", err
	}
	return candidateOf(statuses[0]), table.ID, nil
}

// Candidates says of each table whether the caller could add it to a dataset, and if not why.
func (r *Releases) Candidates(ctx context.Context, who access.Principal, space string, tables ...string) ([]Candidate, error) {
	who = authz.Reading(who)
	space, err := r.core.Access.Enter(ctx, who, space)
	if err := cmp.Or(err, checkMemberCount(len(tables))); err != nil {
		return nil, err
	}
	candidates := make([]Candidate, len(tables))
	for i, name := range tables {
		if candidates[i], _, err = r.candidate(ctx, who, catalog.Ref{Space: space, Name: name}); err != nil {
			return nil, err
		}
	}
	return candidates, nil
}

func checkMemberCount(count int) error {
	if count > maxMembers {
		return fault.TooLarge("a dataset has at most %d members", maxMembers)
	}
	return nil
}

// statusOf finds a table by name, or returns nil.
func statusOf(statuses []version.Status, table string) *version.Status {
	if at := meta.FindAmong(statuses, func(s version.Status) *meta.Table { return s.Row }, table); at >= 0 {
		return &statuses[at]
	}
	return nil
}

// presentMember is statusOf for a list of members that is being saved. There a member's label does not
// stand for it if another table has that name.
func (r *Releases) presentMember(ctx context.Context, d *datasetRow, present []version.Status, text string) (*version.Status, error) {
	old := statusOf(present, text)
	if old == nil || old.Table.Name == text {
		return old, nil
	}
	named, err := r.core.Meta.TableNamed(ctx, d.Space, text)
	if err != nil || named != nil && named.Name != old.Table.Name {
		return nil, err
	}
	return old, nil
}

// reusedName says what the name of a deleted member means, once a new table has it.
type reusedName bool

const (
	keepDeleted    reusedName = false
	replaceDeleted reusedName = true
)

// resolveMembers gives the id for each name, or a fault. A table that is already a member is not
// checked again.
func (r *Releases) resolveMembers(
	ctx context.Context, who access.Principal, d *datasetRow, names []string, reused reusedName, faults *fault.List,
) ([]string, error) {
	if err := checkMemberCount(len(names)); err != nil {
		return nil, err
	}
	present, err := r.core.Versions.Inspect(ctx, who, d.Space, d.Members)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(names))
	for i, name := range names {
		var c Candidate
		old, err := r.presentMember(ctx, d, present, name)
		if err != nil {
			return nil, err
		}
		if old == nil || old.Table.State == catalog.Deleted && reused == replaceDeleted {
			if c, ids[i], err = r.candidate(ctx, who, catalog.Ref{Space: d.Space, Name: name}); err != nil {
				return nil, err
			}
		}
		if old != nil && ids[i] == "" {
			c, ids[i] = Candidate{}, old.Table.ID
		}
		if c.Obstacle != "" {
			faults.Add(fault.Index("members", i), "%s", c.Reason)
		} else if slices.Contains(ids[:i], ids[i]) {
			faults.Add(fault.Index("members", i), "%s is listed twice", naming.Name(name))
		}
	}
	return ids, nil
}

// reusedNames warns of each deleted member whose name belongs to a new table that who can see.
func (r *Releases) reusedNames(ctx context.Context, who access.Principal, dataset Dataset) (warnings []string, _ error) {
	for _, member := range dataset.Members {
		if member.State != catalog.Deleted {
			continue
		}
		_, id, err := r.candidate(ctx, who, catalog.Ref{Space: dataset.Space, Name: member.Table})
		if err != nil {
			return nil, err
		}
		if id != "" {
			warnings = append(warnings, "the member "+member.Table+" was deleted, and releases leave out the new table of that name: "+
				"add it to the dataset if it belongs there")
		}
	}
	return warnings, nil
}

// AddMembers adds all of the tables, or none and says for each why it cannot be added. A table
// replaces a deleted member of its name. It takes edit access.
func (r *Releases) AddMembers(ctx context.Context, who access.Principal, dataset catalog.Ref, tables ...string) (Dataset, error) {
	detail := "added " + strings.Join(tables, ", ")
	return r.changeMembers(ctx, who, dataset, detail, func(ctx context.Context, d *datasetRow, present []version.Status) error {
		var faults fault.List
		ids, err := r.resolveMembers(ctx, who, d, tables, replaceDeleted, &faults)
		if err := cmp.Or(err, faults.Err()); err != nil {
			return err
		}
		for i, id := range ids {
			if old := statusOf(present, tables[i]); old != nil {
				d.Members[slices.Index(d.Members, old.Table.ID)] = id
			} else {
				d.Members = append(d.Members, id)
			}
		}
		return checkMemberCount(len(d.Members))
	})
}

// RemoveMember takes a table out of a dataset. Releases keep it, and those with whom it was shared
// through the dataset keep only that. It takes edit access.
func (r *Releases) RemoveMember(ctx context.Context, who access.Principal, dataset catalog.Ref, table string) (Dataset, error) {
	return r.changeMembers(ctx, who, dataset, "removed "+table, func(_ context.Context, d *datasetRow, present []version.Status) error {
		old := statusOf(present, table)
		if old == nil {
			return fault.NotFound("%s has no member %s", d.resource.Name, fault.Quote(table))
		}
		d.Members = slices.DeleteFunc(d.Members, func(id string) bool { return id == old.Table.ID })
		return nil
	})
}

// changeMembers lets edit change a dataset's members, and saves a revision if it did. The detail is for the audit log.
func (r *Releases) changeMembers(
	ctx context.Context, who access.Principal, ref catalog.Ref, detail string, edit func(context.Context, *datasetRow, []version.Status) error,
) (changed Dataset, err error) {
	err = r.withDataset(ctx, who, ref, access.Edit, func(ctx context.Context, d *datasetRow) error {
		present, err := r.core.Versions.Inspect(ctx, who, d.Space, d.Members)
		if err != nil {
			return err
		}
		before := slices.Clone(d.Members)
		if err := edit(ctx, d, present); err != nil {
			return err
		}
		if !slices.Equal(before, d.Members) {
			if err := r.update(ctx, who, d, before, naming.Storable(detail)); err != nil {
				return err
			}
		}
		changed, err = r.showDataset(ctx, who, d)
		return err
	})
	return changed, err
}

// currentMembers returns a dataset's members, without those deleted for good.
func (r *Releases) currentMembers(ctx context.Context, who access.Principal, d *datasetRow) ([]version.Status, error) {
	statuses, err := r.core.Versions.Inspect(ctx, who, d.Space, d.Members)
	return slices.DeleteFunc(statuses, func(s version.Status) bool { return s.Table.State == catalog.Deleted }), err
}

// checkReadable refuses a dataset that has a member whose rows who may not read.
func (r *Releases) checkReadable(ctx context.Context, who access.Principal, ref catalog.Ref) error {
	dataset, err := r.Dataset(ctx, who, ref)
	var closed []string
	for _, member := range dataset.Members {
		if !member.Readable && member.State == catalog.Active {
			closed = append(closed, member.Table)
		}
	}
	if len(closed) > 0 {
		return fault.Forbidden("access to a dataset is not access to its tables: ask for %s too, "+
			"or ask their owners to share them with the dataset's readers", strings.Join(closed, ", "))
	}
	return err
}
