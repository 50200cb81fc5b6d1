package tabular

import (
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// A leading zero or plus sign marks a code, such as 0171 or +4712345678, and not a number.
var (
	exactPattern = regexp.MustCompile(`^-?(0|[1-9]\d*)(?:\.(\d+))?$`)
	floatPattern = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+[eE][-+]?|[eE][-+])\d+$`)
)

// evidence is what a column's cells have shown of its type.
type evidence struct {
	kind warehouse.Kind
	// whole and scale are the most digits seen before and after a number's point.
	whole, scale int
	// inexact is set by a number that a float would round.
	inexact bool
}

func parses(kind warehouse.Kind, text string) bool {
	_, err := warehouse.Parse(warehouse.Type{Kind: kind}, text)
	return err == nil
}

func (e *evidence) add(text string) {
	if text == "" || e.kind == warehouse.String {
		return
	}
	kind := warehouse.String
	if m := exactPattern.FindStringSubmatch(text); m != nil {
		whole := len(strings.TrimPrefix(m[1], "0"))
		e.whole, e.scale, kind = max(e.whole, whole), max(e.scale, len(m[2])), warehouse.Decimal
		e.inexact = e.inexact || whole+len(m[2]) > 15 && !floatHolds(text)
		if m[2] == "" && parses(warehouse.Integer, text) {
			kind = warehouse.Integer
		}
	} else if floatPattern.MatchString(text) && parses(warehouse.Float, text) {
		kind = warehouse.Float
	}
	for _, other := range []warehouse.Kind{warehouse.Boolean, warehouse.Date, warehouse.Timestamp} {
		if kind == warehouse.String && parses(other, text) {
			kind = other
		}
	}
	e.kind = wider(e.kind, kind)
}

func floatHolds(text string) bool {
	v, err := warehouse.Parse(warehouse.Type{Kind: warehouse.Float}, text)
	return err == nil && v.String() == text
}

func wider(a, b warehouse.Kind) warehouse.Kind {
	a, b = min(a, b), max(a, b)
	if a == 0 || a == b || a >= warehouse.Integer && b <= warehouse.Float || a == warehouse.Date {
		return b
	}
	return warehouse.String
}

// fits tells whether t holds every cell seen.
func (e *evidence) fits(t warehouse.Type) bool {
	switch {
	case wider(e.kind, t.Kind) != t.Kind:
		return false
	case t.Kind == warehouse.Decimal:
		return e.scale <= t.Scale && e.whole+t.Scale <= warehouse.MaxDigits
	}
	return t.Kind != warehouse.Float || !e.inexact
}

// best is the narrowest type that holds every cell.
func (e *evidence) best() warehouse.Type {
	t := warehouse.Type{Kind: e.kind}
	if e.kind == warehouse.Decimal {
		t.Scale = e.scale
	}
	if e.kind == 0 || !e.fits(t) {
		return warehouse.Type{Kind: warehouse.String}
	}
	return t
}
