package catalog

import (
	"context"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/audit"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// AuditEntry is one change to access, a definition, a release or what is stored. It is written in
// the change's own transaction, and never altered or removed.
type AuditEntry struct {
	ID    string `json:"id"`
	Space string `json:"space,omitempty"`
	Actor string `json:"actor"`
	// Action is a kind and a verb, such as table.save or dataset.grant.
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"`
	At      time.Time `json:"at"`
}

func (c *Catalog) audit(ctx context.Context, who access.Principal, space, action, subject, detail string) error {
	c.changed(ctx)
	return audit.Write(ctx, c.db, c.cfg.Now(), audit.Row{Space: space, Actor: who.ID, Action: action, Subject: subject, Detail: detail})
}

// newest comes after every id, so that a list from newest to oldest starts at the top.
const newest = "~"

// Audit lists a space's log, newest first, for its administrators.
func (c *Catalog) Audit(ctx context.Context, who access.Principal, space string, page Paging) (Page[AuditEntry], error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return Page[AuditEntry]{}, err
	}
	if !who.AdminOf(space) {
		return Page[AuditEntry]{}, fault.Forbidden("only an administrator of the space reads its audit log")
	}
	return c.auditPage(ctx, space, page)
}

// InstanceAudit lists, newest first, the changes that belong to no space: to users, groups and
// connections, and all that happened in spaces since deleted. It is for the instance's
// administrators.
func (c *Catalog) InstanceAudit(ctx context.Context, who access.Principal, page Paging) (Page[AuditEntry], error) {
	if !who.AdminOfInstance() {
		return Page[AuditEntry]{}, fault.Forbidden("only an administrator of the instance reads its audit log")
	}
	return c.auditPage(ctx, "", page)
}

func (c *Catalog) auditPage(ctx context.Context, space string, page Paging) (Page[AuditEntry], error) {
	window, err := paging.Open(page, newest)
	if err != nil {
		return Page[AuditEntry]{}, err
	}
	rows, err := store.Select[audit.Row](ctx, c.db, "space = ? AND id < ? ORDER BY id DESC LIMIT ?", space, window.After, window.Fetch())
	return paging.Fill(window, rows, func(r *audit.Row) string { return r.ID }, func(r *audit.Row) AuditEntry {
		return AuditEntry{r.ID, r.Space, r.Actor, r.Action, r.Subject, r.Detail, r.At.Time()}
	}), err
}
