package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"math/bits"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"
)

const (
	// maxPrepared bounds the statements that are kept. Any others are parsed each time.
	maxPrepared = 256
	// maxList bounds the items of a list, and maxInsertRows the rows, of one prepared statement.
	maxList, maxInsertRows = 512, 32
)

type repeatedKey struct{}

// Repeated marks a path that runs the same statements again and again. On SQLite, where parsing a
// statement costs more than running it, each is then prepared once, and bun's query hooks do not
// see it.
func Repeated(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatedKey{}, true)
}

func (d *DB) prepares(ctx context.Context) bool {
	return !d.postgres && ctx.Value(repeatedKey{}) != nil
}

// statements are those that have been prepared, by their text.
type statements struct {
	mu     sync.Mutex
	byText map[string]*sql.Stmt
}

func (s *statements) find(text string) (stmt *sql.Stmt, full bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byText[text], len(s.byText) >= maxPrepared
}

func (d *DB) prepare(ctx context.Context, text string) {
	s := &d.statements
	if stmt, full := s.find(text); stmt != nil || full {
		return
	}
	stmt, err := d.bun.DB.PrepareContext(d.statementContext(ctx), text)
	if err != nil {
		return // Running the statement reports it.
	}
	runtime.AddCleanup(d, func(stmt *sql.Stmt) { _ = stmt.Close() }, stmt)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byText[text] = stmt
}

// bound is a statement whose values are parameters.
type bound struct {
	text   string
	params []any
}

// statement is nil until text has been prepared. That waits for the end of a transaction, which may
// have the only connection.
func (d *DB) statement(ctx context.Context, text string) *sql.Stmt {
	stmt, full := d.statements.find(text)
	if stmt == nil && !full {
		d.AfterCommit(ctx, func(ctx context.Context) { d.prepare(ctx, text) })
	}
	if t := d.transaction(ctx); t != nil && stmt != nil {
		return t.tx.StmtContext(d.statementContext(ctx), stmt)
	}
	return stmt
}

// bare is conn without bun, which would write the parameters into the text.
func (d *DB) bare(ctx context.Context) bun.IConn {
	if t := d.transaction(ctx); t != nil {
		return t.tx.Tx
	}
	return d.bun.DB
}

func (d *DB) execBound(ctx context.Context, b bound) (_ int64, err error) {
	var result sql.Result
	if stmt := d.statement(ctx, b.text); stmt != nil {
		result, err = stmt.ExecContext(d.statementContext(ctx), b.params...)
	} else {
		result, err = d.bare(ctx).ExecContext(d.statementContext(ctx), b.text, b.params...)
	}
	if err != nil {
		return 0, classify(ctx, err)
	}
	return result.RowsAffected()
}

func (d *DB) queryBound(ctx context.Context, b bound, into any) (err error) {
	var rows *sql.Rows
	if stmt := d.statement(ctx, b.text); stmt != nil {
		rows, err = stmt.QueryContext(d.statementContext(ctx), b.params...)
	} else {
		rows, err = d.bare(ctx).QueryContext(d.statementContext(ctx), b.text, b.params...)
	}
	if err != nil {
		return err
	}
	defer rows.Close()
	return cmp.Or(d.bun.ScanRows(ctx, rows, into), rows.Err())
}

// bind turns a query for bun into one with parameters, if ctx asks for that and its arguments are
// plain values and lists of them, in order.
func (d *DB) bind(ctx context.Context, query string, args []any) (b bound, ok bool) {
	if !d.prepares(ctx) || strings.Count(query, "?") != len(args) {
		return b, false
	}
	var text strings.Builder
	for _, arg := range args {
		before, after, _ := strings.Cut(query, "?")
		if query = after; after != "" && !strings.ContainsAny(after[:1], " ,)\n") {
			return b, false
		}
		text.WriteString(before)
		values := []any{arg}
		if list, isList := arg.(interface{ padded() []any }); isList {
			values = list.padded()
		}
		if len(values) > maxList {
			return b, false
		}
		for _, value := range values {
			param, ok := plain(reflect.ValueOf(value))
			if !ok {
				return b, false
			}
			b.params = append(b.params, param)
		}
		text.WriteString(marks(len(values)))
	}
	b.text = text.String() + query
	return b, true
}

func marks(count int) string { return strings.TrimSuffix(strings.Repeat("?,", count), ",") }

// list is what [In] returns.
type list[T any] []T

func (l list[T]) AppendQuery(gen schema.QueryGen, b []byte) ([]byte, error) {
	return bun.List([]T(l)).AppendQuery(gen, b)
}

// padded repeats the last item up to a power of two, so that lists share a few statements.
func (l list[T]) padded() []any {
	values := make([]any, 1<<bits.Len(uint(len(l)-1)))
	for i := range values {
		values[i] = l[min(i, len(l)-1)]
	}
	return values
}

// plain is a value as the driver takes it, if it is text, bytes, an integer or a boolean.
func plain(v reflect.Value) (any, bool) {
	switch kind := v.Kind(); {
	case kind == reflect.String && v.Type() != reflect.TypeFor[bun.Safe]() && v.Type() != reflect.TypeFor[bun.Ident]():
		return v.String(), true
	case v.CanInt():
		return v.Int(), true
	case kind == reflect.Bool:
		return v.Bool(), true
	case kind == reflect.Slice && v.Type() == reflect.TypeFor[[]byte]():
		return v.Bytes(), true
	}
	return nil, false
}

// addFields adds a row's values as bun stores them: NULL for a nil pointer, and else JSON for all
// that neither is plain nor points to what is.
func (b *bound) addFields(row reflect.Value, fields []*schema.Field) error {
	for _, field := range fields {
		v := row.FieldByIndex(field.Index)
		param, ok := plain(reflect.Indirect(v))
		if !ok && (v.Kind() != reflect.Pointer || !v.IsNil()) {
			data, err := json.Marshal(v.Interface())
			if err != nil {
				return err
			}
			param = string(data)
		}
		b.params = append(b.params, param)
	}
	return nil
}

func joinNames(fields []*schema.Field, suffix, separator string) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = string(field.SQLName) + suffix
	}
	return strings.Join(names, separator)
}

// insertBound is [DB.Insert] for a struct, or a slice of structs or of pointers to them.
func (d *DB) insertBound(ctx context.Context, v reflect.Value) error {
	rows := []reflect.Value{v}
	if v.Kind() == reflect.Slice {
		rows = make([]reflect.Value, v.Len())
		for i := range rows {
			rows[i] = reflect.Indirect(v.Index(i))
		}
	}
	table := d.bun.Table(rows[0].Type())
	start, tuple := "INSERT INTO "+string(table.SQLName)+" ("+joinNames(table.Fields, "", ",")+") VALUES ", "("+marks(len(table.Fields))+")"
	for len(rows) > 0 {
		// Counts are powers of two, so that a table needs only a few statements.
		count := min(1<<(bits.Len(uint(len(rows)))-1), maxInsertRows)
		b := bound{start + tuple + strings.Repeat(","+tuple, count-1), make([]any, 0, count*len(table.Fields))}
		for _, row := range rows[:count] {
			if err := b.addFields(row, table.Fields); err != nil {
				return err
			}
		}
		if _, err := d.execBound(ctx, b); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

func (d *DB) saveBound(ctx context.Context, row reflect.Value, columns []string) (err error) {
	table := d.bun.Table(row.Type())
	fields := table.DataFields
	if len(columns) > 0 {
		fields = make([]*schema.Field, len(columns))
		for i, name := range columns {
			if fields[i], err = table.Field(name); err != nil {
				return err
			}
		}
	}
	b := bound{text: "UPDATE " + string(table.SQLName) + " SET " + joinNames(fields, " = ?", ",") + " WHERE " + joinNames(table.PKs, " = ?", " AND ")}
	if err = b.addFields(row, slices.Concat(fields, table.PKs)); err == nil {
		_, err = d.execBound(ctx, b)
	}
	return err
}
