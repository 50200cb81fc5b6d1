package server

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/vintage-data/vintage/catalog"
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
	requestRoute(s, scrape, func(ctx context.Context, r *gate.Request, _ *struct{}) (*huma.StreamResponse, error) {
		ctx, cancel := context.WithTimeout(ctx, pingTime)
		defer cancel()
		counts, err := s.Catalog.Metrics(ctx)
		if err != nil { // The rest are needed most when the catalog database is down.
			r.Log().WarnContext(ctx, "the metrics of tables and alerts are left out", "error", err)
		}
		exposition := s.gate.Metrics(catalogMetrics(counts, err == nil))
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			request, w := humago.Unwrap(ctx)
			exposition.ServeHTTP(w, request)
		}}, nil
	})
}

// catalogMetrics has the counts of one scrape. Those that come from the catalog database are left out unless it answered.
func catalogMetrics(counts catalog.Metrics, answered bool) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	runs := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "vintage_runs_total", Help: "Runs that this process has ended.",
	}, []string{"outcome"})
	for state, count := range counts.Runs {
		runs.WithLabelValues(string(state)).Add(float64(count))
	}
	runaway := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "vintage_queries_runaway", Help: "Queries that could not be stopped, and are still running.",
	})
	runaway.Set(float64(counts.RunawayQueries))
	registry.MustRegister(runs, runaway)
	if !answered {
		return registry
	}
	tables := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "vintage_tables_unhealthy", Help: "Tables of all spaces that are not healthy.",
	}, []string{"state"})
	for state, count := range counts.Unhealthy {
		tables.WithLabelValues(string(state)).Set(float64(count))
	}
	undelivered := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "vintage_alert_messages_failing", Help: "Messages that an alert has not accepted, and that will be tried again.",
	})
	undelivered.Set(float64(counts.Undelivered))
	registry.MustRegister(tables, undelivered)
	return registry
}
