package server

import (
	"context"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

type userBody[T any] struct {
	User string `path:"user"`
	Body T
}

type tokenBody struct {
	Name  string           `json:"name,omitempty" doc:"What it is for."`
	Scope access.Scope     `json:"scope,omitempty" enum:"read,draft" doc:"It only reads, or also makes drafts and plans."`
	Life  catalog.Duration `json:"life,omitempty" doc:"How long it lasts, as in 30d. A year by default."`
}

type signInLinkBody struct {
	Life catalog.Duration `json:"life,omitempty" doc:"How long it lasts, as in 2h. A day by default."`
}

// groupEdit is a group of which only the name is required.
type groupEdit struct {
	ID       string `json:"id,omitempty" doc:"If it is given, the group must have it."`
	Name     string `json:"name"`
	Claim    string `json:"claim,omitempty" doc:"What the sign-in provider calls the group. It stays if it is left out."`
	Revision int    `json:"revision,omitempty" doc:"The revision that was read. If it is no longer current, the save is a conflict."`
}

func (s *server) accountRoutes() {
	route(s, get("/v1/users", "list-users", "List users"),
		func(ctx context.Context, who access.Principal, in *catalog.Paging) (*reply[catalog.Page[access.User]], error) {
			return respond(s.Accounts.Users(ctx, who, *in))
		})
	route(s, create("/v1/users", "create-user", "Add a user"),
		func(ctx context.Context, who access.Principal, in *struct{ Body access.User }) (*reply[access.User], error) {
			return respond(s.Accounts.AddUser(ctx, who, in.Body))
		})
	route(s, get("/v1/users/{user}", "get-user", "Get a user"),
		func(ctx context.Context, who access.Principal, in *struct {
			User string `path:"user"`
		}) (*reply[access.User], error) {
			return respond(s.Accounts.User(ctx, who, in.User))
		})
	route(s, put("/v1/users/{user}", "update-user", "Replace a user's groups, spaces and flags"),
		func(ctx context.Context, who access.Principal, in *userBody[access.User]) (*reply[access.User], error) {
			if err := sameName(in.User, in.Body.Name); err != nil {
				return nil, err
			}
			in.Body.Name = in.User
			return respond(s.Accounts.UpdateUser(ctx, who, in.Body))
		})
	const dropSummary = "Take from a user the groups and the role that their sign-in provider gave"
	route(s, post("/v1/users/{user}/drop-provider-groups", "drop-provider-groups", dropSummary),
		func(ctx context.Context, who access.Principal, in *struct {
			User string `path:"user"`
		}) (*reply[access.User], error) {
			return respond(s.Accounts.DropProviderGroups(ctx, who, in.User))
		})
	route(s, create("/v1/users/{user}/tokens", "create-token", "Make a token, whose secret is shown only now"),
		func(ctx context.Context, who access.Principal, in *userBody[tokenBody]) (*reply[access.Token], error) {
			opts := access.TokenOptions{Name: in.Body.Name, Scope: in.Body.Scope, Life: time.Duration(in.Body.Life)}
			return respond(s.Accounts.AddToken(ctx, who, in.User, opts))
		})
	const linkSummary = "Make a link that signs a user in once, at /console/sign-in?link=SECRET"
	route(s, create("/v1/users/{user}/sign-in-links", "create-sign-in-link", linkSummary),
		func(ctx context.Context, who access.Principal, in *userBody[signInLinkBody]) (*reply[access.SignInLink], error) {
			return respond(s.Accounts.AddSignInLink(ctx, who, in.User, time.Duration(in.Body.Life)))
		})
	route(s, get("/v1/users/{user}/tokens", "list-tokens", "List a user's tokens"),
		func(ctx context.Context, who access.Principal, in *struct {
			User string `path:"user"`
			catalog.Paging
		}) (*reply[catalog.Page[access.Token]], error) {
			return respond(s.Accounts.Tokens(ctx, who, in.User, in.Paging))
		})
	route(s, remove("/v1/users/{user}/tokens/{token}", "revoke-token", "Revoke a token"),
		func(ctx context.Context, who access.Principal, in *struct {
			User  string `path:"user"`
			Token string `path:"token" doc:"Its id, and not its secret."`
		}) (*struct{}, error) {
			return done(s.Accounts.RevokeToken(ctx, who, in.User, in.Token))
		})
	route(s, get("/v1/groups", "list-groups", "List groups"),
		func(ctx context.Context, who access.Principal, in *catalog.Paging) (*reply[catalog.Page[access.Group]], error) {
			return respond(s.Accounts.Groups(ctx, who, *in))
		})
	route(s, post("/v1/groups", "ensure-group", "Make a group, unless there is one of that name"),
		func(ctx context.Context, who access.Principal, in *struct{ Body nameBody }) (*reply[access.Group], error) {
			group, _, err := s.Accounts.EnsureGroup(ctx, who, in.Body.Name)
			return respond(group, err)
		})
	route(s, put("/v1/groups/{group}", "rename-group", "Rename a group, or change its claim"),
		func(ctx context.Context, who access.Principal, in *struct {
			Group string `path:"group"`
			Body  groupEdit
		}) (*reply[access.Group], error) {
			return respond(s.Accounts.UpdateGroup(ctx, who, in.Group, access.Group(in.Body)))
		})
	route(s, remove("/v1/groups/{group}", "delete-group", "Delete a group, whose members then lose what it gave them"),
		func(ctx context.Context, who access.Principal, in *struct {
			Group string `path:"group"`
		}) (*struct{}, error) {
			return done(s.Accounts.DeleteGroup(ctx, who, in.Group))
		})
}
