package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	engine "modernc.org/sqlite"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/grammar"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
)

// functions is never changed.
var functions = grammar.NewWords(`
	avg count group_concat json_group_array json_group_object max median min percentile percentile_cont percentile_disc
	string_agg sum total cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
	coalesce if ifnull iif likelihood likely nullif typeof unlikely
	abs acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10 log2 mod pi pow power
	radians random round sign sin sinh sqrt tan tanh trunc
	char concat concat_ws format glob hex instr length like lower ltrim octet_length printf quote replace rtrim soundex
	substr substring trim unhex unicode upper
	current_date current_time current_timestamp date datetime julianday strftime time timediff unixepoch
	-> ->> json json_array json_array_length json_extract json_insert json_object json_patch json_quote json_remove
	json_replace json_set json_type json_valid`)

// Approve has SQLite compile the query in a scratch database, where an empty table stands for each
// of the source's tables and views. So a view counts as itself, and not as what it reads.
func (d driver) Approve(ctx context.Context, query string) ([]connector.TableName, error) {
	return d.approve(ctx, query, func(connector.TableName) bool { return true })
}

// ApproveAmong implements [connector.ScopedApprover].
func (d driver) ApproveAmong(ctx context.Context, query string, tables []connector.TableName) ([]connector.TableName, error) {
	return d.approve(ctx, query, func(name connector.TableName) bool { return slices.Contains(tables, name) })
}

func (d driver) approve(ctx context.Context, query string, exists func(connector.TableName) bool) ([]connector.TableName, error) {
	query, err := oneSelect(query)
	if err != nil {
		return nil, err
	}
	tables, err := d.Discover(ctx)
	if err != nil {
		return nil, err
	}
	dialer, err := engine.NewConnector(":memory:?_dqs=0")
	if err != nil {
		return nil, err
	}
	scratch := sql.OpenDB(dialer)
	defer scratch.Close()
	conn, err := scratch.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	in := inspector{conn: conn, roots: map[int]string{}, read: map[string]bool{}}
	for _, table := range slices.DeleteFunc(tables, func(t connector.SourceTable) bool { return !exists(t.TableName) }) {
		if err := in.standIn(ctx, table); err != nil {
			return nil, err
		}
	}
	if err := in.inspect(ctx, query); err != nil {
		missing, err := refusal(err)
		return missing, cmp.Or(context.Cause(ctx), in.refusal, err)
	}
	var names []connector.TableName
	for _, name := range slices.Sorted(maps.Keys(in.read)) {
		names = append(names, connector.TableName{Name: name})
	}
	return names, nil
}

// refusal also returns the table that is missing, if that is the cause.
func refusal(err error) ([]connector.TableName, error) {
	message := classify(err).Error()
	if name, missing := strings.CutPrefix(message, "no such table: "); missing {
		name = strings.TrimPrefix(name, "main.")
		return []connector.TableName{{Name: name}}, sqlsource.NoTable(name)
	}
	return nil, fault.Invalid("", "%s", message)
}

type inspector struct {
	conn *sql.Conn
	// roots has each stand-in's name by its root page.
	roots   map[int]string
	read    map[string]bool
	refusal error
}

func (in *inspector) standIn(ctx context.Context, table connector.SourceTable) error {
	columns := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		columns[i] = quote(c.Name)
	}
	if _, err := in.conn.ExecContext(ctx, "CREATE TABLE "+quote(table.Name)+" ("+strings.Join(columns, ", ")+")"); err != nil {
		return err
	}
	var root int
	err := in.conn.QueryRowContext(ctx, "SELECT rootpage FROM sqlite_master ORDER BY rowid DESC LIMIT 1").Scan(&root)
	in.roots[root] = table.Name
	return err
}

// inspect reads the compiled program too: the authorizer is not called for a table that is only
// joined with USING.
func (in *inspector) inspect(ctx context.Context, query string) error {
	err := in.conn.Raw(func(conn any) error { return conn.(engine.AuthorizerRegisterer).RegisterAuthorizer(in.authorize) })
	if err != nil {
		return err
	}
	program, err := in.conn.QueryContext(ctx, "EXPLAIN SELECT * FROM (\n"+query+"\n)")
	if err != nil {
		return err
	}
	defer program.Close()
	for program.Next() {
		var opcode string
		var root, database int
		var unused sql.RawBytes
		if err := program.Scan(&unused, &opcode, &unused, &root, &database, &unused, &unused, &unused); err != nil {
			return err
		}
		if opcode != "OpenRead" && opcode != "ReopenIdx" && opcode != "VOpen" {
			continue
		}
		name, known := in.roots[root]
		if !known || database != 0 || opcode == "VOpen" {
			return errors.New("a table function, or a table of SQLite's own, is not allowed")
		}
		in.read[name] = true
	}
	return program.Err()
}

func (in *inspector) authorize(action engine.AuthorizerActionCode, table, function, _, _ string) engine.AuthorizerReturnCode {
	switch action {
	case engine.AuthSelect, engine.AuthRecursive:
	case engine.AuthRead:
		// Any other name is from a WITH, or is refused when the program opens it.
		for _, name := range in.roots {
			if name == table {
				in.read[name] = true
			}
		}
	case engine.AuthFunction:
		if !functions.Has(function) {
			in.refusal = cmp.Or(in.refusal, fault.Invalid("", "the function %s is not allowed", function))
		}
	default:
		in.refusal = cmp.Or(in.refusal, fault.Invalid("", "a table function, or anything else that does more than read a table, is not allowed"))
	}
	if in.refusal != nil {
		return engine.AuthorizerDeny
	}
	return engine.AuthorizerOK
}

// token splits as SQLite does, far enough to tell code from quotes and comments. A doubled quote
// is two tokens, which does not matter here.
var token = regexp.MustCompile("(?s)\\s+|--[^\n]*|/\\*.*?\\*/|/\\*|" +
	"'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^\\]]*\\]|[\\w[:^ascii:]][\\w$[:^ascii:]]*|.")

// oneSelect drops a final semicolon, and refuses text that would not stay inside brackets put around
// it. Inside them SQLite's grammar has room for nothing but a SELECT.
func oneSelect(query string) (string, error) {
	depth, end, ended := 0, 0, false
	for _, at := range token.FindAllStringIndex(query, -1) {
		switch text := query[at[0]:at[1]]; {
		case strings.Contains(text, "\x00"):
			return "", fault.Invalid("", "a NUL character is not allowed")
		case text == "/*" || len(text) == 1 && strings.ContainsAny(text, "'\"`["):
			return "", fault.Invalid("", "a quote or comment is never closed")
		case strings.Trim(text, " \t\n\f\r") == "" || strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*"):
			continue
		case text == ";":
			ended = true
			continue
		case ended:
			return "", fault.Invalid("", "only one statement is allowed")
		case end == 0 && !strings.EqualFold(text, "select") && !strings.EqualFold(text, "with") && !strings.EqualFold(text, "values"):
			return "", fault.Invalid("", "only a SELECT is allowed")
		case len(text) == 1 && strings.ContainsAny(text, "?:@$#"):
			return "", fault.Invalid("", "parameters are not allowed")
		case text == "(":
			depth++
		case text == ")":
			depth--
			if depth < 0 {
				return "", fault.Invalid("", "a bracket is closed that was never opened")
			}
		}
		end = at[1]
	}
	switch {
	case end == 0:
		return "", fault.Invalid("", "the query is empty: write one SELECT")
	case depth > 0:
		return "", fault.Invalid("", "a bracket is never closed")
	}
	return query[:end], nil
}
