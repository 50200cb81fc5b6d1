package clickhouse

import (
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

var wrapper = regexp.MustCompile(`^(?:Nullable\(|LowCardinality\(|SimpleAggregateFunction\(\w+, )(.*)\)$`)

// bare strips what only says how a type is stored.
func bare(native string) string {
	for wrapper.MatchString(native) {
		native = wrapper.ReplaceAllString(native, "$1")
	}
	return native
}

func typeOf(native string) warehouse.Type {
	kind := warehouse.String
	switch name, size, scale := sqlsource.SplitType(bare(native)); name {
	case "bool":
		kind = warehouse.Boolean
	case "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32":
		kind = warehouse.Integer
	case "uint64":
		return sqlsource.Decimal(20, 0)
	case "decimal":
		return sqlsource.Decimal(size, scale)
	case "bfloat16", "float32", "float64":
		kind = warehouse.Float
	case "date", "date32":
		kind = warehouse.Date
	case "datetime", "datetime64":
		if !finerThanMicroseconds.MatchString(native) {
			kind = warehouse.Timestamp
		}
	case "aggregatefunction":
		kind = warehouse.Bytes
	}
	return warehouse.Type{Kind: kind}
}

var (
	finerThanMicroseconds = regexp.MustCompile(`DateTime64\([7-9]`)
	// JSON has no NaN or infinity.
	inexactAsJSON = regexp.MustCompile(`Float|Dynamic|Variant`)
)

// selected has the server write all but the plainest types as text: the client library wraps
// timestamps past 2262, and knows only some of the rest.
func selected(ref string, c connector.SourceColumn) string {
	text := "toString(" + ref + ")"
	switch name, _, _ := sqlsource.SplitType(bare(c.Native)); name {
	case "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32":
		return "toInt64(" + ref + ")"
	case "float32", "float64", "string":
		return "CAST(" + ref + " AS Nullable(" + bare(c.Native) + "))"
	case "bfloat16":
		return "toFloat32(" + ref + ")"
	case "fixedstring":
		if c.Type.Kind == warehouse.Bytes {
			text = "concat(" + ref + ", '')" // This keeps the padding.
		}
	case "datetime", "datetime64":
		text = "concat(replaceOne(toString(" + ref + ", 'UTC'), ' ', 'T'), 'Z')"
	case "array", "map", "tuple", "nested":
		if !inexactAsJSON.MatchString(c.Native) {
			text = "toJSONString(" + ref + ")"
		}
	case "variant", "dynamic":
		text = "if(isNull(" + ref + "), NULL, " + text + ")"
	}
	return "CAST(" + text + " AS Nullable(String))"
}

func decode(raw any, c connector.SourceColumn, _ connector.Warn) (warehouse.Value, error) {
	if answer, ok := raw.(uint8); ok { // Only the answer to a test comes so.
		raw = int64(answer)
	}
	return sqlsource.Decode(raw, c.Type)
}

func condition(ref string, f connector.Filter) string {
	if value := constant(f); value != "" {
		return ref + " " + f.Op + " " + value
	}
	return ""
}

// constant writes a filter's value. It is empty if the server could read it as another.
func constant(f connector.Filter) string {
	switch kind, native := f.Value.Type().Kind, bare(f.Column.Native); {
	case kind == warehouse.Integer || kind == warehouse.Boolean:
		return f.Value.String()
	case native == "UInt64" && kind == warehouse.Decimal && f.Value.Decimal().BigInt().IsUint64():
		return f.Value.String()
	case native == "String":
		return literal(f.Value.String())
	case kind != warehouse.Date && kind != warehouse.Timestamp || !strings.HasPrefix(native, "Date"):
	// Outside these years the constant might be clamped to the range of a type.
	case f.Value.Time().Year() <= 1970 || f.Value.Time().Year() > 2105:
	case kind == warehouse.Date:
		return "toDate32('" + f.Value.String() + "')"
	default:
		return "toDateTime64('" + f.Value.Time().Format("2006-01-02 15:04:05.000000") + "', 6, 'UTC')"
	}
	return ""
}
