package managed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/fault"
)

// resolveWriters finds the groups that a declaration names. A name that was saved keeps its group,
// whatever has the name now, unless the list names that group in another way too.
func (m *Tables) resolveWriters(ctx context.Context, written []string, saved []writer) ([]writer, error) {
	if len(written) > maxWriters {
		return nil, fault.Invalid("writers", "there are at most %d", maxWriters)
	}
	now, err := m.groupIDs(ctx, written)
	if err != nil {
		return nil, err
	}
	var faults fault.List
	writers := []writer{}
	for i, name := range written {
		id := now[i]
		if was := savedID(saved, name); was != "" && (id == "" || !namedAnew(was, written, now, saved)) {
			id = was
		}
		switch {
		case id == "":
			faults.Add(fault.Index("writers", i), "there is no group %s", fault.Quote(name))
		case slices.ContainsFunc(writers, func(w writer) bool { return w.ID == id }):
			faults.Add(fault.Index("writers", i), "%s names a group that is listed already", name)
		default:
			writers = append(writers, writer{name, id})
		}
	}
	return writers, faults.Err()
}

// groupIDs gives the id of the group that each name means now, or "" if there is none.
func (m *Tables) groupIDs(ctx context.Context, names []string) ([]string, error) {
	ids := make([]string, len(names))
	for i, name := range names {
		group, err := m.core.Access.Group(ctx, name)
		if err != nil && !fault.Refused(err) {
			return nil, err
		}
		ids[i] = group.ID
	}
	return ids, nil
}

// savedID is the group that a name meant when it was saved, or "".
func savedID(saved []writer, name string) string {
	if at := slices.IndexFunc(saved, func(w writer) bool { return w.Written == name }); at >= 0 {
		return saved[at].ID
	}
	return ""
}

// namedAnew reports whether a name that is new to the list means the group.
func namedAnew(id string, written, now []string, saved []writer) bool {
	for i, name := range written {
		if now[i] == id && savedID(saved, name) == "" {
			return true
		}
	}
	return false
}

// Definition is d as the catalog saves it, with each writer meaning the group that has its name now.
// In [Declaration.Definition], as in a file, a name that was saved before keeps the group that it meant.
func (m *Tables) Definition(ctx context.Context, who access.Principal, space string, d Declaration) (catalog.Definition, error) {
	writers, err := m.presentWriters(ctx, who, catalog.Ref{Space: space, Name: d.Name}, d.Writers)
	if err != nil {
		return catalog.Definition{}, err
	}
	d.Writers = writers
	return d.Definition()
}

// presentWriters replaces each saved name that has passed to another group with that group's id.
func (m *Tables) presentWriters(ctx context.Context, who access.Principal, table catalog.Ref, written []string) ([]string, error) {
	t, err := m.cat.Table(ctx, who, table)
	if fault.Refused(err) || err == nil && t.Origin != OriginContributed || len(written) > maxWriters {
		return written, nil // Saving makes the table, or says what is wrong.
	}
	if err != nil {
		return nil, err
	}
	row, err := m.tableRow(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	now, err := m.groupIDs(ctx, written)
	if err != nil {
		return nil, err
	}
	written = slices.Clone(written)
	for i, name := range written {
		if was := savedID(row.Writers, name); was != "" && now[i] != "" && was != now[i] {
			written[i] = now[i]
		}
	}
	return written, nil
}

// reusedNames warns of each writer whose name has passed to another group.
func (m *Tables) reusedNames(ctx context.Context, writers []writer) (warnings []string, _ error) {
	for _, w := range writers {
		group, err := m.core.Access.Group(ctx, w.Written)
		if err != nil && !fault.Refused(err) {
			return nil, err
		}
		if err == nil && group.ID != w.ID {
			warnings = append(warnings, fmt.Sprintf("the writer %s is still the group that first had that name: "+
				"to mean the one that has it now, write its id, %s", w.Written, group.ID))
		}
	}
	return warnings, nil
}

// savedReusedNames is reusedNames for a table's saved writers.
func (m *Tables) savedReusedNames(ctx context.Context, tableID string) ([]string, error) {
	row, err := m.tableRow(ctx, tableID)
	if err != nil {
		return nil, err
	}
	return m.reusedNames(ctx, row.Writers)
}

// groupName returns a group's present name, or its id if it has been deleted.
func (s *session) groupName(ctx context.Context, id string) (string, error) {
	if name, known := s.groupNames[id]; known {
		return name, nil
	}
	group, err := s.core.Access.Group(ctx, id)
	if fault.Refused(err) {
		group.Name, err = id, nil
	}
	if err == nil {
		s.groupNames[id] = group.Name
	}
	return group.Name, err
}

func (s *session) allowed(group string) bool {
	return slices.ContainsFunc(s.row.Writers, func(w writer) bool { return w.ID == group })
}

// mayWrite reports whether the caller writes as a group. An administrator writes as any that the table allows.
func (s *session) mayWrite(group string) bool {
	return !s.onlyReads && s.table.Enabled && s.allowed(group) &&
		(slices.Contains(s.who.Groups, group) || s.who.AdminOf(s.table.Space))
}

// openToRead is open for an operation that changes nothing, and says truly what who could change.
func (m *Tables) openToRead(ctx context.Context, who access.Principal, ref catalog.Ref) (*session, error) {
	s, err := m.open(ctx, authz.Reading(who), ref)
	if err == nil {
		s.onlyReads = !who.WritesIn(s.table.Space)
	}
	return s, err
}

// requireWriter is mayWrite with the reason for a refusal.
func (s *session) requireWriter(ctx context.Context, group string) error {
	if s.mayWrite(group) {
		return nil
	}
	switch name, err := s.groupName(ctx, group); {
	case err != nil:
		return err
	case !s.table.Enabled:
		return s.errDisabled()
	case !s.allowed(group):
		return fault.Forbidden("the group %s is not among the writers of %s: an administrator can add it", name, s.table.Name)
	default:
		return fault.Forbidden("only a member of the group %s writes its records", name)
	}
}

func (s *session) errDisabled() error {
	return fault.Conflict("%s is disabled, so its records cannot change: enable it first", s.table.Name)
}

// groupFor returns the id of the group as which the caller adds records. It need not be given if
// there is only one that it could be.
func (s *session) groupFor(ctx context.Context, given string) (string, error) {
	if !s.table.Enabled {
		return "", s.errDisabled()
	}
	var ids, names []string
	for _, w := range s.row.Writers {
		if !s.mayWrite(w.ID) {
			continue
		}
		name, err := s.groupName(ctx, w.ID)
		if err != nil || given == w.ID || given == name {
			return w.ID, err
		}
		ids, names = append(ids, w.ID), append(names, name)
	}
	switch {
	case len(ids) == 0:
		return "", fault.Forbidden("you are in no group that writes to %s: ask an administrator", s.table.Name)
	case given == "" && len(ids) == 1:
		return ids[0], nil
	case given == "":
		return "", fault.Invalid("group", "is required, as one of %s", strings.Join(names, ", "))
	}
	group, err := s.core.Access.Group(ctx, given)
	if fault.Refused(err) {
		own := strings.Join(names, " or ")
		return "", fault.Forbidden("you write to %s as %s, and there is no group %s", s.table.Name, own, fault.Quote(given))
	}
	if err != nil {
		return "", err
	}
	return group.ID, s.requireWriter(ctx, group.ID)
}
