package warehouse

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// Dialect is the SQL that an engine speaks.
type Dialect string

// The dialects.
const (
	DuckDB     Dialect = "duckdb"
	ClickHouse Dialect = "clickhouse"
)

const sqlTimestampLayout = "2006-01-02 15:04:05.000000"

// Quote writes a name so that it can only be read as a name.
func (d Dialect) Quote(name string) string {
	if d == ClickHouse {
		name = strings.ReplaceAll(name, `\`, `\\`)
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteAll quotes names and joins them with commas.
func (d Dialect) QuoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// TypeName is the engine's name for a column of type t.
func (d Dialect) TypeName(t Type) string {
	if d == ClickHouse {
		if t.Kind == Decimal {
			return fmt.Sprintf("Nullable(Decimal(%d, %d))", MaxDigits, t.Scale)
		}
		return "Nullable(" + [...]string{
			0: "Nothing", Boolean: "Bool", Integer: "Int64", Float: "Float64", String: "String", Bytes: "BLOB",
			Date: "Date32", Timestamp: "DateTime64(6, 'UTC')",
		}[t.Kind] + ")"
	}
	if t.Kind == Decimal {
		return fmt.Sprintf("DECIMAL(%d,%d)", MaxDigits, t.Scale)
	}
	return [...]string{
		0: `"NULL"`, Boolean: "BOOLEAN", Integer: "BIGINT", Float: "DOUBLE", String: "VARCHAR", Bytes: "BLOB",
		Date: "DATE", Timestamp: "TIMESTAMP",
	}[t.Kind]
}

// Null writes a NULL of type t.
func (d Dialect) Null(t Type) string { return d.cast("NULL", t) }

func (d Dialect) cast(sql string, t Type) string {
	return "CAST(" + sql + " AS " + d.TypeName(t) + ")"
}

// Identity writes an expression that is equal for two values of type t only if they are the same
// value. It differs from the value itself for floats, where engines take -0 for 0 or tell one NaN
// from another.
func (d Dialect) Identity(sql string, t Type) string {
	switch {
	case t.Kind != Float:
		return sql
	case d == ClickHouse:
		return fmt.Sprintf("if(isNaN(%[1]s), 'nan', toString(%[1]s))", sql)
	}
	return fmt.Sprintf("CASE WHEN isnan(%[1]s) THEN 'nan' ELSE CAST(%[1]s AS VARCHAR) END", sql)
}

// NotDistinct writes the condition that two values are equal, or are both NULL.
func (d Dialect) NotDistinct(a, b string) string {
	if d == ClickHouse {
		return "isNotDistinctFrom(" + a + ", " + b + ")"
	}
	return "(" + a + ") IS NOT DISTINCT FROM (" + b + ")"
}

// Fence wraps a SELECT that leaves rows out. It keeps the engine from moving a reader's expression into it, where that
// could fail on such a row and quote it.
func (d Dialect) Fence(sql string) string {
	if d == ClickHouse {
		return "SELECT * FROM (\n" + sql + "\n) LIMIT 9223372036854775807"
	}
	// DuckDB moves nothing that can fail past a volatile column, and then drops the column.
	return `SELECT * EXCLUDE ("#fence") FROM (SELECT *, random() AS "#fence" FROM (` + "\n" + sql + "\n))"
}

// Literal writes v as SQL of exactly its type. Check it with [Warehouse.Check] first, since
// ClickHouse clamps a date that it cannot hold.
func (d Dialect) Literal(v Value) string {
	switch v.kind() {
	case 0:
		return "NULL"
	case Boolean:
		return v.String()
	case Integer:
		return d.cast(v.String(), v.Type())
	case String:
		return d.text(v.text)
	case Bytes:
		return "unhex('" + hex.EncodeToString(v.Bytes()) + "')"
	case Timestamp:
		return d.cast(d.text(v.Time().Format(sqlTimestampLayout)), v.Type())
	}
	return d.cast(d.text(v.String()), v.Type())
}

func (d Dialect) text(s string) string {
	if d == ClickHouse {
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\x00", `\0`).Replace(s) + "'"
	}
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, "\x00") {
		return "(" + strings.ReplaceAll(quoted, "\x00", "' || chr(0) || '") + ")"
	}
	return quoted
}

// placeholder stands for the nth parameter, counted from 1, which holds v. A string is left
// uncast, so that it can be compared with a date as a literal can.
func (d Dialect) placeholder(n int, v Value) string {
	switch {
	case d == ClickHouse && v.kind() == String:
		return fmt.Sprintf("{p%d:String}", n)
	case d == ClickHouse && v.IsNull():
		return "NULL"
	case d == ClickHouse && v.kind() == Bytes:
		return fmt.Sprintf("unhex({p%d:String})", n)
	case d == ClickHouse:
		// A typed parameter would read a float less exactly than a cast does.
		return d.cast(fmt.Sprintf("{p%d:String}", n), v.Type())
	case v.kind() == String || v.IsNull():
		return fmt.Sprintf("$%d", n)
	}
	return d.cast(fmt.Sprintf("$%d", n), v.Type())
}

func (d Dialect) syntax() sqltext.Syntax { return sqltext.Of(string(d)) }
