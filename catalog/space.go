package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/paging"
	"github.com/vintage-data/vintage/internal/store"
)

// DefaultSpace always exists. An empty space name means this one.
const DefaultSpace = "default"

const maxPrincipalBytes = 512

// Space is a tenant. Names are unique within it, and nothing crosses from one to another.
type Space struct {
	Name      string    `json:"name"`
	Label     string    `json:"label,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

type spaceRow struct {
	bun.BaseModel `bun:"vintage_spaces"`
	Name          string `bun:",pk"`
	Label         string
	CreatedAt     store.Instant
}

func (r *spaceRow) public() Space { return Space{r.Name, r.Label, r.CreatedAt.Time()} }

// Ref names a table or a dataset. Both parts go through the naming rule, so "Stop Amenities" finds
// stop_amenities.
type Ref struct {
	// Space is the default space when empty.
	Space string
	Name  string
}

func spaceName(text string) string { return naming.Name(cmp.Or(text, DefaultSpace)) }

// reservedSchema tells whether a schema is Vintage's own or the engine's.
func reservedSchema(name string) bool {
	return slices.Contains([]string{contract.StorageSchema, "information_schema", "pg_catalog"}, name)
}

// enter returns the space's name, if it exists and who belongs to it.
func (c *Catalog) enter(ctx context.Context, who access.Principal, space string) (string, error) {
	if who.ID == "" {
		return "", fault.Forbidden("sign in first")
	}
	if err := naming.CheckText("principal", who.ID, maxPrincipalBytes); err != nil {
		return "", err
	}
	space = spaceName(space)
	exists := space == DefaultSpace
	if !exists && who.MemberOf(space) {
		row, err := store.Find[spaceRow](ctx, c.db, "name = ?", space)
		if err != nil {
			return "", err
		}
		exists = row != nil
	}
	if !exists || !who.MemberOf(space) {
		return "", fault.NotFound("there is no space %s that you belong to", fault.Quote(space))
	}
	return space, nil
}

// lock runs fn in a transaction, under the space's lock.
func (c *Catalog) lock(ctx context.Context, space string, fn func(context.Context) error) error {
	return c.db.Update(ctx, "space "+spaceName(space), fn)
}

// CreateSpace is for the instance's administrators.
func (c *Catalog) CreateSpace(ctx context.Context, who access.Principal, name string) (Space, error) {
	if !who.AdminOfInstance() {
		return Space{}, fault.Forbidden("only an administrator of the instance creates spaces")
	}
	space, err := naming.Declared("name", name)
	if err != nil {
		return Space{}, err
	}
	if reservedSchema(space) {
		return Space{}, fault.Invalid("name", "%s is the name of a schema that the warehouse keeps for itself", space)
	}
	row := spaceRow{Name: space, Label: naming.Label(name, space), CreatedAt: c.now()}
	return row.public(), c.lock(ctx, space, func(ctx context.Context) error {
		taken, err := store.Find[spaceRow](ctx, c.db, "name = ?", space)
		if err != nil {
			return err
		}
		if taken != nil {
			return &ConflictError{Field: "name", Message: "there is already a space named " + space, Current: taken.public()}
		}
		if err := c.db.Insert(ctx, &row); err != nil {
			return err
		}
		return c.audit(ctx, who, space, "space.create", space, "")
	})
}

// Spaces lists by name those that the caller belongs to.
func (c *Catalog) Spaces(ctx context.Context, who access.Principal, page Paging) (Page[Space], error) {
	if who.ID == "" {
		return Page[Space]{}, fault.Forbidden("sign in first")
	}
	window, err := paging.Open(page, "")
	if err != nil {
		return Page[Space]{}, err
	}
	rows, err := store.Select[spaceRow](ctx, c.db, "name > ? AND (? OR name IN (?)) ORDER BY name LIMIT ?",
		window.After, who.Admin, store.In(slices.Concat(who.Spaces, who.Administers)), window.Fetch())
	return paging.Fill(window, rows, func(r *spaceRow) string { return r.Name }, (*spaceRow).public), err
}
