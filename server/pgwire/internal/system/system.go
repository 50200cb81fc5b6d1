// Package system is pg_catalog and information_schema. They are views, written in PostgreSQL's dialect, over a few
// tables of facts. The facts are gathered for each query, from what its user can see then, and are kept nowhere.
package system

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/vintage-data/vintage/server/pgwire/internal/translate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/warehouse"
)

//go:embed *.sql
var files embed.FS

// Catalog has the definitions. It never changes.
type Catalog struct {
	translate.System
}

// Load parses the definitions.
func Load() (*Catalog, error) {
	c := &Catalog{translate.System{
		Facts: map[string]warehouse.Schema{}, Relations: map[string]*tree.Statement{}, Functions: map[string][]*tree.Function{},
	}}
	for name, rows := range new(facts).tables() {
		empty, err := rows()
		if err != nil {
			return nil, err
		}
		c.Facts[name] = empty.Schema()
	}
	names, _ := fs.Glob(files, "*.sql") // The pattern is valid.
	for _, name := range names {
		if err := c.define(name); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return c, nil
}

func (c *Catalog) define(file string) error {
	sql, err := files.ReadFile(file)
	if err != nil {
		return err
	}
	statements, err := tree.Parse(string(sql))
	for _, s := range statements {
		switch {
		case s.Refusal != nil:
			return s.Refusal
		case s.Function != nil:
			name := s.Function.Funcname[0].Text()
			c.Functions[name] = append(c.Functions[name], s.Function)
		case s.View != nil:
			c.Relations[cmp.Or(s.View.View.Schemaname, "pg_catalog")+"."+s.View.View.Relname] = s
		default:
			c.Relations[cmp.Or(s.Table.Relation.Schemaname, "pg_catalog")+"."+s.Table.Relation.Relname] = s
		}
	}
	return err
}

// Query runs a plan on a DuckDB, to which it writes nothing.
func (c *Catalog) Query(ctx context.Context, engine *warehouse.Warehouse, plan *translate.Plan, seen Seen) (warehouse.Reader, error) {
	gathered, err := c.gather(plan.Tables, seen)
	if err != nil {
		return nil, err
	}
	q := warehouse.Query{SQL: plan.SQL}
	for name, rows := range gathered.tables() {
		if plan.Tables[name] == nil {
			continue
		}
		reader, err := rows()
		if err != nil {
			return nil, err
		}
		relation, err := inline(ctx, reader)
		if err != nil {
			return nil, err
		}
		q.With = append(q.With, warehouse.Binding{Name: name, Relation: relation})
	}
	return engine.Query(ctx, q)
}

// inline writes rows into SQL, with each column as JSON, which DuckDB reads far more quickly than VALUES.
func inline(ctx context.Context, reader warehouse.Reader) (warehouse.Relation, error) {
	const dialect = warehouse.DuckDB
	rows, err := warehouse.ReadAll(ctx, reader)
	if err != nil {
		return warehouse.Relation{}, err
	}
	var columns []string
	for i, c := range reader.Schema() {
		values := make([]*string, len(rows))
		for r, row := range rows {
			if !row[i].IsNull() {
				values[r] = new(row[i].String())
			}
		}
		encoded, _ := json.Marshal(values) // Strings always encode.
		columns = append(columns, fmt.Sprintf(`unnest(from_json(%s, '["%s"]')) AS %s`,
			dialect.Literal(warehouse.StringValue(string(encoded))), dialect.TypeName(c.Type), dialect.Quote(c.Name)))
	}
	return warehouse.Relation{Schema: reader.Schema(), Query: &warehouse.Query{SQL: "SELECT " + strings.Join(columns, ", ")}}, nil
}
