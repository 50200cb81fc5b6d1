package postgres

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"
	"github.com/wasilibs/go-pgquery/parser"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// maxSymbols bounds a query's operators, brackets and joins, and so the depth of its tree, which
// the parser does not.
const maxSymbols = 2000

// allowedNodes are the parts of a SELECT that do nothing but compute.
var allowedNodes = strings.Fields(`SelectStmt ResTarget ColumnRef A_Star A_Const A_Expr A_ArrayExpr A_Indirection A_Indices
	String Integer Float Boolean BitString List BoolExpr BooleanTest NullTest CaseExpr CaseWhen CoalesceExpr MinMaxExpr
	RowExpr SubLink TypeCast TypeName CollateClause FuncCall NamedArgExpr WindowDef SortBy GroupingSet GroupingFunc SQLValueFunction
	RangeVar RangeSubselect RangeFunction ColumnDef JoinExpr CommonTableExpr JsonIsPredicate JsonObjectConstructor
	JsonArrayConstructor JsonArrayQueryConstructor JsonKeyValue JsonValueExpr JsonObjectAgg JsonArrayAgg JsonFuncExpr JsonArgument`)

// node is a part of the parser's tree, which has hundreds of shapes.
type node = map[string]any

// statement is an approved SELECT, with the names in it that only the server can resolve.
type statement struct {
	text string
	// tables have no schema where the query gives none.
	tables []connector.TableName
	// functions are called by name. Each of fields follows a dot, where it may be a call too.
	functions, fields []string
	types             []string
}

func parse(query string) (*statement, error) {
	if err := checkSize(query); err != nil {
		return nil, err
	}
	encoded, err := parser.ParseToJSON(query)
	if err != nil {
		return nil, fault.Invalid("", "%v", err)
	}
	var tree struct {
		Statements []struct {
			Node   node `json:"stmt"`
			Start  int  `json:"stmt_location"`
			Length int  `json:"stmt_len"`
		} `json:"stmts"`
	}
	if err := json.Unmarshal([]byte(encoded), &tree); err != nil {
		return nil, fault.Invalid("", "the query is nested too deeply")
	}
	if len(tree.Statements) != 1 || tree.Statements[0].Node["SelectStmt"] == nil {
		return nil, fault.Invalid("", "a capture is exactly one SELECT")
	}
	first := tree.Statements[0]
	s := &statement{text: query[first.Start:]}
	if first.Length > 0 {
		s.text = s.text[:first.Length]
	}
	return s, s.walk(first.Node, nil)
}

func checkSize(query string) error {
	if strings.Contains(query, "\x00") {
		return fault.Invalid("", "the query holds a NUL character")
	}
	tokens, err := sqltext.Syntax{}.Split(query)
	if err != nil {
		return fault.Invalid("", "%v", err)
	}
	symbols := 0
	for _, token := range tokens {
		switch strings.ToLower(token.Text) {
		case "not", "is", "isnull", "notnull", "collate", "at", "case", "join", "union", "intersect", "except":
			symbols++
		case ",", ".", ")", "]":
		default:
			if token.Kind == sqltext.Symbol {
				symbols++
			}
		}
	}
	if symbols > maxSymbols {
		return fault.Invalid("", "a query has at most %d operators, brackets and joins, and this has %d", maxSymbols, symbols)
	}
	return nil
}

// walk checks a part of the tree, in which the names in scope are those of WITH queries.
func (s *statement) walk(part any, scope []string) (err error) {
	if list, ok := part.([]any); ok {
		for _, item := range list {
			if err := s.walk(item, scope); err != nil {
				return err
			}
		}
		return nil
	}
	n, _ := part.(node)
	if with, ok := n["withClause"].(node); ok {
		if scope, err = s.walkWith(with, scope); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if key == "withClause" {
			continue
		}
		if err := s.note(key, n[key], scope); err != nil {
			return err
		}
		if err := s.walk(n[key], scope); err != nil {
			return err
		}
	}
	return nil
}

// walkWith returns the scope inside the clause. Unless it is recursive, each of its queries sees
// only the earlier ones, so its own name there is a table's.
func (s *statement) walkWith(with node, scope []string) ([]string, error) {
	queries, _ := with["ctes"].([]any)
	inner := slices.Clone(scope)
	for _, query := range queries {
		inner = append(inner, text(child(query, "CommonTableExpr"), "ctename"))
	}
	for i, query := range queries {
		visible := inner[:len(scope)+i]
		if with["recursive"] == true {
			visible = inner
		}
		if err := s.walk(query, visible); err != nil {
			return nil, err
		}
	}
	return inner, nil
}

// note refuses a field of the tree, or records the name that it holds.
func (s *statement) note(key string, value any, scope []string) error {
	n, _ := value.(node)
	switch key {
	case "intoClause", "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt":
		return fault.Invalid("", "a capture only reads, and this query writes")
	case "lockingClause":
		return fault.Invalid("", "a capture takes no locks: leave out FOR UPDATE or FOR SHARE")
	case "ParamRef":
		return fault.Invalid("", "a capture has no parameters: write the value in the query")
	case "RangeVar":
		table := connector.TableName{Schema: text(n, "schemaname"), Name: text(n, "relname")}
		if text(n, "catalogname") != "" {
			return fault.Invalid("", "name the table %s without its database", fault.Quote(table.String()))
		}
		if table.Schema != "" || !slices.Contains(scope, table.Name) {
			s.tables = append(s.tables, table)
		}
	case "funcname":
		return builtIn("function", value, &s.functions)
	case "typeName", "TypeName":
		s.types = append(s.types, pgx.Identifier(words(n["names"])).Sanitize())
	case "useOp", "operName":
		return builtIn("operator", value, new([]string))
	case "A_Expr":
		return builtIn("operator", n["name"], new([]string))
	case "ColumnRef":
		if parts := words(n["fields"]); len(parts) > 1 {
			s.fields = append(s.fields, parts[len(parts)-1])
		}
	case "indirection":
		s.fields = append(s.fields, words(value)...)
	}
	if unicode.IsUpper(rune(key[0])) && !slices.Contains(allowedNodes, key) {
		return fault.Invalid("", "a capture cannot use what PostgreSQL's parser calls %s", key)
	}
	return nil
}

// builtIn refuses a name in any schema but the server's own, and adds the others to names.
func builtIn(what string, name any, names *[]string) error {
	parts := words(name)
	if len(parts) > 1 && parts[0] == "pg_catalog" {
		parts = parts[1:]
	}
	if len(parts) != 1 {
		return fault.Invalid("", "the %s %s is not built in, so a capture cannot use it", what, fault.Quote(strings.Join(parts, ".")))
	}
	*names = append(*names, parts[0])
	return nil
}

func child(part any, key string) node {
	n, _ := part.(node)
	found, _ := n[key].(node)
	return found
}

func text(n node, key string) string {
	found, _ := n[key].(string)
	return found
}

// words reads a list of String nodes, and skips any others.
func words(list any) (found []string) {
	items, _ := list.([]any)
	for _, item := range items {
		if word := child(item, "String"); word != nil {
			found = append(found, text(word, "sval"))
		}
	}
	return found
}
