package expr

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// branch is taken by a row that passes its test and no earlier one.
type branch struct {
	test   code
	result failures
}

// taken gives the failures of the tests that a row reaches, and of the one result that it takes.
func taken(branches []branch, otherwise failures) failures {
	var all failures
	for _, b := range branches {
		all.add(b.test.failures...)
		all.add(b.result...)
	}
	all.add(otherwise...)
	for i, f := range all {
		var sql strings.Builder
		for _, b := range branches {
			if when := b.test.failures.when(f.problem); when != "" {
				sql.WriteString(" WHEN " + when + " THEN true")
			}
			sql.WriteString(" WHEN " + b.test.sql + " THEN " + orFalse(b.result.when(f.problem)))
		}
		all[i].when = "CASE" + sql.String() + " ELSE " + orFalse(otherwise.when(f.problem)) + " END"
	}
	return all
}

func orFalse(sql string) string {
	if sql == "" {
		return "false"
	}
	return sql
}

// writeCase takes pairs of condition and result, and last the result otherwise.
func writeCase(args []code) code {
	var sql strings.Builder
	var branches []branch
	for ; len(args) > 1; args = args[2:] {
		sql.WriteString(" WHEN " + args[0].sql + " THEN " + args[1].sql)
		branches = append(branches, branch{args[0], args[1].failures})
	}
	return code{"CASE" + sql.String() + " ELSE " + args[0].sql + " END", taken(branches, args[0].failures)}
}

// until gives the failures of args, which are evaluated in order until one passes the test.
func until(test string, args []code) failures {
	last := len(args) - 1
	for last > 0 && len(args[last].failures) == 0 {
		last--
	}
	if last == 0 {
		return args[0].failures
	}
	branches := make([]branch, last)
	for i, arg := range args[:last] {
		branches[i].test = code{fill(test, arg.sql), arg.failures}
	}
	return taken(branches, args[last].failures)
}

func joinCode(args []code, separator string) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.sql
	}
	return "(" + strings.Join(texts, separator) + ")"
}

func (w *writer) coalesce(n *node, args []code) code {
	const known = "($1 IS NOT NULL)"
	if w.Dialect == warehouse.ClickHouse || !slices.ContainsFunc(n.args[1:], (*node).canFail) {
		return code{"coalesce" + joinCode(args, ", "), until(known, args)}
	}
	// DuckDB computes for every row what stands twice in a coalesce, but not in a CASE.
	var cases []code
	for _, arg := range args[:len(args)-1] {
		cases = append(cases, code{sql: fill(known, arg.sql)}, arg)
	}
	return writeCase(append(cases, args[len(args)-1]))
}

// connective writes AND or OR. An operand that can fail is evaluated last, and only for rows that
// the others leave undecided.
func (w *writer) connective(n *node, args []code) code {
	var safe, risky []code
	for i, arg := range args {
		if n.args[i].canFail() {
			risky = append(risky, arg)
		} else {
			safe = append(safe, arg)
		}
	}
	decides, decision := "$1", "true"
	if n.op == "AND" {
		decides, decision = "(NOT $1)", "false"
	}
	ordered := slices.Concat(safe, risky)
	c := code{joinCode(args, " "+n.op+" "), until(decides, ordered)}
	if w.Dialect == warehouse.DuckDB && len(risky) > 0 {
		var cases []code
		for _, arg := range ordered[:len(ordered)-1] {
			cases = append(cases, code{sql: fill(decides, arg.sql)}, code{sql: decision})
		}
		return writeCase(append(cases, c))
	}
	return c
}
