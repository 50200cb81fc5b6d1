package connector

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// formulas are digests of the parts of a query that decide its values, and not only which rows it has.
type formulas struct {
	// Items has those of its SELECT list that are more than a name or a star.
	Items []string `json:"items,omitempty"`
	// Rest is set if the rest matters too, as where it groups or has another SELECT outside its WHERE.
	Rest string `json:"rest,omitempty"`

	// list has an entry for each item, which is empty for a name or a star.
	list []string
	// aliases has what the list calls each column that it only renames.
	aliases map[string]string
}

// renaming matches an item such as o.id AS number, with a space between its tokens.
var renaming = regexp.MustCompile(`^(?:\S+ \. )*["\x60]?([\pL\pN_]+)["\x60]? (?:as )?["\x60]?([\pL\pN_]+)["\x60]?$`)

// formulasOf goes by tokens, as the query is in any source's language. All of one that it cannot follow is its Rest.
func formulasOf(query string) (f formulas) {
	tokens, _ := sqltext.Syntax{Backticks: true}.Split(query)
	var items [][]string
	var rest, where []string
	clause, depth := "", 0
	for _, t := range tokens {
		text := t.Text
		if t.Kind == sqltext.Word {
			text = strings.ToLower(text)
		}
		switch top := depth == 0; {
		case t.Kind == sqltext.Space:
		case top && text == "select" && items == nil, top && text == "," && clause == "select":
			clause, items = "select", append(items, nil)
		case top && slices.Contains([]string{"from", "where", "group", "union", "order"}, text):
			clause, rest = text, append(rest, text)
		case clause == "select":
			items[len(items)-1] = append(items[len(items)-1], text)
		case clause == "where":
			where = append(where, text)
		default:
			rest = append(rest, text)
		}
		if t.Kind == sqltext.Symbol {
			depth += strings.Count(text, "(") - strings.Count(text, ")")
		}
	}
	switch {
	case items == nil:
		f.Rest = digestOf(query)
	case slices.Contains(rest, "group"):
		f.Rest = digestOf(rest, where)
	case slices.Contains(rest, "select"):
		f.Rest = digestOf(rest)
	}
	f.aliases = map[string]string{}
	for _, item := range items {
		if parts := renaming.FindStringSubmatch(strings.Join(item, " ")); parts != nil {
			f.aliases[naming.Name(parts[1])] = parts[2]
		}
		digest := ""
		if len(item) > 1 && item[len(item)-1] != "*" {
			digest = digestOf(item)
			f.Items = append(f.Items, digest)
		}
		f.list = append(f.list, digest)
	}
	return f
}

// rewrites lists the columns in which the query may give a row other values than an earlier one did. Columns are
// the query's, and earlier are those that the capture has.
func (f formulas) rewrites(before formulas, columns, earlier []string) (rewritten []string) {
	dropped := len(without(before.Items, f.Items)) > 0
	for i, name := range columns {
		changed := dropped
		if len(f.list) != len(columns) { // A star hides which item makes which column.
			changed = dropped || len(without(f.Items, before.Items)) > len(without(columns, earlier))
		} else if f.list[i] != "" {
			changed = !slices.Contains(before.Items, f.list[i])
		}
		if (changed || f.Rest != before.Rest) && slices.Contains(earlier, name) {
			rewritten = append(rewritten, name)
		}
	}
	return rewritten
}
