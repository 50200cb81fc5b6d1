package authz

import (
	"cmp"
	"context"
	"errors"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// maxWaitingRequests bounds those of one user in one space.
const maxWaitingRequests = 100

type requestRow struct {
	bun.BaseModel `bun:"vintage_requests"`
	ID            string `bun:",pk"`
	Space         string
	// ObjectID is empty if nothing has the name.
	ObjectID  string
	Kind      catalogtype.Kind
	Name      string
	Requester string
	Level     access.Level
	Reason    string
	State     catalogtype.RequestState
	Decider   string
	CreatedAt store.Instant
	DecidedAt store.Instant
}

func (r *requestRow) public() catalogtype.AccessRequest {
	return catalogtype.AccessRequest{
		ID: r.ID, Space: r.Space, Kind: r.Kind, Name: r.Name, Requester: r.Requester, Level: r.Level, Reason: r.Reason,
		State: r.State, Decider: r.Decider, CreatedAt: r.CreatedAt.Time(), DecidedAt: r.DecidedAt.Time(),
	}
}

// message tells alerts of a request for the resource with the given name. It leaves out the reason, which may quote anything.
func (r *requestRow) message(name string) catalogtype.AlertMessage {
	data := catalogtype.AlertData{Space: r.Space, Table: name, Request: r.ID, Requester: r.Requester}
	if r.Kind != catalogtype.KindTable {
		data.Table, data.Dataset = "", name
	}
	text := r.Requester + " asks for " + string(r.Level) + " access to the " + string(r.Kind) + " " + name
	return catalogtype.AlertMessage{Type: "access.requested", Text: text, Data: data}
}

func (c *Control) announce(ctx context.Context, row *requestRow) {
	if c.meta.Config.OnAccessRequest != nil {
		c.db.AfterCommit(ctx, func(ctx context.Context) { c.meta.Config.OnAccessRequest(ctx, row.public()) })
	}
}

// RequestAccess asks for a level on a resource, or for read if level is empty.
func (c *Control) RequestAccess(
	ctx context.Context, who access.Principal, kind catalogtype.Kind, ref catalogtype.Ref, level access.Level, reason string,
) (catalogtype.AccessRequest, error) {
	row := &requestRow{
		ID: naming.NewID(), Kind: normalKind(kind), Requester: who.ID, Level: cmp.Or(level, access.Read),
		Reason: reason, State: catalogtype.Waiting, CreatedAt: c.meta.Stamp(),
	}
	err := c.meta.Lock(ctx, ref.Space, func(ctx context.Context) (err error) {
		if row.Space, err = c.Enter(ctx, who, ref.Space); err != nil {
			return err
		}
		var faults fault.List
		row.Name, err = naming.Declared("name", ref.Name)
		faults.Merge("", err)
		faults.Merge("", checkLevel(row.Level))
		faults.Merge("", naming.CheckText("reason", reason, 2000))
		if len(faults) > 0 {
			return faults.Err()
		}
		if err := c.makeRoomFor(ctx, row); err != nil {
			return err
		}
		r, err := c.resourceNamed(ctx, row.Kind, row.Space, ref.Name)
		if err != nil {
			return err
		}
		if r != nil {
			row.ObjectID = r.ID
			c.announce(ctx, row)
			if err := c.meta.Watcher.Announce(ctx, row.message(r.Name)); err != nil {
				return err
			}
		}
		if err := c.db.Insert(ctx, row); err != nil {
			return err
		}
		return c.meta.Audit(ctx, who, row.Space, string(row.Kind)+".request", row.Name, string(row.Level))
	})
	if err != nil {
		return catalogtype.AccessRequest{}, err
	}
	return row.public(), nil
}

func (c *Control) makeRoomFor(ctx context.Context, row *requestRow) error {
	own := bun.SafeQuery("space = ? AND requester = ? AND state = ?", row.Space, row.Requester, catalogtype.Waiting)
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_requests WHERE ? AND kind = ? AND name = ?", own, row.Kind, row.Name); err != nil {
		return err
	}
	waiting, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_requests WHERE ?", own)
	if err == nil && len(waiting) >= maxWaitingRequests {
		return fault.TooLarge("you have %d requests waiting, which is the limit", maxWaitingRequests)
	}
	return err
}

// AccessRequests lists, newest first, the caller's own requests and those that they can decide.
func (c *Control) AccessRequests(
	ctx context.Context, who access.Principal, space string, state catalogtype.RequestState, page paging.Request,
) (paging.Page[catalogtype.AccessRequest], error) {
	space, err := c.Enter(ctx, who, space)
	if err != nil {
		return paging.Page[catalogtype.AccessRequest]{}, err
	}
	newest := paging.Descending("id", func(r *requestRow) string { return r.ID })
	rows, err := paging.Select(ctx, c.db, page, newest, "? IN ('', state) AND ?", naming.Storable(string(state)), requestsSeenBy(who, space))
	return paging.Map(rows, (*requestRow).public), err
}

// requestsSeenBy is a SQL condition for the caller's own requests, and those that they can decide.
func requestsSeenBy(who access.Principal, space string) any {
	return bun.SafeQuery(`space = ?0 AND (requester = ?1
		OR EXISTS (SELECT 1 FROM vintage_tables AS x WHERE x.id = t.object_id AND ?2)
		OR EXISTS (SELECT 1 FROM vintage_resources AS x WHERE x.id = t.object_id AND ?2))`,
		space, who.ID, Granted(who, space, "x", access.Manage))
}

// DecideAccess approves a request, which makes the grant, or declines it.
func (c *Control) DecideAccess(
	ctx context.Context, who access.Principal, space, id string, approve bool,
) (decided catalogtype.AccessRequest, err error) {
	err = c.meta.Lock(ctx, space, func(ctx context.Context) error {
		row, r, err := c.decidable(ctx, who, space, id)
		if err != nil {
			return err
		}
		row.State, row.Decider, row.DecidedAt = catalogtype.Declined, who.ID, c.meta.Stamp()
		if approve {
			row.State = catalogtype.Approved
			held, err := store.Find[grantRow](ctx, c.db, "object_id = ? AND subject = ?", r.ID, subjectUser+row.Requester)
			if err == nil && (held == nil || len(held.Via) > 0 || !held.Level.Includes(row.Level)) {
				err = c.SetGrant(ctx, who, r, access.Grant{User: row.Requester, Level: row.Level})
			} else if err == nil {
				err = c.decide(ctx, who, r, held.Subject, access.Grant{User: row.Requester, Level: held.Level})
			}
			if err != nil {
				return err
			}
		}
		if err := c.db.Save(ctx, row); err != nil {
			return err
		}
		if decided, err = c.showRequest(ctx, row); err != nil {
			return err
		}
		c.announce(ctx, row)
		return c.meta.Audit(ctx, who, row.Space, string(row.Kind)+".decide", row.Name, "the request of "+row.Requester+" was "+string(row.State))
	})
	return decided, err
}

func (c *Control) decidable(ctx context.Context, who access.Principal, space, id string) (*requestRow, *meta.Resource, error) {
	space, err := c.Enter(ctx, who, space)
	if err != nil {
		return nil, nil, err
	}
	row, err := store.Find[requestRow](ctx, c.db, "space = ? AND id = ?", space, naming.Storable(id))
	if err != nil || row == nil {
		return nil, nil, cmp.Or(err, meta.NotVisible("request", id))
	}
	r, _, err := c.FindResource(ctx, who, row.Kind, catalogtype.Ref{Space: space, Name: row.Name}, access.Manage)
	switch {
	case errors.Is(err, fault.ErrNotFound) || err == nil && r.ID != row.ObjectID:
		return nil, nil, meta.NotVisible("request", id)
	case err == nil && row.State != catalogtype.Waiting:
		err = &fault.ConflictError{Message: "the request has already been " + string(row.State), Current: row.public()}
	}
	return row, r, err
}
