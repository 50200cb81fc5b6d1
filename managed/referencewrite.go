package managed

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// This file checks references when records are written. It runs under the space's lock, as every write to the
// table referred to does, so no writer can take away what another has just found.

// checkWrite refuses a row that refers to nothing, or that takes from a record the key by which others refer to it.
// For a new record, head has no row.
func (tx *logTx) checkWrite(ctx context.Context, head *entry, row warehouse.Row) error {
	rekeyed := head.row != nil && !tx.columns.sameKeyValues(head.row, row)
	var faults fault.List
	for _, r := range tx.refers {
		at := tx.columns.index(r.Columns[0])
		v := row[at]
		if v.IsNull() {
			continue
		}
		if r.Table == tx.table.Name {
			key := tx.columns.index(r.References[0])
			if matches(v, row[key]) {
				continue
			}
			if rekeyed && matches(v, head.row[key]) {
				faults.Merge("values."+r.Columns[0], errUnmatched(r, v))
				continue
			}
		}
		if head.row != nil && head.row[at] == v {
			continue
		}
		found, err := tx.find(ctx, r, []warehouse.Value{v})
		if err != nil {
			return err
		}
		if !found[v] {
			faults.Merge("values."+r.Columns[0], errUnmatched(r, v))
		}
	}
	if len(faults) > 0 || !rekeyed {
		return faults.Err()
	}
	return tx.checkUnreferred(ctx, head)
}

// checkReferences checks the values that an import has changed. All of its records are appended by now, so
// they can refer to one another in any order.
func (u *upload) checkReferences(ctx context.Context, tx *logTx) error {
	for _, r := range tx.refers {
		at := tx.columns.index(r.Columns[0])
		changed := slices.DeleteFunc(slices.Clone(u.written), func(w writtenLine) bool {
			return w.row[at].IsNull() || w.before != nil && w.before[at] == w.row[at]
		})
		values := map[warehouse.Value]bool{}
		for _, w := range changed {
			values[w.row[at]] = true
		}
		found, err := tx.find(ctx, r, slices.Collect(maps.Keys(values)))
		if err != nil {
			return err
		}
		for _, w := range changed {
			if !found[w.row[at]] {
				u.fail(w.number, r.Columns[0], errUnmatched(r, w.row[at]))
			}
		}
	}
	return nil
}

func errUnmatched(r meta.Reference, v warehouse.Value) error {
	return fault.Invalid("", "%s has no row whose %s is %s", r.Table, r.References[0], fault.Quote(v.String()))
}

// find tells which of the values the table of a reference has, for the present writer.
func (tx *logTx) find(ctx context.Context, r meta.Reference, values []warehouse.Value) (map[warehouse.Value]bool, error) {
	if len(values) == 0 {
		return nil, nil
	}
	if r.Table == tx.table.Name {
		return tx.findKeys(ctx, values)
	}
	other, err := tx.readableTarget(ctx, r)
	if err != nil {
		return nil, err
	}
	if known := tx.matched[r.Field]; !slices.ContainsFunc(values, func(v warehouse.Value) bool { return !known[v] }) {
		return known, nil
	}
	found, err := tx.findValues(ctx, other, r.References[0], values)
	if err != nil {
		return nil, err
	}
	maps.Copy(found, tx.matched[r.Field])
	tx.matched[r.Field] = found
	return found, nil
}

// readableTarget returns the table of a reference, if the principal may read its rows. Whether a value is
// refused tells what is in them.
func (s *session) readableTarget(ctx context.Context, r meta.Reference) (*meta.Table, error) {
	other, _, err := s.core.Access.FindTable(ctx, s.who, catalog.Ref{Space: s.table.Space, Name: r.Table}, access.Read)
	if err == nil {
		err = s.core.Access.CheckRows(ctx, s.who, other)
	}
	if errors.Is(err, fault.ErrNotFound) || errors.Is(err, fault.ErrForbidden) {
		return nil, fault.Forbidden("%s refers to a table that you cannot read, so you cannot give it a value: ask an administrator for access",
			r.Columns[0])
	}
	return other, err
}

// checkUnreferred refuses to take away a record's key while another current record refers to it.
func (tx *logTx) checkUnreferred(ctx context.Context, head *entry) error {
	if len(tx.table.Key) != 1 {
		return nil
	}
	if tx.referrers == nil {
		var err error
		if tx.referrers, err = tx.loadReferrers(ctx); err != nil {
			return err
		}
	}
	key := head.row[tx.columns.index(tx.table.Key[0])]
	for _, r := range tx.referrers {
		id := tx.referringRecord(r, key, head.RecordID)
		if id == "" {
			continue
		}
		if _, err := tx.findReadable(ctx, tx.who, r.table); fault.Refused(err) {
			return fault.Conflict("a record of a table that you cannot read, or that is in the trash, refers to this one: ask an administrator")
		} else if err != nil {
			return err
		}
		return fault.Conflict("record %s of %s refers to this one, by its %s: edit or retract that one first", id, r.table.Name, r.column.Name)
	}
	return nil
}

// referrer is a column that refers to the table being written.
type referrer struct {
	table  catalog.Ref
	column warehouse.Column
	// records has the ids of those that were stored when the transaction began, by their value.
	records map[warehouse.Value][]string
}

func (tx *logTx) loadReferrers(ctx context.Context) ([]referrer, error) {
	tables, err := tx.managedReferrers(ctx)
	if err != nil {
		return nil, err
	}
	own, err := tx.core.Meta.TableByID(ctx, tx.table.ID)
	if err != nil {
		return nil, err
	}
	referrers := []referrer{}
	for _, t := range append(tables, *own) {
		for _, r := range t.Shape.Refers {
			if r.Table != tx.table.Name {
				continue
			}
			column := t.Columns[t.Columns.Index(r.Columns[0])]
			records, _, err := tx.recordsByValue(ctx, t.ID, column)
			if err != nil {
				return nil, err
			}
			referrers = append(referrers, referrer{catalog.Ref{Space: t.Space, Name: t.Name}, column, records})
		}
	}
	return referrers, nil
}

// referringRecord returns the id of a current record, other than except, that has the key in r's column.
func (tx *logTx) referringRecord(r referrer, key warehouse.Value, except string) string {
	v, err := key.Convert(r.column.Type)
	if err != nil {
		return "" // The column cannot hold it.
	}
	for _, id := range r.records[v] {
		if id != except && tx.heads[id] == nil {
			return id
		}
	}
	if r.table.Name != tx.table.Name {
		return ""
	}
	for id, e := range tx.heads {
		if id != except && !e.Retracted && e.row[tx.columns.index(r.column.Name)] == v {
			return id
		}
	}
	return ""
}
