package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

func objectName(object string) warehouse.Name {
	schema, table, _ := strings.Cut(object, ".")
	return warehouse.Name{Schema: schema, Table: table}
}

// target is what a stable name should show. Its zero value means that the name should not exist.
type target struct {
	relation warehouse.Relation
	version  *versionRow
	// detail goes in the view's mark, so that the warehouse itself says what each name shows.
	detail string
	// unknown is set when the table's origin is not open in this process, so its name is left alone.
	unknown bool
}

func (c *Catalog) targetOf(ctx context.Context, t *tableRow, w walls) (target, error) {
	if t == nil || t.State != Active || t.Version == 0 {
		return target{}, nil
	}
	v, err := c.currentVersion(ctx, t, w)
	if err != nil || v.State != Kept || len(w.around(t.ID, v.Provenance)) > 0 {
		return target{}, err
	}
	if wide, err := c.tooWide(ctx, t, v); err != nil || wide {
		// Only the origin can tell for sure, so without it the name is left alone.
		_, unopened := c.origin(t.Origin)
		return target{unknown: unopened != nil}, err
	}
	relation := c.unlessDamaged(v)
	if len(v.Segments) == 0 {
		pointer, ok := originAs[contract.Pointer[Table]](c, t.Origin)
		if !ok {
			return target{unknown: true}, nil
		}
		current, err := pointer.Current(ctx, t.public(access.Read))
		if err != nil || current == nil {
			return target{}, err
		}
		relation = *current
	}
	encoded, err := json.Marshal(relation)
	sum := sha256.Sum256(encoded)
	return target{relation: relation, version: v, detail: hex.EncodeToString(sum[:16])}, err
}

// unlessDamaged is v's rows for an outside tool. ClickHouse reads a table that has lost its parts as
// empty, so there the view counts the rows first, which takes no scan.
func (c *Catalog) unlessDamaged(v *versionRow) warehouse.Relation {
	if c.wh.Dialect() != warehouse.ClickHouse {
		return v.relation()
	}
	q := c.wh.Scan(v.relation())
	const message = "The rows of this table are damaged. Run vintage doctor."
	q.SQL += fmt.Sprintf(" WHERE (SELECT throwIf(ifNull(count(), 0) != %d, '%s') FROM t) = 0", v.RowCount, message)
	return warehouse.Relation{Schema: v.Columns, Query: &q}
}

// currentVersion has only what a target needs. Provenance is slow to decode, and is left out unless
// there is a wall to check it against.
func (c *Catalog) currentVersion(ctx context.Context, t *tableRow, w walls) (*versionRow, error) {
	if len(w.restricted) == 0 {
		found, err := store.Query[versionRow](ctx, c.db,
			"SELECT state, revision, columns, segments, row_count FROM vintage_versions WHERE table_id = ? AND number = ?", t.ID, t.Version)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			return &found[0], nil
		}
	}
	return c.version(ctx, t, t.Version)
}

func (c *Catalog) targetAt(ctx context.Context, object string) (target, error) {
	t, err := store.Find[tableRow](ctx, c.db, "object = ? AND object <> ''", object)
	if err != nil || t == nil {
		return target{}, err
	}
	w, err := c.loadWalls(ctx, access.Principal{}, t.Space)
	if err != nil {
		return target{}, err
	}
	return c.targetOf(ctx, t, w)
}

// point makes a stable name agree with the catalog. It looks again after each change, since another
// process may have committed and pointed in between.
func (c *Catalog) point(ctx context.Context, object string) error {
	var applied *target
	var failure error
	for {
		want, err := c.targetAt(ctx, object)
		switch {
		case err != nil:
			return err
		case want.unknown || applied != nil && applied.detail == want.detail:
			return failure
		case want.detail == "":
			failure = c.wh.Retire(ctx, objectName(object), c.id)
		default:
			failure = c.pointAt(ctx, objectName(object), want)
		}
		applied = &want
	}
}

// pointAt takes the name away if the rows are damaged, so that it does not go on showing older ones.
func (c *Catalog) pointAt(ctx context.Context, name warehouse.Name, want target) error {
	failure := c.wh.Point(ctx, name, want.relation, warehouse.Mark{Owner: c.id, Detail: want.detail})
	if failure == nil || errors.Is(failure, ErrUnavailable) {
		return failure
	}
	if damaged, err := c.damagedAmong(ctx, []versionRow{*want.version}); err != nil || len(damaged) == 0 {
		return failure
	}
	return c.wh.Retire(ctx, name, c.id)
}

// pointLater points stable names once the transaction has committed. A failure is left to recovery.
func (c *Catalog) pointLater(ctx context.Context, objects ...string) {
	c.db.AfterCommit(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, cleanupTime)
		defer cancel()
		for _, object := range objects {
			if object == "" {
				continue
			}
			if err := c.point(ctx, object); err != nil {
				c.cfg.Logger.WarnContext(ctx, "a stable name was not updated; the next sweep tries again", "name", object, "error", err)
			}
		}
	})
}

// repairStableNames points each name whose mark, among the warehouse's objects, is not what the
// catalog wants.
func (c *Catalog) repairStableNames(ctx context.Context, objects []warehouse.Object) error {
	shown := map[string]string{}
	for _, o := range objects {
		if mark, ours := o.ViewMark(); ours && mark.Owner == c.id {
			shown[o.Name.String()] = mark.Detail
		}
	}
	tables, err := store.Select[tableRow](ctx, c.db, "object <> ''")
	if err != nil {
		return err
	}
	var wrong []string
	wallsOf := map[string]walls{}
	for i := range tables {
		t := &tables[i]
		if _, loaded := wallsOf[t.Space]; !loaded {
			if wallsOf[t.Space], err = c.loadWalls(ctx, access.Principal{}, t.Space); err != nil {
				return err
			}
		}
		// An error here may be a version swept since the list was read, so point looks again.
		if want, err := c.targetOf(ctx, t, wallsOf[t.Space]); err != nil || want.detail != shown[t.Object] {
			wrong = append(wrong, t.Object)
		}
		delete(shown, t.Object)
	}
	for object := range shown {
		wrong = append(wrong, object)
	}
	// One name that cannot be moved must not keep up a walled table's, or stop retention.
	for _, object := range wrong {
		if err := c.point(ctx, object); errors.Is(err, ErrUnavailable) || err != nil && ctx.Err() != nil {
			return err
		} else if err != nil {
			c.cfg.Logger.WarnContext(ctx, "a stable name was not updated; the next sweep tries again", "name", object, "error", err)
		}
	}
	return nil
}

// repairNamesLater follows a change that may move any number of stable names, such as a new wall.
func (c *Catalog) repairNamesLater(ctx context.Context) {
	c.db.AfterCommit(ctx, func(ctx context.Context) {
		objects, err := c.wh.List(ctx, warehouse.Name{})
		if err == nil {
			err = c.repairStableNames(ctx, objects)
		}
		if err != nil {
			c.cfg.Logger.WarnContext(ctx, "stable names were not updated; the next sweep tries again", "error", err)
		}
	})
}

// Repoint brings a table's stable name up to date, for when what its [contract.Pointer] returns has changed.
func (x extension) Repoint(ctx context.Context, table Table) error {
	return x.c.point(ctx, table.StableName)
}
