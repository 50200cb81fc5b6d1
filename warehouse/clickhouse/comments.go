package clickhouse

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// commented lists a view's columns with their descriptions. It is empty if they have none.
func commented(schema warehouse.Schema) string {
	if !slices.ContainsFunc(schema, func(c warehouse.Column) bool { return c.Description != "" }) {
		return ""
	}
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = dialect.Quote(c.Name) + " " + dialect.TypeName(c.Type) + " COMMENT " + text(c.Description)
	}
	return " (" + strings.Join(columns, ", ") + ")"
}
