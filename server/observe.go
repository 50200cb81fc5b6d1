package server

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/vintage-data/vintage/internal/naming"
)

// visit is what the log says of a request beyond its route.
type visit struct {
	id, user string
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit {
	if v, ok := ctx.Value(visitKey{}).(*visit); ok {
		return v
	}
	return &visit{} // A host's middleware answered first.
}

// log is the logger for one request.
func (s *server) log(ctx context.Context) *slog.Logger {
	return s.Logger.With("request_id", visitOf(ctx).id)
}

// observe gives a request its id, and logs and counts it when it ends. The query string, headers
// and body are never logged, since they hold tokens and users' data.
func (s *server) observe(ctx huma.Context, next func(huma.Context)) {
	v, began, id := &visit{id: naming.NewID()}, time.Now(), ctx.Operation().OperationID
	ctx = huma.WithValue(ctx, visitKey{}, v)
	ctx.SetHeader("X-Request-Id", v.id)
	ctx.SetHeader("X-Content-Type-Options", "nosniff")
	s.metrics.active.Inc()
	status := "cut" // It stays so if the handler panics.
	defer func() {
		took := time.Since(began)
		s.metrics.active.Dec()
		s.metrics.requests.WithLabelValues(id, status).Inc()
		s.metrics.seconds.WithLabelValues(id).Observe(took.Seconds())
		s.log(ctx.Context()).InfoContext(ctx.Context(), "request", "operation", id, "method", ctx.Method(), "path", ctx.URL().Path,
			"status", status, "duration", took, "user", v.user, "client", ctx.RemoteAddr())
	}()
	next(ctx)
	status = strconv.Itoa(cmp.Or(ctx.Status(), http.StatusOK))
}

// metrics have no label whose value a caller chooses.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	active   prometheus.Gauge
}

func newMetrics() metrics {
	m := metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "vintage_requests_total", Help: "Requests that have ended.",
		}, []string{"operation", "status"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "vintage_request_duration_seconds", Help: "Time from a request's start to its end.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 9),
		}, []string{"operation"}),
		active: prometheus.NewGauge(prometheus.GaugeOpts{Name: "vintage_requests_active", Help: "Requests in progress."}),
	}
	m.registry.MustRegister(m.requests, m.seconds, m.active,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}
