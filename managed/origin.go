package managed

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// managedOrigin is what the catalog calls for managed tables. Every save of a declaration passes through it.
type managedOrigin struct{ *Tables }

func (o managedOrigin) Describe(ctx context.Context, p *origin.Proposal) (shape origin.Shape, err error) {
	if p.Recheck {
		d, cs, err := decode(p.Definition, p.Columns())
		if shape = cs.shape(); err == nil {
			shape.Refers, err = linkReferences(ctx, p, d, cs)
		}
		return shape, err
	}
	if !p.Who.AdminOf(p.Space) {
		return shape, errNotAdmin()
	}
	saved := new(session)
	if p.Current != nil {
		if saved, err = o.load(ctx, p.Who, p.Current.ID); err != nil {
			return shape, err
		}
	}
	if p.Definition, err = trimEnums(p.Definition, saved.columns); err != nil {
		return shape, err
	}
	d, cs, badColumns := decode(p.Definition, p.Columns())
	shape = cs.shape()
	if badColumns == nil {
		shape.Refers, badColumns = linkReferences(ctx, p, d, cs)
	}
	var writers []writer
	if p.Current != nil {
		shown, err := saved.shownDeclaration(ctx)
		if err != nil {
			return shape, err
		}
		if reflect.DeepEqual(d, shown) {
			p.Definition = p.Saved // What was read is sent back, which is no change.
		}
		writers = saved.row.Writers
		if badColumns == nil {
			badColumns = saved.checkChange(ctx, cs, shape.Refers)
		}
	}
	writers, badWriters := o.resolveWriters(ctx, d.Writers, writers)
	if err := allFaults(badWriters, badColumns); err != nil {
		return shape, err
	}
	warnings, err := o.reusedNames(ctx, writers)
	shape.Warnings = warnings
	return shape, err
}

func (cs columns) shape() origin.Shape {
	return origin.Shape{Columns: cs.schema(), Key: cs.key(), Accumulates: true}
}

// allFaults joins invalid errors into one. An error of another kind comes before them.
func allFaults(errs ...error) error {
	var faults fault.List
	for _, err := range errs {
		if err != nil && !errors.Is(err, fault.ErrInvalid) {
			return err
		}
		faults.Merge("", err)
	}
	return faults.Err()
}

func (o managedOrigin) Save(ctx context.Context, _ access.Principal, table catalog.Table, body json.RawMessage) error {
	d, cs, err := decode(body, table.Columns)
	if err != nil {
		return err
	}
	row, err := store.Find[tableRow](ctx, o.db, "table_id = ?", table.ID)
	if err == nil && row == nil {
		row = &tableRow{TableID: table.ID, Space: table.Space, Writers: []writer{}}
		err = o.db.Insert(ctx, row)
	}
	if err != nil {
		return err
	}
	row.Writers, err = o.resolveWriters(ctx, d.Writers, row.Writers)
	if err != nil {
		return err
	}
	if !slices.Equal(row.Shape.Columns, table.Columns) || !slices.Equal(row.Shape.Key, table.Key) {
		if err := o.reshape(ctx, table, row, cs); err != nil {
			return err
		}
	}
	return o.db.Save(ctx, row)
}

// reshape makes a version with new columns, and updates the warehouse once that has committed.
func (o managedOrigin) reshape(ctx context.Context, table catalog.Table, row *tableRow, cs columns) error {
	if !sameMembers(row.Shape.Key, cs.key()) {
		if err := o.rekey(ctx, row.TableID, cs); err != nil {
			return err
		}
	}
	row.Shape, row.State, row.Failure = shape{cs.schema(), cs.key(), table.Revision}, Provisioning, ""
	// This is queued first, so that the view moves before a part that it reads is dropped.
	o.db.AfterCommit(ctx, func(ctx context.Context) { o.provision(ctx, row.TableID) })
	if err := o.beginPart(ctx, row); err != nil {
		return err
	}
	return o.core.Runs.Advance(ctx, table, row.Position, row.Records)
}

// beginPart starts a new part of the copy, unless the last has every column. No part that holds
// entries is ever replaced, so no reader loses one.
func (o managedOrigin) beginPart(ctx context.Context, row *tableRow) error {
	parts, err := o.parts(ctx, row.TableID)
	if err != nil {
		return err
	}
	if len(parts) > 0 {
		last := parts[len(parts)-1]
		if !slices.ContainsFunc(row.Shape.Columns, func(c warehouse.Column) bool { return !last.has(c) }) {
			return nil
		}
		if last.Follows == row.Position {
			_, err := o.db.Exec(ctx, "DELETE FROM vintage_managed_parts WHERE table_id = ? AND revision = ?", last.TableID, last.Revision)
			if err != nil {
				return err
			}
			if err := o.core.Meta.Discard(ctx, last.owner()); err != nil {
				return err
			}
		}
	}
	return o.db.Insert(ctx, &part{TableID: row.TableID, Revision: row.Shape.Revision, Follows: row.Position, Columns: row.Shape.Columns})
}

func (o managedOrigin) Delete(ctx context.Context, who access.Principal, table catalog.Table) error {
	if !who.AdminOf(table.Space) {
		return errNotAdmin()
	}
	row, err := o.tableRow(ctx, table.ID)
	if err != nil {
		return err
	}
	if row.Position > 0 {
		return fault.Conflict("%s has records, current or retracted, whose history is kept: move it to the trash instead", table.Name)
	}
	parts, err := o.parts(ctx, table.ID)
	if err != nil {
		return err
	}
	for _, p := range parts {
		if err := o.core.Meta.Discard(ctx, p.owner()); err != nil {
			return err
		}
	}
	return o.deleteTables(ctx, "table_id = ?", table.ID)
}
