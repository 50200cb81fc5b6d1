// Package translate turns a SELECT in PostgreSQL's dialect into one that means the same in a warehouse's.
//
// It resolves every name and types every expression as PostgreSQL would, and writes new SQL from the tree.
// No text of the client's reaches the warehouse but as a quoted name or constant. What it has no rule for is
// refused. It checks no access: the SQL that it writes is approved and run like any other.
package translate

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// Env is all that a query's meaning depends on.
type Env struct {
	Dialect warehouse.Dialect
	// Columns finds one of the user's tables.
	Columns func(table string) (warehouse.Schema, error)
	System  *System

	User, Database string
	ProcessID      uint32
	Zone           *time.Location
	// Now is when the transaction began.
	Now     time.Time
	Setting func(name string) (string, bool)
	// SearchPath has the schemas of that setting that exist.
	SearchPath []string

	// ParamTypes has nil for each that is to be inferred.
	ParamTypes []*types.Type
	// Params has the text of each, with nil for NULL. It is ignored if Unbound is set.
	Params  []*string
	Unbound bool
}

// System defines pg_catalog and information_schema.
type System struct {
	// Facts are the tables that have rows, in the schema facts.
	Facts map[string]warehouse.Schema
	// Relations are views of those, and tables that are always empty, by SCHEMA.NAME.
	Relations map[string]*tree.Statement
	// Functions are expanded where they are called.
	Functions map[string][]*tree.Function
}

// Plan is a translated query.
type Plan struct {
	SQL        string
	Columns    []types.Column
	ParamTypes []*types.Type
	// Tables has the columns that the SQL was written for.
	Tables map[string]warehouse.Schema
	// System says that the SQL is DuckDB's, and that Tables are [System.Facts].
	System bool
	// Changes are the query's calls of set_config, which the session makes as the query starts.
	Changes []Change
}

// Change is a new value of a setting. A local one lasts until the transaction ends.
type Change struct {
	Name, Value string
	Local       bool
}

// Limits on a query.
const (
	maxSQLBytes     = 200_000
	maxParams       = 65_535
	maxRelations    = 100
	maxGroupingSets = 256
	maxPatternBytes = 10_000
	// maxWork is about how many bytes of SQL a translation may write on its way.
	maxWork = 50 << 20
)

var (
	errNeedsSystem = errors.New("the query reads the system catalog")
	errMixed       = sqlstate.NotSupported.Errorf("a query can read tables or the system catalog, but not both")
)

// Select translates a query. Its errors are of type [*sqlstate.Error], or come from [Env.Columns].
func Select(s *tree.Select, env Env) (*Plan, error) {
	t := newTranslator(env, false)
	plan, err := t.plan(s)
	if !errors.Is(err, errNeedsSystem) && !t.needsDuckDB {
		return plan, err
	}
	plan, again := newTranslator(env, true).plan(s)
	if errors.Is(again, errMixed) && t.needsDuckDB {
		return nil, err
	}
	return plan, again
}

type translator struct {
	Env
	system bool
	tables map[string]warehouse.Schema
	// needsDuckDB is set on meeting what only that engine can do. A query of no table can still go to the system catalog's.
	needsDuckDB   bool
	aliases, work int
	// draws counts the calls of random(), and the reads of WITH queries that have one.
	draws int
	// inWindowKey is set within the PARTITION BY and ORDER BY of a window.
	inWindowKey bool
	changes     []Change
	// arguments are those of the function that is being expanded.
	arguments []expr
}

func newTranslator(env Env, system bool) *translator {
	env.ParamTypes = append([]*types.Type{}, env.ParamTypes...)
	if system {
		env.Dialect = warehouse.DuckDB
	}
	return &translator{Env: env, system: system, tables: map[string]warehouse.Schema{}}
}

// refusal unwinds a translation. It is a panic that never leaves this package, since nearly every step can fail.
type refusal struct{ error }

func fail(code sqlstate.Code, format string, args ...any) refusal {
	return refusal{code.Errorf(format, args...)}
}

func unsupported(format string, args ...any) refusal {
	return fail(sqlstate.NotSupported, format+" is not supported", args...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(refusal{err})
	}
	return value
}

func (t *translator) plan(s *tree.Select) (_ *Plan, err error) {
	defer func() {
		cause := recover()
		if r, refused := cause.(refusal); refused {
			err = r.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	q := t.present(t.query(s, &scope{}))
	if t.changes != nil && (len(t.tables) > 0 || s.WhereClause != nil) {
		panic(unsupported("set_config in a query that reads a table or has a condition"))
	}
	p := &Plan{Tables: t.tables, System: t.system, Changes: t.changes}
	p.SQL, _ = t.render(q)
	for _, c := range q.columns {
		p.Columns = append(p.Columns, types.Column{Name: c.name, Type: c.typ, Modifier: cmp.Or(c.modifier, -1)})
	}
	for _, typ := range t.ParamTypes {
		p.ParamTypes = append(p.ParamTypes, cmp.Or(typ, types.Text))
	}
	return p, nil
}

// present gives each column the form in which it is sent. That is done outside the query, so as not to change its order.
func (t *translator) present(q query) query {
	outer, changed := t.wrap(q), false
	for i, c := range outer.columns {
		switch {
		case c.typ == types.Record:
			c = t.call(duckOnly("'(' || ($1).x || ',' || ($1).n || ')'"), types.Text, c)
		case c.typ == types.Regproc || isObjectName(c.typ):
			c = t.cast(c, types.Text)
		case c.typ.Element != nil && c.typ.Element.Kind == warehouse.String:
			c = t.call(duckOnly("CAST(to_json($1) AS VARCHAR)"), types.Text.Array, c)
		case c.typ.Element != nil && (isInteger(c.typ.Element) || c.typ.Element == types.Bool):
			c = t.call(duckOnly("CAST(to_json($1) AS VARCHAR)"), c.typ, c)
		case c.typ.Element != nil:
			panic(unsupported("a result of type %s", c.typ.Title))
		default:
			continue
		}
		c.name = outer.columns[i].name
		outer.columns[i], changed = c, true
	}
	if changed {
		return outer
	}
	return q
}

// alias returns a quoted name that no table or column has, and that nothing else in the query has.
func (t *translator) alias(hint string) string {
	t.aliases++
	return t.Dialect.Quote(naming.Name(hint) + "#" + strconv.Itoa(t.aliases))
}

func (t *translator) onClickHouse() bool { return t.Dialect == warehouse.ClickHouse }

// requireDuckDB refuses what ClickHouse lacks, or would answer differently.
func (t *translator) requireDuckDB(what string) {
	if t.onClickHouse() {
		t.needsDuckDB = true
		panic(unsupported("on a ClickHouse warehouse, %s", what))
	}
}

func computed(sql string, typ *types.Type) expr {
	return expr{text: "(" + bounded(sql) + ")", typ: typ}
}

// bounded ends a translation that grows too large, as one can whose templates repeat their arguments.
func bounded(sql string) string {
	if len(sql) > maxSQLBytes {
		panic(fail(sqlstate.LimitExceeded, "with its parameters, and in the warehouse's dialect, a query has at most %d bytes", maxSQLBytes))
	}
	return sql
}

// spend ends a translation that takes too long.
func (t *translator) spend(steps, bytes int) {
	if t.work += 100*steps + bytes; t.work > maxWork {
		panic(fail(sqlstate.LimitExceeded, "the query is too complex: ask for less at once"))
	}
}

// list writes expressions with a separator between them.
func (t *translator) list(items []expr, separator string) string {
	var sql strings.Builder
	for i, item := range items {
		if i > 0 {
			sql.WriteString(separator)
		}
		sql.WriteString(t.sql(item))
		bounded(sql.String())
	}
	return sql.String()
}
