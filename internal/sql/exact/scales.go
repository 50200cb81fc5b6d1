package exact

import (
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

// MayMix tells whether the statement could have something for [CheckScales] to find.
func (s *Statement) MayMix() (found bool) {
	s.walk(func(n *node) {
		found = found || n.is("UNION", "EXCEPT", "INTERSECT") || n.text == "[" || n.name() == "array"
	})
	return found
}

// CheckScales refuses a resolved query in which a number could wrap as it takes the scale of a decimal beside it.
// Decimals of 256 bits have room for any scale of a table's.
func CheckScales(query *querytree.Node) error {
	for _, set := range querytree.Mixed(query) {
		scale, bits := 0, 0
		for _, item := range set {
			if t := parseType(item.Type); t.family == decimal {
				scale, bits = max(scale, t.scale), max(bits, t.bits)
			}
		}
		for _, item := range set {
			t := parseType(item.Type)
			room := dataType{bits: bits}.digits() - 1
			whole := t.precision - t.scale
			if t.family == integer {
				room, whole = warehouse.MaxDigits, t.digits()
			}
			if written, _, _ := strings.Cut(item.Constant, "."); written != "" {
				whole = len(written)
			}
			if t.isExact() && t.scale < scale && bits < 256 && whole+scale > room {
				return fault.Invalid("", "the query mixes numbers with %d and %d digits after the point, and ClickHouse could wrap a large one: "+
					"cast the shorter to DECIMAL(38,%[1]d)", scale, t.scale)
			}
		}
	}
	return nil
}
