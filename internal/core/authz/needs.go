package authz

import (
	"cmp"
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// AccessRequest returns one of those that [Control.AccessRequests] lists, with what else it needs.
func (c *Control) AccessRequest(ctx context.Context, who access.Principal, space, id string) (catalogtype.AccessRequest, error) {
	space, err := c.Enter(ctx, who, space)
	if err != nil {
		return catalogtype.AccessRequest{}, err
	}
	row, err := store.Find[requestRow](ctx, c.db, "id = ? AND ?", naming.Storable(id), requestsSeenBy(who, space))
	if err != nil || row == nil {
		return catalogtype.AccessRequest{}, cmp.Or(err, meta.NotVisible("request", id))
	}
	return c.showRequest(ctx, row)
}

// showRequest adds to an approved request the refusal that its requester would still get.
func (c *Control) showRequest(ctx context.Context, row *requestRow) (catalogtype.AccessRequest, error) {
	request := row.public()
	if row.State != catalogtype.Approved {
		return request, nil
	}
	err := c.tryAsRequester(ctx, row)
	if fault.Refused(err) {
		request.Needs, err = err.Error(), nil
	}
	return request, err
}

func (c *Control) tryAsRequester(ctx context.Context, row *requestRow) error {
	user, err := c.Actor(ctx, row.Space, row.Requester)
	if err != nil {
		return err
	}
	who, ref := Reading(user), catalogtype.Ref{Space: row.Space, Name: row.Name}
	if _, _, err := c.FindResource(ctx, who, row.Kind, ref, row.Level); fault.Refused(err) {
		return fault.Forbidden("the access has been taken away since: ask again")
	} else if err != nil {
		return err
	}
	if row.Kind == catalogtype.KindTable {
		err = c.mayReadTable(ctx, who, ref)
	} else {
		err = c.origins.CheckMembers(ctx, who, ref)
	}
	if err == nil && Usable(user, row.Space, row.Level) != row.Level {
		return fault.Forbidden("a reader of the space changes nothing: ask an administrator to make %s a member", user.ID)
	}
	return err
}

func (c *Control) mayReadTable(ctx context.Context, who access.Principal, ref catalogtype.Ref) error {
	t, _, err := c.FindActiveTable(ctx, who, ref, access.Read)
	if err != nil {
		return err
	}
	s, err := c.names.Resolver().At(ctx, t, 0)
	if err != nil {
		return err
	}
	checker := c.For(who, t.Space)
	if err := checker.MayRead(ctx, s); err != nil {
		return err
	}
	return checker.MayEvaluate(ctx, []*origin.Source{s})
}
