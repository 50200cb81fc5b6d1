package managed

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// resolveWriters finds the groups that a declaration names. A list that is written as it was saved
// keeps its groups, whatever they have been renamed to.
func (m *Tables) resolveWriters(ctx context.Context, written []string, saved []writer) ([]writer, error) {
	if slices.EqualFunc(written, saved, func(name string, w writer) bool { return name == w.Written }) {
		return append([]writer{}, saved...), nil
	}
	if len(written) > maxWriters {
		return nil, fault.Invalid("writers", "there are at most %d", maxWriters)
	}
	var faults fault.List
	writers := []writer{}
	for i, name := range written {
		switch group, err := m.ext.Group(ctx, name); {
		case fault.Refused(err):
			faults.Add(fault.Index("writers", i), "there is no group %s", fault.Quote(name))
		case err != nil:
			return nil, err
		case slices.ContainsFunc(writers, func(w writer) bool { return w.ID == group.ID }):
			faults.Add(fault.Index("writers", i), "%s is listed twice", group.Name)
		default:
			writers = append(writers, writer{name, group.ID})
		}
	}
	return writers, faults.Err()
}

// groupName is the id itself for a group that has gone.
func (s *session) groupName(ctx context.Context, id string) (string, error) {
	if name, known := s.groupNames[id]; known {
		return name, nil
	}
	group, err := s.ext.Group(ctx, id)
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

// mayWrite lets an administrator act for any group that the table allows.
func (s *session) mayWrite(group string) bool {
	return s.table.Enabled && s.allowed(group) && (slices.Contains(s.who.Groups, group) || s.who.AdminOf(s.table.Space))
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
	group, err := s.ext.Group(ctx, given)
	if fault.Refused(err) {
		return "", fault.Forbidden("you write to %s as %s, and there is no group %s", s.table.Name, strings.Join(names, " or "), fault.Quote(given))
	}
	if err != nil {
		return "", err
	}
	return group.ID, s.requireWriter(ctx, group.ID)
}
