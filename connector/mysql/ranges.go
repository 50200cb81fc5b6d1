package mysql

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// CaptureRanges implements [connector.RangeCapturer].
func (d driver) CaptureRanges(ctx context.Context, q connector.Query, cursor int) (connector.RangeSnapshot, error) {
	parsed, err := language.Parse(q.Text)
	if err != nil {
		return nil, err
	}
	return d.Ranges(ctx, q, cursor, parsed.Define, rowHash)
}

// rowHash gives each value a text with no comma, and hashes the list of those.
func rowHash(columns []connector.SourceColumn) string {
	texts := make([]string, len(columns))
	for i, c := range columns {
		text := "CAST(" + selected(c.Name, c, false) + " AS BINARY)"
		switch typeOf(c.Native).Kind {
		case warehouse.Float:
			text = "CAST(" + c.Name + " * 1E0 AS BINARY)" // A FLOAT's own text has only six digits.
		case warehouse.String, warehouse.Bytes:
			text = "CAST(SHA2(" + text + ", 256) AS BINARY)"
		default:
		}
		texts[i] = "IFNULL(" + text + ", '')"
	}
	return "CAST(CONV(LEFT(SHA2(CONCAT_WS(',', " + strings.Join(texts, ", ") + "), 256), 15), 16, 10) AS SIGNED)"
}
