package naming

import (
	"strings"
	"unicode"
)

// Named is a name and its label. The label is the text that the name was made from, where that differs,
// unless someone has given it another.
type Named struct{ Name, Label string }

// Find returns the positions of the items that text refers to: none, one, or several if it is ambiguous.
// It looks for an exact name first, then for a label, and then for the name that the rule gives. Texts that
// differ in a symbol, such as "Growth %" and "Growth $", never find each other.
func Find[T any](items []T, named func(T) Named, text string) []int {
	return closest(items, func(item T) match { return named(item).match(text) })
}

// FindDeclared is [Find] for the name and label in a definition, which is about to replace what it finds.
// A label that was only given for display is not enough for that.
func FindDeclared[T any](items []T, named func(T) Named, declared Named) []int {
	return closest(items, func(item T) match {
		n := named(item)
		switch m := n.match(declared.Name); {
		case n.Label != "" && n.Label == declared.Label && made(n.Name, declared.Name):
			return min(m, writtenLabel)
		case m == displayLabel || m == displayLabelAnotherWay:
			return Named{Name: n.Name}.match(declared.Name)
		default:
			return m
		}
	})
}

// Kept returns the name for a column that a definition declares. It is the rule's, unless the column
// is among the previous ones under the name that storage format 1 gave it.
func Kept[T any](previous []T, named func(T) Named, declared Named) string {
	if !IsASCII(declared.Name) {
		found := FindDeclared(previous, named, declared)
		if len(found) == 1 && named(previous[found[0]]).Name == Format1Name(declared.Name) {
			return Format1Name(declared.Name)
		}
	}
	return Name(declared.Name)
}

// Same tells whether two texts can stand for one thing: they are spelt alike, or one is the other's name.
func Same(a, b string) bool {
	nameOf := func(name, text string) bool { return lower(name) == Name(text) || name == Format1Name(text) }
	return spelling(a) == spelling(b) || nameOf(a, b) || nameOf(b, a)
}

// match is how text matches an item, from the closest way to none.
type match int

const (
	exactName match = iota
	writtenLabel
	nameInAnotherCase
	displayLabel
	writtenAnotherWay
	byRule
	displayLabelAnotherWay
	byFormat1Rule
	noMatch
)

func closest[T any](items []T, matchOf func(T) match) (found []int) {
	best := noMatch
	for i, item := range items {
		switch m := matchOf(item); {
		case m < best:
			best, found = m, []int{i}
		case m == best && m != noMatch:
			found = append(found, i)
		}
	}
	return found
}

func (n Named) match(text string) match {
	if n.Name == text {
		return exactName
	}
	written := made(n.Name, n.Label)
	switch {
	case written && n.Label == text:
		return writtenLabel
	case n.Name == lower(text):
		return nameInAnotherCase
	case n.Label == text && text != "":
		return displayLabel
	case written && spelling(n.Label) == spelling(text):
		return writtenAnotherWay
	case written:
		return noMatch
	case n.Name == Name(text):
		return byRule
	case n.Label != "" && spelling(n.Label) == spelling(text):
		return displayLabelAnotherWay
	// The display label has replaced the text, so only the letters that format 1 kept can tell.
	case n.Label != "" && n.Name == Format1Name(text) && strings.ContainsFunc(n.Name, unicode.IsLetter):
		return byFormat1Rule
	}
	return noMatch
}

// Written is the text that the name was made from, or the name if that is not known.
func (n Named) Written() string {
	if made(n.Name, n.Label) {
		return n.Label
	}
	return n.Name
}

// made tells whether name can have been made from text, with or without a number after it.
func made(name, text string) bool {
	if text == "" {
		return false
	}
	unnumbered, _ := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "_")
	from := func(whole string) bool {
		return name == whole || name == Stem(whole) || unnumbered == Stem(whole) && !strings.HasSuffix(name, "_")
	}
	return from(Name(text)) || !IsASCII(text) && from(Format1Name(text))
}

// spelling is the same for texts that differ only in letter case, normal form, or how they part words.
func spelling(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r) || r == '-' || r == '.':
			return '_'
		case r == 'ς':
			return 'σ'
		}
		return r
	}, lower(text))
}
