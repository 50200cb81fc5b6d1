package postgres

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	numericType   = regexp.MustCompile(`^numeric\((\d+),(-?\d+)\)$`)
	timestampType = regexp.MustCompile(`^timestamp(\(\d\))? with(out)? time zone$`)
	textType      = regexp.MustCompile(`^(text|name|character varying(\(\d+\))?)$`)
	paddedType    = regexp.MustCompile(`^(bpchar|character(\(\d+\))?)$`)
	// The group is the schema of the extension, if that is not on the search path.
	citextType = regexp.MustCompile(`^(.+\.)?citext$`)
)

// moneyScaleSQL gives the digits that money has after the point, which lc_monetary decides.
const moneyScaleSQL = "pg_catalog.scale(0::pg_catalog.money::pg_catalog.numeric)"

// mostMoneyDigits is the greatest scale that PostgreSQL takes from a locale.
const mostMoneyDigits = 10

// typeRow is a type as format_type writes it.
type typeRow struct {
	Native     string
	MoneyScale int
}

func (t typeRow) column(name string) connector.SourceColumn {
	c := connector.SourceColumn{Name: name, Native: t.Native, Type: typeOf(t.Native)}
	switch {
	case t.Native == "money":
		c.Type.Scale = t.MoneyScale
	// An array arrives as JSON, and PostgreSQL does not compare json or xml.
	case c.Type.Kind != warehouse.String, strings.HasSuffix(t.Native, "[]"), t.Native == "json", t.Native == "xml":
	case isText(t.Native):
		c.Comparison = connector.Collated
	default:
		c.Comparison, c.OwnOrder = connector.Typed, t.Native != "uuid"
	}
	return c
}

// resultColumn describes a capture's column. PostgreSQL declares no precision for any sum or
// product, and those must stay numbers, so a value with more digits than this is an error.
func (t typeRow) resultColumn(name string) connector.SourceColumn {
	if t.Native == "numeric" {
		return connector.SourceColumn{Name: name, Native: t.Native, Type: warehouse.Type{Kind: warehouse.Decimal, Scale: 12}}
	}
	return t.column(name)
}

func isText(native string) bool {
	return textType.MatchString(native) || paddedType.MatchString(native) || citextType.MatchString(native)
}

// typeOf maps a type as format_type writes it.
func typeOf(native string) warehouse.Type {
	kind := warehouse.String
	switch native {
	case "boolean":
		kind = warehouse.Boolean
	case "smallint", "integer", "bigint", "oid":
		kind = warehouse.Integer
	case "real", "double precision":
		kind = warehouse.Float
	case "bytea":
		kind = warehouse.Bytes
	case "date":
		kind = warehouse.Date
	case "money":
		return warehouse.Type{Kind: warehouse.Decimal, Scale: mostMoneyDigits}
	}
	if timestampType.MatchString(native) {
		kind = warehouse.Timestamp
	}
	if m := numericType.FindStringSubmatch(native); m != nil {
		precision, _ := strconv.Atoi(m[1])
		scale, _ := strconv.Atoi(m[2])
		if max(precision-scale, 0)+max(scale, 0) <= warehouse.MaxDigits {
			return warehouse.Type{Kind: warehouse.Decimal, Scale: max(scale, 0)}
		}
	}
	return warehouse.Type{Kind: kind}
}

// readType is the type in which a column is decoded. A value such as NaN or infinity has no
// match in the column's own type, so with an override that can hold it, it goes as text.
func readType(c connector.SourceColumn) warehouse.Type {
	own := typeOf(c.Native)
	if c.Native == "" || c.Native == "money" && c.Type.Kind == warehouse.Decimal { // A count has no native type.
		return c.Type
	}
	textual := c.Type.Kind == warehouse.String && own.Kind != warehouse.Bytes && own.Kind != warehouse.Boolean
	if textual || c.Type.Kind == warehouse.Float && own.Kind == warehouse.Decimal {
		return warehouse.Type{Kind: warehouse.String}
	}
	return own
}

// decode reads one field of COPY's text format.
func decode(field string, t warehouse.Type) (warehouse.Value, error) {
	if field == `\N` {
		return warehouse.Value{}, nil
	}
	switch t.Kind {
	case warehouse.String:
		return warehouse.StringValue(unescape(field)), nil
	case warehouse.Boolean:
		if field == "t" || field == "f" {
			return warehouse.BoolValue(field == "t"), nil
		}
	case warehouse.Bytes:
		digits, marked := strings.CutPrefix(field, `\\x`)
		data, err := hex.DecodeString(digits)
		if !marked || err != nil {
			return warehouse.Value{}, fault.Invalid("", "%s is not a bytea", fault.Quote(field))
		}
		return warehouse.BytesValue(data), nil
	case warehouse.Timestamp:
		field = strings.TrimSuffix(field, "+00")
	}
	return warehouse.Parse(t, field)
}

// unescape undoes all the escapes that COPY writes.
func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	text := make([]byte, 0, len(field))
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+1 < len(field) {
			i++
			c = field[i]
			if at := strings.IndexByte("bfnrtv", c); at >= 0 {
				c = "\b\f\n\r\t\v"[at]
			}
		}
		text = append(text, c)
	}
	return string(text)
}
