package translate

import (
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

// Each call of random() gives one value for a row. The engines merge calls that are written alike, so each has its own number.
// DuckDB draws again wherever a call is repeated, so a template takes it through [translator.let], and any other repeat is refused.

var (
	randomCall      = regexp.MustCompile(`least\(random\(\), \d+\)|randCanonical\(\d+\)`)
	lambdaParameter = regexp.MustCompile(`\bv[0-9a-f]{8}`)
)

func isRandom(e expr) bool { return strings.Contains(e.text, "rand") && randomCall.MatchString(e.text) }

// asWritten is the SQL of e without what tells one call of random() from another.
func asWritten(e expr) string {
	if !isRandom(e) {
		return e.text
	}
	return lambdaParameter.ReplaceAllString(randomCall.ReplaceAllString(e.text, "random()"), "v")
}

func randomRefused(where string) refusal {
	return fail(sqlstate.NotSupported, "random() %s is not supported: select it as a column of a subquery, and use that column", where)
}

func (t *translator) random(in *scope) expr {
	t.draws++
	e := t.call(template{"least(random(), %d)", "randCanonical(%d)"}.with(t.draws), types.Float8)
	in.draws = append(in.draws, e.text)
	return e
}

func (s *scope) requireOneDraw(e expr) {
	for _, call := range s.draws {
		if strings.Count(e.text, call) > 1 {
			panic(randomRefused("in an expression that reads its value twice"))
		}
	}
}

// readCommon notes a use of a WITH query. ClickHouse runs it again for each.
func (t *translator) readCommon(common source) source {
	if common.randomReads != nil {
		t.draws++
		if *common.randomReads++; *common.randomReads > 1 {
			t.requireDuckDB("reading a WITH query that calls random() more than once")
		}
	}
	return common
}
