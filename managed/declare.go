package managed

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/jsonomit"
	"github.com/vintage-data/vintage/warehouse"
)

// State says whether a table's log and view are in the warehouse. Records can be written in any state.
type State string

// The states.
const (
	Provisioning State = "provisioning"
	Ready        State = "ready"
	Failed       State = "failed"
)

// Table is a managed table's declaration and present state.
type Table struct {
	// Declaration has names by the naming rule, and its writers as they are now called. It can be
	// changed and passed to [Tables.Change].
	Declaration Declaration `json:"declaration"`
	Revision    int         `json:"revision"`
	State       State       `json:"state"`
	// Error is the warehouse's own, for a table that failed.
	Error string `json:"error,omitempty"`
	// Records counts the current ones.
	Records int64 `json:"records" required:"false"`
	// Unshipped counts the revisions that outside SQL tools may not see yet.
	Unshipped int64 `json:"unshipped" required:"false"`
	// RowsWithheld is set, and both counts are [catalog.Withheld], for an administrator who may not read the records.
	RowsWithheld bool `json:"rows_withheld,omitempty"`
	// WriteAs lists the groups as which the caller can add a record.
	WriteAs []string `json:"write_as"`
	// Unshared is given only by a change that made it private, and names the tables built from it that
	// stopped being shared with the space.
	Unshared []string `json:"unshared,omitempty"`
}

// MarshalJSON leaves out counts that are withheld.
func (t Table) MarshalJSON() ([]byte, error) {
	type plain Table
	return jsonomit.Marshal(plain(t), t.RowsWithheld, "records", "unshipped")
}

// Declare makes a table, whose name must be free. It is for the space's administrators. A failure in
// the warehouse is no error here: see the table's State.
func (m *Tables) Declare(ctx context.Context, who access.Principal, space string, d Declaration, opts catalog.SaveOptions) (Table, error) {
	return m.Change(ctx, who, space, d, catalog.BaseNew, opts)
}

// Change saves a table's declaration over the revision base. For 0 that is the declaration's own
// Revision, and with neither it is whatever is there. It refuses a change that stored records do not
// fit. It is for the space's administrators.
func (m *Tables) Change(
	ctx context.Context, who access.Principal, space string, d Declaration, base int, opts catalog.SaveOptions,
) (Table, error) {
	def, err := m.Definition(ctx, who, space, d)
	if err != nil {
		return Table{}, err
	}
	def.Base = cmp.Or(base, def.Base)
	var table Table
	save := func(ctx context.Context) error {
		saved, err := m.cat.Save(ctx, who, space, def, catalog.SaveOptions{Force: opts.Force})
		if err == nil {
			table, err = m.report(ctx, who, saved.Table.ID)
			table.Unshared = saved.Unshared
		}
		return err
	}
	if opts.DryRun {
		// The report is made before the change is undone.
		err = m.core.Meta.Attempt(ctx, space, true, save)
	} else {
		err = save(ctx)
	}
	return table, err
}

// Table returns a table's declaration and state, to whoever may read its rows.
func (m *Tables) Table(ctx context.Context, who access.Principal, ref catalog.Ref) (Table, error) {
	table, err := m.findReadable(ctx, authz.Reading(who), ref)
	if err != nil {
		return Table{}, err
	}
	report, err := m.report(ctx, authz.Reading(who), table.ID)
	if !who.WritesIn(table.Space) {
		report.WriteAs = []string{}
	}
	return report, err
}

func (m *Tables) report(ctx context.Context, who access.Principal, id string) (Table, error) {
	s, err := m.load(ctx, who, id)
	if err != nil {
		return Table{}, err
	}
	t := Table{
		Revision: s.table.Revision, State: s.row.State, Error: s.row.Failure,
		Records: s.row.Records, Unshipped: max(0, s.row.Position-s.row.Shipped), WriteAs: []string{},
	}
	readable, err := s.readable(ctx)
	if err != nil {
		return Table{}, err
	}
	if !readable {
		t.Records, t.Unshipped, t.RowsWithheld = catalog.Withheld, catalog.Withheld, true
		if t.Error != "" {
			t.Error = "withheld, since it may quote records that you cannot read"
		}
	}
	if t.Declaration, err = s.shownDeclaration(ctx); err != nil {
		return Table{}, err
	}
	if err := s.hideReferences(ctx, t.Declaration); err != nil {
		return Table{}, err
	}
	t.Declaration.Revision, t.Declaration.TableID = s.table.Revision, s.table.ID
	for i, w := range s.row.Writers {
		if s.mayWrite(w.ID) {
			t.WriteAs = append(t.WriteAs, t.Declaration.Writers[i])
		}
	}
	return t, nil
}

// shownDeclaration is the saved declaration with names by the naming rule, and its writers as they are now called.
func (s *session) shownDeclaration(ctx context.Context) (Declaration, error) {
	d := s.decl
	d.Name, d.Label, d.Writers, d.Columns = s.table.Name, s.table.Label, nil, slices.Clone(d.Columns)
	for i, c := range s.columns {
		d.Columns[i].Name, d.Columns[i].Label = c.Name, c.Label
	}
	for _, w := range s.row.Writers {
		name, err := s.groupName(ctx, w.ID)
		if err != nil {
			return Declaration{}, err
		}
		d.Writers = append(d.Writers, name)
	}
	return d, nil
}

// readable reports whether the session's principal, who can see the table, may also read its records.
func (s *session) readable(ctx context.Context) (bool, error) {
	if !s.table.Restricted {
		return true, nil
	}
	statuses, err := s.core.Versions.Inspect(ctx, s.who, s.table.Space, []string{s.table.ID})
	return err == nil && statuses[0].Readable, err
}

// Retry makes one table's log and view in the warehouse, or what is missing of them, and ships its
// records. The outcome is the table's State. It is for the space's administrators.
func (m *Tables) Retry(ctx context.Context, who access.Principal, ref catalog.Ref) (Table, error) {
	table, err := m.cat.Table(ctx, who, ref)
	switch {
	case err != nil:
		return Table{}, err
	case !who.AdminOf(table.Space):
		return Table{}, cmp.Or(who.CheckScope(), errNotAdmin())
	case table.Origin != OriginContributed:
		return Table{}, errNotManaged(table)
	}
	m.provision(ctx, table.ID)
	return m.report(ctx, who, table.ID)
}

func errNotAdmin() error {
	return fault.Forbidden("only an administrator of the space declares, changes or deletes a managed table")
}

// Template is the start of a declaration.
type Template struct {
	// Declaration lacks a name, and writers.
	Declaration Declaration `json:"declaration"`
	// Notes say what did not carry over.
	Notes []string `json:"notes,omitempty"`
}

// Template gives the shape of any table as a declaration. It saves nothing, and is for the space's
// administrators.
func (m *Tables) Template(ctx context.Context, who access.Principal, ref catalog.Ref) (Template, error) {
	who = authz.Reading(who)
	table, err := m.cat.Table(ctx, who, ref)
	switch {
	case err != nil:
		return Template{}, err
	case !who.AdminOf(table.Space):
		return Template{}, errNotAdmin()
	case len(table.Columns) == 0:
		return Template{}, fault.Conflict("the columns of %s are not known until it has run: build it first", table.Name)
	case table.Origin != OriginContributed:
		return templateOf(table), nil
	}
	source, err := m.report(ctx, who, table.ID)
	return Template{Declaration: Declaration{Description: table.Description, Columns: source.Declaration.Columns}}, err
}

func templateOf(table catalog.Table) Template {
	t := Template{Declaration: Declaration{Description: table.Description, Columns: []Column{}}}
	keyed := !slices.ContainsFunc(table.Columns, func(c warehouse.Column) bool {
		return c.Type.Kind == warehouse.Bytes && slices.Contains(table.Key, c.Name)
	})
	for _, c := range table.Columns {
		if c.Type.Kind == warehouse.Bytes {
			t.Notes = append(t.Notes, fmt.Sprintf("the column %s is left out, since a record cannot hold bytes", c.Name))
			continue
		}
		if reserved(c.Name) {
			t.Notes = append(t.Notes, fmt.Sprintf("the column %s needs another name, since the record log has one so called", c.Name))
		}
		t.Declaration.Columns = append(t.Declaration.Columns, Column{
			Name: c.Name, Label: c.Label, Description: c.Description,
			Type: c.Type.Kind.String(), Scale: c.Type.Scale, Key: keyed && slices.Contains(table.Key, c.Name),
		})
	}
	if !keyed {
		t.Notes = append(t.Notes, "the key is left out, since one of its columns is")
	}
	return t
}
