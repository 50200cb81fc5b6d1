package warehouse

import (
	"bytes"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
)

// MarshalJSON writes booleans, integers and finite floats as themselves, and other values as the
// text of [Value.String], so that a decimal keeps every digit.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.kind() {
	case 0:
		return []byte("null"), nil
	case Boolean, Integer:
		return []byte(v.String()), nil
	case Float:
		if f := v.Float(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return []byte(v.String()), nil
		}
	case String:
		if _, err := v.Convert(v.Type()); err != nil {
			return nil, err
		}
	}
	return json.Marshal(v.String())
}

// UnmarshalJSON reads null, a boolean, a string or a number. A number becomes an integer if it is
// written as one, else a decimal, and a float only if it has an exponent. Where the type is known,
// use [ParseJSON].
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	t := Type{Kind: String}
	data = bytes.TrimSpace(data)
	switch {
	case string(data) == "true" || string(data) == "false":
		t.Kind = Boolean
	case len(data) == 0 || data[0] != '-' && (data[0] < '0' || data[0] > '9'):
	case bytes.ContainsAny(data, "eE"):
		t.Kind = Float
	default:
		_, fraction, _ := bytes.Cut(data, []byte("."))
		t = Type{Decimal, min(len(fraction), MaxDigits)}
		if _, err := strconv.ParseInt(string(data), 10, 64); err == nil {
			t = Type{Kind: Integer}
		}
	}
	*v, err = ParseJSON(t, data)
	return err
}

// ParseJSON reads one JSON value as type t. Every type takes its text in a string, and numbers and
// booleans also take their own JSON form.
func ParseJSON(t Type, data []byte) (Value, error) {
	text := string(bytes.TrimSpace(data))
	switch {
	case text == "null":
		return Value{}, nil
	case !json.Valid(data):
		return Value{}, fault.Invalid("", "%s is not JSON", fault.Quote(text))
	case text[0] == '"':
		if !wholeCharacters(text) {
			return Value{}, fault.Invalid("", "%s is not valid Unicode", fault.Quote(text))
		}
		if err := json.Unmarshal(data, &text); err != nil {
			return Value{}, fault.Invalid("", "%v", err)
		}
	case text[0] == '[' || text[0] == '{':
		return Value{}, fault.Invalid("", "expected a single value, not a list or an object")
	case t.Kind > Float:
		return Value{}, fault.Invalid("", "expected a %s in quotes, not %s", t.Kind, text)
	}
	return Parse(t, text)
}

// jsonEscape matches a surrogate pair, half of one, or the start of any other escape.
var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// wholeCharacters is false for a JSON string that package json would silently repair with U+FFFD.
func wholeCharacters(quoted string) bool {
	return utf8.ValidString(quoted) && !slices.ContainsFunc(jsonEscape.FindAllString(quoted, -1), func(escape string) bool {
		return len(escape) == len(`\ud800`)
	})
}
