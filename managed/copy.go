package managed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	errPartMoved = errors.New("another process changed the log's copy")
	// errDiverged follows a restore of the catalog database from a backup older than the warehouse.
	errDiverged = errors.New("the warehouse has entries that the log does not")
)

func (m *Tables) exists(ctx context.Context, p part) (bool, error) {
	if p.Name == "" {
		return false, nil
	}
	objects, err := m.wh.List(ctx, p.table())
	return len(objects) > 0, err
}

// held returns the position up to which a part's table has every entry after the given one. It
// compares the last with the log's. Every shipment does so first, so that vouches for the others.
func (m *Tables) held(ctx context.Context, p part, after int64) (int64, error) {
	integer := warehouse.Type{Kind: warehouse.Integer}
	rows, err := m.wh.QueryAll(ctx, warehouse.Query{
		SQL: fmt.Sprintf("SELECT CAST(count(DISTINCT %[1]s) AS %[2]s), max(%[1]s), argMax(%[3]s, %[1]s) FROM log WHERE %[1]s > %[4]d",
			columnPosition, m.wh.Dialect().TypeName(integer), columnStamp, after),
		With:   []warehouse.Binding{{Name: "log", Relation: p.relation()}},
		Schema: warehouse.Schema{{Name: "entries", Type: integer}, {Name: "last", Type: integer}, {Name: "stamp", Type: integer}},
	})
	if err != nil || rows[0][0].Int() == 0 {
		return after, err
	}
	count, last := rows[0][0].Int(), rows[0][1].Int()
	switch e, err := store.Find[entry](ctx, m.db, "table_id = ? AND position = ?", p.TableID, last); {
	case err != nil:
		return after, err
	case e == nil || e.stamp() != rows[0][2]:
		return after, errDiverged
	case last != after+count:
		return after, nil
	}
	return last, nil
}

func (e *entry) stamp() warehouse.Value {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %t %s", e.RecordID, e.Revision, e.CreatedAt, e.Retracted, e.Content))
	return warehouse.IntValue(int64(binary.BigEndian.Uint64(sum[:])))
}

// topUp appends what a part's table lacks. After a gap it appends all again, which reads allow for.
func (m *Tables) topUp(ctx context.Context, p part, after, end int64) error {
	held, err := m.held(ctx, p, after)
	if err != nil || held >= end {
		return err
	}
	rows := m.logReader(ctx, p, held, end)
	_, err = m.wh.Append(ctx, p.table(), rows)
	return cmp.Or(err, rows.Close())
}

// create loads a new table for a part that has none, or none that is sound. Of several processes
// that do so at once, the first keeps its table.
func (m *Tables) create(ctx context.Context, space string, p part, end int64) error {
	lease, err := m.core.Versions.HoldUnchecked(ctx, space)
	if err != nil {
		return err
	}
	defer lease.Close()
	ctx = lease.Context()
	rows := m.logReader(ctx, p, p.Follows, end)
	stored, err := lease.Load(ctx, rows)
	if err := cmp.Or(err, rows.Close()); err != nil {
		return err
	}
	return m.core.Meta.Lock(ctx, space, func(ctx context.Context) error {
		won, err := m.db.Exec(ctx, "UPDATE vintage_managed_parts SET name = ? WHERE table_id = ? AND revision = ? AND name = ?",
			stored.Tables[0].Table, p.TableID, p.Revision, p.Name)
		if err != nil || won == 0 {
			return cmp.Or(err, errPartMoved)
		}
		if err := m.core.Meta.Discard(ctx, p.owner()); err != nil {
			return err
		}
		return lease.Keep(ctx, p.owner(), stored.Tables...)
	})
}

// logReader gives entries as a part's table holds them.
func (m *Tables) logReader(ctx context.Context, p part, after, end int64) warehouse.Reader {
	next, stop := iter.Pull2(m.scanLog(ctx, p.TableID, after, end))
	return warehouse.NewReader(logSchema(p.Columns), func() (warehouse.Row, error) {
		e, err, more := next()
		if err != nil || !more {
			return nil, cmp.Or(err, io.EOF)
		}
		row, err := m.decodeRow(e, p.Columns)
		return append(warehouse.Row{warehouse.IntValue(e.Position), warehouse.IntValue(e.Added), warehouse.BoolValue(e.Retracted), e.stamp()}, row...), err
	}, func() error {
		stop()
		return nil
	})
}
