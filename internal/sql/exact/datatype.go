package exact

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// dataType is one of ClickHouse's types, whether it is nullable or not.
type dataType struct {
	name   string
	family family
	// bits is the size of a number.
	bits     int
	unsigned bool
	// precision is a decimal's, and scale a decimal's or a DateTime64's.
	precision, scale int
	// element is an array's.
	element *dataType
}

type family int

const (
	other family = iota
	null
	integer
	decimal
	float
	text
	date
	timestamp
	interval
	array
)

var (
	wrapperName = regexp.MustCompile(`^(?:Nullable|LowCardinality)\((.*)\)$`)
	numberName  = regexp.MustCompile(`^(Int|UInt|Float)(\d+)$`)
)

func parseType(name string) dataType {
	if m := wrapperName.FindStringSubmatch(name); m != nil {
		return parseType(m[1])
	}
	t := dataType{name: name}
	base, rest, _ := strings.Cut(strings.TrimSuffix(name, ")"), "(")
	first, second, _ := strings.Cut(rest, ", ")
	switch number := numberName.FindStringSubmatch(name); {
	case number != nil:
		t.family, t.unsigned = integer, number[1] == "UInt"
		t.bits, _ = strconv.Atoi(number[2])
		if number[1] == "Float" {
			t.family = float
		}
	case base == "Bool":
		t.family, t.bits, t.unsigned = integer, 8, true
	case base == "Decimal":
		t.family, t.bits = decimal, 32
		t.precision, _ = strconv.Atoi(first)
		t.scale, _ = strconv.Atoi(second)
		for t.precision >= t.digits() {
			t.bits *= 2
		}
	case base == "DateTime" || base == "DateTime64":
		t.family = timestamp
		t.scale, _ = strconv.Atoi(first)
	case base == "Array":
		element := parseType(rest)
		t.family, t.element = array, &element
	case strings.HasPrefix(base, "Interval"):
		t.family = interval
	default:
		t.family = map[string]family{"Nothing": null, "String": text, "FixedString": text, "Date": date, "Date32": date}[base]
	}
	return t
}

// fields are the types of a tuple's values. Any other type is its own only field.
func (t dataType) fields() (fields []dataType) {
	if !strings.HasPrefix(t.name, "Tuple(") {
		return []dataType{t}
	}
	for _, name := range splitList(strings.TrimPrefix(t.name, "Tuple")) {
		fields = append(fields, parseType(name))
	}
	return fields
}

func quote(s string) string { return warehouse.ClickHouse.Literal(warehouse.StringValue(s)) }

func (t dataType) quoted() string { return quote(t.name) }

// isExact tells whether t is a number that can wrap.
func (t dataType) isExact() bool { return t.family == integer || t.family == decimal }

func (t dataType) isTime() bool { return t.family == date || t.family == timestamp }

// since1970 tells whether t is Date or DateTime, which hold only some of the dates that a table does.
func (t dataType) since1970() bool {
	return t.name == "Date" || t.family == timestamp && !strings.HasPrefix(t.name, "DateTime64")
}

// digits is how many the bits of an exact number can hold, whatever its precision says.
func (t dataType) digits() int {
	if t.bits == 64 && t.unsigned {
		return 20
	}
	return map[int]int{8: 3, 16: 5, 32: 10, 64: 19, 128: 39, 256: 77, 512: 154}[t.bits]
}

// widen converts to a type with room for any sum or product of such values, unless t has 256 bits itself.
func (t dataType) widen(sql string) string {
	switch {
	case t.family == array:
		return "arrayMap(_x -> " + t.element.widen("_x") + ", " + sql + ")"
	case t.family == decimal:
		return toDecimal256(sql, t.scale)
	case t.bits > 64:
		return "toInt256(" + sql + ")"
	}
	return "toInt128(" + sql + ")"
}

func toDecimal256(sql string, scale int) string {
	return fmt.Sprintf("toDecimal256(%s, %d)", sql, scale)
}

// narrow converts to t, and fails for a value that t's bits cannot hold.
func (t dataType) narrow(sql string) string {
	if t.family == float {
		return sql
	}
	return "accurateCast(" + sql + ", " + t.quoted() + ")"
}

// tooWide is true where a float's estimate of a value is near the limit of 256 bits, or past it.
func tooWide(estimate string, scale int) string {
	return fmt.Sprintf("abs(%s) >= 1e%d", estimate, 76-scale)
}

func toFloat(sql string) string { return "toFloat64(" + sql + ")" }
