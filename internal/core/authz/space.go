package authz

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/internal/store/tenant"
)

const maxPrincipalBytes = 512

func publicSpace(r *tenant.Space) catalogtype.Space {
	return catalogtype.Space{Name: r.Name, Label: r.Label, CreatedAt: r.CreatedAt.Time()}
}

// Enter returns the space's name, if it exists and who may work there. See [Reading] for scopes and readers.
func (c *Control) Enter(ctx context.Context, who access.Principal, space string) (string, error) {
	row, err := c.spaceOf(ctx, space)
	if err != nil {
		return "", err
	}
	if err := mayEnter(who, row, space); err != nil {
		return "", err
	}
	return row.Name, nil
}

// mayEnter refuses who the space that some text means, which is nil if there is none.
func mayEnter(who access.Principal, space *tenant.Space, text string) error {
	if who.ID == "" {
		return fault.Forbidden("sign in first")
	}
	if err := naming.CheckText("principal", who.ID, maxPrincipalBytes); err != nil {
		return err
	}
	if err := who.CheckScope(); err != nil {
		return err
	}
	if space == nil || !admits(space, AsMember(who)) {
		return fault.NotFound("there is no space %s that you belong to", fault.Quote(cmp.Or(text, catalogtype.DefaultSpace)))
	}
	if !admits(space, who) {
		return fault.Forbidden("%s is a reader of the space %s, and can change nothing there: ask an administrator", who.ID, space.Name)
	}
	return nil
}

// spaceOf returns the space that a reference means, or nil.
func (c *Control) spaceOf(ctx context.Context, text string) (*tenant.Space, error) {
	if text == "" || text == catalogtype.DefaultSpace {
		return &tenant.Space{Name: catalogtype.DefaultSpace}, nil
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

// PlainMember is a principal who belongs to a space, and has nothing else.
func (c *Control) PlainMember(ctx context.Context, space, id string) (access.Principal, error) {
	row, err := c.spaceOf(ctx, space)
	if err != nil || row == nil {
		return access.Principal{ID: id}, err
	}
	return access.Principal{ID: id, Spaces: []string{row.Written()}}, nil
}

// CreateSpace is for the instance's administrators.
func (c *Control) CreateSpace(ctx context.Context, who access.Principal, name string) (catalogtype.Space, error) {
	if !who.AdminOfInstance() {
		return catalogtype.Space{}, cmp.Or(who.CheckScope(), fault.Forbidden("only an administrator of the instance creates spaces"))
	}
	space, err := naming.Declared("name", name)
	if err != nil {
		return catalogtype.Space{}, err
	}
	if meta.ReservedSchema(space) {
		return catalogtype.Space{}, fault.Invalid("name", "%s is the name of a schema that the warehouse keeps for itself", space)
	}
	row := tenant.Space{Name: space, Label: naming.Label(name, space), CreatedAt: c.meta.Stamp()}
	return publicSpace(&row), c.meta.Lock(ctx, space, func(ctx context.Context) error {
		taken, err := tenant.Find(ctx, c.db, name)
		if err != nil {
			return err
		}
		if taken != nil && !taken.Joined(name) {
			// It is no conflict, since a host may take that to mean that its tenant's space exists.
			return fault.Invalid("name", "%s and the space %s would both be named %s: choose a name that differs in a letter or digit",
				fault.Quote(name), fault.Quote(taken.Written()), space)
		}
		if taken != nil {
			return &fault.ConflictError{Field: "name", Message: "there is already a space named " + taken.Name, Current: publicSpace(taken)}
		}
		if err := c.db.Insert(ctx, &row); err != nil {
			return err
		}
		return c.meta.Audit(ctx, who, space, "space.create", space, "")
	})
}

// Spaces lists by name those that the caller belongs to.
func (c *Control) Spaces(ctx context.Context, who access.Principal, page paging.Request) (paging.Page[catalogtype.Space], error) {
	if who.ID == "" {
		return paging.Page[catalogtype.Space]{}, fault.Forbidden("sign in first")
	}
	if err := who.CheckScope(); err != nil {
		return paging.Page[catalogtype.Space]{}, err
	}
	var listed []string
	for _, text := range slices.Concat(who.Spaces, who.Administers) {
		listed = append(listed, naming.Storable(text))
	}
	rows, err := paging.Select(ctx, c.db, page, paging.Ascending("name", func(r *tenant.Space) string { return r.Name }),
		"?0 OR label IN (?1) AND label <> '' OR name IN (?1) AND (label = '' OR join_by_name)", who.Admin, store.In(listed))
	return paging.Map(rows, publicSpace), err
}

// ForgetMembers has the directory, if it can, forget each text that makes someone a member of the space.
func (c *Control) ForgetMembers(ctx context.Context, space string) error {
	directory, can := c.meta.Config.Directory.(interface {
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
