package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/contract"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/internal/store/tenant"
)

// DefaultSpace always exists. An empty space name means this one.
const DefaultSpace = "default"

const maxPrincipalBytes = 512

// Space is a tenant. Names are unique within it, and nothing crosses from one to another.
type Space struct {
	Name string `json:"name"`
	// Label is the text that it was created with, unless that is its Name.
	Label     string    `json:"label,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

func publicSpace(r *tenant.Space) Space { return Space{r.Name, r.Label, r.CreatedAt.Time()} }

// Ref names a table or a dataset. Name goes through the naming rule, so "Stop Amenities" finds
// stop_amenities.
type Ref struct {
	// Space is a space's name, or the text that it was created with. It is the default space when empty.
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
	row, err := c.spaceOf(ctx, space)
	if err != nil {
		return "", err
	}
	if row == nil || !admits(row, who) {
		return "", fault.NotFound("there is no space %s that you belong to", fault.Quote(cmp.Or(space, DefaultSpace)))
	}
	return row.Name, nil
}

// spaceOf returns the space that a reference means, or nil.
func (c *Catalog) spaceOf(ctx context.Context, text string) (*tenant.Space, error) {
	if text == "" || text == DefaultSpace {
		return &tenant.Space{Name: DefaultSpace}, nil
	}
	row, err := tenant.Find(ctx, c.db, text)
	if err != nil || row == nil || !row.Addressed(text) {
		return nil, err
	}
	return row, nil
}

// admits tells whether who belongs to a space. Once it has, [access.Principal.MemberOf] and AdminOf are
// exact for that space. So it turns away an administrator of another tenant whose text gives the same name.
func admits(space *tenant.Space, who access.Principal) bool {
	if who.AdminOf(space.Name) {
		return who.Admin || slices.ContainsFunc(who.Administers, space.Joined)
	}
	return who.ID != "" && slices.ContainsFunc(who.Spaces, space.Joined)
}

// plainMember is a principal who belongs to a space, and has nothing else.
func (c *Catalog) plainMember(ctx context.Context, space, id string) (access.Principal, error) {
	row, err := c.spaceOf(ctx, space)
	if err != nil || row == nil {
		return access.Principal{ID: id}, err
	}
	return access.Principal{ID: id, Spaces: []string{row.Written()}}, nil
}

// lock runs fn in a transaction, under the space's lock.
func (c *Catalog) lock(ctx context.Context, space string, fn func(context.Context) error) error {
	return c.db.Update(ctx, "space "+spaceName(space), fn)
}

// CreateSpace is for the instance's administrators. It is [ErrConflict] if a space was created with the
// same text, and [ErrInvalid] if other text gave the same name. List it in a principal as written here.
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
	row := tenant.Space{Name: space, Label: naming.Label(name, space), CreatedAt: c.now()}
	return publicSpace(&row), c.lock(ctx, space, func(ctx context.Context) error {
		taken, err := tenant.Find(ctx, c.db, space)
		if err != nil {
			return err
		}
		if taken != nil && !taken.Joined(name) {
			// It is no conflict, since a host may take that to mean that its tenant's space exists.
			return fault.Invalid("name", "%s and the space %s would both be named %s: choose a name that differs in a letter or digit",
				fault.Quote(name), fault.Quote(taken.Written()), space)
		}
		if taken != nil {
			return &ConflictError{Field: "name", Message: "there is already a space named " + space, Current: publicSpace(taken)}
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
	var listed []string
	for _, text := range slices.Concat(who.Spaces, who.Administers) {
		listed = append(listed, naming.Storable(text))
	}
	rows, err := store.Select[tenant.Space](ctx, c.db,
		"name > ?0 AND (?1 OR label IN (?2) AND label <> '' OR name IN (?2) AND (label = '' OR join_by_name)) ORDER BY name LIMIT ?3",
		window.After, who.Admin, store.In(listed), window.Fetch())
	return paging.Fill(window, rows, func(r *tenant.Space) string { return r.Name }, publicSpace), err
}

// forgetMembers has the directory, if it can, forget each text that makes someone a member of the space.
func (c *Catalog) forgetMembers(ctx context.Context, space string) error {
	directory, can := c.cfg.Directory.(interface {
		ForgetSpace(context.Context, string) error
	})
	row, err := c.spaceOf(ctx, space)
	if err != nil || !can {
		return err
	}
	if row.Label != "" && row.JoinByName {
		if err := directory.ForgetSpace(ctx, row.Name); err != nil {
			return err
		}
	}
	return directory.ForgetSpace(ctx, row.Written())
}
