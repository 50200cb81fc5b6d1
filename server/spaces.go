package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

type nameBody struct {
	Name string `json:"name"`
}

func (s *server) spaceRoutes() {
	route(s, get("/v1/spaces", "list-spaces", "List the spaces that you belong to"),
		func(ctx context.Context, who access.Principal, in *catalog.Paging) (*reply[catalog.Page[catalog.Space]], error) {
			return respond(s.Catalog.Spaces(ctx, who, *in))
		})
	route(s, create("/v1/spaces", "create-space", "Create a space"),
		func(ctx context.Context, who access.Principal, in *struct{ Body nameBody }) (*reply[catalog.Space], error) {
			return respond(s.Catalog.CreateSpace(ctx, who, in.Body.Name))
		})
}
