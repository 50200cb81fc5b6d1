package clickhouse

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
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

// admit refuses tables from which a policy hides rows or whose superseded rows would be read, and
// those that take rows from such a table.
func (d *driver) admit(ctx context.Context, s *sqlsource.Session, named []connector.TableName) error {
	var final bool
	if err := s.Scan(ctx, "SELECT toBool(getSetting('final'))", &final); err != nil || final && d.policiesMeant {
		return err
	}
	tables := slices.Clone(named)
	for i := 0; i < len(tables); i++ {
		filtered, err := hasPolicy(ctx, s, tables[i])
		if filtered && !d.policiesMeant {
			return sqlsource.RowsHidden("let the table's row policies pass every row for the account")
		}
		// A view can read what the account cannot, with its definer's rights. The account's policies then do not apply.
		if err != nil && (i < len(named) || !isRefusal(err)) {
			return err
		}
		from, err := provenanceOf(ctx, s, tables[i])
		switch {
		case err != nil:
			return err
		case from.untraced && !d.policiesMeant:
			return sqlsource.RowsUnchecked("the table reads others that cannot be examined, as a Distributed one does: read those instead")
		case !final && (from.superseded || from.unseen || from.untraced):
			return needsSetting("final", "rows that have been replaced or cancelled could be read")
		}
		for _, name := range from.tables {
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
	statement := "EXPLAIN actions = 1 SELECT 1 FROM " + sqlsource.Qualify(table, quote) + " WHERE 0"
	err = s.Each(ctx, statement, func() { found = found || policyStep.MatchString(line) }, &line)
	return found, err
}
