package clickhouse

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/querytree"
)

// Few accounts may list row policies, but any can ask for the plan of a read, which shows the filter that
// applies to it. A plan leaves out subqueries and the policies behind a Merge table, so each table is asked about.

// policyStep matches a row policy in a plan, or a filter of the profile's additional_table_filters.
var policyStep = regexp.MustCompile(`Row level filter|Row-level security filter|additional filter`)

// Check implements [connector.Checker].
func (d *driver) Check(ctx context.Context, r connector.Read) error {
	if err := d.checkTests(ctx, r.Tests); err != nil {
		return err
	}
	return d.source.With(ctx, func(s *sqlsource.Session) error { return d.admit(ctx, s, []connector.TableName{r.Table.TableName}) })
}

// admit refuses tables from which a policy hides rows, or which take rows from such a table.
func (d *driver) admit(ctx context.Context, s *sqlsource.Session, named []connector.TableName) error {
	if d.policiesMeant {
		return nil
	}
	tables := slices.Clone(named)
	for i := 0; i < len(tables); i++ {
		filtered, err := hasPolicy(ctx, s, tables[i])
		if filtered {
			return sqlsource.RowsHidden("let the table's row policies pass every row for the account")
		}
		// The account need not be able to read what is behind a view.
		if err != nil && (i < len(named) || !isRefusal(err)) {
			return err
		}
		behind, err := tablesBehind(ctx, s, tables[i])
		if err != nil && !isRefusal(err) {
			return err
		}
		for _, name := range behind {
			if !slices.Contains(tables, name) {
				tables = append(tables, name)
			}
		}
	}
	return nil
}

func isRefusal(err error) bool {
	return errors.Is(err, fault.ErrInvalid) || errors.Is(err, fault.ErrNotFound)
}

// hasPolicy asks about a read of no rows, which no limit on the rows to read can refuse.
func hasPolicy(ctx context.Context, s *sqlsource.Session, table connector.TableName) (found bool, err error) {
	var line string
	explain := "EXPLAIN actions = 1 SELECT 1 FROM " + sqlsource.Qualify(table, quote) + " WHERE 0"
	err = s.Each(ctx, explain, func() { found = found || policyStep.MatchString(line) }, &line)
	return found, err
}

// tablesBehind returns those from which a table takes its rows directly, as far as the server tells.
func tablesBehind(ctx context.Context, s *sqlsource.Session, table connector.TableName) ([]connector.TableName, error) {
	own, err := definitions(ctx, s, " WHERE database = "+literal(table.Schema)+" AND name = "+literal(table.Name))
	switch {
	case err != nil || len(own) == 0 || querytree.StoresOwnRows(own[0].engine):
		return nil, err
	case own[0].engine == "View":
		return approve(ctx, s, own[0].query)
	case own[0].engine == "MaterializedView":
		return target(own[0]), nil
	case own[0].engine != "Merge":
		return members(own[0], nil), nil
	}
	all, err := definitions(ctx, s, " WHERE "+userDatabases)
	return members(own[0], all), err
}
