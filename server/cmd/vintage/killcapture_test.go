package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

const captureDefinitions = `
connections: [{name: source, kind: sqlite, url: 'sqlite:%s', spaces: [default], expose: [{table: events}]}]
captures:
  - {name: appended, connection: source, mode: append, cursor: n, retention: 1s, query: SELECT n FROM events}
  - {name: followed, connection: source, mode: merge, key: [n], retention: 1s, query: 'SELECT n, edits FROM events WHERE edits < 2'}
`

// openSource makes a database of 100 events, and two captures of it.
func (l *ledger) openSource() {
	path := filepath.Join(l.dir, "source.sqlite")
	var err error
	l.source, err = sql.Open("sqlite", path+"?_pragma=journal_mode(WAL)&_pragma=busy_timeout(10000)")
	require.NoError(l.t, err)
	l.t.Cleanup(func() { require.NoError(l.t, l.source.Close()) })
	_, err = l.source.ExecContext(l.t.Context(), `CREATE TABLE events (n INTEGER PRIMARY KEY, edits INTEGER NOT NULL);
		WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 100) INSERT INTO events SELECT n, 0 FROM c`)
	require.NoError(l.t, err)
	l.ok("apply", l.file("captures.yaml", fmt.Sprintf(captureDefinitions, path)))
}

// capture adds an event and edits two, of which one leaves the merge's query, and then runs both captures.
func (l *ledger) capture(ctx context.Context, c *client) error {
	_, err := l.source.ExecContext(ctx, `INSERT INTO events (edits) VALUES (0);
		UPDATE events SET edits = edits + 1 WHERE n IN (SELECT max(n) - 100 FROM events UNION SELECT max(n) - 99 FROM events)`)
	if err != nil {
		return err
	}
	request := buildCommand{Tables: []string{"appended", "followed"}}
	reply, err := call[struct{ Runs []catalog.Run }](ctx, c, http.MethodPost, c.inSpace("build")+"?wait=true", request)
	for _, run := range reply.Runs {
		if run.Error != "" {
			return errors.New(run.Error)
		}
	}
	return err
}

// checkCaptures requires that, after one more run, each has every row that it should, once.
func (l *ledger) checkCaptures(server *shell, c *client) {
	require.NoError(l.t, l.capture(l.t.Context(), c))
	for table, totals := range map[string][2]string{
		"appended": {"count(*) || ' ' || sum(n)", "true"},
		"followed": {"count(*) || ' ' || sum(n) || ' ' || sum(n * edits)", "edits < 2"},
	} {
		var want string
		require.NoError(l.t, l.source.QueryRowContext(l.t.Context(), "SELECT "+totals[0]+" FROM events WHERE "+totals[1]).Scan(&want))
		require.Equal(l.t, []string{want}, server.csv("SELECT "+totals[0]+" AS totals FROM "+table), table)
	}
}
