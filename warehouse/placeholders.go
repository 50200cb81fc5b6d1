package warehouse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// boundParam is a parameter as the engine is given it.
type boundParam struct {
	Param
	// number is that of a single value's placeholder, from 1.
	number int
	// listSQL goes inside the brackets of IN.
	listSQL string
}

// bindParams converts and checks the parameters. It also returns the values that the engine's placeholders stand for.
func (w *Warehouse) bindParams(given []any) (params []boundParam, values []Value, _ error) {
	count := 0
	for i, x := range given {
		p, err := ParamOf(x)
		if count += max(1, len(p.list)); count > maxParams {
			return nil, nil, fault.TooLarge("a query has at most %d parameters, counting each value of a list", maxParams)
		}
		if err == nil {
			err = w.checkParam(p)
		}
		if err != nil {
			return nil, nil, fault.At(fault.Index("params", i), err)
		}
		bound := boundParam{Param: p, number: len(values) + 1}
		switch {
		case !p.isList:
			values = append(values, p.value)
		case w.Dialect() == ClickHouse:
			bound.listSQL = clickHouseList(p.list)
		default:
			bound.listSQL, values = duckDBList(bound.number, p.list), append(values, p.list...)
		}
		params = append(params, bound)
	}
	return params, values, nil
}

func (w *Warehouse) checkParam(p Param) error {
	if slices.ContainsFunc(p.list, Value.IsNull) {
		return fault.Invalid("", "a list cannot hold NULL, which equals nothing: leave it out, and write IS NULL")
	}
	for _, v := range p.values() {
		if err := w.Check(v); err != nil {
			return err
		}
	}
	return nil
}

func duckDBList(first int, list []Value) string {
	if len(list) == 0 {
		return "SELECT NULL WHERE false" // SQL has no empty list.
	}
	items := make([]string, len(list))
	for i, v := range list {
		items[i] = DuckDB.placeholder(first+i, v)
	}
	return strings.Join(items, ", ")
}

// clickHouseList writes literals, as ClickHouse takes seconds over a few thousand placeholders.
func clickHouseList(list []Value) string {
	if len(list) == 0 {
		return "2" // It is compared with the result of IS NULL. See placeParams.
	}
	items, times := make([]string, len(list)), true
	for i, v := range list {
		times = times && (v.kind() == Date || v.kind() == Timestamp)
		items[i] = ClickHouse.Literal(v)
		if whole, err := v.Convert(Type{Kind: Integer}); err == nil && (v.kind() == Integer || v.kind() == Decimal) {
			items[i] = whole.String() // It finds no decimal in a column of integers.
		}
	}
	if !times {
		return strings.Join(items, ", ")
	}
	// In a plain list, a date never equals a timestamp. With a subquery, both sides become timestamps.
	for i, v := range list {
		items[i] = ClickHouse.text(v.Time().Format(sqlTimestampLayout))
	}
	return "SELECT " + ClickHouse.cast("arrayJoin(["+strings.Join(items, ", ")+"])", Type{Kind: Timestamp})
}

var numberedParam = regexp.MustCompile(`^\$\d+$`)

// placeParams writes the tokens with the engine's own placeholders.
func (w *Warehouse) placeParams(tokens []sqltext.Token, params []boundParam) (string, error) {
	sql := make([]string, len(tokens))
	used := make([]bool, len(params))
	positional, numbered, listBytes := 0, false, 0
	for at, token := range tokens {
		var n int
		switch {
		case token.Text == "?":
			positional++
			n = positional
		case numberedParam.MatchString(token.Text):
			n, _ = strconv.Atoi(token.Text[1:])
			numbered = true
		case token.Text == "{" && w.Dialect() == ClickHouse, token.Kind == sqltext.Word && token.Text[0] == '$':
			return "", fault.Invalid("sql", "write a parameter as ?, or as $1, $2 and so on, and not by name")
		default:
			sql[at] = token.Text
			continue
		}
		if numbered && positional > 0 {
			return "", fault.Invalid("sql", "write every parameter as ?, or every one as $1, $2 and so on")
		}
		if n < 1 || n > len(params) {
			return "", fault.Invalid("params", "the query uses parameter %d, and %d were given", n, len(params))
		}
		used[n-1] = true
		param := params[n-1]
		if !param.isList {
			counts := neighbour(tokens, at, -1, "LIMIT") >= 0 || neighbour(tokens, at, -1, "OFFSET") >= 0
			if count, err := strconv.ParseInt(param.value.String(), 10, 64); counts && param.value.kind() == String && err == nil {
				param.value = IntValue(count) // ClickHouse takes no text for a count of rows.
			}
			sql[at] = " " + w.Dialect().placeholder(param.number, param.value) + " "
			continue
		}
		operator := inOperator(tokens, at)
		if operator < 0 {
			return "", fault.Invalid(fault.Index("params", n-1), "a list can only stand alone in the brackets of IN, as in id IN (?)")
		}
		if listBytes += len(param.listSQL); listBytes > maxListBytes {
			return "", fault.TooLarge("a query's lists take at most %d MiB, counting a list each time that it is used", maxListBytes>>20)
		}
		sql[at] = param.listSQL
		if len(param.list) == 0 && w.Dialect() == ClickHouse {
			// Its IN gives NULL for NULL even in an empty list, so NOT IN would lose those rows.
			sql[operator] = " IS NULL " + sql[operator]
		}
	}
	if i := slices.Index(used, false); i >= 0 {
		return "", fault.Invalid(fault.Index("params", i), "the query does not use this parameter")
	}
	return strings.Join(sql, ""), nil
}

// inOperator finds the start of the IN or NOT IN whose brackets hold just one token. It is -1 if there is none.
func inOperator(tokens []sqltext.Token, at int) int {
	in := neighbour(tokens, neighbour(tokens, at, -1, "("), -1, "IN")
	if in < 0 || neighbour(tokens, at, +1, ")") < 0 {
		return -1
	}
	if not := neighbour(tokens, in, -1, "NOT"); not >= 0 {
		return not
	}
	return in
}

// neighbour finds the next token in a direction, past spaces and comments. It is -1 unless that has the given text.
func neighbour(tokens []sqltext.Token, at, direction int, text string) int {
	for at += direction; at >= 0 && at < len(tokens); at += direction {
		if strings.EqualFold(tokens[at].Text, text) {
			return at
		}
		if tokens[at].Kind != sqltext.Space {
			break
		}
	}
	return -1
}
