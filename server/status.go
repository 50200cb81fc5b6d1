package server

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/param"
)

func (s *server) statusRoutes() {
	readRoute(s, get(spacePath+"/status", "get-status", "List the tables that are not healthy, each with its first cause"),
		func(ctx context.Context, who access.Principal, in *param.InSpace) (*reply[catalog.Status], error) {
			return respond(s.Catalog.Status(ctx, who, in.Space))
		})
}
