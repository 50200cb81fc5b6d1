// Package gate is the middleware that the API, the console and PostgreSQL's protocol share. It gives each
// request an id, a line in the log, metrics, limits and a principal, and maps errors to HTTP statuses.
package gate

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/server/internal/auth"
)

// Limits has the fields of server.Limits, which documents them.
type Limits struct {
	Queries       int
	QueueTime     time.Duration
	Rows          int
	FailedSignIns int
	StallTime     time.Duration
}

// limits lets a gate embed them without a field that hosts can see.
type limits = Limits

// Gate is the state that a server's requests share. It is safe for concurrent use.
type Gate struct {
	limits
	logger  *slog.Logger
	metrics metrics
	auth    *auth.Authenticator
	// queries limits the users who read the warehouse, and downloads the public.
	queries, downloads *slots
}

// New makes a gate, with defaults for the limits that are zero. The logger may be nil.
func New(l Limits, logger *slog.Logger) *Gate {
	l.Queries = cmp.Or(l.Queries, 16)
	l.QueueTime = cmp.Or(l.QueueTime, 10*time.Second)
	l.FailedSignIns = cmp.Or(l.FailedSignIns, 100)
	l.StallTime = cmp.Or(l.StallTime, time.Minute)
	return &Gate{
		limits: l, logger: cmp.Or(logger, slog.New(slog.DiscardHandler)), metrics: newMetrics(),
		auth: auth.New(l.FailedSignIns), queries: newSlots(l.Queries), downloads: newSlots(maxDownloads),
	}
}

// Summary is what the log says of a request. The query string, headers and body are never logged,
// since they hold secrets and users' data.
type Summary struct {
	// Operation labels the metrics, so a caller must not be able to choose it.
	Operation, Method, Path, Client string
}

// Request is the state of one request, from its start to its end.
type Request struct {
	ID string
	// Who is the zero principal until the caller has been identified.
	Who access.Principal

	gate    *Gate
	summary Summary
	began   time.Time
	// freeSlot is set while the request has a slot.
	freeSlot func()
	stalled  atomic.Bool
}

type requestKey struct{}

// From returns the request that [Gate.Serve] began, or nil. It is only for crossing middleware:
// a handler calls it once, and passes the result on as an argument.
func From(ctx context.Context) *Request {
	r, _ := ctx.Value(requestKey{}).(*Request)
	return r
}

// Logger is the server's. It is never nil.
func (g *Gate) Logger() *slog.Logger { return g.logger }

// Log returns a logger that adds the request's id.
func (r *Request) Log() *slog.Logger { return r.gate.logger.With("request_id", r.ID) }

// Cut is the status of a request whose reply failed midway.
const Cut = -1

// Begin starts a request, which the caller must end.
func (g *Gate) Begin(s Summary) *Request {
	g.metrics.active.Inc()
	return &Request{ID: naming.NewID(), gate: g, summary: s, began: time.Now()}
}

// End frees the request's slot, and logs and counts it by an HTTP status or [Cut].
func (r *Request) End(ctx context.Context, code int) {
	g, s, took, status := r.gate, r.summary, time.Since(r.began), strconv.Itoa(code)
	if code == Cut {
		status = "cut"
	}
	if r.freeSlot != nil {
		r.freeSlot()
	}
	g.metrics.active.Dec()
	g.metrics.requests.WithLabelValues(s.Operation, status).Inc()
	g.metrics.seconds.WithLabelValues(s.Operation).Observe(took.Seconds())
	r.Log().InfoContext(ctx, "request", "operation", s.Operation, "method", s.Method, "path", s.Path,
		"status", status, "duration", took, "user", r.Who.ID, "client", s.Client)
}

// Serve runs one request, and ends it with the status that serve returns.
func (g *Gate) Serve(ctx context.Context, s Summary, serve func(context.Context, *Request) int) {
	r, status := g.Begin(s), Cut // It stays so if serve panics.
	defer func() { r.End(ctx, status) }()
	status = cmp.Or(serve(context.WithValue(ctx, requestKey{}, r), r), http.StatusOK)
}

// Handler serves plain HTTP requests as one operation. One that is already inside another gate
// keeps that gate's limits.
func (g *Gate) Handler(operation string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		if From(in.Context()) != nil {
			next.ServeHTTP(w, in)
			return
		}
		g.Serve(in.Context(), Summary{operation, in.Method, in.URL.Path, in.RemoteAddr}, func(ctx context.Context, r *Request) int {
			setDeadline := http.NewResponseController(w).SetReadDeadline
			w.Header().Set("X-Request-Id", r.ID)
			inner, reply := in.WithContext(ctx), &deadlineWriter{ResponseWriter: w, timeout: g.StallTime}
			inner.Body = r.Body(in.Body, setDeadline)
			next.ServeHTTP(reply, inner)
			r.LimitDrain(setDeadline)
			return reply.status
		})
	})
}

// BaseURL returns the configured address of the server, or else the one that the client called.
func BaseURL(configured, host string, secure bool) string {
	switch {
	case configured != "":
		return strings.TrimSuffix(configured, "/")
	case secure:
		return "https://" + host
	}
	return "http://" + host
}
