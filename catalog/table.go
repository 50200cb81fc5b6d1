package catalog

import (
	"context"
	"encoding/json"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// TableState is where a table is in its life.
type TableState string

// The states.
const (
	Active  TableState = "active"
	Trashed TableState = "trashed"
	// Deleted is a tombstone, which releases may still name. Its name is free for a new table.
	Deleted TableState = "deleted"
	// Hidden is withdrawn by its origin. No call finds it.
	Hidden TableState = "hidden"
	// arriving is a table whose first load has not committed. It goes if that fails.
	arriving TableState = "arriving"
)

// Table is anything with a name, columns and rows.
type Table struct {
	ID          string     `json:"id"`
	Space       string     `json:"space"`
	Name        string     `json:"name"`
	Label       string     `json:"label,omitempty"`
	Description string     `json:"description,omitempty"`
	Keywords    []string   `json:"keywords,omitempty"`
	Origin      string     `json:"origin"`
	Owner       string     `json:"owner"`
	State       TableState `json:"state"`
	Enabled     bool       `json:"enabled"`
	// Restricted is set on the walled table itself, and not on those built from it.
	Restricted bool `json:"restricted"`

	// Columns are those of the definition. Until the next build, the current version may differ.
	Columns warehouse.Schema `json:"columns"`
	Key     []string         `json:"key,omitempty"`
	// ForeignKeys are given only by [Catalog.Table], and only to tables that the caller can see.
	ForeignKeys []warehouse.ForeignKey `json:"foreign_keys,omitempty"`
	Revision    int                    `json:"revision"`
	// Broken says why the definition no longer fits its inputs, after a forced change to one. The
	// details describe those inputs, so they take edit access.
	Broken string `json:"broken,omitempty"`

	// Stored is false for a table that is read live, which has no versions.
	Stored bool `json:"stored"`
	// Buildable is true if a run can bring it up to date without being handed rows.
	Buildable bool `json:"buildable"`
	// Version is the current one, and 0 before the first.
	Version int   `json:"version"`
	Rows    int64 `json:"rows" required:"false"`
	// RowsWithheld is set, and Rows is [Withheld], if the caller may not read the rows.
	RowsWithheld bool `json:"rows_withheld,omitempty"`
	// AsOf is when the run that last made or confirmed the current version began.
	AsOf time.Time `json:"as_of,omitzero"`
	// StableName is reserved for the view that outside SQL tools read, as schema.table. There is no view
	// while the table is unbuilt, in the trash, restricted, or built from a restricted table and not cleared.
	StableName string `json:"stable_name,omitempty"`

	Schedule  string    `json:"schedule,omitempty"`
	NextRunAt time.Time `json:"next_run_at,omitzero"`
	Retention Duration  `json:"retention,omitempty"`

	// Unshared is given only by [Catalog.RestoreVersion], and names the tables that it stopped sharing.
	Unshared []string `json:"unshared,omitempty"`
	// Access is what the caller has been granted.
	Access    access.Level `json:"access,omitempty"`
	CreatedAt time.Time    `json:"created_at"`
	UpdatedAt time.Time    `json:"updated_at"`
}

// Ref names t.
func (t Table) Ref() Ref { return Ref{t.Space, t.Name} }

type tableRow struct {
	bun.BaseModel `bun:"vintage_tables"`
	ID            string `bun:",pk"`
	Space         string
	Name          string
	Label         string
	Description   string
	Keywords      []string
	Search        string
	Origin        string
	Owner         string
	State         TableState
	Enabled       bool
	Restricted    bool
	Revision      int
	Shape         contract.Shape
	Broken        string
	Columns       warehouse.Schema
	KeyColumns    []string
	Object        string
	Schedule      string
	DueAt         store.Instant
	Retention     int64
	Version       int
	LastVersion   int
	RowCount      int64
	// Basis is what the last successful run read.
	Basis *basis
	AsOf  store.Instant
	// RunID is the run that has the table, in the term Term.
	RunID     string
	Term      int64
	CreatedAt store.Instant
	UpdatedAt store.Instant
}

func (t *tableRow) public(level access.Level) Table {
	broken := t.Broken
	if broken != "" && !level.Includes(access.Edit) {
		broken = "a table that it reads has changed"
	}
	return Table{
		ID: t.ID, Space: t.Space, Name: t.Name, Label: t.Label, Description: t.Description, Keywords: t.Keywords,
		Origin: t.Origin, Owner: t.Owner, State: t.State, Enabled: t.Enabled, Restricted: t.Restricted,
		Columns: append(warehouse.Schema{}, t.Columns...), Key: t.KeyColumns, Revision: t.Revision, Broken: broken,
		Stored: !t.Shape.Live, Buildable: t.Shape.Buildable, Version: t.Version, Rows: t.RowCount, AsOf: t.AsOf.Time(),
		StableName: t.Object, Schedule: t.Schedule, NextRunAt: t.DueAt.Time(), Retention: Duration(t.Retention),
		Access: level, CreatedAt: t.CreatedAt.Time(), UpdatedAt: t.UpdatedAt.Time(),
	}
}

// saveTable writes the row, with its search text brought up to date. It needs the space's lock.
func (c *Catalog) saveTable(ctx context.Context, t *tableRow) error {
	t.Search = t.searchText()
	t.UpdatedAt = c.now()
	return c.db.Save(ctx, t)
}

// tableNamed checks no access. It returns nil if the name is free.
func (c *Catalog) tableNamed(ctx context.Context, space, name string) (*tableRow, error) {
	return store.Find[tableRow](ctx, c.db, "space = ? AND name = ? AND state <> 'deleted'", space, naming.Name(name))
}

func (c *Catalog) tableByID(ctx context.Context, id string) (*tableRow, error) {
	t, err := store.Find[tableRow](ctx, c.db, "id = ?", id)
	if err == nil && t == nil {
		err = fault.NotFound("the table no longer exists")
	}
	return t, err
}

// withTable runs fn on a table as it stands under its space's lock.
func (c *Catalog) withTable(ctx context.Context, id string, fn func(context.Context, *tableRow) error) error {
	t, err := c.tableByID(ctx, id)
	if err != nil {
		return err
	}
	return c.lock(ctx, t.Space, func(ctx context.Context) error {
		if t, err = c.tableByID(ctx, id); err != nil {
			return err
		}
		return fn(ctx, t)
	})
}

// Table returns a table in any state, by id, with the body of its current definition.
func (x extension) Table(ctx context.Context, id string) (Table, json.RawMessage, error) {
	t, err := x.c.tableByID(ctx, id)
	if err != nil {
		return Table{}, nil, err
	}
	body, err := x.c.definition(ctx, t)
	return t.public(access.None), body, err
}

func noTable(name string) error {
	return fault.NotFound("there is no table %s that you can see", fault.Quote(name))
}

// find returns a table that is active or in the trash, if who has the level needed.
func (c *Catalog) find(ctx context.Context, who access.Principal, ref Ref, need access.Level) (*tableRow, access.Level, error) {
	space, err := c.enter(ctx, who, ref.Space)
	if err != nil {
		return nil, access.None, err
	}
	t, err := c.tableNamed(ctx, space, ref.Name)
	if err != nil {
		return nil, access.None, err
	}
	if t == nil || t.State != Active && t.State != Trashed {
		return nil, access.None, noTable(ref.Name)
	}
	level, err := c.require(ctx, who, t.resource(), need)
	return t, level, err
}

// findActive is find for work that a table in the trash cannot do.
func (c *Catalog) findActive(ctx context.Context, who access.Principal, ref Ref, need access.Level) (*tableRow, access.Level, error) {
	t, level, err := c.find(ctx, who, ref, need)
	if err == nil && t.State == Trashed {
		err = fault.Conflict("%s is in the trash: restore it first", t.Name)
	}
	return t, level, err
}

// Table returns one table, even if it is in the trash.
func (c *Catalog) Table(ctx context.Context, who access.Principal, ref Ref) (Table, error) {
	t, level, err := c.find(ctx, who, ref, access.Read)
	if err != nil {
		return Table{}, err
	}
	return c.withForeignKeys(ctx, who, t, level)
}

func (c *Catalog) withForeignKeys(ctx context.Context, who access.Principal, t *tableRow, level access.Level) (Table, error) {
	table, err := c.showTable(ctx, who, t, level)
	if err != nil {
		return Table{}, err
	}
	for _, key := range t.Shape.ForeignKeys {
		if _, _, err := c.findActive(ctx, who, Ref{t.Space, key.Table}, access.Read); err == nil {
			table.ForeignKeys = append(table.ForeignKeys, key)
		} else if !fault.Refused(err) {
			return Table{}, err
		}
	}
	return table, nil
}
