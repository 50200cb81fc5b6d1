package tableschema

import (
	"strings"

	"golang.org/x/text/width"

	"github.com/vintage-data/vintage/internal/fault"
)

// firstUnit is the first currency or unit in a column, and the cell that has it.
type firstUnit struct{ unit, cell string }

func (f Field) hasUnits() bool { return f.numeric() && f.BareNumber != nil && !*f.BareNumber }

// unitOf returns what stands around a number, without its sign. One unit has one spelling.
func (f Field) unitOf(text string) string {
	first, last := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")
	if first < 0 {
		return ""
	}
	unit := strings.Join(strings.Fields(width.Fold.String(text[:first]+text[last+1:])), "")
	unit = strings.ReplaceAll(strings.Trim(unit, minuses+"+."+f.DecimalChar), "€", "EUR")
	if len(unit) > len("day") {
		return strings.TrimSuffix(unit, "s") // 1 day goes with 2 days. In a symbol, an s may be seconds.
	}
	return unit
}

// checkUnit refuses a number whose unit is not the column's. A plain number goes with a currency, but beside
// percentages 0.07 could be 7%.
func (c *Column) checkUnit(text string) error {
	unit := c.unitOf(text)
	if unit == "" && (c.first.unit != "%" || !strings.ContainsAny(text, "123456789")) || unit == c.first.unit {
		return nil
	}
	const message = "%s is not in the unit or currency of %s: give the column one unit, or the field the type string"
	return fault.Invalid("", message, fault.Quote(text), fault.Quote(c.first.cell))
}
