package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
)

type (
	// Space is a tenant.
	Space = catalogtype.Space
	// AuditEntry is one change to access, a definition, a release or what is stored.
	AuditEntry = catalogtype.AuditEntry
)

// DefaultSpace always exists. An empty space name means this one.
const DefaultSpace = catalogtype.DefaultSpace

// CreateSpace is for the instance's administrators. It is [ErrConflict] if a space was created with the
// same text, and [ErrInvalid] if other text gave the same name. List it in a principal as written here.
func (c *Catalog) CreateSpace(ctx context.Context, who access.Principal, name string) (Space, error) {
	return c.parts().Access.CreateSpace(ctx, who, name)
}

// Spaces lists by name those that the caller belongs to.
func (c *Catalog) Spaces(ctx context.Context, who access.Principal, page Paging) (Page[Space], error) {
	return c.parts().Access.Spaces(ctx, authz.Reading(who), page)
}

// DeleteSpace deletes a space with all that it holds, releases included. Its audit log moves to the
// instance's. It is for the instance's administrators.
func (c *Catalog) DeleteSpace(ctx context.Context, who access.Principal, name string) error {
	return c.parts().DeleteSpace(ctx, who, name)
}

// Audit lists a space's log, newest first, for its administrators.
func (c *Catalog) Audit(ctx context.Context, who access.Principal, space string, page Paging) (Page[AuditEntry], error) {
	return c.parts().Access.SpaceAudit(ctx, authz.Reading(who), space, page)
}

// InstanceAudit lists, newest first, the changes that belong to no space: to users, groups and
// connections, and all that happened in spaces since deleted. It is for the instance's
// administrators.
func (c *Catalog) InstanceAudit(ctx context.Context, who access.Principal, page Paging) (Page[AuditEntry], error) {
	return c.parts().Access.InstanceAudit(ctx, authz.Reading(who), page)
}
