package proof

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// A scope allows each GET, and the requests that these match.
var (
	readRequest = regexp.MustCompile(`^GET |^POST /v1/sign-out$|^POST ` + space +
		`/(query|query/describe|measure|check-members|models/suggest-joins|datasets/[^/]+/releases/[^/]+/verify)$`)
	draftRequest = regexp.MustCompile(`^(POST|PUT|DELETE) ` + space + `/(describe|sample|drafts(/[^/]+(/preview)?)?|plan|plans(/[^/]+)?|` +
		`(models|rollups|views|derived)/(validate|preview|sample))$`)
)

func scopeAllows(scope access.Scope, request string) bool {
	request, _, _ = strings.Cut(request, "?")
	return readRequest.MatchString(request) || scope == access.ScopeDraft && draftRequest.MatchString(request)
}

// tryScopes sends a request that is about to be made with a token that has a scope, which must not get it done.
// It returns the scope that the request itself can be made with, which the model does not need to know.
func (w *walk) tryScopes(who *person, request string, body any, headers []string) access.Scope {
	scope := []access.Scope{access.ScopeRead, access.ScopeDraft, ""}[w.requests%3]
	switch {
	case strings.HasPrefix(request, "DELETE ") && scopeAllows(scope, request): // It may be someone else's draft or plan.
		return ""
	case scope == "" || scopeAllows(scope, request):
		return scope
	}
	r := w.send(request, body, slices.Concat(headers, []string{"Test-User", who.name, "Test-Scope", string(scope)})...)
	require.Contains(w.t, []int{401, 403, 404, 422}, r.status,
		"%s as %q with the scope %s: %s\n%s", request, who.name, scope, r.body, w.story())
	return ""
}

// schema is the part of a JSON Schema that an example needs.
type schema struct {
	Ref        string `json:"$ref"`
	Type       any
	Enum       list
	Required   []string
	Properties map[string]schema
}

// example is the least value that the schema accepts.
func (s schema) example(named map[string]schema) any {
	switch {
	case s.Ref != "":
		return named[s.Ref[strings.LastIndexByte(s.Ref, '/')+1:]].example(named)
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.Type == "string":
		return "t"
	case s.Type == "integer":
		return 1
	case s.Type == "boolean":
		return true
	case s.Type == "array":
		return list{}
	}
	fields := object{}
	for _, name := range s.Required {
		fields[name] = s.Properties[name].example(named)
	}
	return fields
}

// TestAScopeClosesEveryRouteThatItDoesNotName takes the routes from the API's own document, so a new one is tried too.
func TestAScopeClosesEveryRouteThatItDoesNotName(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}.Config(t, catalog.Config{}))
	must(a.Load(a.ctx, a.Admin, catalog.Ref{Name: "t"}, catalogtest.Rows(t, "n integer", "1"), catalog.LoadOptions{}))(t)
	document := decode[struct {
		Components struct{ Schemas map[string]schema }
		Paths      map[string]map[string]struct {
			Security    list
			RequestBody struct {
				Content map[string]struct{ Schema schema }
			}
		}
	}](a.ok("GET /openapi.json", nil))
	require.Greater(t, len(document.Paths), 50)
	audit := func() string {
		return string(a.ok("GET /v1/audit", nil).body) + string(a.ok("GET "+space+"/audit", nil).body)
	}
	before := audit()
	for path, methods := range document.Paths {
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.NewReplacer(
			"{space}", "default", "{revision}", "1", "{version}", "1").Replace(path), "t")
		for method, op := range methods {
			if op.Security == nil {
				continue
			}
			var body any
			if content, ok := op.RequestBody.Content["application/json"]; ok {
				body = content.Schema.example(document.Components.Schemas)
			} else if len(op.RequestBody.Content) > 0 {
				body = []byte("n\n2\n")
			}
			request := strings.ToUpper(method) + " " + path
			for _, scope := range []access.Scope{access.ScopeRead, access.ScopeDraft} {
				r := a.send(request, body, "Test-User", a.Admin.ID, "Test-Scope", string(scope))
				refused := r.status == http.StatusForbidden && bytes.Contains(r.body, []byte("this token can only"))
				assert.Equal(t, !scopeAllows(scope, request), refused, "%s with the scope %s: %d %.300s", request, scope, r.status, r.body)
			}
		}
	}
	require.Equal(t, before, audit())
}
