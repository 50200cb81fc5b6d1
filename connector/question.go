package connector

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// question is something that a reader compares, and that the source might compare otherwise.
type question struct {
	operands []operand
	op       string
	values   []string
	sorts    bool
}

// operand is a field of one of a group's reads.
type operand struct {
	field
	read  *liveRead
	named origin.Place
	// beside has a field for each entry of [origin.Comparison.Within].
	beside fields
}

// questions lists, each once, what the group's source must be asked about its readers' comparisons.
func (g *group) questions() (all []question) {
	seen, asked := map[*origin.Comparison]bool{}, map[string]bool{}
	for _, r := range g.reads {
		for _, c := range r.Comparisons {
			if seen[c] {
				continue
			}
			seen[c] = true
			for _, q := range questionsOf(c, g.operands(c)) {
				if key := q.key(); !asked[key] {
					all, asked[key] = append(all, q), true
				}
			}
		}
	}
	return all
}

// operands resolves those that are the group's, and for which the source has rules of its own.
func (g *group) operands(c *origin.Comparison) (found []operand) {
	for i, o := range c.Operands {
		at := slices.IndexFunc(g.reads, func(r liveRead) bool { return r.Source == o.Source })
		if at < 0 {
			continue
		}
		own := operand{read: &g.reads[at], named: o.Named}
		for _, names := range c.Within {
			own.beside = append(own.beside, own.read.field(names[i]))
		}
		if own.field = own.read.field(o.Column); own.comparedAtSource() {
			found = append(found, own)
		}
	}
	return found
}

// field is zero for a column that is not read.
func (r liveRead) field(name string) field {
	if at := slices.IndexFunc(r.fields, func(f field) bool { return f.Name == name }); at >= 0 {
		return r.fields[at]
	}
	return field{}
}

func questionsOf(c *origin.Comparison, operands []operand) (all []question) {
	if c.Op != "" {
		return against(operands, c.Op, c.Values)
	}
	for _, pool := range pools(operands) {
		if q := (question{operands: pool, sorts: c.Sorts}); c.Sorts && q.mayReorder(c) || !c.Sorts && q.mayMerge() {
			all = append(all, q)
		}
	}
	if !c.Sorts {
		return append(all, against(operands, "=", constantsOf(c))...)
	}
	ordered := slices.DeleteFunc(operands, func(o operand) bool { return !o.source.sortsOtherwise(c) })
	return append(all, against(ordered, "<", constantsOf(c))...)
}

// against lists the questions about comparing each operand with some constants.
func against(operands []operand, op string, values []string) (all []question) {
	for _, o := range operands {
		if slices.ContainsFunc(values, func(value string) bool { return o.source.mayDisagree(op, value) }) {
			all = append(all, question{operands: []operand{o}, op: op, values: values})
		}
	}
	return all
}

// constantsOf lists the constants that are grouped or sorted among the operands' values, by the reader or through a view.
func constantsOf(c *origin.Comparison) []string {
	constants, seen := slices.Clone(c.Values), map[origin.Place]bool{}
	var visit func(origin.Place)
	visit = func(p origin.Place) {
		if p.Source == nil || p.Source.Stored != nil || seen[p] {
			return
		}
		seen[p] = true
		for _, o := range p.Source.Row.Shape.Yields[p.Column] {
			if o.Table == "" {
				constants = append(constants, o.Column)
			} else {
				visit(origin.Place{Source: origin.ByName(p.Source.Inputs)[o.Table], Column: o.Column})
			}
		}
	}
	for _, o := range c.Operands {
		visit(o.Named)
	}
	slices.Sort(constants)
	return slices.Compact(constants)
}

// mayMerge tells whether the source could take two of the operands' texts for one value, or one text for two.
func (q question) mayMerge() bool {
	pool, first := q.operands, q.operands[0]
	switch {
	case q.untyped():
		return true
	case len(pool) == 1 && first.unique(), len(pool) == 2 && (first.refersTo(pool[1]) || pool[1].refersTo(first)):
		return false
	}
	resized := func(o operand) bool { return o.source.Comparison == Typed && o.source.Native != first.source.Native }
	return first.source.Collation != "" || slices.ContainsFunc(pool, resized)
}

// mayReorder tells whether the source could put the operands' texts in another order that matters.
func (q question) mayReorder(c *origin.Comparison) bool {
	first := q.operands[0]
	return first.source.sortsOtherwise(c) && (len(q.operands) > 1 || !first.keyed(first.beside))
}

// sortsOtherwise leaves out text and UUIDs that only arrange a result, which has the same rows in any order.
func (c SourceColumn) sortsOtherwise(sort *origin.Comparison) bool {
	if sort.Arranges {
		return c.OwnOrder && !uuidType.MatchString(c.Native)
	}
	return c.OwnOrder || c.Comparison == Collated
}

func (q question) untyped() bool {
	return slices.ContainsFunc(q.operands, func(o operand) bool { return o.source.Untyped })
}

var (
	plainUUID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	uuidType  = regexp.MustCompile(`(?i)^((nullable|lowcardinality)\()*(uuid|uniqueidentifier)\b`)
	// A binary collation ignores at most the spaces at the end, and in a pattern not even those.
	binaryCollation = regexp.MustCompile(`(?i)_bin2?(_utf8)?$`)
	// typeSize is the part of a type's name that changes its values' text and not their meaning.
	typeSize = regexp.MustCompile(`\([\d, ]*\)| unsigned| zerofill`)
)

// mayDisagree tells whether some value of the column could compare otherwise with a constant at the source.
func (c SourceColumn) mayDisagree(op, value string) bool {
	switch op {
	case "=":
		return c.Collation != "" || c.Comparison == Typed && !plainUUID.MatchString(value)
	case "LIKE":
		return c.Collation != "" && c.Comparison == Collated
	case compared.Regexp, compared.AnyPattern: // PostgreSQL's char(n) has its type for a collation, and heeds case.
		padded := c.Collation == c.Native && !strings.HasSuffix(c.Native, "citext")
		return c.Collation != "" && c.Comparison == Collated && !padded && !binaryCollation.MatchString(c.Collation)
	}
	return c.Comparison == Collated || c.OwnOrder
}

// pools divides operands into those that the source can compare with one another. One that has a collation comes first.
func pools(operands []operand) (all [][]operand) {
	family := func(c SourceColumn) string {
		if c.Comparison == Collated {
			return ""
		}
		return typeSize.ReplaceAllString(c.Native, "")
	}
	slices.SortStableFunc(operands, func(a, b operand) int { return cmp.Compare(b.source.Collation, a.source.Collation) })
	for _, o := range operands {
		at := slices.IndexFunc(all, func(pool []operand) bool { return family(pool[0].source) == family(o.source) })
		if at < 0 {
			at, all = len(all), append(all, nil)
		}
		all[at] = append(all[at], o)
	}
	return all
}

// unique tells whether the source's key keeps apart every two rows in which the operand's values could meet.
func (o operand) unique() bool { return o.keyed(append(fields{o.field}, o.beside...)) }

// keyed tells whether some fields hold the source's key.
func (o operand) keyed(some fields) bool {
	return len(o.read.table.Key) > 0 && some.named(o.read.table.Key) != nil
}

// refersTo tells whether the operand is a foreign key to another, whose spelling the read checks row by row.
func (o operand) refersTo(key operand) bool {
	return slices.ContainsFunc(o.read.references, func(r reference) bool {
		return r.field == o.field && r.key.Table == key.read.table.TableName && slices.Equal(r.key.References, []string{key.source.Name})
	})
}

// within lists, for each operand, the columns beside it that the source can group by. It lists none if a reader sees
// only some rows, since whether two texts meet would then depend on the others, nor for an untyped operand.
func (q question) within() [][]SourceColumn {
	lists := make([][]SourceColumn, len(q.operands))
	for at, first := range q.operands[0].beside {
		unfit := func(o operand) bool {
			c, like := o.beside[at].source, first.source
			differs := c.Type != like.Type || c.Type.Kind == warehouse.String && (c.Native != like.Native || c.Collation != like.Collation)
			return differs || !o.beside[at].groupable() || o.read.withholds || o.named.Source != o.read.Source
		}
		if slices.ContainsFunc(q.operands, unfit) || q.untyped() || len(lists[0]) == maxSurveyWithin {
			continue
		}
		for i, o := range q.operands {
			lists[i] = append(lists[i], o.beside[at].source)
		}
	}
	return lists
}

// groupable tells whether every source can group by the field, and joins the rows that Vintage would.
func (f field) groupable() bool {
	switch c := f.source; c.Type.Kind {
	case 0, warehouse.Float, warehouse.Bytes:
		return false
	case warehouse.String:
		return !f.overridden() && (c.Comparison == Collated || c.Comparison == Typed && c.Collation == "")
	}
	return !f.overridden()
}

// key is the same for two questions about a group only if they have the same answer for the same reader.
func (q question) key() string {
	var key strings.Builder
	for _, o := range q.operands {
		fmt.Fprintf(&key, "%s %q %s %q ", o.read.Table.ID, o.Name, o.named.Source.Table.ID, o.named.Column)
	}
	fmt.Fprintf(&key, "%s %q %t %#v", q.op, q.values, q.sorts, q.within())
	return key.String()
}
