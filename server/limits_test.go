package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/runaway"
	"github.com/vintage-data/vintage/server"
)

const (
	postQuery = "POST " + space + "/query"
	// longResult is more than a socket's buffers hold.
	longResult = `{"sql":"SELECT repeat('x', 1000) FROM range(30000)"}`
)

func limitedAPI(t *testing.T, limits server.Limits) *api {
	return newAPI(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.Limits = limits })
}

// begin sends a request whose body lacks some bytes, and reads only the head of the reply.
func (a *api) begin(user, request, body string, missing int) *http.Response {
	conn, err := new(net.Dialer).DialContext(a.t.Context(), "tcp", strings.TrimPrefix(a.url, "http://"))
	require.NoError(a.t, err)
	a.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		request, a.tokens[user], len(body)+missing, body)
	require.NoError(a.t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(a.t, err)
	return response
}

func TestTooManyRowsAreRefused(t *testing.T) {
	t.Parallel()
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		a := newAPI(t, p, func(cfg *server.Config) { cfg.Limits.Rows = 2 })
		a.LoadText("t", "n integer", "1", "2", "3")
		a.call("member", postQuery, `{"sql":"SELECT n FROM t WHERE n < 3"}`).is(200, `"n":1`, `"n":2`)
		a.call("member", postQuery, `{"sql":"SELECT n FROM t"}`).is(413, "limit of 2 rows")
		a.call("member", "GET "+tables+"t/download", "").is(413, "limit of 2 rows")

		const dataset = space + "/datasets/d"
		a.call("admin", "PUT "+dataset, `{"name":"d","members":["t"],"description":"Three.","license":{"id":"CC0-1.0"},"creators":[{"name":"Bakery"}]}`).is(200)
		a.call("admin", "POST "+dataset+"/releases", "{}").is(201)
		a.call("admin", "GET "+dataset+"/releases/1/export", "").is(413, "limit of 2 rows")
		published := as[identified](a.call("admin", "POST "+dataset+"/releases/1/publish", "").is(200))
		a.call("", "GET /published/"+published.ID+"/t.csv", "").is(413, "limit of 2 rows")
	})
}

func TestTooManyRowsCutAReplyThatHasBegun(t *testing.T) {
	t.Parallel()
	a := limitedAPI(t, server.Limits{Rows: 99_999})
	response := a.begin("member", postQuery, `{"sql":"SELECT * FROM range(100000)"}`, 0)
	defer response.Body.Close()
	_, err := io.Copy(io.Discard, response.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	a.call("member", "GET /metrics", "").is(200, `{operation="query",status="cut"} 1`)
}

func TestQueriesTakeTurns(t *testing.T) {
	t.Parallel()
	a := limitedAPI(t, server.Limits{Queries: 1, QueueTime: 50 * time.Millisecond})
	a.call("member", postQuery, `{"sql":"SELECT nothing"}`).is(422)
	first := a.begin("member", postQuery, longResult, 0)
	defer first.Body.Close()
	require.Equal(t, 200, first.StatusCode)
	require.Equal(t, "1", a.call("colleague", postQuery, `{"sql":"SELECT 1"}`).is(429).header.Get("Retry-After"))
	const release = space + "/datasets/d/releases/1"
	for _, request := range []string{"GET " + tables + "t/download", "GET " + tables + "t/rows", "GET " + release + "/export", "POST " + release + "/verify"} {
		a.call("colleague", request, "").is(429)
	}
	a.call("colleague", "GET "+space+"/tables", "").is(200)
	_, err := io.Copy(io.Discard, first.Body)
	require.NoError(t, err)
	a.call("colleague", postQuery, `{"sql":"SELECT 1"}`).is(200)
}

func TestAClientThatStallsIsDropped(t *testing.T) {
	t.Parallel()
	a := limitedAPI(t, server.Limits{Queries: 1, QueueTime: time.Hour, StallTime: 500 * time.Millisecond})
	for user, status := range map[string]int{"member": 408, "nobody": 401} {
		response := a.begin(user, postQuery, `{"sql":`, 10)
		require.Equal(t, status, response.StatusCode)
		require.NoError(t, response.Body.Close())
	}
	for _, upload := range []string{tables + "t/import?wait=true", tables + "t/import", space + "/import-package?wait=true"} {
		response := a.begin("member", "POST "+upload, "n\n1\n", 10)
		require.Equal(t, 408, response.StatusCode, upload)
		require.NoError(t, response.Body.Close())
	}
	a.call("member", "GET "+tables+"t", "").is(404)
	unread := a.begin("member", postQuery, longResult, 0)
	defer unread.Body.Close()
	a.call("colleague", postQuery, `{"sql":"SELECT 1"}`).is(200)
	_, err := io.Copy(io.Discard, unread.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestFailedSignInsStopGuessesButNotThoseSignedIn(t *testing.T) {
	t.Parallel()
	a := limitedAPI(t, server.Limits{FailedSignIns: 2})
	a.tokens["forger"] = "vnt_NOTATOKEN"
	a.call("member", "GET /v1/spaces", "").is(200)
	for _, user := range []string{"", "forger", "", "forger"} {
		a.call(user, "GET /v1/spaces", "").is(401)
	}
	require.Regexp(t, `^[1-9]\d?$`, a.call("forger", "GET /v1/spaces", "").is(429).header.Get("Retry-After"))
	a.call("colleague", "GET /v1/spaces", "").is(429) // A right guess looks like a wrong one.
	a.call("", "POST /v1/sign-in", `{"secret":"vnl_GUESS"}`).is(429)
	a.call("member", "GET /v1/spaces", "").is(200)

	a.config.Limits.Rows = -1
	_, err := server.New(a.config)
	require.ErrorContains(t, err, "cannot be negative")
}

func TestUnreadDownloadsLeaveSlotsForOthers(t *testing.T) {
	t.Parallel()
	a := limitedAPI(t, server.Limits{Queries: 4, QueueTime: time.Millisecond})
	for _, status := range []int{200, 200, 429, 429} {
		unread := a.begin("member", postQuery, longResult, 0)
		defer unread.Body.Close()
		require.Equal(t, status, unread.StatusCode)
	}
	a.call("member", postQuery, `{"sql":"SELECT 1"}`).is(429, "your share of 2")
	a.call("colleague", postQuery, `{"sql":"SELECT 1"}`).is(200)
}

func TestQueriesThatCannotBeStoppedAreReported(t *testing.T) {
	t.Parallel()
	a := limitedAPI(t, server.Limits{})
	ending := make(chan struct{})
	end := sync.OnceFunc(func() { close(ending) })
	defer end()
	// Package duckdb tests this with a call of the engine.
	runAway := func(who access.Principal, count int) {
		ctx, cancel, err := enginetest.Parts(a.Catalog).Versions.TimeLimit(t.Context(), who, 0)
		require.NoError(t, err)
		cancel()
		var calls sync.WaitGroup
		for range count {
			calls.Go(func() { runaway.Do(ctx, func() { <-ending }, func() {}) })
		}
		calls.Wait()
	}
	runAway(a.Member, 2)
	a.call("member", postQuery, `{"sql":"SELECT 1"}`).is(503, "2 of your queries could not be stopped")
	a.call("colleague", postQuery, `{"sql":"SELECT 1"}`).is(200)
	a.call("member", "GET /metrics", "").is(200, "vintage_queries_runaway 2")
	a.call("admin", "GET "+space+"/doctor", "").is(200, `"state":"overloaded"`, "could not be stopped: 2, of member")
	a.call("member", "GET /readyz", "").is(200)

	runAway(a.Admin, 30)
	a.call("colleague", postQuery, `{"sql":"SELECT 1"}`).is(503, "busy with 32 queries")
	a.call("member", "GET /readyz", "").is(503)
	end()
	served := func() bool { return a.call("member", postQuery, `{"sql":"SELECT 1"}`).status == 200 }
	require.Eventually(t, served, time.Minute, time.Millisecond)
	a.call("member", "GET /readyz", "").is(200)
}
