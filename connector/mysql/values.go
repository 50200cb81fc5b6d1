package mysql

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

// typeOf maps a type as information_schema writes it.
func typeOf(native string) warehouse.Type {
	kind := warehouse.String
	switch name, size, scale := sqlsource.SplitType(native); name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "year", "bit":
		if name == "bigint" && strings.Contains(native, "unsigned") || name == "bit" && size == 64 {
			return sqlsource.Decimal(20, 0)
		}
		kind = warehouse.Integer
	case "decimal":
		return sqlsource.Decimal(size, scale)
	case "float", "double":
		kind = warehouse.Float
	case "date":
		kind = warehouse.Date
	case "datetime", "timestamp":
		kind = warehouse.Timestamp
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector", "geometry", "point", "linestring",
		"polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection":
		kind = warehouse.Bytes
	}
	return warehouse.Type{Kind: kind}
}

// column describes a column of a type as information_schema writes it.
func column(name, native string) connector.SourceColumn {
	c := connector.SourceColumn{Name: name, Native: native, Type: typeOf(native)}
	switch base, _, _ := sqlsource.SplitType(native); {
	case c.Type.Kind != warehouse.String:
	case strings.HasSuffix(base, "char") || strings.HasSuffix(base, "text") || base == "enum" || base == "set":
		c.Comparison, c.OwnOrder = connector.Collated, base == "enum" || base == "set"
	case slices.Contains([]string{"time", "decimal", "uuid", "inet4", "inet6"}, base):
		c.Comparison, c.OwnOrder = connector.Typed, true
	}
	return c
}

func temporal(native string) bool {
	return strings.HasPrefix(native, "date") || strings.HasPrefix(native, "timestamp")
}

func selected(ref string, c connector.SourceColumn, borrowed bool) string {
	switch {
	case strings.HasPrefix(c.Native, "bit"):
		return "CAST(" + ref + " AS UNSIGNED)"
	case borrowed && temporal(c.Native):
		// With parseTime, the host's pool would apply its own zone and make 2024-00-15 a real day.
		return "CAST(" + ref + " AS CHAR)"
	}
	return ref
}

func decode(raw any, c connector.SourceColumn, warn connector.Warn) (warehouse.Value, error) {
	text, _ := raw.([]byte)
	if temporal(c.Native) && c.Type.Kind != warehouse.String && len(text) > 0 && len(bytes.Trim(text, "0-:. ")) == 0 {
		warn(c.Name, "a zero date was read as NULL")
		return warehouse.Value{}, nil
	}
	return sqlsource.Decode(raw, c.Type)
}

func condition(ref string, f connector.Filter) string {
	switch value := literal(f); {
	case value == "":
		return ""
	case f.Value.Type().Kind != warehouse.String:
		return ref + " " + f.Op + " " + value
	// Every collation treats identical text as equal, and this form can use an index.
	case f.Op == "=" && sqlsource.Portable(f.Value.String()) && (!f.Column.OwnOrder || f.Column.Native == "uuid"):
		return ref + " = '" + f.Value.String() + "'"
	default:
		return asBytes(ref) + " " + f.Op + " " + value
	}
}

// literal writes a filter's value, and text as its bytes. It is empty if MySQL could read it as another.
func literal(f connector.Filter) string {
	kind := f.Value.Type().Kind
	switch name, _, _ := sqlsource.SplitType(f.Column.Native); name {
	// A YEAR is left out: it takes 24 to mean 2024.
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal":
		if kind == warehouse.Integer || kind == warehouse.Decimal {
			return f.Value.String()
		}
	case "date", "datetime", "timestamp":
		if kind != warehouse.Date && kind != warehouse.Timestamp {
			return ""
		}
		if instant := f.Value.Time(); name != "timestamp" || 1970 < instant.Year() && instant.Year() < 2038 {
			return instant.Format("TIMESTAMP '2006-01-02 15:04:05.000000'")
		}
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set":
		return hexadecimal(f.Value.String())
	}
	return ""
}

func asBytes(ref string) string { return "CAST(CONVERT(" + ref + " USING utf8mb4) AS BINARY)" }

// hexadecimal writes text in a form whose meaning no sql_mode changes.
func hexadecimal(text string) string { return "X'" + hex.EncodeToString([]byte(text)) + "'" }

func compare(ref string, t connector.Test) string {
	value := "_utf8mb4 " + hexadecimal(t.Value)
	switch base, _, _ := sqlsource.SplitType(t.Column.Native); {
	case base == "time":
		value = "CAST(" + value + " AS TIME(6))"
	case base == "decimal" && sqlsource.IsNumber(t.Value):
		value = t.Value // A string would be compared as a float.
	case base == "decimal":
		value = "NULL"
	}
	return ref + " " + t.Op + " " + value + sqlsource.Escape(t)
}
