package catalog

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// RequestState is what has become of a request for access.
type RequestState string

// The states.
const (
	Waiting  RequestState = "waiting"
	Approved RequestState = "approved"
	Declined RequestState = "declined"
)

// maxWaitingRequests bounds those of one user in one space.
const maxWaitingRequests = 100

// AccessRequest is someone asking for a grant.
type AccessRequest struct {
	ID        string       `json:"id"`
	Space     string       `json:"space"`
	Kind      Kind         `json:"kind"`
	Name      string       `json:"name"`
	Requester string       `json:"requester"`
	Level     access.Level `json:"level"`
	Reason    string       `json:"reason,omitempty"`
	State     RequestState `json:"state"`
	Decider   string       `json:"decider,omitempty"`
	CreatedAt time.Time    `json:"created_at"`
	DecidedAt time.Time    `json:"decided_at,omitzero"`
}

type requestRow struct {
	bun.BaseModel `bun:"vintage_requests"`
	ID            string `bun:",pk"`
	Space         string
	// ObjectID is empty if nothing has the name.
	ObjectID  string
	Kind      Kind
	Name      string
	Requester string
	Level     access.Level
	Reason    string
	State     RequestState
	Decider   string
	CreatedAt store.Instant
	DecidedAt store.Instant
}

func (r *requestRow) public() AccessRequest {
	return AccessRequest{r.ID, r.Space, r.Kind, r.Name, r.Requester, r.Level, r.Reason, r.State, r.Decider, r.CreatedAt.Time(), r.DecidedAt.Time()}
}

func (c *Catalog) announce(ctx context.Context, row *requestRow) {
	if c.cfg.OnAccessRequest != nil {
		c.db.AfterCommit(ctx, func(ctx context.Context) { c.cfg.OnAccessRequest(ctx, row.public()) })
	}
}

// RequestAccess asks for a level on a resource, or for read if level is empty. The answer is the
// same whether or not the name exists, so asking reveals nothing. Asking again while a request
// waits replaces it.
func (c *Catalog) RequestAccess(ctx context.Context, who access.Principal, kind Kind, ref Ref, level access.Level, reason string) (AccessRequest, error) {
	row := &requestRow{ID: naming.NewID(), Kind: kind.normal(), Requester: who.ID, Level: cmp.Or(level, access.Read), Reason: reason, State: Waiting, CreatedAt: c.now()}
	err := c.lock(ctx, ref.Space, func(ctx context.Context) (err error) {
		if row.Space, err = c.enter(ctx, who, ref.Space); err != nil {
			return err
		}
		var faults fault.List
		row.Name, err = naming.Declared("name", ref.Name)
		faults.Merge("", err)
		faults.Merge("", checkLevel(row.Level))
		if faults.Merge("", naming.CheckText("reason", reason, 2000)); len(faults) > 0 {
			return faults.Err()
		}
		if err := c.makeRoomFor(ctx, row); err != nil {
			return err
		}
		r, err := c.resourceNamed(ctx, row.Kind, ref)
		if err != nil {
			return err
		}
		if r != nil {
			row.ObjectID = r.ID
			c.announce(ctx, row)
		}
		if err := c.db.Insert(ctx, row); err != nil {
			return err
		}
		return c.audit(ctx, who, row.Space, string(row.Kind)+".request", row.Name, string(row.Level))
	})
	if err != nil {
		return AccessRequest{}, err
	}
	return row.public(), nil
}

func (c *Catalog) makeRoomFor(ctx context.Context, row *requestRow) error {
	own := bun.SafeQuery("space = ? AND requester = ? AND state = ?", row.Space, row.Requester, Waiting)
	if _, err := c.db.Exec(ctx, "DELETE FROM vintage_requests WHERE ? AND kind = ? AND name = ?", own, row.Kind, row.Name); err != nil {
		return err
	}
	waiting, err := store.Query[string](ctx, c.db, "SELECT id FROM vintage_requests WHERE ?", own)
	if err == nil && len(waiting) >= maxWaitingRequests {
		return fault.TooLarge("you have %d requests waiting, which is the limit", maxWaitingRequests)
	}
	return err
}

// AccessRequests lists, newest first, the caller's own requests and those that they can decide. An
// empty state lists every state.
func (c *Catalog) AccessRequests(ctx context.Context, who access.Principal, space string, state RequestState, page Paging) (Page[AccessRequest], error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return Page[AccessRequest]{}, err
	}
	window, err := paging.Open(page, newest)
	if err != nil {
		return Page[AccessRequest]{}, err
	}
	rows, err := store.Select[requestRow](ctx, c.db, `space = ?0 AND id < ?1 AND ?2 IN ('', state) AND (requester = ?3
		OR EXISTS (SELECT 1 FROM vintage_tables AS x WHERE x.id = t.object_id AND ?4)
		OR EXISTS (SELECT 1 FROM vintage_resources AS x WHERE x.id = t.object_id AND ?4)) ORDER BY id DESC LIMIT ?5`,
		space, window.After, naming.Storable(string(state)), who.ID, granted(who, space, "x", access.Manage), window.Fetch())
	return paging.Fill(window, rows, func(r *requestRow) string { return r.ID }, (*requestRow).public), err
}

// DecideAccess approves a request, which makes the grant, or declines it. It takes manage access.
func (c *Catalog) DecideAccess(ctx context.Context, who access.Principal, space, id string, approve bool) (decided AccessRequest, err error) {
	err = c.lock(ctx, space, func(ctx context.Context) error {
		row, r, err := c.decidable(ctx, who, space, id)
		if err != nil {
			return err
		}
		row.State, row.Decider, row.DecidedAt = Declined, who.ID, c.now()
		if approve {
			row.State = Approved
			held, err := store.Find[grantRow](ctx, c.db, "object_id = ? AND subject = ?", r.ID, subjectUser+row.Requester)
			if err == nil && (held == nil || len(held.Via) > 0 || !held.Level.Includes(row.Level)) {
				err = c.grant(ctx, who, r, access.Grant{User: row.Requester, Level: row.Level})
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
		decided = row.public()
		c.announce(ctx, row)
		return c.audit(ctx, who, row.Space, string(row.Kind)+".decide", row.Name, "the request of "+row.Requester+" was "+string(row.State))
	})
	return decided, err
}

func (c *Catalog) decidable(ctx context.Context, who access.Principal, space, id string) (*requestRow, *resourceRow, error) {
	space, err := c.enter(ctx, who, space)
	if err != nil {
		return nil, nil, err
	}
	row, err := store.Find[requestRow](ctx, c.db, "space = ? AND id = ?", space, naming.Storable(id))
	if err != nil || row == nil {
		return nil, nil, cmp.Or(err, noResource("request", id))
	}
	r, _, err := c.findResource(ctx, who, row.Kind, Ref{space, row.Name}, access.Manage)
	switch {
	case errors.Is(err, ErrNotFound) || err == nil && r.ID != row.ObjectID:
		return nil, nil, noResource("request", id)
	case err == nil && row.State != Waiting:
		err = &ConflictError{Message: "the request has already been " + string(row.State), Current: row.public()}
	}
	return row, r, err
}
