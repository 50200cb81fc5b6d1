package catalog

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"reflect"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

const (
	kindConsumer     = "consumer"
	maxConsumerReads = 1000
)

// Consumer is something outside, such as a dashboard, that reads tables. While it is registered,
// those tables cannot be deleted, nor the columns that it names removed or retyped without force.
type Consumer struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	URL   string `json:"url,omitempty"`
	// Reads are those that the caller can see.
	Reads []ConsumerRead `json:"reads"`
	// Owner is whoever registered it.
	Owner string `json:"owner,omitempty" readOnly:"true"`
	// Revision is the one that was read, and saving over another is a conflict. Zero saves over any.
	Revision int `json:"revision,omitempty"`
	// ID is read with Revision, and tells the consumer from a later one of the same name.
	ID string `json:"id,omitempty"`
}

// ConsumerRead is one table that a consumer reads.
type ConsumerRead struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns,omitempty"`
}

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

// SaveConsumer registers a consumer against tables that the caller can see, or replaces one of the
// caller's own. An administrator can replace any. What it reads that the caller cannot see stays.
func (c *Catalog) SaveConsumer(ctx context.Context, who access.Principal, space string, consumer Consumer) (saved Consumer, err error) {
	err = c.lock(ctx, space, func(ctx context.Context) error {
		row, err := c.ownConsumer(ctx, who, Ref{space, consumer.Name})
		switch {
		case err != nil:
			return err
		case row == nil && consumer.Revision != 0:
			return fault.Conflict("the consumer %s has been deleted since you read it: to make it anew, send no revision",
				fault.Quote(consumer.Name))
		case row == nil:
			row = &consumerRow{ID: naming.NewID(), Space: spaceName(space), Owner: who.ID}
		}
		before, err := c.showConsumer(ctx, who, row)
		if err != nil {
			return err
		}
		if consumer.Revision != 0 && consumer.ID != "" && consumer.ID != row.ID {
			message := "this edit was made to another consumer, such as an earlier " + row.Name + " that was deleted: read it again"
			return &ConflictError{Field: "revision", Message: message, Current: before}
		}
		if err := checkEdited("the consumer "+row.Name, consumer.Revision, row.Revision, before); err != nil {
			return err
		}
		if err := c.replaceReads(ctx, who, row, consumer); err != nil {
			return err
		}
		if saved, err = c.showConsumer(ctx, who, row); err != nil || reflect.DeepEqual(saved, before) {
			return err
		}
		row.Revision++
		saved.Revision = row.Revision
		if err := cmp.Or(c.deleteWhere(ctx, row.ID, "vintage_consumers.id"), c.db.Insert(ctx, row)); err != nil {
			return err
		}
		return c.audit(ctx, who, row.Space, "consumer.save", row.Name, "")
	})
	return saved, err
}

// replaceReads fills the row from a consumer, and replaces those of its references that who can see.
func (c *Catalog) replaceReads(ctx context.Context, who access.Principal, row *consumerRow, consumer Consumer) error {
	references, err := c.fillConsumer(ctx, who, row, consumer)
	if err != nil {
		return err
	}
	_, err = c.db.Exec(ctx, `DELETE FROM vintage_references WHERE holder = ?
		AND table_id IN (SELECT x.id FROM vintage_tables AS x WHERE x.space = ? AND x.state <> 'hidden' AND ?)`,
		row.ID, row.Space, granted(who, row.Space, "x", access.Read))
	if err != nil {
		return err
	}
	return c.db.Insert(ctx, &references)
}

func (c *Catalog) showConsumer(ctx context.Context, who access.Principal, row *consumerRow) (Consumer, error) {
	shown, err := c.showConsumers(ctx, who, row.Space, []consumerRow{*row})
	return shown[0], err
}

// ownConsumer returns nil if the name is free.
func (c *Catalog) ownConsumer(ctx context.Context, who access.Principal, ref Ref) (*consumerRow, error) {
	space, err := c.enter(ctx, who, ref.Space)
	if err != nil {
		return nil, err
	}
	row, err := store.Find[consumerRow](ctx, c.db, "space = ? AND name = ?", space, naming.Name(ref.Name))
	if row != nil && row.Owner != who.ID && !who.AdminOf(space) {
		return nil, fault.Forbidden("the consumer %s is someone else's", row.Name)
	}
	return row, err
}

// fillConsumer checks a consumer, copies it into the row, and returns its references.
func (c *Catalog) fillConsumer(ctx context.Context, who access.Principal, row *consumerRow, consumer Consumer) (references []referenceRow, err error) {
	var faults fault.List
	row.Name, err = naming.Declared("name", consumer.Name)
	row.Label, row.URL = cmp.Or(consumer.Label, naming.Label(consumer.Name, row.Name)), consumer.URL
	faults.Merge("", err)
	faults.Merge("", naming.CheckText("label", consumer.Label, maxLabelBytes))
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
		t, err := c.consumable(ctx, who, Ref{row.Space, read.Table}, row.ID)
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
			ref.Columns = append(ref.Columns, naming.Name(column))
			_, err := t.Columns.Select(naming.Name(column))
			faults.Merge(fault.Index(field+".columns", j), err)
		}
		references = append(references, ref)
	}
	return references, faults.Err()
}

func (c *Catalog) consumable(ctx context.Context, who access.Principal, ref Ref, holder string) (*tableRow, error) {
	t, _, err := c.find(ctx, who, ref, access.Read)
	if err != nil || t.Enabled && t.State == Active {
		return t, err
	}
	known, err := store.Find[referenceRow](ctx, c.db, "holder = ? AND table_id = ?", holder, t.ID)
	switch {
	case err != nil || known != nil:
		return t, err
	case t.State == Trashed:
		return t, fault.Conflict("%s is in the trash: restore it first", t.Name)
	}
	return t, fault.Conflict("%s is disabled, so nothing new can read it", t.Name)
}

// DeleteConsumer is for whoever registered it, and for administrators.
func (c *Catalog) DeleteConsumer(ctx context.Context, who access.Principal, ref Ref) error {
	return c.lock(ctx, ref.Space, func(ctx context.Context) error {
		row, err := c.ownConsumer(ctx, who, ref)
		if err != nil || row == nil {
			return cmp.Or(err, noResource(kindConsumer, ref.Name))
		}
		if err := c.deleteWhere(ctx, row.ID, "vintage_consumers.id", "vintage_references.holder"); err != nil {
			return err
		}
		return c.audit(ctx, who, row.Space, "consumer.delete", row.Name, "")
	})
}

// Consumers lists by name the caller's own, and those that read a table that the caller can see.
func (c *Catalog) Consumers(ctx context.Context, who access.Principal, space string, page Paging) (Page[Consumer], error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return Page[Consumer]{}, err
	}
	window, err := paging.Open(page, "")
	if err != nil {
		return Page[Consumer]{}, err
	}
	rows, err := store.Select[consumerRow](ctx, c.db, `space = ? AND name > ? AND (owner = ? OR EXISTS (
		SELECT 1 FROM vintage_references AS r JOIN vintage_tables AS x ON x.id = r.table_id WHERE r.holder = t.id AND ?)) ORDER BY name LIMIT ?`,
		space, window.After, who.ID, granted(who, space, "x", access.Read), window.Fetch())
	if err != nil {
		return Page[Consumer]{}, err
	}
	consumers, err := c.showConsumers(ctx, who, space, rows)
	return paging.Fill(window, consumers, func(c *Consumer) string { return c.Name }, func(c *Consumer) Consumer { return *c }), err
}

func (c *Catalog) showConsumers(ctx context.Context, who access.Principal, space string, rows []consumerRow) ([]Consumer, error) {
	consumers, at := make([]Consumer, len(rows)), map[string]int{}
	for i, row := range rows {
		consumers[i], at[row.ID] = Consumer{row.Name, row.Label, row.URL, []ConsumerRead{}, row.Owner, row.Revision, row.ID}, i
	}
	references, err := store.Query[referenceRow](ctx, c.db, `SELECT r.holder, x.name, r.columns FROM vintage_references AS r
		JOIN vintage_tables AS x ON x.id = r.table_id WHERE r.holder IN (?) AND x.state <> 'hidden' AND ? ORDER BY x.name`,
		store.In(slices.Collect(maps.Keys(at))), granted(who, space, "x", access.Read))
	for _, ref := range references {
		consumer := &consumers[at[ref.Holder]]
		consumer.Reads = append(consumer.Reads, ConsumerRead{ref.Name, ref.Columns})
	}
	return consumers, err
}
