package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/param"
)

type ownerBody struct {
	Owner string `json:"owner"`
}

type accessRequestBody struct {
	Level  access.Level `json:"level,omitempty" doc:"read by default."`
	Reason string       `json:"reason,omitempty"`
}

// grantReply has a body only if a revocation also unshared other tables.
type grantReply struct {
	Status int
	Body   catalog.Revoked
}

type inClearance struct {
	param.InTable
	Cleared string `path:"cleared" doc:"The table that is built from the restricted one."`
}

func (s *server) accessRoutes() {
	route(s, get("/v1/me", "get-principal", "Get the signed-in principal"),
		func(_ context.Context, who access.Principal, _ *struct{}) (*reply[access.Principal], error) {
			return respond(who, nil)
		})
	s.sharingRoutes(catalog.KindTable, tablePath)
	route(s, put(tablePath+"/clearances/{cleared}", "add-clearance", "Exempt one table from this table's restriction"),
		func(ctx context.Context, who access.Principal, in *inClearance) (*struct{}, error) {
			return done(s.Catalog.AddClearance(ctx, who, in.Ref(), in.Cleared))
		})
	route(s, remove(tablePath+"/clearances/{cleared}", "end-clearance", "End a clearance"),
		func(ctx context.Context, who access.Principal, in *inClearance) (*struct{}, error) {
			return done(s.Catalog.EndClearance(ctx, who, in.Ref(), in.Cleared))
		})
	route(s, get(spacePath+"/requests", "list-access-requests", "List your requests for access, and those that you can decide"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			catalog.Paging
			State catalog.RequestState `query:"state" enum:"waiting,approved,declined"`
		}) (*reply[catalog.Page[catalog.AccessRequest]], error) {
			return respond(s.Catalog.AccessRequests(ctx, who, in.Space, in.State, in.Paging))
		})
	route(s, get(spacePath+"/requests/{request}", "get-access-request", "Show a request for access, and what else it needs"),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InSpace
			Request string `path:"request"`
		}) (*reply[catalog.AccessRequest], error) {
			return respond(s.Catalog.AccessRequest(ctx, who, in.Space, in.Request))
		})
	for _, verb := range []string{"approve", "decline"} {
		route(s, post(spacePath+"/requests/{request}/"+verb, verb+"-access-request", "Decide a request for access: "+verb+" it"),
			func(ctx context.Context, who access.Principal, in *struct {
				param.InSpace
				Request string `path:"request"`
			}) (*reply[catalog.AccessRequest], error) {
				return respond(s.Catalog.DecideAccess(ctx, who, in.Space, in.Request, verb == "approve"))
			})
	}
}

// sharingRoutes serve the grants on a kind of resource, whose path ends in a parameter named for it.
func (s *server) sharingRoutes(kind catalog.Kind, path string) {
	noun := string(kind)
	named := func(op huma.Operation) huma.Operation {
		op.Parameters = []*huma.Param{{Name: noun, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}}
		return op
	}
	route(s, named(get(path+"/access", "get-"+noun+"-access", "Show who has access to a "+noun)),
		func(ctx context.Context, who access.Principal, in *param.InResource) (*reply[catalog.Sharing], error) {
			return respond(s.Catalog.Sharing(ctx, who, kind, in.Ref(kind)))
		})
	grant := named(post(path+"/grants", "grant-"+noun, "Grant a level on a "+noun+", or with no level revoke it"))
	grant.Responses = map[string]*huma.Response{
		"200": {Description: "Tables that are built from it stopped being shared with the space."},
		"204": {Description: "No Content"},
	}
	route(s, grant,
		func(ctx context.Context, who access.Principal, in *struct {
			param.InResource
			Body access.Grant
		}) (*grantReply, error) {
			if in.Body.Level != access.None {
				return &grantReply{Status: http.StatusNoContent}, s.Catalog.Grant(ctx, who, kind, in.Ref(kind), in.Body)
			}
			revoked, err := s.Catalog.Revoke(ctx, who, kind, in.Ref(kind), in.Body)
			if len(revoked.Unshared) == 0 {
				return &grantReply{Status: http.StatusNoContent}, err
			}
			return &grantReply{Status: http.StatusOK, Body: revoked}, err
		})
	route(s, named(put(path+"/owner", "transfer-"+noun, "Give a "+noun+" to another member")),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InResource
			Body ownerBody
		}) (*struct{}, error) {
			return done(s.Catalog.Transfer(ctx, who, kind, in.Ref(kind), in.Body.Owner))
		})
	route(s, named(create(path+"/requests", "request-"+noun+"-access", "Ask for access to a "+noun)),
		func(ctx context.Context, who access.Principal, in *struct {
			param.InResource
			Body accessRequestBody
		}) (*reply[catalog.AccessRequest], error) {
			return respond(s.Catalog.RequestAccess(ctx, who, kind, in.Ref(kind), in.Body.Level, in.Body.Reason))
		})
}
