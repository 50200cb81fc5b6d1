package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// maxSQLBytes bounds one expression's SQL, which multiplies wherever a template repeats an argument.
const maxSQLBytes = 500_000

// writer turns a checked tree into SQL.
//
// DuckDB raises an error where it arises, and evaluates no branch that a row does not take.
// ClickHouse wraps where it should fail, and evaluates branches as it likes. So its SQL computes
// values that never fail, and beside them the conditions under which the row is an error, which
// are tested once, around the whole expression.
type writer struct {
	Target
	text string
	// totals are the failures of aggregates, which DuckDB computes whatever branch they are in.
	totals failures
	// A bounded writer gives up at the first node whose SQL is too large, and records it.
	bounded   bool
	oversized *node
}

// code is a value, and on ClickHouse the ways in which it may be an error.
type code struct {
	sql      string
	failures failures
}

type failure struct{ problem, when string }

// failures holds each problem once.
type failures []failure

func (f failures) when(problem string) string {
	if i := slices.IndexFunc(f, func(x failure) bool { return x.problem == problem }); i >= 0 {
		return f[i].when
	}
	return ""
}

func (f *failures) add(more ...failure) {
	for _, m := range more {
		if i := slices.IndexFunc(*f, func(x failure) bool { return x.problem == m.problem }); i < 0 {
			*f = append(*f, m)
		} else if (*f)[i].when != m.when {
			(*f)[i].when += " OR " + m.when
		}
	}
}

// checked writes n so that it raises its errors.
func (w *writer) checked(n *node) string {
	c := w.write(n)
	c.failures.add(w.totals...)
	return w.raise(c)
}

func (w *writer) raise(c code) string {
	if len(c.failures) == 0 {
		return c.sql
	}
	// Each test waits for the one inside it. A time out of range comes first, since whatever is
	// computed from one is nonsense.
	var ordered failures
	if when := c.failures.when(outsideClickHouse); when != "" {
		ordered.add(failure{outsideClickHouse, when})
	}
	ordered.add(c.failures...)
	test := "0"
	for _, f := range ordered {
		test = "throwIf(" + test + " + ifNull(" + f.when + ", 0), " + w.message(f.problem) + ")"
	}
	// Without materialize, a value that is a constant NULL would take the test away with it.
	return "if(" + test + " = 0, materialize(" + c.sql + "), NULL)"
}

// aggregated writes an aggregate's argument. ClickHouse would move a CASE out of the aggregate, and
// lose the rows on which its condition is NULL.
func (w *writer) aggregated(n *node, c code) string {
	if w.Dialect == warehouse.ClickHouse && n.op != "" {
		return "identity(" + w.raise(c) + ")"
	}
	return w.raise(c)
}

func (w *writer) message(problem string) string {
	return w.Dialect.Literal(warehouse.StringValue(problem + ", in " + fault.Quote(w.text)))
}

func (w *writer) write(n *node) code {
	switch now := w.Now.UTC().Truncate(time.Microsecond); {
	case n.column != nil:
		return code{sql: w.Dialect.Quote(n.column.Alias) + "." + w.Dialect.Quote(n.column.Column)}
	case n.constant() && n.value.IsNull() && n.typ.Kind != 0:
		return code{sql: w.Dialect.Null(n.typ)}
	case n.constant():
		return w.literal(n.value)
	case n.op == "now":
		v, _ := warehouse.TimestampValue(now) // A clock's time is in range.
		return w.literal(v)
	case n.op == "today":
		v, _ := warehouse.DateValue(now.Truncate(24 * time.Hour))
		return w.literal(v)
	}
	args, size := make([]code, len(n.args)), 0
	for i, arg := range n.args {
		args[i] = w.write(arg)
		size += args[i].size()
		w.checkSize(n, size)
		if w.oversized != nil {
			return code{}
		}
	}
	c := w.operation(n, args)
	w.checkSize(n, c.size())
	if w.oversized != nil {
		return code{}
	}
	return c
}

func (c code) size() int {
	size := len(c.sql)
	for _, f := range c.failures {
		size += len(f.when)
	}
	return size
}

func (w *writer) checkSize(n *node, size int) {
	if w.bounded && w.oversized == nil && size > maxSQLBytes {
		w.oversized = n
	}
}

func (w *writer) literal(v warehouse.Value) code {
	c := code{sql: w.Dialect.Literal(v)}
	if w.Dialect == warehouse.ClickHouse && isTime(v.Type()) && !clickHouseHolds(v) {
		c.failures.add(failure{outsideClickHouse, "true"})
	}
	return c
}

func (w *writer) operation(n *node, args []code) code {
	switch n.op {
	case "CASE":
		return writeCase(args)
	case "coalesce":
		return w.coalesce(n, args)
	case "AND", "OR":
		return w.connective(n, args)
	}
	var c code
	texts := make([]string, len(args))
	for i, arg := range args {
		if n.aggregate {
			arg = code{sql: w.aggregated(n.args[i], arg)}
		}
		texts[i] = arg.sql
		c.failures.add(arg.failures...)
	}
	value := n.sql.in(w.Dialect)
	c.sql = fill(value, texts...)
	for _, g := range n.guards {
		when := fill(strings.ReplaceAll(g.when.in(w.Dialect), "$0", value), texts...)
		switch {
		case when == "":
		case w.Dialect == warehouse.DuckDB:
			message := w.message(g.problem)
			if g.shown {
				message += " || ': ' || " + texts[0]
			}
			c.sql = "CASE WHEN " + when + " THEN error(" + message + ") ELSE " + c.sql + " END"
		case n.aggregate:
			w.totals.add(failure{g.problem, "(" + when + ")"})
		default:
			c.failures.add(failure{g.problem, "(" + when + ")"})
		}
	}
	return c
}
