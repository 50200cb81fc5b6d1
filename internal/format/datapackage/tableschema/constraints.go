package tableschema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Constraints are what a field says of its values. Only Required applies to a missing one.
type Constraints struct {
	Required bool `json:"required"`
	// Unique is left to the caller, who has all the rows.
	Unique           bool      `json:"unique"`
	Minimum          *literal  `json:"minimum"`
	Maximum          *literal  `json:"maximum"`
	ExclusiveMinimum *literal  `json:"exclusiveMinimum"`
	ExclusiveMaximum *literal  `json:"exclusiveMaximum"`
	MinLength        *int      `json:"minLength"`
	MaxLength        *int      `json:"maxLength"`
	Enum             []literal `json:"enum"`
	Pattern          string    `json:"pattern"`
}

// literal is a value in a descriptor: a string that is spelt as a cell is, or any other JSON.
type literal Cell

func (l *literal) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n':
		return nil
	case '"':
		l.Form = Text
		return json.Unmarshal(data, &l.Text)
	}
	*l = literal{string(data), Typed}
	return nil
}

// reading is a cell that is not missing: as the file has it, as its speller returns it, and as it is stored.
type reading struct {
	written, spelt string
	value          warehouse.Value
}

// rule is a constraint on each value. The complaint follows the value in a message.
type rule struct {
	holds     func(reading) bool
	complaint string
}

func (c *Column) require(holds func(reading) bool, format string, args ...any) {
	c.rules = append(c.rules, rule{holds, fmt.Sprintf(format, args...)})
}

func (c *Column) checkRules(r reading) error {
	for _, rule := range c.rules {
		if !rule.holds(r) {
			return fault.Invalid("", "%s %s", fault.Quote(r.written), rule.complaint)
		}
	}
	return nil
}

// addRules turns the field's constraints into rules, and refuses one whose value is not of the field's type.
func (c *Column) addRules() error {
	var faults fault.List
	stated := c.Constraints
	faults.Merge("minimum", c.addBound("minimum", stated.Minimum, "is below", 0, 1))
	faults.Merge("maximum", c.addBound("maximum", stated.Maximum, "is above", 0, -1))
	faults.Merge("exclusiveMinimum", c.addBound("exclusiveMinimum", stated.ExclusiveMinimum, "is not above", 1))
	faults.Merge("exclusiveMaximum", c.addBound("exclusiveMaximum", stated.ExclusiveMaximum, "is not below", -1))
	c.addLength("minLength", stated.MinLength, "shorter", -1)
	c.addLength("maxLength", stated.MaxLength, "longer", 1)
	faults.Merge("enum", c.addChoices("enum", stated.Enum))
	c.addPattern()
	return cmp.Or(fault.At("constraints", faults.Err()), fault.At("categories", c.addCategories()))
}

func (c *Column) skipForType(name string) {
	c.Unchecked = append(c.Unchecked, fmt.Sprintf("did not check the %s of %s, as its type is %s", name, fault.Quote(c.Name), c.Type))
}

// spellLiteral reads a literal in the field's spelling, or else in the default one.
func (c *Column) spellLiteral(l literal) (string, error) {
	fields := []Field{c.Field, {Type: c.Type}}
	if c.numeric() || c.Type == "year" {
		fields[1].Type = "number" // An integer may be bounded by 0.5 or 1e6.
	}
	if l.Form == Typed {
		fields = fields[1:]
	}
	for _, f := range fields {
		spell, _ := f.speller(&dateOrder{}) // The column was made with it.
		if text, err := spell(l.Text); err == nil {
			return text, nil
		}
	}
	return "", fault.Invalid("", "%s is not a valid %s", fault.Quote(l.Text), c.Type)
}

// addBound requires that comparing a value with the bound gives one of the allowed results.
func (c *Column) addBound(name string, bound *literal, complaint string, allowed ...int) error {
	position := positions[c.Type]
	if bound == nil {
		return nil
	}
	if position == nil {
		c.skipForType(name)
		return nil
	}
	text, err := c.spellLiteral(*bound)
	if err != nil {
		return err
	}
	limit, ok := position(text)
	if !ok {
		return fault.Invalid("", "%s cannot be compared with a %s", fault.Quote(bound.Text), c.Type)
	}
	c.require(func(r reading) bool {
		own, ok := position(r.spelt)
		return !ok || slices.Contains(allowed, own.Cmp(limit))
	}, "%s the field's %s of %s", complaint, name, fault.Quote(bound.Text))
	return nil
}

func (c *Column) addLength(name string, limit *int, complaint string, refused int) {
	switch {
	case limit == nil:
	case slices.Contains([]string{"string", "any", "array", "object", "geojson"}, c.Type):
		holds := func(r reading) bool { return cmp.Compare(c.length(r), *limit) != refused }
		c.require(holds, "is %s than the field's %s of %d", complaint, name, *limit)
	default:
		c.skipForType(name)
	}
}

// length counts a value's characters, bytes, items or properties.
func (c *Column) length(r reading) int {
	switch {
	case c.Stored.Kind == warehouse.Bytes:
		return len(r.value.Bytes())
	case c.Type == "array":
		var items []json.RawMessage
		_ = json.Unmarshal([]byte(r.spelt), &items) // The speller has checked it.
		return len(items)
	case c.Type == "object" || c.Type == "geojson":
		var properties map[string]json.RawMessage
		_ = json.Unmarshal([]byte(r.spelt), &properties) // The speller has checked it.
		return len(properties)
	}
	return utf8.RuneCountInString(r.spelt)
}

// category is a value, which JSON gives alone or in an object with a label.
type category struct{ Value literal }

func (c *category) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, (*struct{ Value literal })(c))
	}
	return c.Value.UnmarshalJSON(data)
}

func (c *Column) addCategories() error {
	var categories []category
	if c.Categories != nil && json.Unmarshal(c.Categories, &categories) != nil {
		c.Unchecked = append(c.Unchecked, fmt.Sprintf("did not check the categories of %s, as they are not a list", fault.Quote(c.Name)))
	}
	values := make([]literal, len(categories))
	for i := range categories {
		values[i] = categories[i].Value
	}
	return c.addChoices("categories", values)
}

func (c *Column) addChoices(name string, choices []literal) error {
	allowed := map[string]bool{}
	for _, l := range choices {
		if l.Form == Null || slices.Contains(c.missing, marker{l.Text}) {
			continue
		}
		text, err := c.spellLiteral(l)
		if err != nil {
			return err
		}
		allowed[c.canonical(text)] = true
	}
	if len(choices) > 0 {
		c.require(func(r reading) bool { return allowed[c.canonical(r.spelt)] }, "is not in the field's %s", name)
	}
	return nil
}

func (c *Column) addPattern() {
	stated := c.Constraints.Pattern
	if stated == "" {
		return
	}
	translated, ok := unicodePattern(stated)
	pattern, err := regexp.Compile(`^(?:` + translated + `)$`)
	if !ok || err != nil {
		c.Unchecked = append(c.Unchecked, fmt.Sprintf("did not check the pattern of %s, as its syntax is not RE2's", fault.Quote(c.Name)))
		return
	}
	c.require(func(r reading) bool { return pattern.MatchString(r.written) }, "does not match the field's pattern %s", fault.Quote(stated))
}

// unicodeClasses are what \d, \w and \s match in a schema's pattern. In Go they match only ASCII.
var unicodeClasses = map[byte]string{'d': `\p{Nd}`, 'w': `\pL\pM\pN_`, 's': `\s\pZ`}

// unicodePattern rewrites a pattern for package regexp. It fails at a class within a class, which that would misread.
func unicodePattern(pattern string) (_ string, ok bool) {
	var out strings.Builder
	inClass := false
	for i := 0; i < len(pattern); i++ {
		token := pattern[i : i+1]
		switch {
		case token == `\` && i+1 < len(pattern):
			i++
			class := unicodeClasses[pattern[i]]
			if class != "" && !inClass {
				class = "[" + class + "]"
			}
			token = cmp.Or(class, pattern[i-1:i+1])
		case token == "[" && inClass:
			return "", false
		case token == "[" || token == "]":
			inClass = token == "["
		}
		out.WriteString(token)
	}
	return out.String(), true
}
