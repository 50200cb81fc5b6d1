package querytree

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

var (
	predicates = set(`and empty endsWith endsWithUTF8 equals exists globalIn globalNotIn greater greaterOrEquals has hasAll
		hasAny hasSubstr hasToken ilike in isDistinctFrom isFinite isInfinite isNaN isNotDistinctFrom isNotNull isNull
		isValidJSON isValidUTF8 isZeroOrNull JSONHas less lessOrEquals like mapContains mapContainsKey match multiSearchAny not
		notEmpty notEquals notILike notIn notLike notNullIn nullIn or startsWith startsWithUTF8 xor arrayAll arrayExists bitTest`)

	bytesFunctions = set(`MD5 SHA1 SHA224 SHA256 SHA512 unbin unhex`)
	bytesType      = regexp.MustCompile(`(?i)\b(BLOB|BYTEA|VARBINARY)\b`)
	bytesWord      = regexp.MustCompile(`(?i)\b(BLOB|BYTEA|VARBINARY|MD5|SHA\d+|unbin|unhex)\b`)

	// These yield their first argument, or a part of it.
	passFirst = set(`_CAST any anyLast argMax argMin assumeNotNull first_value identity lag lagInFrame last_value lead leadInFrame
		materialize max min nth_value nullIf substring toFixedString toNullable any_respect_nulls anyLast_respect_nulls`)
	combinators = regexp.MustCompile(`(if|ornull)+$`)
	// These yield any of their arguments.
	passAny = set(`coalesce concat greatest ifNull least`)
)

// MentionsBytes is false for SQL in which [Origins] would find no bytes.
func MentionsBytes(sql string) bool { return bytesWord.MatchString(sql) }

// anyKind is the origin of a NULL, which suits any kind.
const anyKind = warehouse.Kind(255)

// Origins traces each column of a resolved query to where its values are made. It gives Boolean for
// a predicate, Bytes for bytes, and zero for anything else.
func Origins(query *Node, columns int) []warehouse.Kind {
	t := newTracer(query)
	kinds := make([]warehouse.Kind, columns)
	for i := range kinds {
		kinds[i] = t.column(query, i)
	}
	return kinds
}

type tracer struct {
	sources map[string]*Node
	known   map[*Node]warehouse.Kind
}

func newTracer(query *Node) tracer {
	t := tracer{sources: map[string]*Node{}, known: map[*Node]warehouse.Kind{}}
	query.walk(func(n *Node) {
		if n.kind == "QUERY" || n.kind == "UNION" {
			t.sources[n.attribute("id")] = n
		}
	})
	return t
}

func (t tracer) column(query *Node, i int) warehouse.Kind {
	if query.kind == "UNION" {
		return agree(query.part("QUERIES"), func(branch *Node) warehouse.Kind { return t.column(branch, i) })
	}
	if projection := query.part("PROJECTION"); 0 <= i && i < len(projection) {
		return t.expression(projection[i])
	}
	return 0
}

func (t tracer) expression(n *Node) warehouse.Kind {
	kind, seen := t.known[n]
	if !seen {
		t.known[n] = 0 // In case a column leads back to itself.
		kind = t.trace(n)
		t.known[n] = kind
	}
	return kind
}

func (t tracer) trace(n *Node) warehouse.Kind {
	switch made := n.part("EXPRESSION"); {
	case len(made) > 0:
		return agree(made, t.expression)
	case n.kind == "CONSTANT" && n.attribute("constant_value") == "NULL":
		return anyKind
	case strings.Contains(n.attribute("result_type")+n.attribute("constant_value_type"), "Bool"):
		return warehouse.Boolean
	case n.kind == "FUNCTION":
		return t.call(n)
	case n.kind == "QUERY" || n.kind == "UNION":
		return t.column(n, 0)
	case n.kind == "COLUMN":
		if source := t.sources[n.attribute("source_id")]; source != nil {
			return t.column(source, columnIndex(source, n.attribute("column_name")))
		}
	}
	return 0
}

func (t tracer) call(n *Node) warehouse.Kind {
	if inner, _ := n.numbered(); inner != nil {
		return t.expression(inner)
	}
	name := strings.ToLower(n.attribute("function_name"))
	switch arguments := n.part("ARGUMENTS"); {
	case predicates[name]:
		return warehouse.Boolean
	case bytesFunctions[name]:
		return warehouse.Bytes
	case len(arguments) == 0:
	case name == "cast" && bytesType.MatchString(arguments[len(arguments)-1].attribute("constant_value")):
		return warehouse.Bytes
	case passFirst[name] || passFirst[combinators.ReplaceAllString(name, "")]:
		return t.expression(arguments[0])
	case passAny[name]:
		return agree(arguments, t.expression)
	case name == "if" || name == "multiif":
		results := []*Node{arguments[len(arguments)-1]}
		for i := 1; i < len(arguments); i += 2 {
			results = append(results, arguments[i])
		}
		return agree(results, t.expression)
	}
	return 0
}

// agree gives Bytes if any of the nodes does, and otherwise the kind that they share.
func agree(nodes []*Node, origin func(*Node) warehouse.Kind) warehouse.Kind {
	shared := anyKind
	for _, n := range nodes {
		switch kind := origin(n); {
		case kind == warehouse.Bytes:
			return kind
		case shared == anyKind:
			shared = kind
		case kind != shared && kind != anyKind:
			shared = 0
		}
	}
	return shared
}

// columnIndex finds a column among a query's, which are listed as "name Type".
func columnIndex(query *Node, name string) int {
	if branches := query.part("QUERIES"); len(branches) > 0 {
		return columnIndex(branches[0], name)
	}
	return slices.IndexFunc(query.part("PROJECTION COLUMNS"), func(column *Node) bool {
		typeName, ok := strings.CutPrefix(column.kind, name+" ")
		base, _, _ := strings.Cut(typeName, "(")
		return ok && !strings.Contains(base, " ")
	})
}
