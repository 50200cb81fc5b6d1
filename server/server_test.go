package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server"
)

func TestEveryOperationIsDescribedAndNeedsAToken(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, func(cfg *server.Config) { cfg.Limits.FailedSignIns = 1000 })
	a.tokens["forger"] = "vnt_NOTATOKEN"
	a.call("", "GET /healthz", "").is(200)
	document := as[struct {
		Paths map[string]map[string]struct {
			OperationID, Summary string
			Security             []json.RawMessage
			Tags                 []string
			Responses            map[string]json.RawMessage
		}
	}](a.call("", "GET /openapi.json", "").is(200))
	require.Greater(t, len(document.Paths), 50)
	for path, operations := range document.Paths {
		for method, op := range operations {
			require.Regexp(t, `^[a-z]+(-[a-z]+)*$`, op.OperationID, path)
			require.Len(t, op.Tags, 1, path)
			require.Contains(t, string(op.Responses["500"]), "schemas/Problem", path)
			require.NotContains(t, op.Responses, "default", path)
			require.NotEmpty(t, op.Summary, path)
			if op.Security == nil {
				require.False(t, strings.HasPrefix(path, "/v1/spaces"), "%s is open to anyone", path)
				continue
			}
			require.Contains(t, op.Responses, "401", path)
			request := strings.ToUpper(method) + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "1")
			for _, user := range []string{"", "forger"} {
				require.Equal(t, "application/problem+json", a.call(user, request, "{}").is(401).header.Get("Content-Type"))
			}
		}
	}
}

func TestTokensEnd(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.call("member", "POST /v1/users/colleague/tokens", `{}`).is(403)
	a.call("member", "POST /v1/users", `{"name":"x","admin":true}`).is(403)
	a.call("member", "PUT /v1/users/member", `{"name":"member","admin":true}`).is(403)
	a.call("admin", "PUT /v1/users/admin", `{"name":"admin"}`).is(409)
	a.call("admin", "POST /v1/users", `{"name":"member"}`).is(409, "body.name")

	brief := as[struct{ Secret string }](a.call("member", "POST /v1/users/member/tokens", `{"life":"1us"}`).is(201))
	a.tokens["brief"] = brief.Secret
	time.Sleep(time.Millisecond)
	a.call("brief", "GET /v1/spaces", "").is(401)

	own := as[catalog.Page[identified]](a.call("colleague", "GET /v1/users/colleague/tokens", "").is(200).lacks("secret")).Items[0].ID
	a.call("member", "DELETE /v1/users/colleague/tokens/"+own, "").is(403)
	a.call("member", "DELETE /v1/users/member/tokens/"+own, "").is(404)
	a.call("colleague", "DELETE /v1/users/colleague/tokens/"+own, "").is(204)
	a.call("colleague", "GET /v1/spaces", "").is(401)

	_, err := a.Config.DB.ExecContext(t.Context(), `INSERT INTO vintage_identities (user_id, issuer, subject, admin, confirmed_at)
		VALUES ('member', 'i', '1', false, 1)`)
	require.NoError(t, err)
	a.call("member", "GET /v1/spaces", "").is(401, "30 days")
	a.call("admin", "POST /v1/users/member/sign-in-links", `{}`).is(201)
	a.call("member", "POST /v1/users/member/drop-provider-groups", "").is(403)
	a.call("admin", "POST /v1/users/member/drop-provider-groups", "").is(200)

	a.call("admin", "PUT /v1/users/member", `{"name":"member","disabled":true}`).is(200)
	a.call("member", "GET /v1/spaces", "").is(401)
	a.call("admin", "GET /v1/audit", "").is(200, "user.save", "token.create").lacks(brief.Secret)

	var stored int
	require.NoError(t, a.Config.DB.QueryRowContext(t.Context(), "SELECT count(*) FROM vintage_tokens WHERE hash = ?", brief.Secret).Scan(&stored))
	require.Zero(t, stored)
}

func TestALinkSignsInOnce(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.call("member", "POST /v1/users/admin/sign-in-links", `{}`).is(403)
	link := as[struct{ Secret string }](a.call("admin", "POST /v1/users/member/sign-in-links", `{}`).is(201))
	body := `{"secret":"` + link.Secret + `"}`
	a.tokens["session"] = as[struct{ Secret string }](a.call("", "POST /v1/sign-in", body).is(201)).Secret
	a.call("", "POST /v1/sign-in", body).is(404, "used")
	a.call("session", "GET /v1/me", "").is(200, `"id":"member"`)
	a.call("session", "POST /v1/sign-out", "").is(204)
	a.call("session", "GET /v1/me", "").is(401)
}

func TestNoListIsNull(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.call("member", "POST "+space+"/build?wait=true", "{}").is(200, `{"runs":[]}`)
	a.call("member", "POST "+space+"/derived", `{"name":"t","sql":"SELECT 1 AS n"}`).is(201)
	a.call("member", "GET "+tables+"t/lineage", "").is(200, `"upstream":[]`).lacks("null")
	a.call("", "GET /published", "").is(200).lacks("null")
	a.call("", "GET /openapi.json", "").is(200).lacks(`["array","null"]`)
}

func TestQueryFormats(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("t", "n integer; d decimal(38,2); s string; at timestamp", "9007199254740995|0.10|=1+1|2026-03-01T09:30:00Z", "NULL|NULL||NULL")
		const all = `{"sql":"SELECT * FROM t ORDER BY n"}`
		for accept, want := range map[string]string{
			"*/*":                    `[{"n":9007199254740995,"d":"0.10","s":"=1+1","at":"2026-03-01T09:30:00Z"},` + "\n" + `{"n":null,"d":null,"s":"","at":null}]` + "\n",
			"text/csv, */*":          "n,d,s,at\n9007199254740995,0.10,=1+1,2026-03-01T09:30:00Z\n,,\"\",\n",
			"text/csv;profile=excel": "\uFEFFn,d,s,at\r\n9007199254740995,0.10,\"'=1+1\",2026-03-01T09:30:00Z\r\n,,\"\",\r\n",
		} {
			require.Equal(t, want, a.call("colleague", "POST "+space+"/query", all, "Accept", accept).is(200).body)
		}
		a.call("member", "POST "+space+"/query", all, "Accept", "image/png").is(406)
		a.call("member", "POST "+space+"/query", `{"sql":"SELECT s FROM t WHERE n = ? AND d = ?","params":[9007199254740995,0.1]}`).is(200, `"=1+1"`)
		a.call("member", "POST "+space+"/query", `{"sql":"SELECT ?","params":[[1]]}`).is(422, "body.params[0]")
		a.call("member", "POST "+space+"/query", `{"sql":"SELECT ?","params":[1e400]}`).is(422, "body.params[0]", "1e400")
		a.call("member", "POST "+space+"/query", `{"sql":"SELECT 1","versions":{"t":1e400}}`).is(422, "body.versions.t")
		a.call("member", "POST "+space+"/query", `{"sql":"DROP TABLE t"}`).is(422, "body.sql", "SELECT")
		a.call("member", "POST "+space+"/query", `{"sql":"SELECT * FROM t","release":"none@1"}`).is(404)
		a.call("outsider", "POST "+space+"/query", all).is(404)

		page := as[catalog.Page[json.RawMessage]](a.call("member", "GET "+tables+"t/rows?limit=1", "").is(200, "9007199254740995"))
		a.call("member", "GET "+tables+"t/rows?cursor="+page.NextCursor, "").is(200, `"n":null`).lacks("next_cursor")
		a.call("member", "GET "+tables+"t/rows?cursor=%00", "").is(422, "query.cursor")
		a.call("member", "GET "+tables+"%00'%22/rows", "").is(404)
	})
}

func TestRowsThatFailMidwayCutTheConnection(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	body := `{"sql":"SELECT repeat('x', 1000) FROM range(100000)"}`
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, a.url+space+"/query?format=csv", strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+a.tokens["member"])
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)

	// Nothing is being read, so the server is still writing when its read is stopped.
	enginetest.Parts(a.Catalog).Leases.StopReads(t.Context(), catalog.DefaultSpace)
	for err == nil {
		time.Sleep(50 * time.Millisecond)
		_, err = io.CopyN(io.Discard, response.Body, 256<<10)
	}
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
