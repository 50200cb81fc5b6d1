package expr

import (
	"strings"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// maxNodes bounds the checked tree, in which the subject of a CASE stands once for each WHEN.
const maxNodes = 50_000

// checker copies a parsed tree into a typed one, in which every conversion is an explicit cast.
type checker struct {
	sources []Source
	nodes   int
}

func (c *checker) check(parsed *node) (*node, error) {
	c.nodes++
	if c.nodes > maxNodes {
		return nil, tooLarge(parsed.at)
	}
	n := *parsed
	if n.column != nil {
		return &n, c.resolve(&n)
	}
	if n.constant() {
		return &n, nil
	}
	n.args = make([]*node, len(parsed.args))
	for i, arg := range parsed.args {
		var err error
		if n.args[i], err = c.check(arg); err != nil {
			return nil, err
		}
	}
	return apply(&n)
}

// resolve finds the column that n was written to mean.
func (c *checker) resolve(n *node) error {
	sources, err := c.sourcesOf(n)
	if err != nil {
		return err
	}
	type candidate struct {
		alias string
		warehouse.Column
	}
	var candidates []candidate
	var known []string
	for _, source := range sources {
		for _, column := range source.Columns {
			candidates, known = append(candidates, candidate{source.Alias, column}), append(known, column.Name)
		}
	}
	named := func(c candidate) naming.Named { return naming.Named{Name: c.Name, Label: c.Label} }
	ref := func(at int) Ref { return Ref{candidates[at].alias, candidates[at].Name} }
	found := naming.Find(candidates, named, n.column.Column)
	if len(found) == 1 {
		// However closely it matches one source's column, another's of that name makes it ambiguous.
		found = naming.Find(candidates, named, candidates[found[0]].Name)
	}
	switch {
	case len(found) == 1:
		n.column, n.typ = new(ref(found[0])), candidates[found[0]].Type
		return nil
	case len(found) > 1:
		return errorAt(n.at, "%s could be %s or %s: say which", n.column, ref(found[0]), ref(found[1]))
	case len(known) > 30:
		known = append(known[:30], "...")
	}
	return errorAt(n.at, "there is no column %s; the columns are %s", n.column, strings.Join(known, ", "))
}

// sourcesOf returns the source whose alias n gives, or else all of them.
func (c *checker) sourcesOf(n *node) ([]Source, error) {
	if n.column.Alias == "" {
		return c.sources, nil
	}
	if found := naming.Find(c.sources, Source.named, n.column.Alias); len(found) == 1 {
		return c.sources[found[0] : found[0]+1], nil
	}
	var aliases []string
	for _, source := range c.sources {
		aliases = append(aliases, source.Alias)
	}
	return nil, errorAt(n.at, "there is no source %s here; the sources are %s", n.column.Alias, strings.Join(aliases, ", "))
}

// apply types an operation whose arguments are typed already.
func apply(n *node) (*node, error) {
	if canonical, ok := synonyms[n.op]; ok {
		n.op = canonical
	}
	f, ok := functions[n.op]
	if !ok {
		return nil, errorAt(n.at, "there is no function %s", n.op)
	}
	if len(n.args) < f.least || f.most >= 0 && len(n.args) > f.most {
		return nil, errorAt(n.at, "%s is written %s", n.op, f.usage)
	}
	n.aggregate = f.aggregate
	if f.aggregate && len(n.args) > 0 && len((&Expr{root: n.args[0]}).Aggregates()) > 0 {
		return nil, errorAt(n.at, "an aggregate cannot hold another aggregate")
	}
	if err := f.check(n); err != nil {
		return nil, err
	}
	if n.count() > maxNodes {
		return nil, tooLarge(n.at)
	}
	return n, nil
}

// count is the size of the tree, where a node that is shared counts each time that it is used.
func (n *node) count() int {
	if n.size == 0 {
		n.size = 1
		for _, arg := range n.args {
			n.size += arg.count()
		}
	}
	return n.size
}

func tooLarge(at int) error {
	return errorAt(at, "the expression is too large here: compute a part of it in one model, and the rest in another")
}
