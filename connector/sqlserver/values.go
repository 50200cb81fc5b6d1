package sqlserver

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	engine "github.com/microsoft/go-mssqldb"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

func typeOf(native string) warehouse.Type {
	kind := warehouse.String
	switch name, size, scale := sqlsource.SplitType(native); name {
	case "bit":
		kind = warehouse.Boolean
	case "tinyint", "smallint", "int", "bigint":
		kind = warehouse.Integer
	case "decimal", "numeric":
		return sqlsource.Decimal(size, scale)
	case "money", "smallmoney":
		return sqlsource.Decimal(19, 4)
	case "real", "float":
		kind = warehouse.Float
	case "date":
		kind = warehouse.Date
	case "smalldatetime", "datetime":
		kind = warehouse.Timestamp
	case "datetime2", "datetimeoffset":
		if 0 <= size && size <= 6 {
			kind = warehouse.Timestamp
		}
	// A timestamp is a rowversion.
	case "binary", "varbinary", "image", "timestamp", "geography", "geometry":
		kind = warehouse.Bytes
	}
	return warehouse.Type{Kind: kind}
}

// column describes a column of a type. SQL Server does not compare xml, json or vectors.
func column(name, native string) connector.SourceColumn {
	c := connector.SourceColumn{Name: name, Native: native, Type: typeOf(native)}
	switch base, _, _ := sqlsource.SplitType(native); {
	case c.Type.Kind != warehouse.String:
	case strings.HasSuffix(base, "char") || strings.HasSuffix(base, "text"):
		c.Comparison = connector.Collated
	case slices.Contains([]string{"uniqueidentifier", "time", "datetime2", "datetimeoffset", "hierarchyid"}, base):
		c.Comparison, c.OwnOrder = connector.Typed, true
	}
	return c
}

func padded(native string) bool {
	return strings.HasPrefix(native, "char") || strings.HasPrefix(native, "nchar")
}

// variantText writes a sql_variant in the style that keeps all of its value.
const variantText = "CASE" +
	" WHEN SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') IN ('float', 'real') THEN CONVERT(nvarchar(max), CONVERT(float, %[1]s), 3)" +
	" WHEN SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') IN ('money', 'smallmoney') THEN CONVERT(nvarchar(max), CONVERT(money, %[1]s), 2)" +
	" WHEN SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') IN ('binary', 'varbinary')" +
	" THEN CONVERT(nvarchar(max), CONVERT(varbinary(8000), %[1]s), 1)" +
	" ELSE CONVERT(nvarchar(max), %[1]s, 126) END"

func selected(ref string, c connector.SourceColumn) string {
	switch name, _, _ := sqlsource.SplitType(c.Native); name {
	case "sql_variant":
		return fmt.Sprintf(variantText, ref)
	case "hierarchyid", "json", "vector":
		return "CAST(" + ref + " AS nvarchar(max))"
	}
	return ref
}

func decode(raw any, c connector.SourceColumn, _ connector.Warn) (warehouse.Value, error) {
	switch value := raw.(type) {
	case []byte:
		if c.Native == "uniqueidentifier" {
			text, err := guid(value)
			if err != nil {
				return warehouse.Value{}, err
			}
			raw = text
		}
	case string:
		if padded(c.Native) {
			raw = strings.TrimRight(value, " ")
		}
	case float64:
		if c.Native == "real" {
			raw = float32(value)
		}
	case time.Time:
		raw = value.Format(layout(c.Native))
	}
	return sqlsource.Decode(raw, c.Type)
}

// guid reads the order on the wire, in which the first three groups are reversed.
func guid(wire []byte) (string, error) {
	var id engine.UniqueIdentifier
	err := id.Scan(wire)
	return strings.ToLower(id.String()), err
}

// layout has a fixed width, so that the text of times sorts as they do.
func layout(native string) string {
	switch {
	case native == "date":
		return time.DateOnly
	case strings.HasPrefix(native, "time"):
		return "15:04:05.0000000"
	}
	return "2006-01-02T15:04:05.0000000Z07:00"
}

func condition(ref string, f connector.Filter) string {
	compare := ref + " " + f.Op + " "
	switch kind, text := f.Value.Type().Kind, f.Value.String(); {
	case kind == warehouse.Integer:
		return compare + "CAST('" + text + "' AS bigint)"
	case kind == warehouse.Decimal && !strings.HasSuffix(f.Column.Native, "money"):
		return compare + fmt.Sprintf("CAST('%s' AS decimal(38,%d))", text, f.Value.Type().Scale)
	case kind == warehouse.Boolean:
		return compare + "CAST('" + text + "' AS bit)"
	case kind == warehouse.Date:
		return compare + "CAST('" + text + "' AS date)"
	case kind == warehouse.Timestamp:
		return around(ref, f.Op, f.Value.Time())
	// Every collation treats identical text as equal. They differ on every other comparison.
	case kind == warehouse.String && f.Op == "=" && sqlsource.Portable(text) && strings.Contains(f.Column.Native, "char"):
		return compare + literal(text)
	}
	return ""
}

// around writes a comparison that is a second wider than asked: a datetime reads as .003, and compares as .0033333.
func around(ref, op string, instant time.Time) string {
	if year := instant.Year(); year == 1 || year == 9999 {
		return ""
	}
	bound := func(op string, spare time.Duration) string {
		return ref + " " + op + instant.Add(spare).Format(" CAST('2006-01-02T15:04:05.000000' AS ") + "datetime2)"
	}
	switch op {
	case ">", ">=":
		return bound(">", -time.Second)
	case "<", "<=":
		return bound("<", time.Second)
	case "=":
		return bound(">", -time.Second) + " AND " + bound("<", time.Second)
	}
	return ""
}

// compare writes other text than plain ASCII as UTF-16, since a backslash before a line's end would vanish.
func compare(ref string, t connector.Test) string {
	if strings.HasSuffix(t.Column.Native, "text") {
		ref = "CAST(" + ref + " AS nvarchar(max))"
	}
	if sqlsource.Portable(t.Value) {
		return ref + " " + t.Op + " " + literal(t.Value) + sqlsource.Escape(t)
	}
	var units []byte
	for _, unit := range utf16.Encode([]rune(t.Value)) {
		units = binary.LittleEndian.AppendUint16(units, unit)
	}
	return fmt.Sprintf("%s %s CAST(0x%X AS nvarchar(max))", ref, t.Op, units) + sqlsource.Escape(t)
}

// asText undoes asBytes.
func asText(bytes string) string {
	return "LEFT(CAST(" + bytes + " AS nvarchar(max)) COLLATE Latin1_General_BIN2, DATALENGTH(" + bytes + ") / 2 - 1)"
}

func asBytes(ref string, c connector.SourceColumn) string {
	if padded(c.Native) {
		ref = "RTRIM(" + ref + ")"
	}
	// Two binary values are compared as if zeros filled the shorter, so each ends in a mark.
	return "CAST(CAST(" + ref + " AS nvarchar(max)) + N'.' AS varbinary(max))"
}
