package version

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/warehouse"
)

// Only the plainest queries are recognised, since a source must never leave out what the engine
// would have needed: some columns or count(*), of one table, with comparisons to constants.
var (
	plainQuery = regexp.MustCompile(`(?is)^\s*SELECT\s+(\*|count\(\*\)|\w+(?:\s*,\s*\w+)*)\s+FROM\s+\w+` +
		`(?:\s+WHERE\s+(` + plainCondition + `(?:\s+AND\s+` + plainCondition + `)*))?(?:\s+LIMIT\s+(\d{1,9}))?[\s;]*$`)
	plainComparison = regexp.MustCompile(`(\w+)\s*(<=|>=|<>|=|<|>)\s*(-?\d+|'[^'\\]*')`)
)

const plainCondition = `\w+\s*(?:<=|>=|<>|=|<|>)\s*(?:-?\d+|'[^'\\]*')`

// narrow tells the source of a live table how little of it an approved query needs.
func (m *Manager) narrow(ctx context.Context, space, sql string, wants []Want) error {
	parts := plainQuery.FindStringSubmatch(sql)
	if parts == nil || len(wants) != 1 || wants[0].In != nil {
		return nil
	}
	t, err := m.meta.TableNamed(ctx, space, wants[0].Table)
	if err != nil || t == nil || !t.Shape.Live {
		return err
	}
	selected, conditions := strings.ToLower(parts[1]), parts[2]
	use := &meta.Use{Table: t.Name}
	switch selected {
	case "*":
		use.Columns = t.Columns.Names()
	case "count(*)":
	default:
		use.Columns = strings.Fields(strings.ReplaceAll(selected, ",", " "))
	}
	for _, m := range plainComparison.FindAllStringSubmatch(conditions, -1) {
		filter := warehouse.Filter{Column: strings.ToLower(m[1]), Op: m[2], Value: strings.Trim(m[3], "'")}
		use.Columns = append(use.Columns, filter.Column)
		if at := t.Columns.Index(filter.Column); at >= 0 && meansTheSame(t.Columns[at].Type, m[3]) {
			use.Filters = append(use.Filters, filter)
		}
	}
	if slices.ContainsFunc(use.Columns, func(name string) bool {
		return t.Columns.Index(name) < 0 || name == "true" || name == "false" // Those two are values even if a column has the name.
	}) {
		return nil
	}
	use.Columns = meta.Union(use.Columns, nil)
	wants[0].Use = use
	if conditions == "" && selected != "count(*)" {
		wants[0].Limit, _ = strconv.Atoi(parts[3]) // With no LIMIT it stays zero.
	}
	return nil
}

// meansTheSame tells whether every engine reads a literal, beside a column of type t, as
// [warehouse.Parse] does.
func meansTheSame(t warehouse.Type, literal string) bool {
	text, quoted := strings.CutPrefix(literal, "'")
	if _, err := warehouse.Parse(t, strings.TrimSuffix(text, "'")); err != nil {
		return false
	}
	if quoted {
		return t.Kind == warehouse.String || t.Kind == warehouse.Date
	}
	return t.Kind == warehouse.Integer
}
