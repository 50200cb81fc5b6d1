package core

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

// DeleteSpace deletes a space with all that it holds, releases included.
func (p *Parts) DeleteSpace(ctx context.Context, who access.Principal, name string) error {
	return p.Meta.Lock(ctx, name, func(ctx context.Context) error {
		space, err := p.Access.Enter(ctx, who, name)
		switch {
		case err != nil:
			return err
		case !who.AdminOfInstance():
			return fault.Forbidden("only an administrator of the instance deletes spaces")
		case space == catalogtype.DefaultSpace:
			return fault.Conflict("the default space always exists")
		}
		if err := p.Access.ForgetMembers(ctx, space); err != nil {
			return err
		}
		if err := p.emptySpace(ctx, space); err != nil {
			return err
		}
		_, err = p.Meta.DB.Exec(ctx, "UPDATE vintage_audit SET subject = space || '/' || subject, space = '' WHERE space = ?", space)
		if err != nil {
			return err
		}
		return p.Meta.Audit(ctx, who, "", "space.delete", space, "")
	})
}

func (p *Parts) emptySpace(ctx context.Context, space string) error {
	if err := p.Leases.StopRuns(ctx, "the space was deleted", "space = ?", space); err != nil {
		return err
	}
	for _, m := range p.Origins.Modules() {
		if m.DeleteSpace == nil {
			continue
		}
		if err := m.DeleteSpace(ctx, space); err != nil {
			return err
		}
	}
	if err := p.Alerts.DeleteSpace(ctx, space); err != nil {
		return err
	}
	if err := p.Plans.DeleteSpace(ctx, space); err != nil {
		return err
	}
	if err := p.Meta.RemoveTables(ctx, "space = ?", space); err != nil {
		return err
	}
	resources := bun.SafeQuery("SELECT id FROM vintage_resources WHERE space = ?", space)
	if err := p.Meta.DeleteWhere(ctx, resources, "vintage_grants.object_id"); err != nil {
		return err
	}
	p.Leases.StopReads(ctx, space)
	p.Versions.RepairNamesLater(ctx)
	if err := p.Meta.MarkForDeletion(ctx, "space = ?", space); err != nil {
		return err
	}
	leases, err := store.Query[string](ctx, p.Meta.DB, "DELETE FROM vintage_leases WHERE space = ? RETURNING id", space)
	if err != nil {
		return err
	}
	if err := p.Meta.Pair.Discard(ctx, leases...); err != nil {
		return err
	}
	return p.Meta.DeleteWhere(ctx, space, "vintage_resources.space", "vintage_requests.space", "vintage_consumers.space",
		"vintage_drafts.space", "vintage_runs.space", "vintage_spaces.name")
}
