package sqlite

import (
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

func exact() sqlsource.Exact {
	return sqlsource.Exact{
		Value: exactValue, Literal: exactLiteral,
		Fail: func(condition string) string { return "abs(-9223372036854775807 - " + condition + ")" },
	}
}

// exactValue checks each value's storage class, since a declared type promises none. Decimals and timestamps are
// left out: SQLite keeps those as floats, or as text in any of several forms.
func exactValue(ref string, c connector.SourceColumn) (value, unfit string) {
	other := func(class string) string { return "typeof(" + ref + ") NOT IN ('null', '" + class + "')" }
	text := "(+" + ref + " COLLATE BINARY)"
	switch c.Type.Kind {
	case warehouse.Integer:
		return ref, other("integer")
	case warehouse.Boolean:
		return ref, other("integer") + " OR " + ref + " NOT IN (0, 1)"
	case warehouse.String:
		return text, other("text") + " OR hex('a') <> '61'" // A file in UTF-16 has another order.
	case warehouse.Date:
		return text, other("text") + " OR date(" + ref + ", '+0 days') IS NOT " + text
	}
	return "", ""
}

func exactLiteral(f connector.Filter) string {
	switch text := f.Value.String(); {
	case f.Value.Type().Kind == warehouse.Integer:
		return text
	case f.Value.Type().Kind == warehouse.Boolean:
		return map[string]string{"true": "1", "false": "0"}[text]
	case strings.Contains(text, "\x00"):
		return ""
	default:
		return literal(text)
	}
}
