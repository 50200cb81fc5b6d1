package catalog

import (
	"context"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
)

type (
	// Kind is a kind of resource that has an owner and grants.
	Kind = catalogtype.Kind
	// Sharing is who has access to a table or dataset.
	Sharing = catalogtype.Sharing
	// Unsharing says why a table stopped being shared with its space.
	Unsharing = catalogtype.Unsharing
	// Revoked is what followed from taking a grant away.
	Revoked = catalogtype.Revoked
	// AccessRequest is someone asking for a grant.
	AccessRequest = catalogtype.AccessRequest
	// RequestState is what has become of a request for access.
	RequestState = catalogtype.RequestState
)

// KindTable is the kind that a table is.
const KindTable = catalogtype.KindTable

// The states of a request for access.
const (
	Waiting  = catalogtype.Waiting
	Approved = catalogtype.Approved
	Declined = catalogtype.Declined
)

// Sharing returns who has access to a resource of a kind, such as [KindTable]. It takes manage access.
func (c *Catalog) Sharing(ctx context.Context, who access.Principal, kind Kind, ref Ref) (Sharing, error) {
	return c.parts().Access.Sharing(ctx, authz.Reading(who), kind, ref)
}

// Grant sets what a user, a group or the whole space may do with a resource. A grant with no level
// is [Catalog.Revoke]. It takes manage access.
//
// Granting a table that is built from private ones is the decision to share what it has and makes of
// them, for as long as the caller can read that. It does not cover another that the table comes to read.
// It is [ErrForbidden] if a private source keeps the table's present rows from the caller.
func (c *Catalog) Grant(ctx context.Context, who access.Principal, kind Kind, ref Ref, grant access.Grant) error {
	return c.parts().Access.Grant(ctx, who, kind, ref, grant)
}

// Revoke takes away the grant of a user, a group or the whole space, whatever its level. When the space
// loses a table, it loses all that is built from it. Whoever loses a private table can no longer pass it on,
// so the space loses what they shared of it. Whoever is taken off a dataset loses what sharing its tables
// gave them. It takes manage access.
func (c *Catalog) Revoke(ctx context.Context, who access.Principal, kind Kind, ref Ref, grant access.Grant) (Revoked, error) {
	return c.parts().Access.Revoke(ctx, who, kind, ref, grant)
}

// Transfer gives a resource to another member of its space. A table's schedule then runs as them.
// Only its owner or an administrator can.
func (c *Catalog) Transfer(ctx context.Context, who access.Principal, kind Kind, ref Ref, owner string) error {
	return c.parts().Access.Transfer(ctx, who, kind, ref, owner)
}

// Restrict sets or lifts the restriction on a table. While it is set, only the table's owner, and the
// users and groups granted it by name, can read it or anything built from it, at any version.
// Administrators still manage it, but do not read it unless they are named. It takes manage access.
func (c *Catalog) Restrict(ctx context.Context, who access.Principal, ref Ref, restricted bool) (Table, error) {
	return c.parts().Definitions.Restrict(ctx, who, ref, restricted)
}

// AddClearance frees one table from the restriction of a table that it is built from, such as an aggregate
// that gives nothing away. Only the restricted table's owner can. The clearance ends when any definition
// from the one to the other changes. After such a change, build the table first.
func (c *Catalog) AddClearance(ctx context.Context, who access.Principal, restricted Ref, table string) error {
	return c.parts().Definitions.AddClearance(ctx, who, restricted, table)
}

// EndClearance makes the restriction apply to the table again.
func (c *Catalog) EndClearance(ctx context.Context, who access.Principal, restricted Ref, table string) error {
	return c.parts().Definitions.EndClearance(ctx, who, restricted, table)
}

// RequestAccess asks for a level on a resource, or for read if level is empty. The answer is the
// same whether or not the name exists, so asking reveals nothing. Asking again while a request
// waits replaces it.
func (c *Catalog) RequestAccess(
	ctx context.Context, who access.Principal, kind Kind, ref Ref, level access.Level, reason string,
) (AccessRequest, error) {
	return c.parts().Access.RequestAccess(ctx, authz.AsMember(who), kind, ref, level, reason)
}

// AccessRequests lists, newest first, the caller's own requests and those that they can decide. An
// empty state lists every state.
func (c *Catalog) AccessRequests(
	ctx context.Context, who access.Principal, space string, state RequestState, page Paging,
) (Page[AccessRequest], error) {
	return c.parts().Access.AccessRequests(ctx, authz.Reading(who), space, state, page)
}

// AccessRequest returns a request that [Catalog.AccessRequests] would list, with the further access that its
// requester needs.
func (c *Catalog) AccessRequest(ctx context.Context, who access.Principal, space, id string) (AccessRequest, error) {
	return c.parts().Access.AccessRequest(ctx, authz.Reading(who), space, id)
}

// DecideAccess approves a request, which makes the grant, or declines it. It takes manage access.
func (c *Catalog) DecideAccess(ctx context.Context, who access.Principal, space, id string, approve bool) (AccessRequest, error) {
	return c.parts().Access.DecideAccess(ctx, who, space, id, approve)
}
