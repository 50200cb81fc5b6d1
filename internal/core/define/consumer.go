package define

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"reflect"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

const (
	kindConsumer     = "consumer"
	maxConsumerReads = 1000
)

type consumerRow struct {
	bun.BaseModel `bun:"vintage_consumers"`
	ID            string `bun:",pk"`
	Space         string
	Name          string
	Label         string
	URL           string
	Owner         string
	Revision      int
}

func (r *consumerRow) Named() naming.Named { return naming.Named{Name: r.Name, Label: r.Label} }

// SaveConsumer registers a consumer against tables that the caller can see, or replaces one of the
// caller's own.
func (e *Editor) SaveConsumer(
	ctx context.Context, who access.Principal, space string, consumer catalogtype.Consumer,
) (saved catalogtype.Consumer, err error) {
	err = e.meta.Lock(ctx, space, func(ctx context.Context) error {
		if space, err = e.access.Enter(ctx, who, space); err != nil {
			return err
		}
		row, name, err := e.ownConsumer(ctx, who, space, naming.Named{Name: consumer.Name, Label: consumer.Label})
		switch {
		case err != nil:
			return err
		case row == nil && consumer.Revision != 0:
			return fault.Conflict("the consumer %s has been deleted since you read it: to make it anew, send no revision",
				fault.Quote(consumer.Name))
		case row == nil:
			row = &consumerRow{ID: naming.NewID(), Space: space, Name: name, Owner: who.ID}
		}
		before, err := e.showConsumer(ctx, who, row)
		if err != nil {
			return err
		}
		if consumer.Revision != 0 && consumer.ID != "" && consumer.ID != row.ID {
			message := "this edit was made to another consumer, such as an earlier " + row.Name + " that was deleted: read it again"
			return &fault.ConflictError{Field: "revision", Message: message, Current: before}
		}
		if consumer.Revision != 0 && consumer.Revision != row.Revision {
			return fault.Stale("the consumer "+row.Name, row.Revision, consumer.Revision, before)
		}
		if err := e.replaceReads(ctx, who, row, consumer); err != nil {
			return err
		}
		if saved, err = e.showConsumer(ctx, who, row); err != nil || reflect.DeepEqual(saved, before) {
			return err
		}
		row.Revision++
		saved.Revision = row.Revision
		if err := e.meta.DeleteWhere(ctx, row.ID, "vintage_consumers.id"); err != nil {
			return err
		}
		if err := e.db.Insert(ctx, row); err != nil {
			return err
		}
		return e.meta.Audit(ctx, who, row.Space, "consumer.save", row.Name, "")
	})
	return saved, err
}

// replaceReads fills the row from a consumer, and replaces those of its references that who can see.
func (e *Editor) replaceReads(ctx context.Context, who access.Principal, row *consumerRow, consumer catalogtype.Consumer) error {
	references, err := e.fillConsumer(ctx, who, row, consumer)
	if err != nil {
		return err
	}
	_, err = e.db.Exec(ctx, `DELETE FROM vintage_references WHERE holder = ?
		AND table_id IN (SELECT x.id FROM vintage_tables AS x WHERE x.space = ? AND x.state <> 'hidden' AND ?)`,
		row.ID, row.Space, authz.Granted(who, row.Space, "x", access.Read))
	if err != nil {
		return err
	}
	return e.db.Insert(ctx, &references)
}

func (e *Editor) showConsumer(ctx context.Context, who access.Principal, row *consumerRow) (catalogtype.Consumer, error) {
	shown, err := e.showConsumers(ctx, who, row.Space, []consumerRow{*row})
	return shown[0], err
}

// ownConsumer returns the name that a consumer is saved under, and its row unless the name is free.
func (e *Editor) ownConsumer(ctx context.Context, who access.Principal, space string, declared naming.Named) (*consumerRow, string, error) {
	row, name, err := store.FindDeclared[consumerRow](ctx, e.db, declared, "space = ?", space)
	if row != nil && row.Owner != who.ID && !who.AdminOf(space) {
		return nil, "", fault.Forbidden("the consumer %s is someone else's", name)
	}
	return row, name, err
}

// ConsumerDeclared returns the name that a consumer is saved under, and the one that has it, if who can see that.
func (e *Editor) ConsumerDeclared(
	ctx context.Context, who access.Principal, space string, declared naming.Named,
) (*catalogtype.Consumer, string, error) {
	row, name, err := store.FindDeclared[consumerRow](ctx, e.db, declared, "space = ?", space)
	if err != nil || row == nil {
		return nil, name, err
	}
	shown, err := e.showConsumer(ctx, who, row)
	if err != nil || len(shown.Reads) == 0 && row.Owner != who.ID && !who.AdminOf(space) {
		return nil, name, err
	}
	return &shown, name, nil
}

// fillConsumer checks a consumer, copies it into the row, and returns its references.
func (e *Editor) fillConsumer(
	ctx context.Context, who access.Principal, row *consumerRow, consumer catalogtype.Consumer,
) (references []referenceRow, err error) {
	var faults fault.List
	_, err = naming.Declared("name", consumer.Name)
	row.Label, row.URL = cmp.Or(consumer.Label, naming.Label(consumer.Name, row.Name)), consumer.URL
	faults.Merge("", err)
	faults.Merge("", naming.CheckText("label", consumer.Label, naming.MaxLabelBytes))
	faults.Merge("", naming.CheckText("url", consumer.URL, 2000))
	if address, err := url.Parse(consumer.URL); consumer.URL != "" && (err != nil || address.Scheme != "http" && address.Scheme != "https") {
		faults.Add("url", "must start with http:// or https://")
	}
	if len(consumer.Reads) == 0 || len(consumer.Reads) > maxConsumerReads {
		faults.Add("reads", "a consumer reads from 1 to %d tables", maxConsumerReads)
		return nil, faults.Err()
	}
	for i, read := range consumer.Reads {
		field := fault.Index("reads", i)
		t, err := e.consumable(ctx, who, catalogtype.Ref{Space: row.Space, Name: read.Table}, row.ID)
		if fault.Refused(err) {
			faults.Merge(field+".table", err)
			continue
		} else if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(references, func(ref referenceRow) bool { return ref.TableID == t.ID }) {
			faults.Add(field+".table", "%s is listed twice", t.Name)
		}
		ref := referenceRow{Holder: row.ID, TableID: t.ID, Kind: kindConsumer, Name: row.Name, Owner: row.Owner}
		for j, column := range read.Columns {
			found, err := t.Columns.Find(column)
			ref.Columns = append(ref.Columns, found.Name)
			faults.Merge(fault.Index(field+".columns", j), err)
		}
		references = append(references, ref)
	}
	return references, faults.Err()
}

func (e *Editor) consumable(ctx context.Context, who access.Principal, ref catalogtype.Ref, holder string) (*meta.Table, error) {
	t, _, err := e.access.FindTable(ctx, who, ref, access.Read)
	if err != nil || t.Enabled && t.State == catalogtype.Active {
		return t, err
	}
	known, err := store.Find[referenceRow](ctx, e.db, "holder = ? AND table_id = ?", holder, t.ID)
	switch {
	case err != nil || known != nil:
		return t, err
	case t.State == catalogtype.Trashed:
		return t, fault.Conflict("%s is in the trash: restore it first", t.Name)
	}
	return t, fault.Conflict("%s is disabled, so nothing new can read it", t.Name)
}

// DeleteConsumer is for whoever registered it, and for administrators.
func (e *Editor) DeleteConsumer(ctx context.Context, who access.Principal, ref catalogtype.Ref) error {
	return e.meta.Lock(ctx, ref.Space, func(ctx context.Context) error {
		space, err := e.access.Enter(ctx, who, ref.Space)
		if err != nil {
			return err
		}
		row, _, err := e.ownConsumer(ctx, who, space, naming.Named{Name: ref.Name})
		if err != nil || row == nil {
			return cmp.Or(err, meta.NotVisible(kindConsumer, ref.Name))
		}
		if err := e.meta.DeleteWhere(ctx, row.ID, "vintage_consumers.id", "vintage_references.holder"); err != nil {
			return err
		}
		return e.meta.Audit(ctx, who, row.Space, "consumer.delete", row.Name, "")
	})
}

// Consumers lists by name the caller's own, and those that read a table that the caller can see.
func (e *Editor) Consumers(
	ctx context.Context, who access.Principal, space string, page paging.Request,
) (paging.Page[catalogtype.Consumer], error) {
	space, err := e.access.Enter(ctx, who, space)
	if err != nil {
		return paging.Page[catalogtype.Consumer]{}, err
	}
	byName := paging.Ascending("name", func(r *consumerRow) string { return r.Name })
	rows, err := paging.Select(ctx, e.db, page, byName, `space = ? AND (owner = ? OR EXISTS (
		SELECT 1 FROM vintage_references AS r JOIN vintage_tables AS x ON x.id = r.table_id WHERE r.holder = t.id AND ?))`,
		space, who.ID, authz.Granted(who, space, "x", access.Read))
	if err != nil {
		return paging.Page[catalogtype.Consumer]{}, err
	}
	consumers, err := e.showConsumers(ctx, who, space, rows.Items)
	return paging.Page[catalogtype.Consumer]{Items: consumers, NextCursor: rows.NextCursor}, err
}

func (e *Editor) showConsumers(
	ctx context.Context, who access.Principal, space string, rows []consumerRow,
) ([]catalogtype.Consumer, error) {
	consumers, at := make([]catalogtype.Consumer, len(rows)), map[string]int{}
	for i, row := range rows {
		at[row.ID] = i
		consumers[i] = catalogtype.Consumer{
			Name: row.Name, Label: row.Label, URL: row.URL, Reads: []catalogtype.ConsumerRead{},
			Owner: row.Owner, Revision: row.Revision, ID: row.ID,
		}
	}
	references, err := store.Query[referenceRow](ctx, e.db, `SELECT r.holder, x.name, r.columns FROM vintage_references AS r
		JOIN vintage_tables AS x ON x.id = r.table_id WHERE r.holder IN (?) AND x.state <> 'hidden' AND ? ORDER BY x.name`,
		store.In(slices.Collect(maps.Keys(at))), authz.Granted(who, space, "x", access.Read))
	for _, ref := range references {
		consumer := &consumers[at[ref.Holder]]
		consumer.Reads = append(consumer.Reads, catalogtype.ConsumerRead{Table: ref.Name, Columns: ref.Columns})
	}
	return consumers, err
}
