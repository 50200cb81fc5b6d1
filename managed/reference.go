package managed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// This file checks references when they are declared. The table referred to is no input: no row comes from it,
// and it may be built from this one.

// Reference names a column of a stored table in the same space.
type Reference struct {
	// Table may be the one that is declared.
	Table string `json:"table"`
	// Column is named like the one that refers to it when empty. In a managed table it must be the whole key.
	Column string `json:"column,omitempty"`
}

// linkReferences resolves the references of a proposal's columns.
func linkReferences(ctx context.Context, p *origin.Proposal, d Declaration, cs columns) (refers []meta.Reference, _ error) {
	var faults fault.List
	for i, declared := range d.Columns {
		if declared.Reference == nil {
			continue
		}
		field, wanted := fault.Index("columns", i)+".reference", cmp.Or(declared.Reference.Column, declared.Name)
		other, err := referredBy(ctx, p, cs, declared.Reference.Table)
		if err != nil {
			faults.Merge(field+".table", err)
			continue
		}
		if !other.Pending {
			wanted, err = referredColumn(cs[i], other.Table, wanted)
			faults.Merge(field, err)
		} else if found, err := other.Columns.Find(wanted); err == nil {
			wanted = found.Name
		}
		refers = append(refers, meta.Reference{Field: field, Columns: []string{cs[i].Name}, Table: other.Name, References: []string{wanted}})
	}
	return refers, faults.Err()
}

func referredBy(ctx context.Context, p *origin.Proposal, own columns, name string) (origin.Referred, error) {
	switch {
	case strings.TrimSpace(name) == "":
		return origin.Referred{}, fault.Invalid("", "a table is required")
	case naming.Name(name) != p.Name:
		other, err := p.Referred(ctx, name)
		if err != nil || other.Name != p.Name {
			return other, err
		}
	}
	itself := catalog.Table{Name: p.Name, Origin: OriginContributed, Stored: true, Columns: own.schema(), Key: own.key()}
	return origin.Referred{Table: itself}, nil
}

// referredColumn returns the name of the column of other that text means, if c may refer to it.
func referredColumn(c column, other catalog.Table, text string) (string, error) {
	switch found, err := other.Columns.Find(text); {
	case !other.Stored:
		return "", fault.Invalid("table", "%s stores no rows: refer to a model or a capture of it", other.Name)
	case len(other.Columns) == 0:
		return "", fault.Invalid("table", "the columns of %s are not known until it has run: build it first", other.Name)
	case err != nil:
		return "", fault.At("column", err)
	case other.Origin == OriginContributed && !slices.Equal(other.Key, []string{found.Name}):
		return "", fault.Invalid("column", "%s is a managed table, so a reference is to its key: make %s its one key column",
			other.Name, found.Name)
	case found.Type.Kind != c.Type.Kind:
		return "", fault.Invalid("column", "%s is %s, and %s of %s is %s", c.Name, c.Type, found.Name, other.Name, found.Type)
	case c.Type.Kind == warehouse.Float:
		return "", fault.Invalid("", "floats do not match exactly, so a float cannot be a reference")
	default:
		return found.Name, nil
	}
}

// checkNewReferences checks the current records against the references that the saved declaration lacks.
func (s *session) checkNewReferences(ctx context.Context, next columns, refers []meta.Reference) error {
	var faults fault.List
	for _, r := range refers {
		if slices.ContainsFunc(s.refers, r.SameRule) {
			continue
		}
		if err := s.requireReadable(ctx); err != nil {
			return err
		}
		c := next[next.index(r.Columns[0])]
		holders, values, err := s.recordsByValue(ctx, s.table.ID, c.Column)
		if err != nil {
			return err
		}
		found, err := s.findDeclared(ctx, r, values)
		if errors.Is(err, fault.ErrConflict) {
			faults.Add(r.Field, "the records cannot be checked: %v", err)
			continue
		} else if err != nil {
			return err
		}
		if at := slices.IndexFunc(values, func(v warehouse.Value) bool { return !found[v] }); at >= 0 {
			faults.Add(r.Field, "record %s would no longer be valid (%s: %v): edit it first",
				holders[values[at]][0], c.Name, errUnmatched(r, values[at]))
		}
	}
	return faults.Err()
}

// findDeclared is findValues for a reference that is being declared, whose table may be saved only later.
func (s *session) findDeclared(ctx context.Context, r meta.Reference, values []warehouse.Value) (map[warehouse.Value]bool, error) {
	other, err := s.core.Meta.TableNamed(ctx, s.table.Space, r.Table)
	if err != nil || other == nil || len(values) == 0 {
		return nil, err
	}
	if _, err := s.readableTarget(ctx, r); err != nil {
		return nil, err
	}
	return s.findValues(ctx, other, r.References[0], values)
}

// checkKeyKept refuses another key while a managed table refers to the present one.
func (s *session) checkKeyKept(ctx context.Context, next columns) error {
	if sameMembers(s.columns.key(), next.key()) {
		return nil
	}
	others, err := s.managedReferrers(ctx)
	if err == nil && len(others) > 0 {
		return fault.Invalid("columns", "the key cannot change, since the managed table %s refers to it: remove that reference first",
			others[0].Name)
	}
	return err
}

// managedReferrers lists the other managed tables that refer to this one, those in the trash too.
func (s *session) managedReferrers(ctx context.Context) ([]meta.Table, error) {
	tables, err := s.core.Meta.ReferringTo(ctx, s.table.ID)
	return slices.DeleteFunc(tables, func(t meta.Table) bool { return t.Origin != OriginContributed }), err
}

// hideReferences takes from a declaration the references to tables that the session's principal cannot see.
func (s *session) hideReferences(ctx context.Context, d Declaration) error {
	for _, r := range s.refers {
		_, err := s.cat.Table(ctx, s.who, catalog.Ref{Space: s.table.Space, Name: r.Table})
		if err != nil && !fault.Refused(err) {
			return err
		}
		if err != nil && !s.who.AdminOf(s.table.Space) {
			d.Columns[s.columns.index(r.Columns[0])].Reference = nil
		}
	}
	return nil
}
