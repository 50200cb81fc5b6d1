package warehouse

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// unknownName has the ways in which each engine says that a column is not there. The groups are its qualifier and its name.
var unknownName = map[Dialect][]*regexp.Regexp{
	DuckDB: {
		regexp.MustCompile(`^Binder Error: Referenced column ()"?([^"\n]+?)"? (?:was )?not found`),
		regexp.MustCompile(`^Binder Error: Referenced table "([^"]+)" not found()`),
		regexp.MustCompile(`^Binder Error: (?:Table|Values list) "([^"]+)" does not have a column named "([^"]+)"`),
		regexp.MustCompile(`^Binder Error: Column ()"([^"]+)" (?:does not exist on \w+ side of join|in \w+ list not found)`),
	},
	ClickHouse: {
		regexp.MustCompile("^Unknown expression (?:or function )?identifier [`'](?:([^.`']+)\\.)?([^`']+)[`']"),
		regexp.MustCompile(`[Ii]dentifier '(?:([^.']+)\.)?([^']+)' cannot be resolved from`),
	},
}

// joinSide tells which table lacks a column of USING.
var joinSide = regexp.MustCompile(` on \w+ side of join`)

// ungrouped is also what DuckDB says of an unknown column in HAVING.
var ungrouped = regexp.MustCompile(`^Binder Error: column "?([^"\s]+)"? must appear in the GROUP BY clause`)

// explainUnknown replaces an engine's complaint of an unknown column in a user's query with one that gives its place,
// and the nearest name. That comes only from the query itself and the tables that are bound to it, which its author can see.
func (w *Warehouse) explainUnknown(q Query, err error) error {
	if q.source == "" || !errors.Is(err, ErrInvalid) {
		return err
	}
	mentions := w.Dialect().syntax().Mentions(q.source)
	for _, pattern := range unknownName[w.Dialect()] {
		if found := pattern.FindStringSubmatch(err.Error()); found != nil {
			if unknown := noTableIn(mentions, found[1]); unknown != nil || found[2] == "" {
				return cmp.Or(unknown, err)
			}
			return noColumnIn(q, mentions, found[1], found[2], joinSide.FindString(err.Error()))
		}
	}
	if found := ungrouped.FindStringSubmatch(err.Error()); found != nil {
		// A name that the query has only once was not given by a subquery.
		uses := slices.DeleteFunc(slices.Clone(mentions), func(m sqltext.Mention) bool { return !strings.EqualFold(m.Name, found[1]) })
		if _, tableOf := columnsInSight(q, mentions, ""); len(uses) == 1 && tableOf[strings.ToLower(found[1])] == "" {
			return noColumnIn(q, mentions, "", found[1], "")
		}
	}
	return err
}

// noTableIn reports a qualifier that the query uses only before dots. It is nil for any other.
func noTableIn(mentions []sqltext.Mention, qualifier string) error {
	var names []string
	var first *sqltext.Mention
	for i, m := range mentions {
		switch {
		case strings.EqualFold(m.Name, qualifier) && m.After != ".":
			return nil
		case strings.EqualFold(m.Name, qualifier):
			first = cmp.Or(first, &mentions[i])
		case m.After == "." || m.Before == "FROM" || m.Before == "JOIN" || m.Before == "AS":
			names = append(names, strings.ToLower(m.Name))
		}
	}
	if first == nil {
		return nil
	}
	unknown := &fault.UnknownName{Name: qualifier, Line: first.Line, Column: first.Column, Length: first.Length}
	if near := naming.Near(names, qualifier); len(near) > 0 {
		unknown.Nearest = near[0]
	}
	return fault.Because(fault.Invalid("", "the query has no table or alias %s%v", fault.Quote(qualifier), unknown), unknown)
}

func noColumnIn(q Query, mentions []sqltext.Mention, qualifier, name, side string) error {
	unknown, written := &fault.UnknownName{Name: name}, strings.TrimPrefix(qualifier+"."+name, ".")
	at := slices.IndexFunc(mentions, func(m sqltext.Mention) bool {
		usedAsColumn := !slices.Contains([]string{"AS", "FROM", "JOIN"}, m.Before) && m.After != "(" && m.After != "."
		return usedAsColumn && naming.Same(m.Name, name) && strings.EqualFold(m.Qualifier, qualifier)
	})
	if at >= 0 {
		unknown.Line, unknown.Column, unknown.Length = mentions[at].Line, mentions[at].Column, mentions[at].Length
	}
	names, tableOf := columnsInSight(q, mentions, qualifier)
	where := ""
	if near := naming.Near(names, name); len(near) > 0 {
		unknown.Nearest = near[0]
		if table := tableOf[near[0]]; table != "" {
			where = ", in " + table
		}
	}
	return fault.Because(fault.Invalid("", "there is no column %s%s%v%s", fault.Quote(written), side, unknown, where), unknown)
}

// columnsInSight lists the columns of a query's tables, first those of one that the qualifier stands for, and then
// the names that the query gives with AS.
func columnsInSight(q Query, mentions []sqltext.Mention, qualifier string) (names []string, tableOf map[string]string) {
	meant := strings.ToLower(qualifier)
	var given []string
	for i, m := range mentions {
		if m.Before == "AS" && !strings.EqualFold(m.Name, qualifier) {
			given = append(given, naming.Name(m.Name))
		}
		if strings.EqualFold(m.Name, qualifier) && m.After != "." && i >= 2 && m.Before != "FROM" && m.Before != "JOIN" {
			if meant = strings.ToLower(m.Before); m.Before == "AS" {
				meant = strings.ToLower(mentions[i-2].Name)
			}
		}
	}
	tables, tableOf := slices.Clone(q.With), map[string]string{}
	if at := slices.IndexFunc(tables, func(b Binding) bool { return b.Name == meant }); at > 0 {
		tables[0], tables[at] = tables[at], tables[0]
	}
	for _, table := range tables {
		for _, name := range table.Relation.Schema.Names() {
			if tableOf[name] == "" {
				names, tableOf[name] = append(names, name), table.Name
			}
		}
	}
	return append(names, given...), tableOf
}
