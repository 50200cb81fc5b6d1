package authz

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/audit"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// SpaceAudit lists a space's log, newest first, for its administrators.
func (c *Control) SpaceAudit(
	ctx context.Context, who access.Principal, space string, page paging.Request,
) (paging.Page[catalogtype.AuditEntry], error) {
	space, err := c.Enter(ctx, who, space)
	if err != nil {
		return paging.Page[catalogtype.AuditEntry]{}, err
	}
	if !who.AdminOf(space) {
		return paging.Page[catalogtype.AuditEntry]{}, fault.Forbidden("only an administrator of the space reads its audit log")
	}
	return c.auditPage(ctx, space, page)
}

// InstanceAudit lists, newest first, the changes that belong to no space: to users, groups and
// connections, and all that happened in spaces since deleted.
func (c *Control) InstanceAudit(
	ctx context.Context, who access.Principal, page paging.Request,
) (paging.Page[catalogtype.AuditEntry], error) {
	if !who.AdminOfInstance() {
		return paging.Page[catalogtype.AuditEntry]{}, fault.Forbidden("only an administrator of the instance reads its audit log")
	}
	return c.auditPage(ctx, "", page)
}

func (c *Control) auditPage(ctx context.Context, space string, page paging.Request) (paging.Page[catalogtype.AuditEntry], error) {
	rows, err := paging.Select(ctx, c.db, page, paging.Descending("id", func(r *audit.Row) string { return r.ID }), "space = ?", space)
	return paging.Map(rows, func(r *audit.Row) catalogtype.AuditEntry {
		return catalogtype.AuditEntry{
			ID: r.ID, Space: r.Space, Actor: r.Actor, Action: r.Action, Subject: r.Subject, Detail: r.Detail, At: r.At.Time(),
		}
	}), err
}
