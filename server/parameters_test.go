package server_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func TestEveryRouteRefusesAnUnknownParameter(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	document := as[struct {
		Paths map[string]map[string]json.RawMessage
	}](a.call("", "GET /openapi.json", ""))
	require.Contains(t, document.Paths, "/published/{id}/{file}")
	placeholder := regexp.MustCompile(`\{\w+\}`)
	for path, operations := range document.Paths {
		for method := range operations {
			request := strings.ToUpper(method) + " " + placeholder.ReplaceAllString(path, "1") + "?nonsense=1"
			a.call("admin", request, "").is(http.StatusUnprocessableEntity, `"location":"query.nonsense"`)
		}
	}
}

func TestNoPartOfAQueryStringIsIgnored(t *testing.T) {
	t.Parallel()
	a := newAPI(t, enginetest.Pairing{}, nil)
	a.LoadText("t", "n integer", "1")
	for query, message := range map[string]string{
		"versino=1":              "the nearest is version",
		"RELEASE=d@r1":           "the nearest is release",
		"version=1&version=2":    "given 2 times",
		"version=1;format=csv":   "cannot be read",
		"version=%zz":            "cannot be read",
		"release=":               "is empty",
		"version=1&release=d@r1": "not both",
	} {
		a.call("member", "GET "+tables+"t/download?"+query, "").is(http.StatusUnprocessableEntity, message)
	}
	a.call("", "GET "+tables+"t/download?versino=1", "").is(http.StatusUnauthorized)

	a.call("member", "DELETE "+tables+"t?dry_run=true", "").is(http.StatusUnprocessableEntity, "takes none")
	a.call("member", "GET "+tables+"t", "").is(http.StatusOK)

	a.call("member", "POST "+tables+"u/import?wait=true&key=a&key=b", "a,b\n1,2\n").is(http.StatusUnprocessableEntity, "given 2 times")
	a.call("member", "POST "+tables+"u/import?wait=true&nulls=x&nulls=y", "a,b\nx,y\n").is(http.StatusOK)
	require.Equal(t, []string{"1"}, a.QueryText("SELECT count(*) FROM u WHERE a IS NULL AND b IS NULL"))
}

func TestDownloadsAndPagesTakeARelease(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		release := func(label, rows string) {
			a.call("member", "POST "+tables+"t/import?wait=true", rows).is(http.StatusOK)
			a.call("member", "PUT "+space+"/datasets/d", `{"name":"d","members":["t"]}`)
			a.call("member", "POST "+space+"/datasets/d/releases", `{"label":"`+label+`"}`).is(http.StatusCreated)
		}
		type page struct {
			Items      []struct{ N int }
			NextCursor string `json:"next_cursor"`
		}
		release("r1", "n\n1\n2\n")
		first := as[page](a.call("member", "GET "+tables+"t/rows?limit=1&release=d@latest", "").is(http.StatusOK))
		release("r2", "n\n3\n4\n")
		a.call("member", "POST "+tables+"t/import?wait=true", "n\n5\n").is(http.StatusOK)

		require.Equal(t, "n\n1\n2\n", a.call("member", "GET "+tables+"t/download?format=csv&release=d@r1", "").is(http.StatusOK).body)
		second := as[page](a.call("member", "GET "+tables+"t/rows?release=d@r1&cursor="+first.NextCursor, "").is(http.StatusOK))
		require.Equal(t, []struct{ N int }{{1}, {2}}, append(first.Items, second.Items...))
		for _, other := range []string{"release=d@latest", "version=2"} {
			a.call("member", "GET "+tables+"t/rows?"+other+"&cursor="+first.NextCursor, "").is(http.StatusUnprocessableEntity, "query.cursor")
		}

		a.LoadText("other", "n integer", "1")
		for _, route := range []string{"rows", "download"} {
			a.call("member", "GET "+tables+"other/"+route+"?release=d@r1", "").is(http.StatusNotFound, "the release has no table")
			a.call("member", "GET "+tables+"t/"+route+"?release=d@r9", "").is(http.StatusNotFound)
			a.call("outsider", "GET "+tables+"t/"+route+"?release=d@r1", "").is(http.StatusNotFound)
		}
		a.call("member", "POST "+tables+"t/restrict", "").is(http.StatusOK)
		a.call("colleague", "GET "+tables+"t/download?release=d@r1", "").is(http.StatusForbidden)
		a.call("colleague", "GET "+tables+"t/rows?release=d@r1", "").is(http.StatusForbidden)
	})
}
