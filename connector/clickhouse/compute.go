package clickhouse

import (
	"strconv"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

// Computes implements [connector.Computer].
func (d *driver) Computes(r connector.Read) bool { return d.source.Computes(r) }

func exact() sqlsource.Exact {
	return sqlsource.Exact{
		Value: exactValue, Literal: constant, Total: total,
		Types: func(table connector.TableName) string {
			return "SELECT name, type FROM system.columns WHERE database = " + literal(table.Schema) + " AND table = " + literal(table.Name)
		},
	}
}

func exactValue(ref string, c connector.SourceColumn) (value, unfit string) {
	if kind := c.Type.Kind; kind == warehouse.Float || kind == warehouse.Bytes || kind == warehouse.String && bare(c.Native) != "String" {
		return "", ""
	}
	return ref, ""
}

// total adds in 256 bits, since a sum wraps without an error.
func total(value string, t connector.Total) string {
	if t.Function == "sum" {
		value = "toDecimal256(" + value + ", " + strconv.Itoa(t.Column.Type.Scale) + ")"
	}
	return t.Function + "OrNull(" + value + ")"
}
