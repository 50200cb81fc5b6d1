package duckdb

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) Describe(ctx context.Context, s warehouse.Statement) (warehouse.Schema, error) {
	// Other errors are clearer from the SQL as it was written.
	if _, _, err := d.guarded(ctx, s); errors.Is(err, fault.ErrTooLarge) {
		return nil, err
	}
	sql := "SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM (\n" + s.SQL + "\n))"
	rows, err := d.all(ctx, sql, s.Params, warehouse.String, warehouse.String)
	if err == nil && s.Approved {
		err = d.checkScales(ctx, s)
	}
	schema := make(warehouse.Schema, len(rows))
	for i, row := range rows {
		schema[i] = warehouse.Column{Name: row[0].String(), Type: typeOf(row[1].String())}
	}
	return schema, err
}

// typeOf maps one of DuckDB's types. All that has no match becomes text, including nanosecond
// timestamps, which a cast would round.
func typeOf(name string) warehouse.Type {
	kind := warehouse.String
	switch name {
	case "BOOLEAN":
		kind = warehouse.Boolean
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "UTINYINT", "USMALLINT", "UINTEGER":
		kind = warehouse.Integer
	case "UBIGINT", "UHUGEINT":
		kind = warehouse.Decimal
	case "FLOAT", "DOUBLE":
		kind = warehouse.Float
	case "BLOB":
		kind = warehouse.Bytes
	case "DATE":
		kind = warehouse.Date
	case "TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "TIMESTAMP_S", "TIMESTAMP_MS":
		kind = warehouse.Timestamp
	}
	if t, err := warehouse.ParseType(name); err == nil && t.Kind == warehouse.Decimal {
		return t
	}
	return warehouse.Type{Kind: kind}
}

// conform wraps s so that it yields exactly the columns of its schema, or fails.
func conform(s warehouse.Statement) string {
	columns, aliases := make([]string, len(s.Schema)), make([]string, len(s.Schema))
	for i, c := range s.Schema {
		// DuckDB names this alias when a cast fails.
		aliases[i] = c.Name
		if s.Exact {
			aliases[i] = "c" + strconv.Itoa(i)
		}
		value := "CAST(q." + dialect.Quote(aliases[i]) + " AS " + dialect.TypeName(c.Type) + ")"
		if !s.Exact && (c.Type.Kind == warehouse.Date || c.Type.Kind == warehouse.Timestamp) {
			outside := fmt.Sprintf("%[1]s < DATE '0001-01-01' OR %[1]s >= DATE '10000-01-01'", value)
			message := text("column "+c.Name+": ") + " || " + value + " || ' is outside the years 1 to 9999'"
			value = fmt.Sprintf("CASE WHEN %s THEN error(%s) ELSE %s END", outside, message, value)
		}
		columns[i] = value + " AS " + dialect.Quote(c.Name)
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (\n" + s.SQL + "\n) AS q(" + dialect.QuoteAll(aliases) + ")"
}

func (d *driver) Query(ctx context.Context, s warehouse.Statement) (warehouse.Reader, error) {
	s, repeats, err := d.guarded(ctx, s)
	if err != nil {
		return nil, err
	}
	if s.SQL = conform(s); repeats {
		s.SQL = withRoomForRows(s)
	}
	return d.run(ctx, s, !s.Short)
}

// withRoomForRows asks for the memory in which each row of a result gets its own copy of its text.
func withRoomForRows(s warehouse.Statement) string {
	var texts []string
	for _, c := range s.Schema {
		if c.Type.Kind == warehouse.String || c.Type.Kind == warehouse.Bytes {
			texts = append(texts, dialect.Quote(c.Name))
		}
	}
	if len(texts) == 0 {
		return s.SQL
	}
	// A WHERE would be moved to before the join.
	const form = "SELECT * REPLACE (CASE WHEN vintage_room_each(%s) THEN %s END AS %[2]s) FROM (%s)"
	return fmt.Sprintf(form, strings.Join(texts, ", "), texts[0], s.SQL)
}
