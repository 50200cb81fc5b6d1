package server_test

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
)

// logBook is a log that a test can read while the server writes.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logBook) attach(cfg *server.Config) { cfg.Logger = slog.New(slog.NewTextHandler(l, nil)) }

func TestReadinessFollowsBothStores(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*api) error{
		"warehouse": func(a *api) error { return a.Config.Warehouse.Close() },
		"database": func(a *api) error {
			_, err := a.Config.DB.ExecContext(t.Context(), "DROP TABLE vintage_rotations")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			var log logBook
			a := newAPI(t, enginetest.Pairing{}, log.attach)
			a.call("", "GET /readyz", "").is(200)
			require.NoError(t, lose(a))
			refusal := as[struct{ Detail string }](a.call("", "GET /readyz", "").is(503))
			require.Equal(t, "a store does not answer, and the server's log says why", refusal.Detail)
			require.Contains(t, log.String(), a.Ping(t.Context()).Error())
			a.call("", "GET /healthz", "").is(200)
		})
	}
}

func TestRequestsAreLoggedAndCountedWithoutTheirContent(t *testing.T) {
	t.Parallel()
	var log logBook
	a := newAPI(t, enginetest.Pairing{}, log.attach)
	a.tokens["forger"] = "vnt_MARKER"
	const query = "POST " + space + "/query"
	id := a.call("member", query, `{"sql":"SELECT 'MARKER'"}`).is(200).header.Get("X-Request-Id")
	require.Regexp(t, "request_id="+id+" operation=query method=POST path="+space+`/query status=200 duration=\S+ user=member client=127`, log.String())
	for _, refused := range []answer{
		a.call("forger", query, `{}`).is(401),
		a.call("member", query, `{"sql":"SELECT MARKER"}`).is(422),
		a.call("member", query+"?note=MARKER", `{"sql":"SELECT 1"}`).is(422),
		a.call("member", query, `{"sql":["MARKER"]}`).is(422, "body.sql").lacks("MARKER"),
	} {
		id := refused.header.Get("X-Request-Id")
		require.Contains(t, refused.body, `"request_id":"`+id+`"`)
		require.Equal(t, 1, strings.Count(log.String(), "request_id="+id))
	}
	require.NotContains(t, log.String(), "MARKER")
	require.NotContains(t, log.String(), a.tokens["member"])

	a.call("", "GET /metrics", "").is(401)
	a.call("outsider", "GET /metrics", "").is(200, `vintage_requests_total{operation="query",status="422"} 3`,
		`vintage_request_duration_seconds_count{operation="query"} 5`, "vintage_requests_active 1").lacks("member", space)
}
