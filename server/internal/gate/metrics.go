package gate

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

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

// Metrics returns the handler that Prometheus scrapes, with more metrics beside the gate's own.
func (g *Gate) Metrics(more prometheus.Gatherer) http.Handler {
	return promhttp.HandlerFor(prometheus.Gatherers{g.metrics.registry, more}, promhttp.HandlerOpts{})
}
