package querytree

import (
	"errors"
	"regexp"
	"strings"
)

// Node is a line of EXPLAIN QUERY TREE, with those indented under it. A line is either an element, as
// in "FUNCTION id: 4, function_name: sum", or the heading of an element's part, as in "ARGUMENTS".
type Node struct {
	kind string
	// attributes is the rest of an element's line, and empty for a heading.
	attributes string
	children   []*Node
	// columns are the names that the SQL gives to those of a table or a subquery. Only [Outline] sets them.
	columns []string
}

// Parse reads the lines that EXPLAIN QUERY TREE returns.
func Parse(lines []string) (*Node, error) {
	root := &Node{}
	path, indents := []*Node{root}, []int{-1}
	for _, line := range lines {
		content := strings.TrimLeft(line, " ")
		if content == "" {
			continue
		}
		indent := len(line) - len(content)
		for indents[len(indents)-1] >= indent {
			path, indents = path[:len(path)-1], indents[:len(indents)-1]
		}
		n := newNode(content)
		parent := path[len(path)-1]
		parent.children = append(parent.children, n)
		path, indents = append(path, n), append(indents, indent)
	}
	if len(root.children) == 0 {
		return nil, errors.New("the query was not understood")
	}
	return root.children[0], nil
}

var (
	elementLine = regexp.MustCompile(`^([A-Z_ ]+) (id: \d.*)`)
	// These headings go on with a column's name or a count.
	namedHeading  = regexp.MustCompile(`^(EXPRESSION|REPLACEMENTS?) `)
	nextAttribute = regexp.MustCompile(`, [a-z_]+: `)
)

func newNode(line string) *Node {
	if m := namedHeading.FindStringSubmatch(line); m != nil {
		return &Node{kind: m[1]}
	}
	if m := elementLine.FindStringSubmatch(line); m != nil {
		return &Node{kind: m[1], attributes: ", " + m[2]}
	}
	return &Node{kind: strings.TrimSpace(line)}
}

// attribute returns the value that follows key, or "".
func (n *Node) attribute(key string) string {
	_, value, _ := strings.Cut(n.attributes, ", "+key+": ")
	if end := nextAttribute.FindStringIndex(value); end != nil {
		return value[:end[0]]
	}
	return value
}

// part returns the elements under a heading, whether they are in a list or not.
func (n *Node) part(heading string) []*Node {
	for _, child := range n.children {
		if child.kind != heading {
			continue
		}
		if len(child.children) == 1 && child.children[0].kind == "LIST" {
			return child.children[0].children
		}
		return child.children
	}
	return nil
}

// walk visits n and all that is under it.
func (n *Node) walk(visit func(*Node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}
