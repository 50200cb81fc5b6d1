package clickhouse

import (
	"context"
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// node is a line of EXPLAIN QUERY TREE, with those indented under it. A line is either a thing, as
// in "FUNCTION id: 4, function_name: sum", or the heading of a thing's part, as in "ARGUMENTS".
type node struct {
	kind string
	// attributes is the rest of a thing's line, and empty for a heading.
	attributes string
	children   []*node
}

func (d *driver) explain(ctx context.Context, options, sql string, params []warehouse.Value) (*node, error) {
	var lines []string
	var line string
	err := d.each(ctx, "EXPLAIN QUERY TREE "+options+" "+sql, params, func() { lines = append(lines, line) }, &line)
	if err != nil {
		return nil, err
	}
	root := &node{}
	path, indents := []*node{root}, []int{-1}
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
		return nil, fault.Invalid("", "the query was not understood")
	}
	return root.children[0], nil
}

var (
	thingLine = regexp.MustCompile(`^([A-Z_ ]+) (id: \d.*)`)
	// These headings go on with a column's name or a count.
	namedHeading  = regexp.MustCompile(`^(EXPRESSION|REPLACEMENTS?) `)
	nextAttribute = regexp.MustCompile(`, [a-z_]+: `)
)

func newNode(line string) *node {
	if m := namedHeading.FindStringSubmatch(line); m != nil {
		return &node{kind: m[1]}
	}
	if m := thingLine.FindStringSubmatch(line); m != nil {
		return &node{kind: m[1], attributes: ", " + m[2]}
	}
	return &node{kind: line}
}

// attribute returns the value that follows key, or "".
func (n *node) attribute(key string) string {
	_, value, _ := strings.Cut(n.attributes, ", "+key+": ")
	if end := nextAttribute.FindStringIndex(value); end != nil {
		return value[:end[0]]
	}
	return value
}

// part returns the things under a heading, whether they are in a list or not.
func (n *node) part(heading string) []*node {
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
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}
