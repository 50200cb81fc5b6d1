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
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// The columns that the warehouse's copy of a log, and the view of it, have besides those declared.
const (
	columnPosition = "_position"
	// columnRecord is the position at which the record was added.
	columnRecord    = "_record"
	columnRetracted = "_retracted"
	// columnStamp tells an entry from any other that has had its position.
	columnStamp = "_stamp"
	columnRank  = "_rank"
)

// reserved reports whether a name is one of those, or a column that ClickHouse keeps in every table.
// These are refused on any warehouse, since a column that has had a value can never be renamed.
func reserved(name string) bool {
	return slices.Contains([]string{
		columnPosition, columnRecord, columnRetracted, columnStamp, columnRank, "_row_exists", "_block_number", "_block_offset",
	}, name)
}

func logSchema(declared warehouse.Schema) warehouse.Schema {
	return append(warehouse.Schema{
		{Name: columnPosition, Type: warehouse.Type{Kind: warehouse.Integer}},
		{Name: columnRecord, Type: warehouse.Type{Kind: warehouse.Integer}},
		{Name: columnRetracted, Type: warehouse.Type{Kind: warehouse.Boolean}},
		{Name: columnStamp, Type: warehouse.Type{Kind: warehouse.Integer}},
	}, declared...)
}

func (p part) table() warehouse.Name {
	return warehouse.Name{Schema: pairing.StorageSchema, Table: p.Name}
}

func (p part) relation() warehouse.Relation {
	return warehouse.Relation{Schema: logSchema(p.Columns), Tables: []warehouse.Name{p.table()}}
}

// owner is the name under which the catalog keeps the part's table from being swept.
func (p part) owner() string { return "managed " + p.TableID + " " + strconv.Itoa(p.Revision) }

func (p part) has(c warehouse.Column) bool {
	at := p.Columns.Index(c.Name)
	return at >= 0 && p.Columns[at].Type == c.Type
}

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

// copiedThrough returns the position up to which a part's table has every entry after the given one. It
// compares only the last entry with the log's, which is enough because every shipment does so first.
func (m *Tables) copiedThrough(ctx context.Context, p part, after int64) (int64, error) {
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

// appendMissing appends what a part's table lacks. After a gap it appends everything again, since reads ignore repeats.
func (m *Tables) appendMissing(ctx context.Context, p part, after, end int64) error {
	last, err := m.copiedThrough(ctx, p, after)
	if err != nil || last >= end {
		return err
	}
	rows := m.logReader(ctx, p, last, end)
	defer rows.Close()
	_, err = m.wh.Append(ctx, p.table(), rows)
	return err
}

// createPart loads a new table for a part whose own is missing or wrong. If several processes do so
// at once, the first keeps its table.
func (m *Tables) createPart(ctx context.Context, space string, p part, end int64) error {
	lease, err := m.core.Versions.HoldUnchecked(ctx, space)
	if err != nil {
		return err
	}
	defer lease.Close()
	ctx = lease.Context()
	rows := m.logReader(ctx, p, p.Follows, end)
	defer rows.Close()
	stored, err := lease.Load(ctx, rows)
	if err != nil {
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

// logReader reads entries as rows of a part's table. Closing it cannot fail.
func (m *Tables) logReader(ctx context.Context, p part, after, end int64) warehouse.Reader {
	next, stop := iter.Pull2(m.scanLog(ctx, p.TableID, p.Columns, after, end))
	return warehouse.NewReader(logSchema(p.Columns), func() (warehouse.Row, error) {
		e, err, more := next()
		if err != nil || !more {
			return nil, cmp.Or(err, io.EOF)
		}
		own := warehouse.Row{warehouse.IntValue(e.Position), warehouse.IntValue(e.Added), warehouse.BoolValue(e.Retracted), e.stamp()}
		return append(own, e.row...), nil
	}, func() error {
		stop()
		return nil
	})
}
