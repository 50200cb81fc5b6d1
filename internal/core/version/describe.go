package version

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Describe makes the checks of [Manager.Query], and returns the columns that q would have. It reads no row.
func (m *Manager) Describe(ctx context.Context, who access.Principal, q catalogtype.Query, in resolve.Scope) (warehouse.Schema, error) {
	ctx, cancel, err := m.TimeLimit(ctx, who, q.Timeout)
	if err != nil {
		return nil, err
	}
	defer cancel()
	approved, wants, err := m.approve(ctx, who, q, in)
	if err != nil {
		return nil, err
	}
	sources, err := m.resolveUnheld(ctx, who, q.Space, wants)
	if err != nil {
		return nil, m.explainUnknown(ctx, who, q, wants, err)
	}
	for i, s := range sources {
		approved.With = append(approved.With, warehouse.Binding{Name: wants[i].Table, Relation: warehouse.Relation{Schema: columnsOf(s)}})
	}
	columns, err := m.meta.Warehouse.Describe(ctx, approved)
	return columns, fault.At("sql", err)
}

// resolveUnheld resolves and checks tables whose rows will not be read, so it needs no lock and no lease.
func (m *Manager) resolveUnheld(ctx context.Context, who access.Principal, space string, wants []Want) ([]*origin.Source, error) {
	space, err := m.access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	sources, _, err := m.resolveAll(ctx, m.access.In(planAmong(wants)).For(who, space), space, wants)
	return sources, err
}

func columnsOf(s *origin.Source) warehouse.Schema {
	if s.Stored != nil {
		return s.Stored.Columns
	}
	return s.Table.Columns
}

// Columns returns those that a query in a scope finds in a table, if who may read its rows.
func (m *Manager) Columns(ctx context.Context, who access.Principal, ref catalogtype.Ref, in resolve.Scope) (warehouse.Schema, error) {
	if err := CheckTableInSQL(ref.Name); err != nil {
		return nil, err
	}
	sources, err := m.resolveUnheld(ctx, who, ref.Space, []Want{{Table: ref.Name, In: in}})
	if err != nil {
		return nil, err
	}
	return slices.Clone(columnsOf(sources[0])), nil
}

// Schemas lists by name the tables of a space that who can see, at their current versions.
func (m *Manager) Schemas(ctx context.Context, who access.Principal, space string) ([]catalogtype.TableSchema, error) {
	space, err := m.access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	rows, err := store.Select[meta.Table](ctx, m.db, "space = ? AND state = ? AND ? ORDER BY name",
		space, catalogtype.Active, authz.Granted(who, space, "t", access.Read))
	if err != nil {
		return nil, err
	}
	versions, err := store.Query[meta.Version](ctx, m.db, `SELECT v.table_id, v.number, v.revision, v.columns, v.key_columns, v.kept_out
		FROM vintage_tables AS t JOIN vintage_versions AS v ON v.table_id = t.id AND v.number = t.version WHERE t.space = ?`, space)
	if err != nil {
		return nil, err
	}
	current := map[string]*meta.Version{}
	for i, v := range versions {
		current[v.TableID] = &versions[i]
	}
	shown := make([]*catalogtype.Table, len(rows))
	for i := range rows {
		shown[i] = new(rows[i].Public(access.Read))
	}
	if err := m.access.WithholdTables(ctx, who, shown...); err != nil {
		return nil, err
	}
	schemas := make([]catalogtype.TableSchema, len(rows))
	for i, t := range shown {
		// The columns of a version that cannot be read may be ones that have since been hidden.
		if v := current[t.ID]; v != nil && !t.RowsWithheld {
			if wide, err := m.names.TooWide(ctx, &rows[i], v); err != nil {
				return nil, err
			} else if !wide {
				t.Columns, t.Key = v.Columns, v.KeyColumns
			}
		}
		schemas[i] = catalogtype.TableSchema{
			ID: t.ID, Name: t.Name, Description: t.Description, Owner: t.Owner, Stored: t.Stored, Rows: t.Rows,
			Columns: rows[i].Shape.Descriptions.On(t.Columns), Key: t.Key, ForeignKeys: rows[i].Shape.ForeignKeys,
		}
	}
	return keepJoinable(schemas), nil
}

// PinnedSchemas is [Manager.Schemas] for the versions that a holder has pinned.
func (m *Manager) PinnedSchemas(ctx context.Context, who access.Principal, space, holder string) ([]catalogtype.TableSchema, error) {
	pins, err := m.InspectPins(ctx, who, space, holder)
	var schemas []catalogtype.TableSchema
	for _, s := range pins {
		if s.Table.Access == access.None {
			continue
		}
		rows := s.Version.Rows
		if !s.Readable {
			rows = catalogtype.Withheld
		}
		schemas = append(schemas, catalogtype.TableSchema{
			ID: s.Table.ID, Name: s.Table.Name, Description: s.Description, Owner: s.Table.Owner, Stored: true, Rows: rows,
			Columns: s.Version.Columns, Key: s.Version.Key, ForeignKeys: s.Row.Shape.ForeignKeys,
		})
	}
	return keepJoinable(schemas), err
}

// keepJoinable drops each foreign key that names a table or a column that is not listed.
func keepJoinable(schemas []catalogtype.TableSchema) []catalogtype.TableSchema {
	columns := map[string]warehouse.Schema{}
	for _, s := range schemas {
		columns[s.Name] = s.Columns
	}
	for i, s := range schemas {
		schemas[i].ForeignKeys = slices.DeleteFunc(slices.Clone(s.ForeignKeys), func(key warehouse.ForeignKey) bool {
			_, from := s.Columns.Select(key.Columns...)
			_, to := columns[key.Table].Select(key.References...)
			return cmp.Or(from, to) != nil
		})
	}
	return schemas
}
