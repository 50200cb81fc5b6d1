package server

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
)

// pingTime is how long the readiness check waits for the stores.
const pingTime = 5 * time.Second

type probeReply struct {
	Status string `json:"status"`
}

// healthRoutes describe the process, so only [New] adds them.
func (s *server) healthRoutes() {
	up := get("/healthz", "get-health", "Check that the process is up")
	s.document(&up, 503) // With only one problem listed, huma would add a default of another shape.
	public(s, up, func(context.Context, *gate.Request, *struct{}) (*reply[probeReply], error) {
		return respond(probeReply{"ok"}, nil)
	})

	ready := get("/readyz", "get-readiness", "Check that the catalog database and the warehouse answer")
	s.document(&ready, 503)
	public(s, ready, func(ctx context.Context, r *gate.Request, _ *struct{}) (*reply[probeReply], error) {
		ctx, cancel := context.WithTimeout(ctx, pingTime)
		defer cancel()
		if err := s.Catalog.Ping(ctx); err != nil {
			// Anyone can ask, and the cause may name an address.
			r.Log().WarnContext(ctx, "a store does not answer", "error", err)
			return nil, fault.Unavailable("a store does not answer, and the server's log says why")
		}
		return respond(probeReply{"ok"}, nil)
	})

	scrape := get("/metrics", "get-metrics", "Get metrics for Prometheus")
	scrape.Responses = map[string]*huma.Response{"200": {Description: "The metrics.", Content: map[string]*huma.MediaType{
		"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}},
	}}}
	exposition := s.gate.Metrics()
	route(s, scrape, func(context.Context, access.Principal, *struct{}) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			request, w := humago.Unwrap(ctx)
			exposition.ServeHTTP(w, request)
		}}, nil
	})
}
