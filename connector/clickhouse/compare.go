package clickhouse

import (
	"context"
	"encoding/hex"
	"math/big"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// describe gives a column its type. Of all that arrives as text, ClickHouse compares only String by the
// same bytes: an Enum goes by its number, a UUID by its second half, and a FixedString ignores padding.
// JSON counts as text, since there it equals no constant.
func describe(c connector.SourceColumn) connector.SourceColumn {
	c.Type = typeOf(c.Native)
	if name, _, _ := sqlsource.SplitType(bare(c.Native)); c.Type.Kind == warehouse.String && name != "string" && name != "json" {
		c.Comparison, c.OwnOrder = connector.Typed, name != "fixedstring"
	}
	return c
}

// compare relies on the server, which reads a constant string as the type that it is compared with.
func compare(ref string, t connector.Test) string {
	value := literal(t.Value)
	if name, _, _ := sqlsource.SplitType(bare(t.Column.Native)); name == "datetime64" {
		value = "parseDateTime64BestEffort(" + value + ", 9, 'UTC')" // It would not take RFC 3339.
	}
	return ref + " " + t.Op + " " + value
}

// checkTests refuses a value that its column cannot be compared with, before any row could be in the error.
func (d *driver) checkTests(ctx context.Context, tests []connector.Test) error {
	if len(tests) == 0 {
		return nil
	}
	return d.source.With(ctx, func(s *sqlsource.Session) error {
		for _, t := range tests {
			sample := "materialize(defaultValueOfTypeName(" + literal(bare(t.Column.Native)) + "))"
			err := s.Scan(ctx, "SELECT toString(ifNull("+compare(sample, t)+", 0))", new(string))
			if !holdsNumber(t) || isRefusal(err) {
				return fault.Conflict("ClickHouse cannot compare the column %s, a %s, with the value in a filter: "+
					"correct that, or give the column the type string under types to compare it as text", t.Column.Name, t.Column.Native)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// holdsNumber is false if the column is a long number, and the server would wrap or cut the test's value to fit it.
func holdsNumber(t connector.Test) bool {
	name, digits, scale := sqlsource.SplitType(bare(t.Column.Native))
	bits, isInteger := map[string]int{"int128": 127, "uint128": 128, "int256": 255, "uint256": 256}[name]
	if !isInteger && name != "decimal" {
		return true
	}
	whole, fraction, _ := strings.Cut(t.Value, ".")
	n, ok := new(big.Int).SetString(whole, 10)
	switch {
	case !ok || !sqlsource.IsNumber(t.Value) || len(strings.TrimRight(fraction, "0")) > scale:
		return false
	case !isInteger:
		return len(strings.TrimLeft(whole, "-0")) <= digits-scale
	case n.Sign() < 0:
		n.Not(n)
	}
	return n.BitLen() <= bits
}

// literal has no character that the client library could take for a parameter.
func literal(text string) string { return "unhex('" + hex.EncodeToString([]byte(text)) + "')" }
