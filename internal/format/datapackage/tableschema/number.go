package tableschema

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// notFinite has the standard's names for what only a float holds, in lower case, and Vintage's.
var notFinite = map[string]string{
	"nan": "NaN", "inf": "Infinity", "+inf": "Infinity", "-inf": "-Infinity", "infinity": "Infinity", "-infinity": "-Infinity",
}

func (f Field) numberSpeller() (speller, error) {
	mark, whole := cmp.Or(f.DecimalChar, "."), `\d+`
	if f.GroupChar == mark && f.Type == "number" {
		return nil, fault.Invalid("groupChar", "is the same as decimalChar")
	}
	if f.GroupChar != "" {
		// Groups have their usual sizes, so that 1,50 is never 150.
		group := regexp.QuoteMeta(f.GroupChar)
		whole = `(?:\d+|[1-9]\d{0,3}(?:` + group + `\d{2,4})*` + group + `\d{3,4})`
	}
	shape := whole
	if point := regexp.QuoteMeta(mark); f.Type == "number" {
		shape = `(?:` + whole + `(?:` + point + `\d*)?|` + point + `\d+)(?:[eE][+-]?\d{1,4})?`
	}
	pattern, err := regexp.Compile(`^[+-]?` + shape + `$`)
	if err != nil {
		return nil, fault.Invalid("", "groupChar or decimalChar is not a character")
	}
	return func(text string) (string, error) {
		if name := notFinite[strings.ToLower(text)]; name != "" && f.Type == "number" {
			return name, nil
		}
		if f.hasUnits() {
			text = bareNumber(text, mark)
		}
		if !pattern.MatchString(text) {
			return "", errMisfit
		}
		return strings.Replace(strings.ReplaceAll(text, f.GroupChar, ""), mark, ".", 1), nil
	}, nil
}

const minuses = "-−–"

// bareNumber removes what stands around a number, such as a currency, and keeps its sign. It returns ""
// where that might change the value: for (5), 5-, Rs.5, ▲5 or 5k.
func bareNumber(text, mark string) string {
	first, last := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")
	if first < 0 {
		return ""
	}
	before, number, after := text[:first], text[first:last+1], strings.TrimSpace(text[last+1:])
	if rest, isFraction := strings.CutSuffix(before, mark); isFraction {
		if letter, _ := utf8.DecodeLastRuneInString(rest); unicode.IsLetter(letter) {
			return ""
		}
		before, number = rest, mark+number
	}
	before = strings.TrimSpace(before)
	unsigned := strings.Trim(before, minuses)
	switch {
	case strings.ContainsAny(unsigned, minuses+"(") || strings.Trim(after, minuses) != after, changesValue(unsigned), changesValue(after):
		return ""
	case unsigned != before:
		return "-" + number
	}
	return number
}

// scaleOrSign matches the words that multiply a number, or give its sign in accounts.
var scaleOrSign = regexp.MustCompile(`(?i)(^|\PL)([kmb]|[kmt](eur|usd|gbp|chf|sek|nok|dkk|kr)|bn|mn|mio|mln|mrd|tsd|cr|dr|` +
	`(thousand|[mb]illion|trillion|lakh|crore)s?|тыс|млн|млрд)($|[^\pL²³/])|[千万萬億亿兆천만억]`)

// changesValue tells whether what stands beside a number may be more than its currency or unit.
func changesValue(side string) bool {
	unknown := func(r rune) bool {
		return unicode.IsSymbol(r) && !unicode.Is(unicode.Sc, r) && !strings.ContainsRune("+°℃℉", r)
	}
	return strings.ContainsFunc(side, unknown) || scaleOrSign.MatchString(side)
}

// digits is the room that a column's numbers need.
type digits struct {
	whole, scale int
	// wide is set by an integer of over 64 bits, long by a number that a float would change, and notFinite
	// by NaN or an infinity.
	wide, long, notFinite bool
}

func (d *digits) add(text string) {
	if text == "NaN" || strings.HasSuffix(text, "Infinity") {
		d.notFinite = true
		return
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	exponent, _ := strconv.Atoi(cmp.Or(power, "0")) // It has at most four digits.
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if significant := strings.TrimLeft(whole+fraction, "+-0"); significant != "" {
		d.whole = max(d.whole, len(significant)-len(fraction)+exponent)
	}
	d.scale = max(d.scale, len(fraction)-exponent)
	if d.whole > 18 && !d.wide {
		_, err := strconv.ParseInt(text, 10, 64)
		d.wide = err != nil
	}
	if (len(text) > 15 || exponent != 0) && !d.long {
		_, err := exactFloat(text)
		d.long = err != nil
	}
}

// Settle chooses the type of a number, once all rows have been observed: a decimal if one holds them all,
// and otherwise a float. It keeps the type that it has in its table, if that is one of these and holds them.
func (c *Column) Settle(previous warehouse.Type) {
	d := c.digits
	switch {
	case c.Type == "integer" && d.wide:
		c.Stored.Kind = warehouse.Decimal
	case c.Type != "number":
	case d.notFinite || d.whole+d.scale > warehouse.MaxDigits:
		c.Stored.Kind = warehouse.Float
	case previous.Kind == warehouse.Float && !d.long:
		c.Stored = previous
	case previous.Scale > d.scale && d.whole+previous.Scale <= warehouse.MaxDigits:
		c.Stored = previous
	default:
		c.Stored.Scale = d.scale
	}
}

// exactFloat refuses a number whose digits a float does not give back.
func exactFloat(text string) (warehouse.Value, error) {
	v, err := warehouse.Parse(warehouse.Type{Kind: warehouse.Float}, text)
	if err != nil || math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
		return v, err
	}
	const longestFloat = 1200
	if len(text) <= longestFloat {
		if written, err := decimal.NewFromString(text); err == nil {
			significant := len(strings.Trim(written.Coefficient().String(), "-0"))
			rounded := decimal.RequireFromString(strconv.FormatFloat(v.Float(), 'e', max(significant-1, 0), 64))
			if written.Equal(rounded) || written.Equal(decimal.NewFromFloat(v.Float())) {
				return v, nil
			}
		}
	}
	const message = "%s has more digits than a float holds, and the column's values do not fit one decimal of %d digits"
	return warehouse.Value{}, fault.Invalid("", message, fault.Quote(text), warehouse.MaxDigits)
}
