package sqlite

import (
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

// typeOf maps a declared type. Past the names that it knows, it follows SQLite's rules of affinity.
func typeOf(declared string) warehouse.Type {
	name, size, scale := sqlsource.SplitType(declared)
	kind := warehouse.String
	switch lower := strings.ToLower(declared); {
	case name == "bool" || name == "boolean":
		kind = warehouse.Boolean
	case name == "date":
		kind = warehouse.Date
	case name == "datetime" || name == "timestamp" || name == "timestamptz":
		kind = warehouse.Timestamp
	case (name == "numeric" || name == "decimal") && size > 0:
		return sqlsource.Decimal(size, scale)
	case name == "interval" || name == "point":
	case strings.Contains(lower, "int"):
		kind = warehouse.Integer
	case strings.Contains(lower, "blob") || strings.Contains(lower, "binary"):
		kind = warehouse.Bytes
	case strings.Contains(lower, "real") || strings.Contains(lower, "floa") || strings.Contains(lower, "double"):
		kind = warehouse.Float
	}
	return warehouse.Type{Kind: kind}
}

// column describes a column of a declared type. Any string may have a collation.
func column(name, declared string) connector.SourceColumn {
	c := connector.SourceColumn{Name: name, Native: declared, Type: typeOf(declared)}
	switch base, _, _ := sqlsource.SplitType(declared); {
	case c.Type.Kind != warehouse.String:
	case base == "numeric" || base == "decimal":
		c.Comparison, c.OwnOrder = connector.Typed, true
	default:
		c.Comparison, c.Untyped = connector.Collated, !textAffinity.MatchString(declared)
		c.OwnOrder = c.Untyped
	}
	return c
}

// goTime is how a Go program's driver may have written a time: 2006-01-02 15:04:05 -0700 MST.
var goTime = regexp.MustCompile(`^([\d-]+ [\d:.]+) ([-+]\d{4}) \S+( m=\S+)?$`)

func decode(raw any, c connector.SourceColumn, _ connector.Warn) (warehouse.Value, error) {
	value, err := sqlsource.Decode(raw, c.Type)
	if text, _ := raw.(string); err != nil && goTime.MatchString(text) {
		return sqlsource.Decode(goTime.ReplaceAllString(text, "$1$2"), c.Type)
	}
	return value, err
}

// condition also keeps every value of another storage class, for Vintage to convert or refuse.
// SQLite sorts numbers before text, and text before blobs. Decimals and times are not compared,
// since it keeps those as floats, or as text in any of several forms.
func condition(ref string, f connector.Filter) string {
	switch kind, text := f.Value.Type().Kind, f.Value.String(); {
	case kind == warehouse.Integer:
		return "(" + ref + " " + f.Op + " " + text + " OR " + ref + " >= '')"
	// Only equality is safe under every collation and encoding.
	case kind == warehouse.String && f.Op == "=" && !strings.Contains(text, "\x00"):
		return "(" + ref + " = " + literal(text) + " OR " + ref + " < '' OR " + ref + " >= x'')"
	}
	return ""
}

var textAffinity = regexp.MustCompile(`(?i)char|clob|text`)

// compare takes a stored number for a number, and all else for text in the column's collation, which a cast keeps.
func compare(ref string, t connector.Test) string {
	value := "(" + strings.ReplaceAll(literal(t.Value), "\x00", "' || char(0) || '") + ")" + sqlsource.Escape(t)
	asText := "CAST(" + ref + " AS TEXT) " + t.Op + " " + value
	switch {
	case textAffinity.MatchString(t.Column.Native):
		// This form can use an index, and the rest is for a value that was stored as a blob.
		return "(" + ref + " " + t.Op + " " + value + " OR " + ref + " >= x'') AND " + asText
	case sqlsource.IsNumber(t.Value):
		return "CASE WHEN typeof(" + ref + ") IN ('integer', 'real') THEN " + ref + " " + t.Op + " " + t.Value + " ELSE " + asText + " END"
	}
	return asText
}
