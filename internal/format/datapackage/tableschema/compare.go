package tableschema

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// positions has, for each type that has an order, a value's place in it. The text is as a speller returns it.
var positions = map[string]func(text string) (decimal.Decimal, bool){
	"integer": numberPosition, "number": numberPosition, "year": numberPosition, "yearmonth": monthPosition,
	"date": momentPosition(time.DateOnly), "datetime": momentPosition(time.RFC3339Nano), "time": momentPosition(anyClocks...),
}

// numberPosition puts an infinity beyond every float. NaN has no place.
func numberPosition(text string) (decimal.Decimal, bool) {
	n, err := decimal.NewFromString(strings.Replace(text, "Infinity", "1e400", 1))
	return n, err == nil
}

func monthPosition(text string) (decimal.Decimal, bool) {
	at := strings.LastIndexByte(text, '-')
	year, isYear := numberPosition(text[:at])
	month, isMonth := numberPosition(text[at+1:])
	return year.Shift(2).Add(month), isYear && isMonth
}

func momentPosition(layouts ...string) func(string) (decimal.Decimal, bool) {
	return func(text string) (decimal.Decimal, bool) {
		t, ok := parseAny(layouts, text)
		return decimal.NewFromInt(t.UnixMicro()), ok
	}
}

// canonical gives equal values the same text, such as 1.50 and 1.5.
func (c *Column) canonical(text string) string {
	if position := positions[c.Type]; position != nil {
		if at, ok := position(text); ok {
			return at.String()
		}
	}
	switch c.Type {
	case "array", "object", "geojson", "geopoint":
		if c.Type == "geopoint" && pointPattern.MatchString(text) {
			text = "[" + text + "]"
		}
		var value any
		if json.Unmarshal([]byte(text), &value) == nil {
			sorted, _ := json.Marshal(value) // It came from JSON.
			return string(sorted)
		}
	}
	return text
}
