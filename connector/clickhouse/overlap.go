package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// definition is how ClickHouse describes a table.
type definition struct {
	name    connector.TableName
	comment string
	// engine is its name alone, and engineFull has its arguments too.
	engine, engineFull string
	create, query      string
}

// trace says where each table's rows come from. An engine that it does not know is opaque, and so
// is a table that reads one which was not discovered.
func (d *driver) trace(ctx context.Context, definitions []definition, found *sqlsource.Tables) error {
	for _, def := range definitions {
		table := found.Get(def.name)
		switch {
		case strings.HasPrefix(table.Comment, "vintage:"): // A stable name is never offered.
		case querytree.StoresOwnRows(def.engine):
		case def.engine == "View" || def.engine == "MaterializedView":
			if err := d.traceView(ctx, def, found); err != nil {
				return err
			}
		default:
			table.Parts = members(def, definitions)
			table.Opaque = len(table.Parts) == 0
		}
	}
	found.MarkOpaque()
	return nil
}

func (d *driver) traceView(ctx context.Context, def definition, found *sqlsource.Tables) error {
	view := found.Get(def.name)
	reads, err := d.Approve(ctx, def.query)
	if ctx.Err() != nil || errors.Is(err, fault.ErrUnavailable) {
		return cmp.Or(err, context.Cause(ctx))
	}
	view.Reads, view.Opaque = append(view.Reads, reads...), err != nil

	// The table that a materialized view fills has the rows of its query too.
	for _, name := range target(def) {
		view.Parts = append(view.Parts, name)
		filled := found.Get(name)
		filled.Reads = append(filled.Reads, def.name)
	}
	return nil
}

// target returns the table that a materialized view fills, if it names one.
func target(def definition) []connector.TableName {
	header := tokens(def.create)
	header = header[:max(0, slices.IndexFunc(header, func(t string) bool { return t == "(" || t == "AS" }))]
	if at := slices.Index(header, "TO"); at >= 0 && at+3 < len(header) {
		return []connector.TableName{{Schema: unquote(header[at+1]), Name: unquote(header[at+3])}}
	}
	return nil
}

// members returns the tables that a Merge, Distributed or Buffer table stands for, or nil if its
// arguments do not plainly say.
func members(def definition, all []definition) (names []connector.TableName) {
	var args []string
	for _, token := range tokens(def.engineFull) {
		if !strings.HasPrefix(token, "'") && !slices.Contains([]string{def.engine, "(", ","}, token) {
			break
		}
		if strings.HasPrefix(token, "'") {
			args = append(args, unquote(token))
		}
	}
	switch {
	case def.engine == "Distributed" && len(args) >= 3:
		return []connector.TableName{{Schema: args[1], Name: args[2]}}
	case def.engine == "Buffer" && len(args) >= 2:
		return []connector.TableName{{Schema: args[0], Name: args[1]}}
	case def.engine != "Merge" || len(args) != 2:
		return nil
	}
	pattern, err := regexp.Compile(args[1])
	if err != nil {
		return nil
	}
	for _, other := range all {
		if other.name.Schema == args[0] && other.name != def.name && pattern.MatchString(other.name.Name) {
			names = append(names, other.name)
		}
	}
	return names
}

// tokens splits what the server has written, and leaves out spaces and comments.
func tokens(sql string) (texts []string) {
	all, _ := sqltext.ClickHouse().Split(sql) // What cannot be split names no table.
	for _, token := range all {
		if token.Kind != sqltext.Space {
			texts = append(texts, token.Text)
		}
	}
	return texts
}

func unquote(token string) string {
	if quote := token[:1]; quote == "'" || quote == "`" {
		return strings.NewReplacer(`\\`, `\`, `\`+quote, quote).Replace(token[1 : len(token)-1])
	}
	return token
}
