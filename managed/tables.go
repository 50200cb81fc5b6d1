package managed

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// OriginContributed is the origin of every managed table.
const OriginContributed = "contributed"

// Tables keeps a catalog's managed tables. It is safe for concurrent use.
type Tables struct {
	cat  *catalog.Catalog
	core *core.Parts
	db   *store.DB
	wh   *warehouse.Warehouse
	key  *crypt.Key
	log  *slog.Logger

	writing, shipping queues
}

// Open makes this package's tables in the catalog database, and registers its origin.
func Open(ctx context.Context, cat *catalog.Catalog) (*Tables, error) {
	parts := (*core.Catalog)(cat).Parts()
	m := &Tables{cat: cat, core: parts, db: parts.Meta.DB, wh: parts.Meta.Warehouse, key: parts.Meta.Key(), log: parts.Meta.Logger}
	err := parts.Origins.Register(ctx, origin.Module{
		Name: "managed", Migrations: migrations(), Origins: map[string]origin.Origin{OriginContributed: managedOrigin{m}},
		Tasks: []origin.Task{
			{Name: "ship records", Every: 500 * time.Millisecond, Do: m.shipPending},
			{Name: "check record logs", Every: 5 * time.Minute, Do: m.checkAll},
		},
		Obstacles: m.obstacles, Restored: m.checkAll,
		Importers:   map[string]origin.Importer{kindRecords: m.resumeImport},
		RotateKey:   m.rotateKey,
		DeleteSpace: func(ctx context.Context, space string) error { return m.deleteTables(ctx, "space = ?", space) },
	})
	if err != nil {
		return nil, err
	}
	if err := m.upgradeKeys(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

// Sections are this package's parts of a definition file.
func (m *Tables) Sections() []apply.Section {
	return []apply.Section{section.OfTablesWithWarnings("managed", Declaration.Definition, m.savedReusedNames)}
}

// session is one table, loaded for one principal.
type session struct {
	*Tables
	who     access.Principal
	table   catalog.Table
	row     *tableRow
	decl    Declaration
	columns columns
	refers  []meta.Reference
	// groupNames caches names by id.
	groupNames map[string]string
	// onlyReads is set for a reader or a token with a scope, which who then stands in for.
	onlyReads bool
}

// open loads a table, if who may read its rows.
func (m *Tables) open(ctx context.Context, who access.Principal, ref catalog.Ref) (*session, error) {
	table, err := m.findReadable(ctx, who, ref)
	if err != nil {
		return nil, err
	}
	return m.load(ctx, who, table.ID)
}

// load reads a table's declaration and state. It checks no access.
func (m *Tables) load(ctx context.Context, who access.Principal, id string) (*session, error) {
	table, err := m.core.Meta.TableByID(ctx, id)
	if err != nil {
		return nil, err
	}
	body, err := m.core.Meta.Definition(ctx, table)
	if err != nil {
		return nil, err
	}
	s := &session{Tables: m, who: who, table: table.Public(access.None), refers: table.Shape.Refers, groupNames: map[string]string{}}
	s.decl, s.columns, err = decode(body, table.Columns)
	if err != nil {
		return nil, err
	}
	s.row, err = m.tableRow(ctx, id)
	return s, err
}

// reload is load for a table that was loaded before, as last, which may be nil. The declaration is
// decoded again only if it has changed.
func (m *Tables) reload(ctx context.Context, last *session, now catalog.Table) (*session, error) {
	if last == nil || last.table.ID != now.ID || last.table.Revision != now.Revision || last.table.Enabled != now.Enabled {
		return m.load(ctx, access.Principal{}, now.ID)
	}
	ends, err := store.Query[tableRow](ctx, m.db, "SELECT position, records FROM vintage_managed_tables WHERE table_id = ?", now.ID)
	if err != nil || len(ends) == 0 {
		return nil, cmp.Or(err, errGone())
	}
	last.row.Position, last.row.Records = ends[0].Position, ends[0].Records
	clear(last.groupNames)
	return last, nil
}

func errGone() error { return fault.NotFound("the table no longer exists") }

func errNotManaged(table catalog.Table) error {
	return fault.Conflict("%s is a %s table, and only a managed table has records", table.Name, table.Origin)
}

// findReadable finds a managed table whose rows who may read. The same rules guard its records.
func (m *Tables) findReadable(ctx context.Context, who access.Principal, ref catalog.Ref) (catalog.Table, error) {
	t, level, err := m.core.Access.FindTable(ctx, who, ref, access.Read)
	if err != nil {
		return catalog.Table{}, err
	}
	return t.Public(level), m.checkRecords(ctx, who, t)
}

// checkRecords refuses a table that who can see, but that has no records for them.
func (m *Tables) checkRecords(ctx context.Context, who access.Principal, t *meta.Table) error {
	switch {
	case t.Origin != OriginContributed:
		return errNotManaged(t.Public(access.Read))
	case t.State == catalog.Trashed:
		return fault.Conflict("%s is in the trash: restore it first", t.Name)
	case !t.Restricted:
		return nil // It reads no other table, so no other restriction applies to it.
	}
	return m.core.Access.CheckRows(ctx, who, t)
}
