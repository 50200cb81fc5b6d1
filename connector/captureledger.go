package connector

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// ledger is a warehouse table of the source's rows that an appending capture has had, but does not hold as they
// now are: they were trimmed, or were captured under an earlier query. It has each one's cursor and a fingerprint,
// and drops an entry when the source drops the row.
type ledger struct {
	Table  warehouse.Name   `json:"table"`
	Rows   int64            `json:"rows"`
	Cursor warehouse.Column `json:"cursor"`
	// Columns are those that the fingerprints cover.
	Columns []string `json:"columns"`
}

func ledgerOwner(tableID string) string { return "capture " + tableID }

// ledgerSchema has the cursor, the fingerprint, and whether the capture holds the row in an earlier form.
func ledgerSchema(cursor warehouse.Type) warehouse.Schema {
	return warehouse.Schema{{Name: "place", Type: cursor}, textColumn("fingerprint"), flagColumn("held")}
}

func flagColumn(name string) warehouse.Column {
	return warehouse.Column{Name: name, Type: warehouse.Type{Kind: warehouse.Boolean}}
}

func textColumn(name string) warehouse.Column {
	return warehouse.Column{Name: name, Type: warehouse.Type{Kind: warehouse.String}}
}

// openedLedger is a ledger during one run.
type openedLedger struct {
	*sets
	last *ledger
	next ledger
	// absent are the source's rows that the capture does not hold. They have two more columns: known is the
	// fingerprint as the last ledger has it, and fingerprint as the next one will.
	absent             warehouse.Stored
	known, fingerprint string
	// entries are those in the ranges that were read, under the names that absent has, and held. others are the rest.
	entries warehouse.Stored
	held    string
	others  warehouse.Relation
	// sameCursor says that entries have the present cursor.
	sameCursor bool
}

func (r *captureRun) openLedger(ctx context.Context, in reading, absent warehouse.Stored, identity []string) (*openedLedger, error) {
	s, schema := r.sets, ledgerSchema(in.cursor.Type)
	b := &openedLedger{sets: s, next: ledger{Cursor: in.cursor, Columns: identity}, others: warehouse.Relation{Schema: schema}}
	added := warehouse.Schema{textColumn("known"), textColumn("fingerprint"), flagColumn("held")}
	added = slices.Concat(absent.Schema, added).NormalizeAfter(absent.Schema)[len(absent.Schema):] // The query may have those names.
	b.known, b.fingerprint, b.held = added[0].Name, added[1].Name, added[2].Name
	known := identity
	if r.last != nil && r.last.Ledger != nil {
		b.last, known = r.last.Ledger, r.last.Ledger.Columns
		counts, err := r.wh.CountRows(ctx, []warehouse.Name{b.last.Table})
		if err != nil {
			return nil, err
		}
		if counts[b.last.Table] != b.last.Rows {
			return nil, fault.Damaged("the warehouse has lost its record of the rows that %s has had, so a run would add them again: "+
				"restore a backup, or save it under a new name", r.job.Table.Name)
		}
		all := warehouse.Relation{Schema: ledgerSchema(b.last.Cursor.Type), Tables: []warehouse.Name{b.last.Table}}
		shape := warehouse.Schema{textColumn(b.known), flagColumn(b.held)}
		values := map[string]string{b.known: s.ref("fingerprint"), b.held: s.ref("held")}
		if b.sameCursor = b.last.Cursor.Name == in.cursor.Name; b.sameCursor {
			shape, values[in.cursor.Name] = append(shape, in.cursor), s.ref("place")
		}
		b.entries = s.counted(ctx, s.reshape(in.within(s, all, "place"), shape, values))
		if in.partial {
			b.others = s.where(all, "NOT "+s.inRanges("place", in.ranges))
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	rows, err := r.wh.Query(ctx, r.wh.Scan(absent.Relation))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	schema = slices.Concat(absent.Schema, added[:2])
	b.absent, err = r.job.Load(ctx, fingerprinter{rows, schema, [][]int{positions(schema, known), positions(schema, identity)}})
	return b, err
}

// holdsJust tells whether the last ledger has that many entries in the ranges that were read, in the form of the next.
func (b *openedLedger) holdsJust(rows int64) bool {
	return b.entries.Rows == rows && (b.last == nil || b.sameCursor && slices.Equal(b.last.Columns, b.next.Columns))
}

// rewrite returns the next ledger, or nil for an empty one. It has the absent rows that are not fresh.
// Unmatched are the rows that the capture holds and the source lacks, among which are the earlier forms.
func (b *openedLedger) rewrite(ctx context.Context, fresh, unmatched warehouse.Stored) *ledger {
	entries := func(rows warehouse.Stored, held bool) warehouse.Relation {
		return b.reshape(rows.Relation, b.others.Schema, map[string]string{
			"place": b.ref(b.next.Cursor.Name), "fingerprint": b.ref(b.fingerprint), "held": b.d.Literal(warehouse.BoolValue(held)),
		})
	}
	all, trimmed := b.others, b.minus(ctx, b.absent, fresh.Relation, []string{b.fingerprint})
	if had := trimmed; unmatched.Rows > 0 {
		trimmed = b.minus(ctx, had, unmatched.Relation, []string{b.next.Cursor.Name})
		all = b.union(entries(b.minus(ctx, had, trimmed.Relation, []string{b.fingerprint}), true), all)
	}
	stored := b.store(ctx, b.union(entries(trimmed, false), all))
	if stored.Rows == 0 {
		return nil
	}
	b.next.Table, b.next.Rows = stored.Tables[0], stored.Rows
	return &b.next
}

// keepLedgers claims the run's ledger, and gives up any that no saved state has. It needs the space's lock.
func (r *captureRun) keepLedgers(ctx context.Context, changed bool) error {
	owner, needed := ledgerOwner(r.job.Table.ID), []string{""}
	if changed && r.last != nil && r.last.Ledger != nil {
		needed = append(needed, r.last.Ledger.Table.Table)
	}
	if next := r.next.Ledger; next != nil {
		needed = append(needed, next.Table.Table)
		if r.job.Wrote(next.Table.Table) {
			if err := r.job.Keep(ctx, owner, next.Table); err != nil {
				return err
			}
		}
	}
	return r.meta.MarkForDeletion(ctx, "owner = ? AND name NOT IN (?)", owner, store.In(needed))
}

func positions(schema warehouse.Schema, names []string) []int {
	at := make([]int, len(names))
	for i, name := range names {
		at[i] = schema.Index(name)
	}
	return at
}

// fingerprinter adds to each row a fingerprint of each list of its columns. They are made here, and not by an
// engine, so that they stay the same on any warehouse.
type fingerprinter struct {
	warehouse.Reader
	schema warehouse.Schema
	lists  [][]int
}

func (f fingerprinter) Schema() warehouse.Schema { return f.schema }

func (f fingerprinter) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := f.Reader.Next(ctx)
	var text []byte
	for i, row := range batch {
		batch[i] = slices.Clip(row)
		for _, columns := range f.lists {
			text = text[:0]
			for _, at := range columns {
				if row[at].IsNull() {
					text = append(text, 0)
					continue
				}
				value := row[at].String()
				text = append(binary.AppendUvarint(text, uint64(len(value))+1), value...)
			}
			sum := sha256.Sum256(text)
			batch[i] = append(batch[i], warehouse.StringValue(hex.EncodeToString(sum[:16])))
		}
	}
	return batch, err
}
