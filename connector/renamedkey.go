package connector

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/warehouse"
)

// stray is the values of a foreign key that are spelled otherwise than their keys. A capture's column that has
// another name than any at the source may be that key, and is taken for it if it holds one of them.
type stray struct {
	reference
	values map[string]bool
}

// strays asks the source about each foreign key of the tables that the scan does not yield under its own name. As
// with [Connections.openReferences], the space must see all of both tables.
func (c *Connections) strays(ctx context.Context, s *session, connectionID, space string, sc scan, reads []TableName) ([]stray, error) {
	if !slices.ContainsFunc(sc.fields, field.comparedAtSource) {
		return nil, nil
	}
	tables, err := c.tablesBehind(ctx, connectionID, reads)
	if err != nil {
		return nil, err
	}
	renamed := slices.DeleteFunc(slices.Clone(sc.fields), func(f field) bool {
		has := func(t SourceTable) bool { return Schema(t.Columns).Index(f.source.Name) >= 0 }
		return !f.comparedAtSource() || slices.ContainsFunc(tables, has)
	})
	if len(renamed) == 0 {
		return nil, nil
	}
	exposed, err := c.exposedTables(ctx, connectionID, space)
	if err != nil {
		return nil, err
	}
	open := func(name TableName) bool {
		return slices.ContainsFunc(namesOf(exposed, name.identity()), exposedTable.open)
	}
	var found []stray
	for _, table := range tables {
		for _, test := range keyTests(table) {
			yielded := func(r reference) bool { return r.field.source.Name == test.Column.Name }
			if !open(table.TableName) || !open(test.Key.Table) || slices.ContainsFunc(sc.references, yielded) {
				continue
			}
			values, err := s.misspellings(ctx, table, test)
			if err != nil {
				return nil, err
			}
			for _, f := range renamed {
				if len(values) > 0 {
					found = append(found, stray{reference{f, test.Key}, values})
				}
			}
		}
	}
	return found, nil
}

// keyTests has a test for each column of a foreign key that can be spelled otherwise than what it refers to.
func keyTests(table SourceTable) (tests []Test) {
	for _, key := range table.ForeignKeys {
		for _, c := range table.Columns {
			if key.Collation != "" && c.Comparison != "" && slices.Contains(key.Columns, c.Name) {
				tests = append(tests, Test{Column: c, Key: key, Narrows: true})
			}
		}
	}
	return tests
}

// misspellings returns the values for which the answer to a key's test is 1.
func (s *session) misspellings(ctx context.Context, table SourceTable, test Test) (map[string]bool, error) {
	request := Read{Table: table, Columns: []SourceColumn{test.Column}, Tests: []Test{test}, Warn: ignoreNote}
	rows, err := s.Driver.(TableReader).Read(ctx, request) // The table was discovered through it.
	if err != nil {
		return nil, s.failure(ctx, err)
	}
	defer rows.Close()
	values := map[string]bool{}
	return values, s.failure(ctx, visitRows(ctx, guardedReader{rows, s}, func(row warehouse.Row) bool {
		if row[1] == warehouse.IntValue(1) {
			values[row[0].String()] = true
		}
		return true
	}))
}

// ignoreNote is the [Warn] of a read whose rows are only looked at.
func ignoreNote(string, string) {}
