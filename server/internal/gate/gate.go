// Package gate is what the API and the console share for each request: its id, its line in the log,
// its metrics and its limits.
package gate

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Limits are the server's, which documents them.
type Limits struct {
	Queries       int
	QueueTime     time.Duration
	Rows          int
	FailedSignIns int
	StallTime     time.Duration
}

// Gate is safe for concurrent use.
type Gate struct {
	Limits
	logger  *slog.Logger
	metrics metrics
	signIns signIns
	// turns has an element for each request that is reading the warehouse.
	turns chan struct{}
}

// New fills in the limits that are zero.
func New(l Limits, logger *slog.Logger) (*Gate, error) {
	if min(l.Queries, l.Rows, l.FailedSignIns) < 0 || min(l.QueueTime, l.StallTime) < 0 {
		return nil, fault.Invalid("limits", "cannot be negative")
	}
	l.Queries = cmp.Or(l.Queries, 16)
	l.QueueTime = cmp.Or(l.QueueTime, 10*time.Second)
	l.FailedSignIns = cmp.Or(l.FailedSignIns, 100)
	l.StallTime = cmp.Or(l.StallTime, time.Minute)
	return &Gate{Limits: l, logger: logger, metrics: newMetrics(), turns: make(chan struct{}, l.Queries)}, nil
}

// Refusal is a limit's answer.
type Refusal struct {
	Status     int
	Message    string
	RetryAfter time.Duration
}

func (r *Refusal) Error() string { return r.Message }

// Request is what the log says of one. The query string, headers and body are never logged, since
// they hold secrets and users' data.
type Request struct {
	// Operation labels the metrics, so no caller may choose it.
	Operation, Method, Path, Client string
}

// Visit is one request, from its start to its end.
type Visit struct {
	ID string
	// User is for the log, once it is known.
	User string

	gate    *Gate
	client  string
	hasTurn bool
	stalled atomic.Bool
}

type visitKey struct{}

// From returns the request's visit, or nil if it has not passed a gate.
func From(ctx context.Context) *Visit {
	v, _ := ctx.Value(visitKey{}).(*Visit)
	return v
}

// Log is the logger for this request.
func (v *Visit) Log() *slog.Logger { return v.gate.logger.With("request_id", v.ID) }

// Loggable is what the log may say of an error. One that refuses a value quotes it.
func Loggable(err error) string {
	if errors.Is(err, fault.ErrInvalid) {
		return "the query, or the format asked for, refused a value"
	}
	return err.Error()
}

// Pass serves one request, and logs and counts it by the status that serve returns.
func (g *Gate) Pass(ctx context.Context, r Request, serve func(context.Context) int) {
	v, began := &Visit{ID: naming.NewID(), gate: g, client: r.Client}, time.Now()
	g.metrics.active.Inc()
	status := "cut" // It stays so if serve panics.
	defer func() {
		if v.hasTurn {
			<-g.turns
		}
		took := time.Since(began)
		g.metrics.active.Dec()
		g.metrics.requests.WithLabelValues(r.Operation, status).Inc()
		g.metrics.seconds.WithLabelValues(r.Operation).Observe(took.Seconds())
		v.Log().InfoContext(ctx, "request", "operation", r.Operation, "method", r.Method, "path", r.Path,
			"status", status, "duration", took, "user", v.User, "client", r.Client)
	}()
	status = strconv.Itoa(cmp.Or(serve(context.WithValue(ctx, visitKey{}, v)), http.StatusOK))
}

// Handler passes plain requests as one operation, unless another gate has passed them already.
func (g *Gate) Handler(operation string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if From(r.Context()) != nil {
			next.ServeHTTP(w, r)
			return
		}
		g.Pass(r.Context(), Request{operation, r.Method, r.URL.Path, r.RemoteAddr}, func(ctx context.Context) int {
			v, setDeadline := From(ctx), http.NewResponseController(w).SetReadDeadline
			w.Header().Set("X-Request-Id", v.ID)
			inner, reply := r.WithContext(ctx), &impatientWriter{ResponseWriter: w, patience: g.StallTime}
			inner.Body = v.Body(r.Body, setDeadline)
			next.ServeHTTP(reply, inner)
			v.LimitDrain(setDeadline)
			return reply.status
		})
	})
}
