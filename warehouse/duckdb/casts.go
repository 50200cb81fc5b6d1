package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

// ExactCasts rewrites each cast of text in which DuckDB would round a number, cut a time from a date or drop an offset,
// and each median or mix of decimals that it would round.
// A plan shows only one of several equal expressions, so it is read again until it has no such cast.
func (d *driver) ExactCasts(ctx context.Context, s warehouse.Statement) (string, error) {
	const maxRounds = 10
	for range maxRounds {
		sql, err := d.rewriteCasts(ctx, s)
		if err != nil || sql == s.SQL {
			return sql, err
		}
		s.SQL = sql
	}
	return "", fault.Invalid("", "the query compares text with numbers or times, and could not be checked: cast the text")
}

func (e *encrypted) ExactCasts(ctx context.Context, s warehouse.Statement) (string, error) {
	if err := e.shapeAll(ctx, s); err != nil {
		return "", err
	}
	return e.shapes.ExactCasts(ctx, s)
}

func (d *reattaching) ExactCasts(ctx context.Context, s warehouse.Statement) (string, error) {
	return fetch(ctx, d, d.driver.ExactCasts, s)
}

func (d *driver) rewriteCasts(ctx context.Context, s warehouse.Statement) (string, error) {
	tokens, err := sqltext.Syntax{}.Split(s.SQL)
	if err != nil {
		return "", err
	}
	p, err := d.plan(ctx, tokens, s.Params)
	if err != nil {
		return "", err
	}
	casts, medians := findAll(p.root, mayChangeText), findAll(p.root, cutsMedian)
	if len(casts)+len(medians) == 0 && (!s.Approved || len(findAll(p.root, cutsScale)) == 0) {
		return s.SQL, nil
	}
	statement, err := d.parse(ctx, warehouse.Statement{SQL: p.sql})
	if err != nil {
		return "", err
	}
	r := rewriter{plan: p, tokens: tokens, written: map[span]expression{}, forms: map[span]string{}}
	if len(medians) > 0 { // The casts wait for the next round.
		err := r.floatMedians(statement)
		return r.String(), err
	}
	r.index(statement, nil, nil)
	if s.Approved {
		if r.lengthenScales(statement, p.unaskedCuts(statement)); len(r.forms) > 0 {
			return r.String(), nil
		}
	}
	// Text can meet several types, as in CASE x WHEN. The strictest check comes last, and stays.
	slices.SortFunc(casts, func(a, b node) int {
		return cmp.Or(cmp.Compare(targetOf(b), targetOf(a)), cmp.Compare(scaleOf(child(b, "return_type")), scaleOf(child(a, "return_type"))))
	})
	for _, cast := range casts {
		if err := r.mend(cast); err != nil {
			return "", err
		}
	}
	return r.String(), nil
}

// castTypes are a cast's types, or those of the elements if it casts a list.
func castTypes(cast node) (from, to node) {
	from, to = first(cast, "arguments"), child(cast, "return_type")
	for field(from, "id") == "LIST" && field(to, "id") == "LIST" {
		from, to = child(child(from, "type_info"), "child_type"), child(child(to, "type_info"), "child_type")
	}
	return from, to
}

// targetOf is the kind that a cast gives. Every exact number counts as a decimal.
func targetOf(cast node) warehouse.Kind {
	_, to := castTypes(cast)
	switch id := field(to, "id"); {
	case id == "DECIMAL" || strings.HasSuffix(id, "INT") || strings.HasSuffix(id, "INTEGER"):
		return warehouse.Decimal
	case id == "DATE":
		return warehouse.Date
	case strings.HasPrefix(id, "TIMESTAMP") && !strings.HasSuffix(id, "ZONE"):
		return warehouse.Timestamp
	}
	return 0
}

func constantOf(cast node) (value string, constant bool) {
	operand := first(cast, "children")
	return field(child(operand, "value"), "value"), field(operand, "type") == "VALUE_CONSTANT"
}

// zoned matches a time of day that has an offset from UTC, or the name of a zone.
var zoned = regexp.MustCompile(`:\d+(\.\d*)?\s*([-+][0:]*[1-9]|[A-Ya-z]|Z\S)`)

// mayChangeText recognizes a cast in a plan that can give another value than its text has.
func mayChangeText(n node) bool {
	if field(n, "type") != "OPERATOR_CAST" {
		return false
	}
	from, to := castTypes(n)
	kind := targetOf(n)
	value, constant := constantOf(n)
	switch {
	case field(from, "id") != "VARCHAR" || kind == 0:
		return false
	case !constant:
		return true
	case kind == warehouse.Decimal:
		_, scale, err := readNumber(value)
		return sqltext.HasFraction(value) && (err != nil || scale > max(0, scaleOf(to)))
	case kind == warehouse.Date:
		return sqltext.HasTime(value)
	}
	return zoned.MatchString(value) || sqltext.HasNanoseconds(value)
}

// readNumber returns the smallest decimal type that holds a number.
func readNumber(value string) (digits, scale int, err error) {
	number, err := decimal.NewFromString(strings.TrimSpace(value))
	if err != nil || max(number.Exponent(), -number.Exponent()) > 2*warehouse.MaxDigits {
		return 0, 0, fault.Invalid("", "%s is not a number that a decimal can hold", fault.Quote(value))
	}
	whole, fraction, _ := strings.Cut(number.Abs().String(), ".")
	return len(strings.TrimLeft(whole, "0") + fraction), len(fraction), nil
}

// expression is a node of a syntax tree, with the nearest expression and SELECT around it.
type expression struct{ node, parent, query node }

type rewriter struct {
	plan
	tokens  []sqltext.Token
	written map[span]expression
	// forms has what to write around some runs of tokens.
	forms map[span]string
}

func (r *rewriter) index(tree any, parent, query node) {
	if n, ok := tree.(node); ok && field(n, "type") == "SELECT_NODE" {
		query = n
	} else if field(n, "class") != "" {
		if at := location(n); at != (span{}) {
			r.written[at] = expression{n, parent, query}
		}
		parent = n
	}
	for _, part := range parts(tree) {
		r.index(part, parent, query)
	}
}

// operandMark stands for the operand in a form.
const operandMark = "{x}"

// checked starts an expression that has been given its check.
const checked = "CASE /* checked text */"

// mend notes how to write one cast of the plan, or refuses it.
func (r *rewriter) mend(cast node) error {
	e, kind, at := r.written[location(cast)], targetOf(cast), location(cast)
	// A cast that DuckDB adds has the location of its operand.
	asked := field(e.node, "class") == "CAST" && !textTypes[fold(field(child(e.node, "type_expr"), "type_name"))]
	if asked && kind != warehouse.Timestamp || e.node != nil && strings.HasPrefix(r.sql[at.start:], checked) {
		return nil
	}
	unchecked := fault.Invalid("", "DuckDB would change text to compare it with a number or a time: cast the text, "+
		"as in CAST(x AS DECIMAL(38,6)) or CAST(x AS TIMESTAMPTZ)")
	if e.node == nil || field(child(cast, "return_type"), "id") == "LIST" {
		return unchecked
	}
	form, err := exactForm(cast, asked)
	if err != nil {
		return err
	}
	// GROUP BY must go on matching the SELECT list, whose copy of an expression is not in the plan.
	for _, twin := range r.twins(e, asked) {
		// TIMESTAMP '...' has no location for its string, and is replaced whole.
		operand, form := twin, form
		if asked && location(child(twin, "child")) != (span{}) {
			operand = child(twin, "child")
		} else if value, _ := constantOf(cast); asked {
			form = "CAST(" + strings.ReplaceAll(form, operandMark, text(value)) + " AS TIMESTAMP)"
		}
		tokens, found := r.tokensOf(operand, r.tokens)
		if !found {
			return unchecked
		}
		r.forms[tokens] = form
	}
	return nil
}

var textTypes = set(`varchar text string char bpchar nvarchar json`)

// twins lists e, and each expression that has the same place in a copy of what is around e, in the same SELECT.
func (r *rewriter) twins(e expression, whole bool) []node {
	twins := []node{e.node}
	if e.query["group_expressions"] == nil {
		return twins
	}
	for _, other := range r.written {
		if alike(other.node, e.node) && (whole || alike(other.parent, e.parent)) && alike(other.query, e.query) {
			twins = append(twins, other.node)
		}
	}
	return twins
}

// alike compares syntax trees, apart from their locations and aliases.
func alike(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, _ := b.([]any)
		return slices.EqualFunc(a, b, alike)
	case node:
		b, _ := b.(node)
		counts := func(key string) bool { return key != "alias" && !strings.HasPrefix(key, "query_location") }
		for key := range a {
			if counts(key) && !alike(a[key], b[key]) {
				return false
			}
		}
		for key := range b {
			if counts(key) && a[key] == nil {
				return false
			}
		}
		return true
	}
	return a == b
}

// exactForm is what to write around a cast's operand. A constant gets the type of its own value. Other
// text stays text, as nullif returns it, and fails in a row where the cast would change it.
func exactForm(cast node, asked bool) (string, error) {
	const instant = "TRY_CAST({x} AS TIMESTAMPTZ)"
	value, constant := constantOf(cast)
	kind := targetOf(cast)
	switch {
	case asked && child(cast, "function_data")["try_cast"] == true:
		return instant, nil
	case asked:
		return "CAST({x} AS TIMESTAMPTZ)", nil
	case constant && sqltext.HasNanoseconds(value):
		return "", fault.Invalid("", "%s is finer than a microsecond", fault.Quote(value))
	case constant && kind == warehouse.Decimal:
		digits, scale, err := readNumber(value)
		return fmt.Sprintf("CAST({x} AS DECIMAL(%d,%d))", digits, scale), err
	case constant:
		return "CAST(CAST({x} AS TIMESTAMPTZ) AS TIMESTAMP)", nil
	}
	changed := "regexp_matches({x}, " + text(zoned.String()) + ")"
	problem := "would lose its time or its offset in this comparison: cast the text, as in CAST(x AS TIMESTAMP)"
	switch kind {
	case warehouse.Date:
		changed = instant + " <> TRY_CAST({x} AS DATE)"
	case warehouse.Decimal:
		changed = fmt.Sprintf(`regexp_matches({x}, '\.[\d_]{%d,}[1-9]|[eE]-')`, max(0, scaleOf(child(cast, "return_type"))))
		problem = "would be rounded to compare it with a number: cast the text, as in CAST(x AS DECIMAL(38,6))"
	}
	return checked + " WHEN " + changed + ` THEN error('the text "' || left({x}, 40) || '" ` + problem + "') ELSE {x} END", nil
}

// String is the statement with its forms, of which the inner ones are written first.
func (r *rewriter) String() string {
	sql := make([]string, len(r.tokens))
	for i, t := range r.tokens {
		sql[i] = t.Text
	}
	for _, at := range slices.SortedFunc(maps.Keys(r.forms), func(a, b span) int { return cmp.Compare(a.end-a.start, b.end-b.start) }) {
		operand := "(" + strings.Join(sql[at.start:at.end], "") + ")"
		clear(sql[at.start:at.end])
		sql[at.start] = " " + strings.ReplaceAll(r.forms[at], operandMark, operand) + " "
	}
	return strings.Join(sql, "")
}
