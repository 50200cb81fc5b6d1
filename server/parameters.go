package server

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/internal/fault"
)

// checkQuery refuses a query string of which the operation would ignore a part.
func checkQuery(ctx huma.Context, next func(huma.Context)) {
	refused := queryFault(ctx.URL().RawQuery, ctx.Operation().Parameters)
	if refused == nil {
		next(ctx)
		return
	}
	p := newProblem(http.StatusUnprocessableEntity, refused.Message)
	p.Errors = []problemFault{*refused}
	p.write(ctx)
}

// queryFault returns the first fault of a query string, or nil if it has none.
func queryFault(query string, parameters []*huma.Param) *problemFault {
	given, err := url.ParseQuery(query)
	if err != nil {
		return &problemFault{"query", "the query string cannot be read: " + err.Error()}
	}
	repeatable := map[string]bool{}
	for _, p := range parameters {
		if p.In == "query" {
			repeatable[p.Name] = p.Explode != nil && *p.Explode
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		repeats, known := repeatable[name]
		switch count := len(given[name]); {
		case !known:
			return &problemFault{"query." + name, unknownParameter(name, slices.Sorted(maps.Keys(repeatable)))}
		case count > 1 && !repeats:
			return &problemFault{"query." + name, fmt.Sprintf("the parameter %s is given %d times: give it once", name, count)}
		}
	}
	return nil
}

func unknownParameter(name string, known []string) string {
	if len(known) == 0 {
		return fmt.Sprintf("there is no parameter %s: this route takes none", fault.Quote(name))
	}
	const longest = 64 // No known name is longer, and a distance takes time.
	typed := strings.ToLower(name[:min(len(name), longest)])
	nearest := slices.MinFunc(known, func(a, b string) int {
		return cmp.Compare(levenshtein.ComputeDistance(typed, a), levenshtein.ComputeDistance(typed, b))
	})
	return fmt.Sprintf("there is no parameter %s: the nearest is %s", fault.Quote(name), nearest)
}
