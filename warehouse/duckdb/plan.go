package duckdb

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// plan is what DuckDB makes of a statement, before it optimizes.
type plan struct {
	root node
	// sql has values in place of parameters, with which DuckDB cannot serialize a plan. Locations are offsets in it.
	sql string
	// starts has the offset of each of the statement's tokens, and then the end.
	starts []int
}

// stringOrNonFinite finds the floats that DuckDB writes although JSON has no such numbers, and steps over strings.
var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|-?NaN`)

func quoteNonFinite(serialized string) string {
	if !strings.Contains(serialized, "Infinity") && !strings.Contains(serialized, "NaN") {
		return serialized
	}
	return stringOrNonFinite.ReplaceAllStringFunc(serialized, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return strconv.Quote(found)
	})
}

func (d *driver) plan(ctx context.Context, tokens []sqltext.Token, params []warehouse.Value) (p plan, _ error) {
	var sql strings.Builder
	for _, t := range tokens {
		if n, err := strconv.Atoi(strings.TrimPrefix(t.Text, "$")); err == nil && t.Text[0] == '$' {
			t.Text = dialect.Literal(params[n-1])
		}
		p.starts = append(p.starts, sql.Len())
		sql.WriteString(t.Text)
	}
	p.sql, p.starts = sql.String(), append(p.starts, sql.Len())
	explain := "SELECT CAST(json_serialize_plan(" + text(p.sql) + ", skip_null := true, skip_empty := true) AS VARCHAR)"
	serialized, err := d.all(ctx, explain, nil, warehouse.String)
	if err != nil {
		return p, err
	}
	if err := json.Unmarshal([]byte(quoteNonFinite(serialized[0][0].String())), &p.root); err != nil || p.root["error"] == true {
		return p, fault.Invalid("", "the query could not be checked for rounding: %s", field(p.root, "error_message"))
	}
	return p, nil
}

// span is a run of bytes or tokens, without its end.
type span struct{ start, end int }

// location is where a node of a plan or a syntax tree is written. It is zero for one that DuckDB has made up.
func location(n node) span {
	start, _ := n["query_location"].(float64)
	length, _ := n["query_location_length"].(float64)
	if length == 0 {
		return span{}
	}
	return span{int(start), int(start + length)}
}

// tokensOf finds all the tokens of an expression. Its own location can leave out an operand, as that of x::DATE does.
func (p plan) tokensOf(n node, tokens []sqltext.Token) (_ span, found bool) {
	bytes := span{len(p.sql), 0}
	for _, part := range findAll(n, func(part node) bool { return location(part) != span{} }) {
		bytes = span{min(bytes.start, location(part).start), max(bytes.end, location(part).end)}
	}
	start, isStart := slices.BinarySearch(p.starts, bytes.start)
	end, isEnd := slices.BinarySearch(p.starts, bytes.end)
	if !isStart || !isEnd || start >= end {
		return span{}, false
	}
	// It can also leave out the bracket that opens its first operand, or closes its last.
	depth, lowest := 0, 0
	for _, t := range tokens[start:end] {
		depth += map[string]int{"(": 1, ")": -1}[t.Text]
		lowest = min(lowest, depth)
	}
	for missing := -lowest; missing > 0 && start > 0; {
		if start--; tokens[start].Text == "(" {
			missing--
		}
	}
	for missing := depth - lowest; missing > 0 && end < len(tokens); end++ {
		if tokens[end].Text == ")" {
			missing--
		}
	}
	return span{start, end}, true
}
