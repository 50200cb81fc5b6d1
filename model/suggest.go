package model

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Suggestion is a join that a foreign key makes possible.
type Suggestion struct {
	// Source can be appended to the sources as it is, with or without the other suggestions.
	Source Source `json:"source"`
	// Many says that the new source holds the foreign key, so the join can multiply its parent's rows.
	Many bool `json:"many"`
}

// SuggestJoins follows foreign keys both ways from each of the sources, to the tables that the
// caller can see. It leaves out the joins that the sources have already.
func (m *Models) SuggestJoins(ctx context.Context, who access.Principal, space string, sources []Source) ([]Suggestion, error) {
	who = authz.Reading(who)
	tables, err := m.usableTables(ctx, who, space)
	if err != nil {
		return nil, err
	}
	q := &compiler{lookup: m.lookupSaved(ctx, who, space)}
	q.addSources(sources)
	if err := q.faults.Err(); err != nil {
		return nil, err
	}
	s := suggester{compiledQuery: &q.compiledQuery, suggestions: []Suggestion{}}
	for _, source := range q.sources {
		own := source.tables[0]
		for _, key := range own.ForeignKeys {
			if at := slices.IndexFunc(tables, func(t catalog.Table) bool { return t.Name == key.Table }); at >= 0 {
				s.suggest(source, key.Columns, tables[at], key.References, false)
			}
		}
		for _, table := range tables {
			for _, key := range table.ForeignKeys {
				if key.Table == own.Name {
					s.suggest(source, key.References, table, key.Columns, true)
				}
			}
		}
	}
	return s.suggestions, nil
}

// usableTables lists the tables that a new source could name, with their foreign keys.
func (m *Models) usableTables(ctx context.Context, who access.Principal, space string) (tables []catalog.Table, err error) {
	for page := (catalog.Paging{Limit: paging.MaxLimit}); ; {
		found, err := m.cat.Tables(ctx, who, space, catalog.TableFilter{}, page)
		if err != nil {
			return nil, err
		}
		for _, table := range slices.DeleteFunc(found.Items, func(t catalog.Table) bool { return !t.Enabled }) {
			if whole, err := m.cat.Table(ctx, who, table.Ref()); err == nil {
				tables = append(tables, whole)
			} else if !errors.Is(err, catalog.ErrNotFound) {
				return nil, err
			}
		}
		if found.NextCursor == "" {
			return tables, nil
		}
		page.Cursor = found.NextCursor
	}
}

type suggester struct {
	*compiledQuery
	suggestions []Suggestion
}

func (s *suggester) suggest(parent typedSource, ours []string, table catalog.Table, theirs []string, many bool) {
	if len(ours) == 0 || len(ours) != len(theirs) || s.joined(parent.Alias, ours, table.Name, theirs) {
		return
	}
	alias, pairs := s.freeAlias(table.Name), make([]string, len(ours))
	for i := range pairs {
		pairs[i] = plainName(alias) + "." + plainName(theirs[i]) + " = " + plainName(parent.Alias) + "." + plainName(ours[i])
	}
	condition := strings.Join(pairs, " AND ")
	// A key's columns may be hidden, or of types that do not compare.
	if _, err := expr.Compile(condition, []expr.Source{parent.Source, {Alias: alias, Columns: table.Columns}}); err == nil {
		source := Source{Alias: alias, Table: table.Name, Parent: parent.Alias, Join: Left, Condition: condition}
		s.suggestions = append(s.suggestions, Suggestion{source, many})
	}
}

// joined reports whether some condition already equates these columns with those of that table.
func (q *compiledQuery) joined(alias string, ours []string, table string, theirs []string) bool {
	equal := map[[2]expr.Ref]bool{}
	for _, s := range q.sources[1:] {
		for _, part := range s.condition.Conjuncts() {
			if _, op, _, ok := part.Comparison(); ok && op == "=" && len(part.Columns()) == 2 {
				a, b := part.Columns()[0], part.Columns()[1]
				equal[[2]expr.Ref{a, b}], equal[[2]expr.Ref{b, a}] = true, true
			}
		}
	}
	return slices.ContainsFunc(q.sources, func(other typedSource) bool {
		for i := range ours {
			if !equal[[2]expr.Ref{{Alias: alias, Column: ours[i]}, {Alias: other.Alias, Column: theirs[i]}}] {
				return false
			}
		}
		return other.tables[0].Name == table
	})
}

func (s *suggester) freeAlias(table string) string {
	alias := table
	taken := func(other Suggestion) bool { return other.Source.Alias == alias }
	for n := 2; position(s.sources, alias) >= 0 || slices.ContainsFunc(s.suggestions, taken); n++ {
		alias = naming.Stem(table) + "_" + strconv.Itoa(n)
	}
	return alias
}
