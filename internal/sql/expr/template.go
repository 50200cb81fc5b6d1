package expr

import (
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// template is an operation in each dialect. $1 to $9 stand for its arguments, and $* for all of
// them with commas between. A user's text is always an argument, never part of a template.
//
// The ClickHouse form must not fail, whatever it is given: see [writer].
type template struct {
	duck, click string
}

func both(sql string) template { return template{sql, sql} }

var arg1, arg2, arg3 = both("$1"), both("$2"), both("$3")

func (t template) in(d warehouse.Dialect) string {
	if d == warehouse.ClickHouse {
		return t.click
	}
	return t.duck
}

// of puts other templates in place of t's arguments.
func (t template) of(args ...template) template {
	duck, click := make([]string, len(args)), make([]string, len(args))
	for i, arg := range args {
		duck[i], click[i] = arg.duck, arg.click
	}
	return template{fill(t.duck, duck...), fill(t.click, click...)}
}

// with formats both forms with the same values.
func (t template) with(values ...any) template {
	return template{fmt.Sprintf(t.duck, values...), fmt.Sprintf(t.click, values...)}
}

// fill puts the arguments in their places. What it puts in is not searched again.
func fill(sql string, args ...string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(sql, "$")
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case strings.HasPrefix(after, "*"):
			out.WriteString(strings.Join(args, ", "))
			sql = after[1:]
		case after != "" && '1' <= after[0] && int(after[0]-'1') < min(len(args), 9):
			out.WriteString(args[after[0]-'1'])
			sql = after[1:]
		default:
			out.WriteByte('$')
			sql = after
		}
	}
}

// guard is a way in which an operation can fail.
type guard struct {
	problem string
	// when is true for arguments that fail, and $0 in it is the operation's own SQL. It is empty for
	// an engine that raises the error itself, or cannot have it.
	when template
	// shown has DuckDB's error quote the first argument. ClickHouse's errors are fixed text.
	shown bool
}

// clamp holds an integer argument within limit of zero, and leaves NULL alone.
func clamp(n *node, arg template, limit int64) template {
	if n.given() && -limit <= n.value.Int() && n.value.Int() <= limit {
		return arg
	}
	return both("CASE WHEN $1 > %[1]d THEN %[1]d WHEN $1 < -%[1]d THEN -%[1]d ELSE $1 END").with(limit).of(kept(n, arg))
}
