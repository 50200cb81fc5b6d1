package sqlite

import (
	"context"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
)

// trace says what each view and virtual table reads. SQLite's catalog does not tell, so every table
// that a definition mentions counts, even where the word is a column's name. That can only find too
// many, since SQLite has no stored functions through which another table could be reached.
func trace(ctx context.Context, s *sqlsource.Session, tables []connector.SourceTable) error {
	discovered := map[string]*connector.SourceTable{}
	for i := range tables {
		discovered[strings.ToLower(tables[i].Name)] = &tables[i]
	}
	// A table that is not discovered, such as a virtual table's storage, may hold any other's rows.
	exists := map[string]bool{"sqlite_dbpage": true}
	definitions := map[string]string{}
	var name, definition string
	var stored bool
	err := s.Each(ctx, "SELECT name, rootpage > 0, sql FROM sqlite_master WHERE type IN ('table', 'view')", func() {
		exists[strings.ToLower(name)] = true
		if !stored {
			definitions[strings.ToLower(name)] = definition
		}
	}, &name, &stored, &definition)

	for name, table := range discovered {
		for _, word := range words(definitions[name]) {
			switch read := discovered[word]; {
			case read == nil:
				table.Opaque = table.Opaque || exists[word]
			case read != table && !slices.Contains(table.Reads, read.TableName):
				table.Reads = append(table.Reads, read.TableName)
			}
		}
	}
	return err
}

// words returns the tokens of SQL in lower case, without their quotes.
func words(sql string) (found []string) {
	var previous string
	for _, text := range token.FindAllString(strings.ToLower(sql), -1) {
		switch quote := text[:1]; {
		case len(text) < 2 || !strings.Contains("'\"`[", quote):
			found = append(found, text)
		case quote != "[" && strings.HasPrefix(previous, quote):
			found[len(found)-1] += text[:len(text)-1] // A doubled quote has split one name in two.
		default:
			found = append(found, text[1:len(text)-1])
		}
		previous = text
	}
	return found
}
