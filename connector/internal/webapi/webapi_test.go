package webapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/apitest"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/warehouse"
)

var service = webapi.Service{Name: "Acme", Penalty: 30 * time.Second, Explain: func(body []byte) (string, string) { return "", string(body) }}

// serve answers the requests in turn, and those after them with an empty object.
func serve(t *testing.T, answers ...http.HandlerFunc) (*apitest.Server, *webapi.Client) {
	server := apitest.NewServer(t)
	server.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if server.Requests <= len(answers) {
			answers[server.Requests-1](w, r)
		} else {
			_, _ = fmt.Fprint(w, "\ufeff{}")
		}
		return true
	}
	client, err := webapi.Open(service, server.Settings())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	client.UseClock(&server.Clock)
	return server, client
}

func answer(status int, header, value, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(header, value)
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, body)
	}
}

func busy(status int, retryAfter string) http.HandlerFunc {
	return answer(status, "Retry-After", retryAfter, "")
}

func call(ctx context.Context, client *webapi.Client) error {
	return client.Call(ctx, webapi.Request{Path: "x"}, &struct{}{})
}

func TestRetries(t *testing.T) {
	failing := busy(500, "")
	for name, c := range map[string]struct {
		answers           []http.HandlerFunc
		requests, seconds int
		failure           string
	}{
		"Retry-After in seconds":  {[]http.HandlerFunc{busy(429, "90")}, 2, 90, ""},
		"Retry-After as a date":   {[]http.HandlerFunc{busy(503, "Sun, 01 Mar 2026 00:02:00 GMT")}, 2, 120, ""},
		"the service's own wait":  {[]http.HandlerFunc{busy(429, "")}, 2, 30, ""},
		"overload":                {[]http.HandlerFunc{busy(529, "soon"), busy(502, "")}, 3, 3, ""},
		"a body that breaks off":  {[]http.HandlerFunc{answer(200, "Content-Length", "99", "{}")}, 2, 1, ""},
		"a failure that stays":    {[]http.HandlerFunc{failing, failing, failing, failing, failing, failing}, 6, 31, "last of 6 attempts"},
		"a wait that is too long": {[]http.HandlerFunc{busy(429, "86400")}, 1, 0, "cannot be asked again for 24h"},
		"a refusal":               {[]http.HandlerFunc{busy(403, "")}, 1, 0, "Acme answered 403"},
		"partial content":         {[]http.HandlerFunc{answer(206, "Vary", "*", "{}")}, 1, 0, "Acme answered 206"},
		"JSON that breaks off":    {[]http.HandlerFunc{answer(200, "Vary", "*", `{"a":[1,`)}, 1, 0, "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			server, client := serve(t, c.answers...)
			if err := call(t.Context(), client); c.failure == "" {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, warehouse.ErrUnavailable)
				require.ErrorContains(t, err, c.failure)
			}
			assert.Equal(t, c.requests, server.Requests)
			assert.Equal(t, time.Duration(c.seconds)*time.Second, server.Elapsed())
		})
	}
}

func TestRetryAfterBindsOtherRequests(t *testing.T) {
	server, client := serve(t, busy(429, "45"))
	require.Error(t, client.Call(t.Context(), webapi.Request{Once: true}, &struct{}{}))
	require.Zero(t, server.Elapsed())
	require.NoError(t, call(t.Context(), client))
	require.Equal(t, 45*time.Second, server.Elapsed())
}

func TestAWaitPastTheDeadlineGivesTheCause(t *testing.T) {
	_, client := serve(t, busy(429, "290"))
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	require.ErrorContains(t, call(ctx, client), "answered 429")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	other := apitest.NewServer(t)
	_, client := serve(t, answer(307, "Location", other.URL, ""))
	require.ErrorContains(t, call(t.Context(), client), "never followed")
	require.Zero(t, other.Requests)
}

func TestAnEchoedTokenIsHidden(t *testing.T) {
	_, client := serve(t, answer(401, "Vary", "*", strings.Repeat(apitest.Secret+" ", 200)))
	err := call(t.Context(), client)
	require.ErrorContains(t, err, "[hidden]")
	require.NotContains(t, err.Error(), "s3")
	require.Less(t, len(err.Error()), 600)
}

func TestAnEndlessBodyIsRefused(t *testing.T) {
	_, client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		var err error
		for chunk := make([]byte, 1<<20); err == nil; {
			_, err = w.Write(chunk)
		}
	})
	require.ErrorIs(t, call(t.Context(), client), warehouse.ErrTooLarge)
}

func TestSettingsAreChecked(t *testing.T) {
	for _, address := range []string{"http://acme.test", "ftp://localhost", "acme.test", "https://me:pw@acme.test", "https://acme.test?a=b"} {
		_, err := webapi.Open(service, connector.Settings{URL: address, Secret: "t"})
		require.ErrorContains(t, err, "url: ", address)
	}
	for _, secret := range []string{"", "Bearer t", "t\r\nHost: x"} {
		_, err := webapi.Open(service, connector.Settings{URL: "https://acme.test", Secret: secret})
		require.ErrorContains(t, err, "secret: ")
	}
}

func TestOnlyAMissingCursorEndsAList(t *testing.T) {
	type page struct {
		items []int
		next  string
	}
	read := func(pages map[string]page) ([]int, error) {
		return webapi.All(webapi.Pages(func(cursor string) ([]int, string, error) { return pages[cursor].items, pages[cursor].next, nil }))
	}
	got, err := read(map[string]page{"": {[]int{1}, "a"}, "a": {[]int{}, "b"}, "b": {[]int{2, 3}, ""}})
	require.NoError(t, err)
	require.Equal(t, []int{1, 2, 3}, got)
	_, err = read(map[string]page{"": {[]int{1}, "a"}, "a": {[]int{2}, "a"}})
	require.ErrorContains(t, err, "circle")
	_, err = read(map[string]page{"": {[]int{1}, "a"}})
	require.ErrorContains(t, err, "no list")
}

func TestValuesAreExactOrRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"integer", "9007199254740993", "9007199254740993"}, {"float", "9007199254740993", ""}, {"float", "0.1", "0.1"}, {"float", "1e999", ""},
		{"decimal(38,2)", "12345678901234567890.10", "12345678901234567890.10"}, {"decimal(38,2)", "0.125", ""}, {"integer", "1.5", ""},
		{"string", "1.50", "1.50"}, {"string", `[ 1.0, "a" ]`, `[1.0,"a"]`}, {"string", `"\ud800"`, ""}, {"string", "null", "NULL"},
		{"date", `"2026-03-01T00:00:00.000+09:00"`, "2026-03-01"}, {"date", `"2026-03-01T09:00:00Z"`, ""},
	} {
		as, err := warehouse.ParseType(c[0])
		require.NoError(t, err)
		if v, err := webapi.Value(as, json.RawMessage(c[1])); c[2] == "" {
			assert.ErrorIs(t, err, warehouse.ErrInvalid, c)
		} else if assert.NoError(t, err, c) {
			assert.Equal(t, c[2], v.String())
		}
	}
}
