package apitest

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vintage-data/vintage/connector"
)

// PowerBI has one dataset, and the sign-in service too. It runs no DAX: every query yields Rows, but
// one that has the word Missing is a fault.
type PowerBI struct {
	*Server
	// Rows are JSON objects.
	Rows []string
	// SignIns counts the tokens given. Only the last is good, so adding one revokes it.
	SignIns int

	expires time.Time
}

// NewPowerBI starts one.
func NewPowerBI(t testing.TB, rows ...string) *PowerBI {
	p := &PowerBI{Server: NewServer(t), Rows: rows}
	p.route("POST /login/acme/oauth2/v2.0/token", p.checkClient, func(*http.Request) (int, Object) {
		p.SignIns, p.expires = p.SignIns+1, p.Now().Add(time.Hour)
		return http.StatusOK, Object{"token_type": "Bearer", "expires_in": 3600, "access_token": p.token()}
	})
	p.route("GET /groups/w1/datasets/d1", p.guard, fixed(http.StatusOK, Object{"id": "d1"}))
	p.route("POST /groups/w1/datasets/d1/executeQueries", p.guard, p.execute)
	p.route("/", p.guard, fixed(http.StatusNotFound, Object{"error": Object{"code": "PowerBIEntityNotFound"}}))
	return p
}

// Settings reach the server.
func (p *PowerBI) Settings() connector.Settings {
	return connector.Settings{
		URL: p.URL + "?login=" + p.URL + "/login", Secret: Secret,
		Options: map[string]string{"tenant": "acme", "client_id": "app", "workspace": "w1", "dataset": "d1"},
	}
}

func (p *PowerBI) token() string { return "granted-" + strconv.Itoa(p.SignIns) }

func (p *PowerBI) checkClient(r *http.Request) (int, Object) {
	switch {
	case r.PostFormValue("grant_type") != "client_credentials",
		r.PostFormValue("scope") != "https://analysis.windows.net/powerbi/api/.default":
		return http.StatusBadRequest, Object{"error": "invalid_scope", "error_description": "AADSTS70011: The scope is not valid."}
	case r.PostFormValue("client_id") != "app" || r.PostFormValue("client_secret") != Secret:
		return http.StatusUnauthorized, Object{"error": "invalid_client", "error_description": "AADSTS7000215: The secret is not valid."}
	}
	return 0, nil
}

func (p *PowerBI) guard(r *http.Request) (int, Object) {
	switch {
	case !hasToken(r, p.token()) || p.Now().After(p.expires):
		return http.StatusForbidden, Object{"error": Object{"code": "TokenExpired"}}
	case p.tooFast("", 120, time.Minute):
		return http.StatusTooManyRequests, Object{"message": "Too many requests."}
	}
	return 0, nil
}

func (p *PowerBI) execute(r *http.Request) (int, Object) {
	var ask struct {
		Queries            []struct{ Query string }
		SerializerSettings struct{ IncludeNulls bool }
	}
	if !decode(r, &ask) || len(ask.Queries) != 1 || strings.Contains(ask.Queries[0].Query, "Missing") {
		return http.StatusBadRequest, Object{"error": Object{"code": "DatasetExecuteQueriesError", "pbi.error": Object{
			"details": []Object{{"code": "DetailsMessage", "detail": Object{"type": 1, "value": "Cannot find table 'Missing'."}}},
		}}}
	}
	rows, result := []any{}, Object{}
	values, size := 0, 0
	for _, row := range p.Rows {
		values += strings.Count(row, `]":`)
		if len(rows) == 100_000 || values > 1_000_000 {
			result["error"] = Object{"code": "DaxRowCountExceeded", "message": "More than " + strconv.Itoa(len(rows)) + " rows in a query result"}
			break
		}
		rows = append(rows, json.RawMessage(row))
		if !ask.SerializerSettings.IncludeNulls {
			rows[len(rows)-1] = withoutNulls(row)
		}
		size += len(row)
		if size > 15_000_000 { // The service does not report this limit.
			break
		}
	}
	result["tables"] = []Object{{"rows": rows}}
	return http.StatusOK, Object{"results": []Object{result}}
}

func withoutNulls(row string) (members Object) {
	_ = json.Unmarshal([]byte(row), &members) // The test wrote it.
	maps.DeleteFunc(members, func(_ string, value any) bool { return value == nil })
	return members
}
