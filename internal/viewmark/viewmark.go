// Package viewmark has the mark that each of Vintage's views carries in the warehouse. Its text is
// part of the storage format.
package viewmark

import "strings"

// Mark says who made a view, and what it shows.
type Mark struct {
	// Owner has no colon in it.
	Owner  string
	Detail string
}

func (m Mark) String() string { return "vintage:" + m.Owner + ":" + m.Detail }

// Parse reads a mark, and tells whether the text is one.
func Parse(text string) (Mark, bool) {
	rest, ours := strings.CutPrefix(text, "vintage:")
	owner, detail, _ := strings.Cut(rest, ":")
	return Mark{owner, detail}, ours
}
