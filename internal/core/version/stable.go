package version

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// ObjectName is a stable name, which is stored as schema.table, as the warehouse takes it.
func ObjectName(object string) warehouse.Name {
	schema, table, _ := strings.Cut(object, ".")
	return warehouse.Name{Schema: schema, Table: table}
}

// target is what a stable name should show. Its zero value means that the name should not exist.
type target struct {
	relation warehouse.Relation
	version  *meta.Version
	// detail goes in the view's mark, so that the warehouse itself says what each name shows.
	detail string
	// unknown is set when the table's origin is not open in this process, so its name is left alone.
	unknown bool
}

func (m *Manager) targetOf(ctx context.Context, t *meta.Table, w authz.Restrictions) (target, error) {
	if t == nil || t.State != catalogtype.Active || t.Version == 0 {
		return target{}, nil
	}
	v, shared, err := m.currentVersion(ctx, t, w)
	if err != nil || v.State != catalogtype.Kept || len(w.Over(t.ID, v.Provenance)) > 0 {
		return target{}, err
	}
	if wide, err := m.names.TooWide(ctx, t, v); err != nil || wide {
		// Only the origin can tell for sure, so without it the name is left alone.
		_, unopened := m.origins.Find(t.Origin)
		return target{unknown: unopened != nil && len(v.KeptOut) == 0}, err
	}
	relation := m.unlessDamaged(v)
	if len(v.Segments) == 0 {
		pointer, ok := origin.As[origin.Pointer](m.origins, t.Origin)
		if !ok {
			return target{unknown: true}, nil
		}
		current, err := pointer.Current(ctx, t.Public(access.Read))
		if err != nil || current == nil {
			return target{}, err
		}
		relation = *current
	}
	relation.Schema, relation.Shared = t.Shape.Descriptions.On(relation.Schema), shared
	encoded, err := json.Marshal(relation)
	sum := sha256.Sum256(encoded)
	return target{relation: relation, version: v, detail: hex.EncodeToString(sum[:16])}, err
}

// unlessDamaged is v's rows for an outside tool. ClickHouse reads a table that has lost its parts as
// empty, so there the view counts the rows first, which takes no scan.
func (m *Manager) unlessDamaged(v *meta.Version) warehouse.Relation {
	if m.meta.Warehouse.Dialect() != warehouse.ClickHouse {
		return v.Relation()
	}
	q := m.meta.Warehouse.Scan(v.Relation())
	const message = "The rows of this table are damaged. Run vintage doctor."
	q.SQL += fmt.Sprintf(" WHERE (SELECT throwIf(ifNull(count(), 0) != %d, '%s') FROM t) = 0", v.RowCount, message)
	return warehouse.Relation{Schema: v.Columns, Query: &q}
}

// currentVersion has only what a target needs. Provenance is slow to decode, and is left out unless there is a restriction to
// check it against. Shared is set if the whole space can read t, and the warehouse has accounts of its own.
func (m *Manager) currentVersion(ctx context.Context, t *meta.Table, w authz.Restrictions) (_ *meta.Version, shared bool, _ error) {
	columns := "state, revision, columns, segments, row_count, kept_out"
	if w.Any() {
		columns += ", provenance"
	}
	found, err := store.Query[struct {
		meta.Version `bun:",extend"`
		Shared       bool
	}](ctx, m.db, "SELECT "+columns+`, EXISTS (SELECT 1 FROM vintage_grants WHERE object_id = ?0 AND subject = 'space') AS shared
		FROM vintage_versions WHERE table_id = ?0 AND number = ?1`, t.ID, t.Version)
	if err != nil || len(found) == 0 {
		return nil, false, cmp.Or(err, fault.NotFound("%s has no version %d", t.Name, t.Version))
	}
	return &found[0].Version, found[0].Shared && m.meta.Warehouse.Dialect() == warehouse.ClickHouse, nil
}

// FollowSharing has a table's stable name follow a change to whether its space can read it.
func (m *Manager) FollowSharing(ctx context.Context, tableID string) error {
	if m.meta.Warehouse.Dialect() != warehouse.ClickHouse {
		return nil
	}
	t, err := m.meta.TableByID(ctx, tableID)
	if err == nil && t.Version > 0 {
		m.PointLater(ctx, t.Object)
	}
	return err
}

// targetsAt gives the target of each stable name that a table has. One that cannot be worked out is unknown, and its error is noted.
func (m *Manager) targetsAt(ctx context.Context, tables []meta.Table, failures map[string]error) map[string]target {
	targets, bySpace := map[string]target{}, map[string]authz.Restrictions{}
	for i := range tables {
		t := &tables[i]
		var err error
		w, loaded := bySpace[t.Space]
		if !loaded {
			w, err = m.access.Restrictions(ctx, access.Principal{}, t.Space)
		}
		if err == nil {
			bySpace[t.Space] = w
			targets[t.Object], err = m.targetOf(ctx, t, w)
		}
		if err != nil {
			targets[t.Object], failures[t.Object] = target{unknown: true}, err
		}
	}
	return targets
}

// Point makes a stable name agree with the catalog.
func (m *Manager) Point(ctx context.Context, object string) error {
	return m.PointAll(ctx, object)[object]
}

// PointAll is [Manager.Point] for several names, and returns the error of each that has one.
func (m *Manager) PointAll(ctx context.Context, objects ...string) map[string]error {
	failures := map[string]error{}
	for some := range slices.Chunk(meta.Union(objects, nil), 200) {
		m.pointTogether(ctx, some, failures)
	}
	maps.DeleteFunc(failures, func(_ string, err error) bool { return err == nil })
	return failures
}

// pointTogether looks again after each change, since another process may have committed and pointed in between.
func (m *Manager) pointTogether(ctx context.Context, objects []string, failures map[string]error) {
	for applied := map[string]string{}; len(objects) > 0; {
		tables, err := store.Select[meta.Table](ctx, m.db, "object IN (?) AND object <> ''", store.In(objects))
		if err != nil {
			for _, object := range objects {
				failures[object] = err
			}
			return
		}
		wanted := m.targetsAt(ctx, tables, failures)
		objects = slices.DeleteFunc(objects, func(object string) bool {
			detail, tried := applied[object]
			applied[object] = wanted[object].detail
			return wanted[object].unknown || tried && detail == wanted[object].detail
		})
		m.move(ctx, objects, wanted, failures)
	}
}

// move gives each name its target. If they cannot all move together, each is tried alone, so that one cannot hold up the rest.
func (m *Manager) move(ctx context.Context, objects []string, wanted map[string]target, failures map[string]error) {
	var views []warehouse.View
	for _, object := range objects {
		if want := wanted[object]; want.detail != "" {
			mark := warehouse.Mark{Owner: m.meta.ID, Detail: want.detail}
			views = append(views, warehouse.View{Name: ObjectName(object), Relation: want.relation, Mark: mark})
		}
	}
	moved := len(views) > 1 && m.meta.Warehouse.PointAll(ctx, views) == nil
	var outage error
	for _, object := range objects {
		switch want := wanted[object]; {
		case want.detail != "" && moved:
			failures[object] = nil
		case want.detail == "":
			failures[object] = m.meta.Warehouse.Retire(ctx, ObjectName(object), m.meta.ID)
		case outage != nil:
			failures[object] = outage
		default:
			failures[object] = m.pointAt(ctx, ObjectName(object), want)
		}
		if errors.Is(failures[object], fault.ErrUnavailable) {
			outage = failures[object]
		}
	}
}

// pointAt takes the name away if the rows are damaged, so that it does not go on showing older ones.
func (m *Manager) pointAt(ctx context.Context, name warehouse.Name, want target) error {
	wh := m.meta.Warehouse
	failure := wh.Point(ctx, name, want.relation, warehouse.Mark{Owner: m.meta.ID, Detail: want.detail})
	if failure == nil || errors.Is(failure, fault.ErrUnavailable) {
		return failure
	}
	if damaged, err := m.DamagedAmong(ctx, []meta.Version{*want.version}); err != nil || len(damaged) == 0 {
		return failure
	}
	return wh.Retire(ctx, name, m.meta.ID)
}

// PointLater points stable names once the transaction has committed. A failure is left to recovery.
func (m *Manager) PointLater(ctx context.Context, objects ...string) {
	m.db.AfterCommit(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, meta.CleanupTime)
		defer cancel()
		m.warnOfNames(ctx, m.PointAll(ctx, slices.DeleteFunc(slices.Clone(objects), func(object string) bool { return object == "" })...))
	})
}

func (m *Manager) warnOfNames(ctx context.Context, failures map[string]error) {
	for object, err := range failures {
		m.meta.Logger.WarnContext(ctx, "a stable name was not updated; the next sweep tries again", "name", object, "error", err)
	}
}

// repairStableNames points each name whose mark, among the warehouse's objects, is not what the
// catalog wants.
func (m *Manager) repairStableNames(ctx context.Context, objects []warehouse.Object) error {
	shown := map[string]string{}
	for _, o := range objects {
		if mark, ours := o.ViewMark(); ours && mark.Owner == m.meta.ID {
			shown[o.Name.String()] = mark.Detail
		}
	}
	tables, err := store.Select[meta.Table](ctx, m.db, "object <> ''")
	if err != nil {
		return err
	}
	var wrong []string
	// An error here may be a version swept since the list was read, so pointing looks again.
	unsure := map[string]error{}
	for object, want := range m.targetsAt(ctx, tables, unsure) {
		if unsure[object] != nil || want.detail != shown[object] {
			wrong = append(wrong, object)
		}
		delete(shown, object)
	}
	neighbours := pairing.FindNeighbours(objects)
	for object := range shown {
		if !neighbours.Own(ObjectName(object), m.meta.ID) {
			wrong = append(wrong, object)
		}
	}
	// One name that cannot be moved must not keep up a restricted table's, or stop retention.
	failures := m.PointAll(ctx, wrong...)
	for _, err := range failures {
		if errors.Is(err, fault.ErrUnavailable) || ctx.Err() != nil {
			return err
		}
	}
	m.warnOfNames(ctx, failures)
	return nil
}

// RepairNamesLater follows a change that may move any number of stable names, such as a new restriction.
func (m *Manager) RepairNamesLater(ctx context.Context) {
	m.db.AfterCommit(ctx, func(ctx context.Context) {
		objects, err := m.meta.Warehouse.List(ctx, warehouse.Name{})
		if err == nil {
			err = m.repairStableNames(ctx, objects)
		}
		if err != nil {
			m.meta.Logger.WarnContext(ctx, "stable names were not updated; the next sweep tries again", "error", err)
		}
	})
}

// Suspend stops t's runs and schedule, and has its stable name looked at again. The caller saves t.
func (m *Manager) Suspend(ctx context.Context, t *meta.Table, reason string) error {
	t.DueAt = 0
	m.PointLater(ctx, t.Object)
	return m.leases.StopRuns(ctx, reason, "table_id = ?", t.ID)
}
