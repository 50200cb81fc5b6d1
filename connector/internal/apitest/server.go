// Package apitest has local stand-ins for the web services, which tests cannot reach. Each is written
// from its vendor's documentation, and enforces the sign-in, paging, limits and errors described there.
package apitest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
)

// Secret is what every stand-in accepts.
const Secret = "s3cret+t0ken/x"

// Object is a JSON object.
type Object = map[string]any

// Clock moves only when someone waits, and then at once.
type Clock struct {
	mu      sync.Mutex
	elapsed time.Duration
}

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// Elapsed is the time spent waiting.
func (c *Clock) Elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.elapsed
}

// Now implements [webapi.Clock].
func (c *Clock) Now() time.Time { return epoch.Add(c.Elapsed()) }

// WaitUntil implements [webapi.Clock].
func (c *Clock) WaitUntil(ctx context.Context, t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.elapsed = max(c.elapsed, t.Sub(epoch))
	return context.Cause(ctx)
}

// Server is what the stand-ins share. It answers one request at a time, and a test changes it only
// between calls or in Intercept.
type Server struct {
	Clock
	URL string
	// Intercept, if set, sees each request first, and returns true if it has answered.
	Intercept func(http.ResponseWriter, *http.Request) bool
	// Requests counts all, and Throttled those that came too fast.
	Requests, Throttled int

	routes   *http.ServeMux
	serving  sync.Mutex
	arrivals map[string][]time.Time
}

// NewServer returns one with no routes, for Intercept to answer.
func NewServer(t testing.TB) *Server {
	s := &Server{routes: http.NewServeMux(), arrivals: map[string][]time.Time{}}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.serving.Lock()
		defer s.serving.Unlock()
		s.Requests++
		if s.Intercept == nil || !s.Intercept(w, r) {
			s.routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listener.Close)
	s.URL = listener.URL
	return s
}

// Settings reach the server.
func (s *Server) Settings() connector.Settings {
	return connector.Settings{URL: s.URL, Secret: Secret}
}

// Timed returns the kind with its drivers waiting by the server's clock.
func (s *Server) Timed(kind connector.Kind) connector.Kind {
	open := kind.Open
	kind.Open = func(settings connector.Settings) (connector.Driver, error) {
		driver, err := open(settings)
		if err == nil {
			driver.(interface{ UseClock(webapi.Clock) }).UseClock(&s.Clock)
		}
		return driver, err
	}
	return kind
}

// Answer has the server give one fixed reply to every request whose path ends so.
func (s *Server) Answer(suffix string, status int, body string) {
	s.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, suffix) {
			return false
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body)) // The client may have gone.
		return true
	}
}

type handler func(*http.Request) (status int, body Object)

// fixed always gives the same reply.
func fixed(status int, body Object) handler {
	return func(*http.Request) (int, Object) { return status, body }
}

// route serves h to the requests for which guard gives no status.
func (s *Server) route(pattern string, guard, h handler) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		status, body := guard(r)
		if status == 0 {
			status, body = h(r)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // The client may have gone.
	})
}

// tooFast counts a request, unless its bucket has already had the most that one period allows.
func (s *Server) tooFast(bucket string, most int, period time.Duration) bool {
	now, earlier := s.Now(), s.arrivals[bucket]
	if len(earlier) >= most && now.Sub(earlier[len(earlier)-most]) < period {
		s.Throttled++
		return true
	}
	s.arrivals[bucket] = append(earlier, now)
	return false
}

func hasToken(r *http.Request, token string) bool {
	return r.Header.Get("Authorization") == "Bearer "+token
}

// decode refuses a member that the service does not document.
func decode(r *http.Request, body any) bool {
	in := json.NewDecoder(r.Body)
	in.DisallowUnknownFields()
	return r.Header.Get("Content-Type") == "application/json" && in.Decode(body) == nil
}

// pageOf returns the items from a cursor on, and the next cursor or none.
func pageOf[T any](all []T, cursor string, size int) (items []T, next string) {
	from, _ := strconv.Atoi(cursor) // The first page has none.
	from = min(from, len(all))
	to := min(from+size, len(all))
	if to < len(all) {
		next = strconv.Itoa(to)
	}
	return append([]T{}, all[from:to]...), next
}

// Column is a field, a column or a property.
type Column struct {
	ID, Name, Type string
	// Result is what an Airtable formula yields.
	Result string
	// List is set on a Coda column that has several values.
	List bool
	// Config is the JSON that defines a Notion relation, rollup or formula.
	Config string
}

// Row has its cells by column id, in the service's own JSON.
type Row struct {
	ID      string
	Created time.Time
	Cells   map[string]string
}

// Table is the one that a stand-in has.
type Table struct {
	Name    string
	Columns []Column
	Rows    []Row
}

// Add appends a row, created a second after the one before. Its cells are ids and values in turn.
func (t *Table) Add(cells ...string) {
	n := len(t.Rows)
	row := Row{ID: "r" + strconv.Itoa(n+1), Created: epoch.Add(time.Duration(n) * time.Second), Cells: map[string]string{}}
	for i := 0; i < len(cells); i += 2 {
		row.Cells[cells[i]] = cells[i+1]
	}
	t.Rows = append(t.Rows, row)
}
