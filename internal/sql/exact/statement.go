package exact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// Canonical SQL has no comments, and nor has the SQL that Vintage writes.
const (
	opening = "/* user's SQL */"
	closing = "/* end of user's SQL */"
)

// maxCallBytes bounds a rewritten call, since a check can repeat an argument that has checks of its own.
const maxCallBytes = 2 << 20

// Mark sets approved SQL between comments, by which [Read] finds it.
func Mark(sql string) string { return opening + sql + closing }

// Unmark removes those comments from SQL that a user wrote.
func Unmark(sql string) string { return cmp.Or(strings.Join(cutAtMarks(sql), " "), sql) }

// IsMarked tells whether a statement holds a user's SQL.
func IsMarked(sql string) bool { return len(cutAtMarks(sql)) > 1 }

// cutAtMarks returns Vintage's SQL and a user's by turns.
func cutAtMarks(sql string) (pieces []string) {
	if !strings.Contains(sql, opening) {
		return nil
	}
	tokens, _ := sqltext.ClickHouse().Split(sql) // The server refuses text that does not split.
	start, end := 0, 0
	for _, t := range tokens {
		if t.Text == opening || t.Text == closing {
			pieces, start = append(pieces, sql[start:end]), end+len(t.Text)
		}
		end += len(t.Text)
	}
	return append(pieces, sql[start:])
}

// Statement is SQL that has a user's SELECT somewhere in it.
type Statement struct {
	// around has one more piece than selects, which stand between them.
	around  []string
	selects []*node
	// numbers tells the calls that have a rule apart, from 1.
	numbers map[*node]int
	// alike has the numbers of the calls that may be the same expression as each.
	alike map[*node]*[]int
	// subqueries says that it has one that may be correlated.
	subqueries bool
	// fractions is for [Statement.HasFractions].
	fractions bool
}

// Read returns nil for a statement that has no user's SQL. For castsText, see [warehouse.Statement].
func Read(sql string, castsText bool) (*Statement, error) { return read(sql, castsText, false) }

// ReadInFloats is [Read] for a statement in which arithmetic on a number with a point must give a float, as where it meets one in CASE.
func ReadInFloats(sql string, castsText bool) (*Statement, error) { return read(sql, castsText, true) }

func read(sql string, castsText, inFloats bool) (*Statement, error) {
	pieces := cutAtMarks(sql)
	if len(pieces) < 2 {
		return nil, nil //nolint:nilnil // Most statements have none.
	}
	s := &Statement{numbers: map[*node]int{}, alike: map[*node]*[]int{}}
	for i, piece := range pieces {
		if i%2 == 0 {
			s.around = append(s.around, piece)
			continue
		}
		root, err := parse(piece)
		if err != nil {
			return nil, fault.Invalid("", "%v", err)
		}
		hideAliased(root)
		subqueries, err := standardScalars(root)
		if err != nil {
			return nil, err
		}
		s.subqueries = s.subqueries || subqueries
		if err := standardSets(root, false); err != nil {
			return nil, err
		}
		keyJoins(root)
		foldLists(root, castsText)
		standardize(root)
		s.fractions = decimalFractions(root, inFloats) || s.fractions
		matchQuotients(root)
		s.number(root, map[string]*[]int{})
		s.selects = append(s.selects, root)
	}
	return s, nil
}

// number numbers the calls that have a rule. Alike has those of one SELECT, by their text without tables' names.
func (s *Statement) number(n *node, alike map[string]*[]int) {
	for i, child := range n.children() {
		if n.kind != function && (child.is("SELECT") || child.is("WITH") && i == 0) {
			alike = map[string]*[]int{}
		}
		s.number(child, alike)
	}
	if !hasRule(n) || s.numbers[n] > 0 { // A node can stand in several places.
		return
	}
	var text strings.Builder
	n.unqualified(&text)
	if alike[text.String()] == nil {
		alike[text.String()] = new([]int)
	}
	s.numbers[n], s.alike[n] = len(s.numbers)+1, alike[text.String()]
	*s.alike[n] = append(*s.alike[n], s.numbers[n])
}

func (n *node) unqualified(text *strings.Builder) {
	if column := n.column(); column != nil {
		n = column
	}
	text.WriteString(n.text + " ")
	for _, child := range n.children() {
		child.unqualified(text)
	}
}

// uses are the places where the probe showed a call. Of a subtotal's key and its twins, ClickHouse keeps only the key.
func (s *Statement) uses(n *node, calls map[int][]querytree.Call) (uses []querytree.Call) {
	if uses = calls[s.numbers[n]]; uses != nil {
		return uses
	}
	for _, number := range *s.alike[n] {
		uses = append(uses, calls[number]...)
	}
	return uses
}

func (s *Statement) walk(visit func(*node)) {
	for _, root := range s.selects {
		root.walk(visit)
	}
}

// write gives the whole statement, and lets each call that has a rule be written anew.
func (s *Statement) write(each func(*node, call) string) string {
	var sql strings.Builder
	for i, piece := range s.around {
		sql.WriteString(piece)
		if i < len(s.selects) {
			sql.WriteString(Mark(s.selects[i].write(func(n *node, c call) string {
				if s.numbers[n] == 0 {
					return c.String()
				}
				return each(n, c)
			})))
		}
	}
	return sql.String()
}

// Typed has the column types of [Statement.Exact], and none of its checks.
func (s *Statement) Typed() string {
	return s.write(func(_ *node, c call) string { return c.String() })
}

// Probe is the statement to have resolved for [Statement.Exact]. It is empty if no types are needed, and
// there is no UNION whose columns must be told apart, nor a subquery that may be correlated.
func (s *Statement) Probe() string {
	union := false
	s.walk(func(n *node) { union = union || n.is("UNION") })
	if len(s.numbers) == 0 && !union && !s.subqueries {
		return ""
	}
	keys := s.joinKeys()
	return s.write(func(n *node, c call) string {
		numbered := querytree.Numbered(c.String(), s.numbers[n])
		if keys[n] { // Resolving runs the joins of scalar subqueries, and those need a plain equality.
			return "and(" + c.String() + ", " + numbered + ")"
		}
		return numbered
	})
}

// joinKeys finds the equalities after each ON that have no subquery in them.
func (s *Statement) joinKeys() map[*node]bool {
	keys := map[*node]bool{}
	var find func(n *node)
	find = func(n *node) {
		keys[n] = n.name() == "equals" && !n.contains((*node).isSubquery)
		for _, part := range n.parts {
			if n.kind == brackets && !n.isSubquery() || n.name() == "and" {
				find(part)
			}
		}
	}
	s.walk(func(n *node) {
		for _, run := range cutBefore(n.parts, slices.Concat(clauseKeywords, []string{"ON", "JOIN"})...) {
			if run[0].is("ON") {
				find(bracketed(run...))
			}
		}
	})
	return keys
}

// Unchecked is a function that does not exist. It replaces a call that the probe did not show, as one in an
// unused WITH, so the statement fails if that call is used after all.
const Unchecked = "vintage_unchecked"

// Exact is the statement to run, given the calls in the probe's tree.
func (s *Statement) Exact(calls map[int][]querytree.Call) (sql string, err error) {
	sql = s.write(func(n *node, c call) string {
		if err != nil {
			return ""
		}
		var forms []string
		uses := s.uses(n, calls)
		c.constant = !slices.ContainsFunc(uses, func(use querytree.Call) bool { return !use.Constant })
		for _, typed := range uses {
			form, failed := applyRule(n, c, typed)
			if failed != nil {
				err = fault.Invalid("", "%v", failed)
			}
			forms = append(forms, form)
		}
		switch forms = slices.Compact(forms); {
		case len(forms) == 0:
			return Unchecked + "()"
		case len(forms) > 1:
			err = fault.Invalid("", "%s is used with arguments of different types, and cannot be checked: write it out for each", n.text)
		case len(forms[0]) > maxCallBytes:
			err = fault.TooLarge("an expression nests too many casts, roundings or date shifts to be checked: compute a part in a subquery")
		}
		return forms[0]
	})
	return sql, err
}

// call is a call whose arguments have been rewritten.
type call struct {
	name, parameters, window string
	arguments                []string

	// The rest is set for a rule.
	source *node
	types  []dataType
	result dataType
	// set has the types of each column of the subquery after IN.
	set [][]dataType
	// bytes and constant are as in [querytree.Call].
	bytes, constant bool
}

func (c call) String() string { return c.as(c.name, c.arguments...) }

// as writes the call with another name and other arguments.
func (c call) as(name string, arguments ...string) string {
	return name + c.parameters + "(" + strings.Join(arguments, ", ") + ")" + c.window
}

// withFirst writes the call with another first argument.
func (c call) withFirst(first string) string {
	return c.as(c.name, append([]string{first}, c.arguments[1:]...)...)
}

// refusing is value, but fails for a row where bad is true. The problem never quotes the user's SQL, which
// would make a key of GROUP BY differ from the same expression spelt another way.
func (c call) refusing(bad, problem, value string) string {
	check := fmt.Sprintf("throwIf(ifNull(%s, 0), %s)", bad, quote(problem))
	if c.constant {
		// LIMIT and others need a constant to stay one, and throwIf is never folded. A failed cast shows its text too.
		check = fmt.Sprintf("toUInt8(if(ifNull(%s, 0), %s, '0'))", bad, quote("refused <"+problem+">"))
	}
	return fmt.Sprintf("if(%s, defaultValueOfTypeName(%s), %s)", check, c.result.quoted(), value)
}
