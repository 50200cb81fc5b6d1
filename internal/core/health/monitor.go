package health

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Monitor works out the health of one catalog's tables.
type Monitor struct {
	db          *store.DB
	meta        *meta.Store
	access      *authz.Control
	versions    *version.Manager
	definitions *define.Editor
	runs        *run.Executor

	counting Pace
	counts   atomic.Pointer[map[catalogtype.HealthState]int]
}

// New returns the monitor of one catalog.
func New(m *meta.Store, control *authz.Control, versions *version.Manager, editor *define.Editor, runs *run.Executor) *Monitor {
	return &Monitor{db: m.DB, meta: m, access: control, versions: versions, definitions: editor, runs: runs}
}

// Status looks for damage in the tables that who can see, and lists those that are not healthy.
func (m *Monitor) Status(ctx context.Context, who access.Principal, space string) (status catalogtype.Status, err error) {
	if space, err = m.access.Enter(ctx, who, space); err != nil {
		return status, err
	}
	ids, err := m.activeIDs(ctx, space, authz.Granted(who, space, "t", access.Read))
	if err != nil {
		return status, err
	}
	if err = m.meta.Warehouse.Ping(ctx); err == nil {
		err = m.findDamage(ctx, space, ids)
	}
	if status.WarehouseDown = errors.Is(err, fault.ErrUnavailable); err != nil && !status.WarehouseDown {
		return status, err
	}
	e, err := m.explain(ctx, who, space, ids)
	if err != nil {
		return status, err
	}
	status.Tables = []catalogtype.TableHealth{}
	for _, id := range ids {
		n := e.graph[id]
		if n == nil {
			continue
		}
		if n.outdated() {
			status.Outdated = append(status.Outdated, n.Name)
		}
		if health := e.health(n); health.State != "" {
			status.Tables = append(status.Tables, catalogtype.TableHealth{Table: n.Name, Health: health})
		}
	}
	return status, nil
}

// Table is [define.Editor.Table] with the table's health.
func (m *Monitor) Table(ctx context.Context, who access.Principal, ref catalogtype.Ref) (catalogtype.Table, error) {
	table, err := m.definitions.Table(ctx, who, ref)
	if err != nil {
		return table, err
	}
	tables := []catalogtype.Table{table}
	err = m.addHealth(ctx, who, tables)
	return tables[0], err
}

// Tables is [define.Editor.Tables] with each table's health.
func (m *Monitor) Tables(
	ctx context.Context, who access.Principal, space string, filter catalogtype.TableFilter, page paging.Request,
) (paging.Page[catalogtype.Table], error) {
	found, err := m.definitions.Tables(ctx, who, space, filter, page)
	if err != nil || len(found.Items) == 0 {
		return found, err
	}
	return found, m.addHealth(ctx, who, found.Items)
}

func (m *Monitor) addHealth(ctx context.Context, who access.Principal, tables []catalogtype.Table) error {
	ids := make([]string, len(tables))
	for i := range tables {
		ids[i] = tables[i].ID
	}
	e, err := m.explain(ctx, who, tables[0].Space, ids)
	if err != nil {
		return err
	}
	for i, id := range ids {
		if n := e.graph[id]; n != nil {
			tables[i].Health, tables[i].Outdated = e.health(n), n.outdated()
			tables[i].AsOf = max(n.confirmed(), store.At(tables[i].AsOf)).Time()
		}
	}
	return m.addRestriction(ctx, who, e.graph, tables)
}

// activeIDs lists, in the order of their names, the active tables for which a SQL condition holds.
func (m *Monitor) activeIDs(ctx context.Context, space string, condition any) ([]string, error) {
	return store.Query[string](ctx, m.db,
		"SELECT id FROM vintage_tables AS t WHERE space = ? AND state = 'active' AND ? ORDER BY name", space, condition)
}

// eachSpace calls visit with the ids of each space's active tables. A failure in one does not stop the rest.
func (m *Monitor) eachSpace(ctx context.Context, visit func(space string, ids []string) error) error {
	spaces, failures := store.Query[string](ctx, m.db, "SELECT name FROM vintage_spaces")
	for _, space := range spaces {
		ids, err := m.activeIDs(ctx, space, true)
		if err == nil {
			err = visit(space, ids)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
