package mysql

import (
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/warehouse"
)

func exact() sqlsource.Exact {
	return sqlsource.Exact{
		Value: exactValue, Literal: literal,
		Fail: func(condition string) string { return "~0 + " + condition },
		Types: func(table connector.TableName) string {
			return "SELECT column_name, column_type FROM information_schema.columns WHERE table_schema = _utf8mb4 " +
				hexadecimal(table.Schema) + " AND table_name = _utf8mb4 " + hexadecimal(table.Name)
		},
	}
}

func exactValue(ref string, c connector.SourceColumn) (value, unfit string) {
	switch kind := c.Type.Kind; {
	case strings.HasPrefix(c.Native, "bit") || strings.HasPrefix(c.Native, "year"):
	case kind == warehouse.Integer || kind == warehouse.Decimal:
		return ref, ""
	case temporal(c.Native):
		return ref, "CAST(" + ref + " AS CHAR) LIKE '%-00%'" // A zero date arrives as NULL.
	case c.Comparison == connector.Collated:
		// Only the first bytes of a value are sorted, and some of those hold its length.
		return asBytes(ref), "OCTET_LENGTH(" + asBytes(ref) + ") + 8 > @@max_sort_length"
	}
	return "", ""
}
