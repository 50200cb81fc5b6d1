package translate

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

// template is SQL for each engine, with $1 to $9 for its arguments. ClickHouse's is DuckDB's unless it is given.
type template struct{ duck, click string }

const never = "-"

func both(sql string) template     { return template{duck: sql} }
func duckOnly(sql string) template { return template{sql, never} }

// with fills in fmt's verbs, which must be indexed or the same for both engines.
func (p template) with(args ...any) template {
	format := func(sql string) string {
		if !strings.Contains(sql, "%") {
			return sql
		}
		return fmt.Sprintf(sql, args...)
	}
	return template{format(p.duck), format(p.click)}
}

// checkedByWarehouse matches the calls whose arguments a ClickHouse warehouse repeats, to check their results.
var checkedByWarehouse = regexp.MustCompile(`AS Nullable\((Decimal|Date|Float)|\b(add[A-Z]\w+|makeDate32|date_trunc|toDateTime64)\(`)

// call fills in a template. The result is in brackets, so that it can stand anywhere. A template that repeats an
// argument must not count on leaving another uncomputed.
func (t *translator) call(p template, result *types.Type, args ...expr) expr {
	sql := p.duck
	if p.click == never {
		t.requireDuckDB("an array")
	} else if t.onClickHouse() {
		sql = cmp.Or(p.click, p.duck)
	}
	fill := func(args []expr) expr {
		var pairs []string
		for i, arg := range args {
			pairs = append(pairs, placeholder(i), t.sql(arg))
		}
		return computed(strings.NewReplacer(pairs...).Replace(sql), result)
	}
	for i, arg := range args {
		repeated := strings.Count(sql, placeholder(i)) > 1 || isRandom(arg) && strings.Contains(sql, "nullif(")
		if t.isLong(arg) && (repeated || t.onClickHouse() && checkedByWarehouse.MatchString(sql)) {
			return t.let(args, fill)
		}
	}
	return fill(args)
}

func placeholder(i int) string { return "$" + strconv.Itoa(i+1) }

// isLong tells whether an operand costs more to repeat than to name. ClickHouse is slow to plan, and DuckDB to run a lambda.
func (t *translator) isLong(e expr) bool {
	const onClickHouse, onDuckDB = 120, 1000
	return len(e.text) > onDuckDB || t.onClickHouse() && len(e.text) > onClickHouse || isRandom(e)
}

// let is body of the operands, which it may repeat: where one is long, they are the parameters of a lambda. Otherwise the SQL
// would grow exponentially with the depth of an expression. The body must read no column but through its operands.
func (t *translator) let(operands []expr, body func([]expr) expr) expr {
	notValue := func(e expr) bool { return e.typ == nil || e.typ.Element != nil || e.set != "" }
	needed := slices.ContainsFunc(operands, isRandom) || !t.system && slices.ContainsFunc(operands, t.isLong)
	if !needed || slices.ContainsFunc(operands, notValue) {
		return body(operands)
	}
	return t.lambda(operands, body)
}

// lambda is body of the operands, each of which is computed once.
func (t *translator) lambda(operands []expr, body func([]expr) expr) expr {
	// The same expression gets the same names, by which an engine finds it in GROUP BY.
	prefix := fmt.Sprintf("v%08x", crc32.ChecksumIEEE([]byte(t.list(operands, ","))))
	var names, values []string
	named := slices.Clone(operands)
	for i, e := range operands {
		if e.constant {
			continue
		}
		name := prefix + "_" + strconv.Itoa(i)
		if t.onClickHouse() {
			names, values = append(names, name), append(values, "["+t.sql(e)+"]")
		} else {
			name, values = "struct_extract("+prefix+", '"+name+"')", append(values, name+" := "+t.sql(e))
		}
		named[i] = expr{text: name}.like(e)
	}
	result, given := body(named), strings.Join(values, ", ")
	sql := "list_transform([struct_pack(" + given + ")], lambda " + prefix + ": " + t.sql(result) + ")[1]"
	if t.onClickHouse() {
		sql = "arrayMap((" + strings.Join(names, ", ") + ") -> " + t.sql(result) + ", " + given + ")[1]"
	}
	return expr{text: bounded(sql)}.like(result)
}

// once is [translator.let] for one operand.
func (t *translator) once(operand expr, body func(expr) expr) expr {
	return t.let([]expr{operand}, func(named []expr) expr { return body(named[0]) })
}

// check is a condition under which PostgreSQL fails, with its error. The condition is a template in DuckDB's words.
type check struct {
	when    string
	code    sqlstate.Code
	message string
}

var inClickHouseWords = strings.NewReplacer("isinf(", "isInfinite(", "isfinite(", "isFinite(", "regexp_matches(", "match(")

// guard is e, or an error on the rows that fail the check. There, e is $1 and the others follow it.
func (t *translator) guard(c check, e expr, others ...expr) expr {
	args := slices.Concat([]expr{e}, others, []expr{text(c.code.Raise(c.message))})
	message := placeholder(len(args) - 1)
	onDuckDB := "CASE WHEN " + c.when + " THEN error(" + message + ") ELSE $1 END"
	if t.inWindowKey { // DuckDB refuses error() there, and a cast that fails also has the message.
		onDuckDB = "CASE WHEN CAST(CASE WHEN " + c.when + " THEN " + message + " ELSE 'true' END AS BOOLEAN) THEN $1 END"
	}
	return t.call(template{
		onDuckDB,
		"if(throwIf(coalesce(" + inClickHouseWords.Replace(c.when) + ", false), " + message + ") = 0, $1, NULL)",
	}, nil, args...).like(e)
}

// ignoring is the result, whatever e is. That stays in the query, since it may be what makes the query an aggregate.
func (t *translator) ignoring(e, result expr) expr {
	if e.constant || e.span != nil {
		return result
	}
	return t.call(both("CASE WHEN $1 IS NULL THEN $2 ELSE $2 END"), result.typ, e.held(), result)
}
