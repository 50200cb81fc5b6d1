package tabular

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// content is what a cell or a shared string holds.
type content struct {
	text string
	// expression is the formula's text. Cells that share a formula have it only in the first.
	expression      string
	stored, formula bool
	// inline says that the text is from an inline string, and not from a value.
	inline bool
}

// content reads to the end of an element, and leaves out phonetic guides. Some programs write both a
// value and an inline string, of which the cell's type says which counts.
func (p xmlPart) content(element string, wantInline bool) (c content, _ error) {
	var value, inline, formula []byte
	var hasValue, hasInline, inGuide bool
	for within := ""; ; {
		token, err := p.RawToken()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return c, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			within = t.Name.Local
			inGuide, c.formula = inGuide || within == "rPh", c.formula || within == "f"
			hasValue, hasInline = hasValue || within == "v", hasInline || within == "t" && !inGuide
		case xml.CharData:
			switch {
			case within == "v":
				value = append(value, t...)
			case within == "t" && !inGuide:
				inline = append(inline, t...)
			case within == "f":
				formula = append(formula, t...)
			}
		case xml.EndElement:
			within, inGuide = "", inGuide && t.Name.Local != "rPh"
			if t.Name.Local != element {
				continue
			}
			c.stored, c.inline = hasValue || hasInline, hasInline && (wantInline || len(value) == 0)
			if c.inline {
				value = inline
			}
			c.text, c.expression = unescape(string(value)), string(formula)
			return c, nil
		}
	}
}

// escapes are how a workbook writes characters that XML cannot hold.
var escapes = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16) // The pattern has checked it.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
