package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

func (d driver) Approve(ctx context.Context, query string) (tables []connector.TableName, err error) {
	parsed, err := language.Parse(query)
	if err != nil {
		return nil, err
	}
	var database sql.NullString
	var folding int
	err = d.With(ctx, func(s *sqlsource.Session) error {
		if err := s.Scan(ctx, "SELECT DATABASE(), @@lower_case_table_names", &database, &folding); err != nil {
			return err
		}
		return checkStored(ctx, s, parsed.Functions)
	})
	if err != nil {
		return nil, err
	}
	for _, table := range parsed.Tables {
		if table.Schema == "" && !database.Valid {
			return nil, fault.Invalid("", "the connection names no database: write DATABASE.%s", table.Name)
		}
		if name := (connector.TableName{Schema: cmp.Or(table.Schema, database.String), Name: table.Name}); !slices.Contains(tables, name) {
			tables = append(tables, name)
		}
	}
	if folding == 0 {
		return tables, nil
	}
	return d.matchCase(ctx, tables)
}

// checkStored refuses a call that might reach a stored function. One can have a built-in's name, and
// is then called in place of it if a space precedes the bracket, or the server lacks the built-in.
func checkStored(ctx context.Context, s *sqlsource.Session, called []string) error {
	var refusal error
	var name string
	const stored = "SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION'"
	err := s.Each(ctx, stored, func() {
		if slices.Contains(called, strings.ToUpper(name)) {
			refusal = fault.Invalid("", "the function %s is not allowed: the database has a stored function of that name", name)
		}
	}, &name)
	return cmp.Or(err, refusal)
}

// matchCase names tables as discovery does, on a server that ignores the case of their names.
func (d driver) matchCase(ctx context.Context, names []connector.TableName) ([]connector.TableName, error) {
	tables, err := d.Discover(ctx)
	for i, name := range names {
		for _, table := range tables {
			if strings.EqualFold(table.Schema, name.Schema) && strings.EqualFold(table.Name, name.Name) {
				names[i] = table.TableName
			}
		}
	}
	return names, err
}

func (d driver) Columns(ctx context.Context, query string) (columns []connector.SourceColumn, err error) {
	parsed, err := language.Parse(query)
	if err != nil {
		return nil, err
	}
	err = d.With(ctx, func(s *sqlsource.Session) error {
		types, err := s.ColumnTypes(ctx, parsed.Define(sqlsource.Result)+"SELECT * FROM "+sqlsource.Result+" LIMIT 0")
		for _, t := range types {
			columns = append(columns, resultColumn(t))
		}
		return err
	})
	return columns, err
}

func resultColumn(t *sql.ColumnType) connector.SourceColumn {
	native := strings.ToLower(t.DatabaseTypeName())
	if name, unsigned := strings.CutPrefix(native, "unsigned "); unsigned {
		native = name + " unsigned"
	}
	if _, scale, _ := t.DecimalSize(); native == "decimal" {
		// A sum is declared with far more digits than it has. One that is too long is an error.
		native = fmt.Sprintf("decimal(%d,%d)", warehouse.MaxDigits, scale)
	}
	return connector.SourceColumn{Name: t.Name(), Native: native, Type: typeOf(native)}
}

func (d driver) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	parsed, err := language.Parse(q.Text)
	if err != nil {
		return nil, err
	}
	return d.Stream(ctx, d.Dialect.CaptureSQL(q, parsed.With+parsed.Body, parsed.Define), q)
}
