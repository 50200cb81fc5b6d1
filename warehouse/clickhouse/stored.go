package clickhouse

import (
	"context"

	"github.com/vintage-data/vintage/warehouse"
)

// bytesComment is that of a table's column of bytes, whose type is the same as that of text.
const bytesComment = "bytes"

// definition is a column as a new table has it.
func definition(c warehouse.Column) string {
	sql := dialect.Quote(c.Name) + " " + dialect.TypeName(c.Type)
	if c.Type.Kind == warehouse.Bytes {
		sql += " COMMENT " + text(bytesComment)
	}
	return sql
}

// StoredColumns returns those that a table was made with.
func (d *driver) StoredColumns(ctx context.Context, name warehouse.Name) (schema warehouse.Schema, _ error) {
	var column, typeName, comment, rest string
	err := d.each(ctx, "DESCRIBE TABLE "+d.Qualify(name), nil, func() {
		t := typeOf(bareType(typeName))
		if comment == bytesComment {
			t.Kind = warehouse.Bytes
		}
		schema = append(schema, warehouse.Column{Name: column, Type: t})
	}, &column, &typeName, &rest, &rest, &comment, &rest, &rest)
	return schema, err
}
