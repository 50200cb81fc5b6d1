package define

import (
	"cmp"
	"context"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/resolve"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Editor saves the definitions of one catalog.
type Editor struct {
	// NarrowStored cuts a table's current version down to its new definition, once a save has narrowed it.
	// That takes a run, so package run sets it.
	NarrowStored func(ctx context.Context, who access.Principal, n origin.Narrower, space, tableID string) error

	db       *store.DB
	meta     *meta.Store
	origins  *origin.Registry
	names    *resolve.Names
	access   *authz.Control
	versions *version.Manager
}

// New returns the editor of one catalog.
func New(m *meta.Store, origins *origin.Registry, names *resolve.Names, control *authz.Control, versions *version.Manager) *Editor {
	return &Editor{db: m.DB, meta: m, origins: origins, names: names, access: control, versions: versions}
}

// Table returns one table, even if it is in the trash.
func (e *Editor) Table(ctx context.Context, who access.Principal, ref catalogtype.Ref) (catalogtype.Table, error) {
	t, level, err := e.access.FindTable(ctx, who, ref, access.Read)
	if err != nil {
		return catalogtype.Table{}, err
	}
	table, err := e.withForeignKeys(ctx, who, t, level)
	if err != nil {
		return catalogtype.Table{}, err
	}
	shared, err := e.access.Shared(ctx, t.ID)
	if err != nil {
		return catalogtype.Table{}, err
	}
	table.Private = !shared
	return table, e.markColumns(ctx, t, table)
}

// markColumns says which of a table's columns repeat: as its rows show, or as far as the keys tell for a caller
// who has no rows to go by.
func (e *Editor) markColumns(ctx context.Context, t *meta.Table, shown catalogtype.Table) error {
	if t.Version == 0 || shown.RowsWithheld {
		t.Shape.Facts.Mark(shown.Columns)
		return nil
	}
	versions, err := store.Query[meta.Version](ctx, e.db,
		"SELECT facts FROM vintage_versions WHERE table_id = ? AND number = ?", t.ID, t.Version)
	for _, v := range versions {
		v.Facts.Mark(shown.Columns)
	}
	return err
}

func (e *Editor) withForeignKeys(ctx context.Context, who access.Principal, t *meta.Table, level access.Level) (catalogtype.Table, error) {
	table, err := e.access.ShowTable(ctx, who, t, level)
	if err != nil {
		return catalogtype.Table{}, err
	}
	for _, key := range t.Shape.ForeignKeys {
		if _, _, err := e.access.FindActiveTable(ctx, who, catalogtype.Ref{Space: t.Space, Name: key.Table}, access.Read); err == nil {
			table.ForeignKeys = append(table.ForeignKeys, key)
		} else if !fault.Refused(err) {
			return catalogtype.Table{}, err
		}
	}
	return table, nil
}

// Declared is [Editor.Table] for the name in a definition or an import, so it finds what that would save over.
func (e *Editor) Declared(ctx context.Context, who access.Principal, ref catalogtype.Ref) (catalogtype.Table, error) {
	space, err := e.access.Enter(ctx, who, ref.Space)
	if err != nil {
		return catalogtype.Table{}, err
	}
	t, name, err := e.meta.TableDeclared(ctx, space, ref.Name)
	if err != nil || t == nil {
		return catalogtype.Table{}, cmp.Or(err, meta.NoTable(name))
	}
	return e.Table(ctx, who, catalogtype.Ref{Space: space, Name: name})
}

const maxSearchWords = 20

// Tables lists by name the tables of a space that the caller can see.
func (e *Editor) Tables(
	ctx context.Context, who access.Principal, space string, filter catalogtype.TableFilter, page paging.Request,
) (paging.Page[catalogtype.Table], error) {
	space, err := e.access.Enter(ctx, who, space)
	if err != nil {
		return paging.Page[catalogtype.Table]{}, err
	}
	// Tombstones can share a name.
	type place struct{ Name, ID string }
	window, err := paging.Open(page, place{})
	if err != nil {
		return paging.Page[catalogtype.Table]{}, err
	}
	filter.State = cmp.Or(filter.State, catalogtype.Active)
	if filter.State != catalogtype.Active && filter.State != catalogtype.Trashed && filter.State != catalogtype.Deleted {
		return paging.Page[catalogtype.Table]{}, fault.Invalid("state", "must be active, trashed or deleted")
	}
	words := strings.Fields(strings.ToLower(naming.Storable(filter.Search)))
	if len(words) > maxSearchWords || len(filter.Search) > 1000 {
		return paging.Page[catalogtype.Table]{}, fault.Invalid("search", "has at most %d words and 1000 bytes", maxSearchWords)
	}
	// The index vintage_tables_search serves this, so that only the tables that match are fetched.
	// SQLite tests the terms in order, so the words come first.
	where, args := "space = ? AND state = ?", []any{space, filter.State}
	for _, word := range words {
		where += " AND search LIKE ? ESCAPE '!'"
		args = append(args, "%"+strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(word)+"%")
	}
	for column, value := range map[string]string{"origin": filter.Origin, "owner": filter.Owner} {
		if value != "" {
			where += " AND " + column + " = ?"
			args = append(args, naming.Storable(value))
		}
	}
	where += " AND (name, id) > (?, ?) AND ? ORDER BY name, id LIMIT ?"
	args = append(args, naming.Storable(window.After.Name), naming.Storable(window.After.ID),
		authz.Granted(who, space, "t", access.Read), window.Fetch())
	rows, err := store.Select[meta.Table](ctx, e.db, where, args...)
	if err != nil {
		return paging.Page[catalogtype.Table]{}, err
	}
	levels, err := e.access.TableLevels(ctx, who, rows)
	if err != nil {
		return paging.Page[catalogtype.Table]{}, err
	}
	found := paging.Fill(window, rows, func(t *meta.Table) place { return place{t.Name, t.ID} },
		func(t *meta.Table) catalogtype.Table { return t.Described(levels[t.ID]) })
	shown := make([]*catalogtype.Table, len(found.Items))
	for i := range shown {
		shown[i] = &found.Items[i]
	}
	return found, e.access.WithholdTables(ctx, who, shown...)
}
