package warehouse

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Limits on a table's shape.
const (
	MaxDigits  = 38 // in a decimal, on both sides of the point
	MaxColumns = 2000
)

// Kind is one of the eight kinds of value. The zero Kind is that of NULL.
type Kind uint8

// The kinds.
const (
	Boolean   Kind = iota + 1
	Integer        // 64 bits, signed
	Decimal        // 38 digits, with a fixed scale
	Float          // 64 bits
	String         // valid UTF-8
	Bytes          // anything
	Date           // years 1 to 9999
	Timestamp      // UTC, to the microsecond, years 1 to 9999
)

var kindNames = [...]string{"null", "boolean", "integer", "decimal", "float", "string", "bytes", "date", "timestamp"}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "kind " + strconv.Itoa(int(k))
	}
	return kindNames[k]
}

// Type is a column's type. Every column can also hold NULL.
type Type struct {
	Kind Kind
	// Scale is the number of digits after a decimal's point, and 0 for other kinds.
	Scale int
}

// String gives the form that [ParseType] reads, such as "integer" or "decimal(38,2)".
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", MaxDigits, t.Scale)
	}
	return t.Kind.String()
}

var decimalType = regexp.MustCompile(`^decimal *\( *(\d{1,2}) *, *(\d{1,2}) *\)$`)

// ParseType reads a kind's name, or "decimal(P,S)". A decimal has 38 digits whatever P says.
func ParseType(text string) (Type, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if m := decimalType.FindStringSubmatch(name); m != nil {
		digits, _ := strconv.Atoi(m[1])
		scale, _ := strconv.Atoi(m[2])
		if digits > MaxDigits || scale > digits {
			const limit = "a decimal has at most %d digits, and its scale is among them"
			return Type{}, fault.Invalid("", "%s is not a type: "+limit, fault.Quote(text), MaxDigits)
		}
		return Type{Decimal, scale}, nil
	}
	if i := slices.Index(kindNames[:], name); i > 0 && Kind(i) != Decimal {
		return Type{Kind: Kind(i)}, nil
	}
	const types = "boolean, integer, decimal(38,SCALE), float, string, bytes, date or timestamp"
	return Type{}, fault.Invalid("", "%s is not a type: use %s", fault.Quote(text), types)
}

// MarshalText implements [encoding.TextMarshaler].
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

func (t Type) valid() bool {
	if t.Kind == Decimal {
		return 0 <= t.Scale && t.Scale <= MaxDigits
	}
	return Boolean <= t.Kind && t.Kind <= Timestamp && t.Scale == 0
}

// Column is a name and a type.
type Column struct {
	Name string `json:"name"`
	// Label is the name as people wrote it, where that differs.
	Label string `json:"label,omitempty"`
	Type  Type   `json:"type"`
	// Description says what it holds. It is no part of a stored table, but a view carries it as a comment.
	Description string `json:"description,omitempty"`
	// Repeats and Summary are set only where the catalog describes one table, for whoever writes SQL over it. Repeats
	// says that a join has copied a value to several rows, so that its sum, count or average is too high or skewed.
	Repeats bool `json:"repeats,omitempty"`
	// Summary says what a value is that does not add up, such as "an average".
	Summary string `json:"summary,omitempty"`
}

// Schema is a table's columns, in order.
type Schema []Column

// Names lists the columns' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, c := range s {
		names[i] = c.Name
	}
	return names
}

// Index is the position of the named column, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(c Column) bool { return c.Name == name })
}

// Equal compares names, types and order. Labels and descriptions do not count.
func (s Schema) Equal(other Schema) bool {
	return slices.EqualFunc(s, other, func(a, b Column) bool { return a.Name == b.Name && a.Type == b.Type })
}

// Select returns the named columns, in the order named.
func (s Schema) Select(names ...string) (Schema, error) {
	selected := make(Schema, len(names))
	for i, name := range names {
		at := s.Index(name)
		if at < 0 {
			return nil, s.noColumn(name)
		}
		selected[i] = s[at]
	}
	return selected, nil
}

// Find returns the column that people mean by text: the one with exactly that name, or else that label,
// or else the name that the text gives. It refuses text that means no column, or could mean two.
func (s Schema) Find(text string) (Column, error) {
	switch found := naming.Find(s, Column.named, text); len(found) {
	case 0:
		return Column{}, s.noColumn(text)
	case 1:
		return s[found[0]], nil
	default:
		return Column{}, fault.Invalid("", "%s could be the column %s or %s: use its name", fault.Quote(text), s[found[0]].Name, s[found[1]].Name)
	}
}

// FindNames is [Schema.Find] for a list, such as a key, and returns the columns' names.
func (s Schema) FindNames(texts ...string) (names []string, _ error) {
	for _, text := range texts {
		c, err := s.Find(text)
		if err != nil {
			return nil, err
		}
		names = append(names, c.Name)
	}
	return names, nil
}

func (s Schema) noColumn(text string) error {
	return fault.Invalid("", "there is no column %s; the columns are %s", fault.Quote(text), strings.Join(s.Names(), ", "))
}

func (c Column) named() naming.Named { return naming.Named{Name: c.Name, Label: c.Label} }

// Normalize turns each column's name into one that a table can have, and keeps the text as its
// label. Names that collide get _2, _3 and so on. Descriptions are left out.
func (s Schema) Normalize() Schema { return s.NormalizeAfter(nil) }

// NormalizeAfter is [Schema.Normalize] for rows that replace those of a table with the previous columns.
// A column keeps its name by its heading, wherever it now stands, and no other column gets that name.
func (s Schema) NormalizeAfter(previous Schema) Schema {
	normal := slices.Clone(s)
	for i, n := range naming.Assign(s.named(), previous.named()) {
		normal[i] = Column{Name: n.Name, Label: n.Label, Type: s[i].Type}
	}
	return normal
}

func (s Schema) named() []naming.Named {
	named := make([]naming.Named, len(s))
	for i, c := range s {
		named[i] = c.named()
	}
	return named
}

// check refuses a schema that a table cannot have.
func (s Schema) check() error {
	if len(s) == 0 {
		return fault.Invalid("columns", "a table needs at least one column")
	}
	if len(s) > MaxColumns {
		return fault.TooLarge("a table has at most %d columns, and this has %d", MaxColumns, len(s))
	}
	var faults fault.List
	seen := make(map[string]bool, len(s))
	for i, c := range s {
		switch field := fault.Index("columns", i); {
		case c.Name == "" || c.Name != naming.Name(c.Name):
			faults.Add(field, "%s is not a name: use lower-case letters, digits and _", fault.Quote(c.Name))
		case seen[c.Name]:
			faults.Add(field, "%s is named twice", c.Name)
		case !c.Type.valid():
			faults.Add(field, "column %s has no valid type", c.Name)
		}
		seen[c.Name] = true
	}
	return faults.Err()
}
