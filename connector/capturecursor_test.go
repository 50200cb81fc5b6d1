package connector_test

import (
	"context"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/connector/postgres"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/warehouse"
)

func (d watchedDriver) CaptureRanges(ctx context.Context, q connector.Query, cursor int) (connector.RangeSnapshot, error) {
	return d.database.(connector.RangeCapturer).CaptureRanges(ctx, q, cursor)
}

// counted is a real driver that counts the rows which its captures yield.
type counted struct {
	databaseWithRanges
	rows *atomic.Int64
}

type databaseWithRanges interface {
	connector.Driver
	connector.Discoverer
	connector.Capturer
	connector.RangeCapturer
}

type countedSnapshot struct {
	connector.RangeSnapshot
	rows *atomic.Int64
}

func countRows(count *atomic.Int64, rows warehouse.Reader) warehouse.Reader {
	return warehouse.Digesting(rows, func(_ string, n int64) error { count.Add(n); return nil })
}

func (d counted) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	rows, err := d.databaseWithRanges.Capture(ctx, q)
	if err != nil {
		return nil, err
	}
	return countRows(d.rows, rows), nil
}

func (d counted) CaptureRanges(ctx context.Context, q connector.Query, cursor int) (connector.RangeSnapshot, error) {
	snapshot, err := d.databaseWithRanges.CaptureRanges(ctx, q, cursor)
	return countedSnapshot{snapshot, d.rows}, err
}

func (s countedSnapshot) Read(ctx context.Context, ranges []connector.Range) (warehouse.Reader, error) {
	rows, err := s.RangeSnapshot.Read(ctx, ranges)
	if err != nil {
		return nil, err
	}
	return countRows(s.rows, rows), nil
}

// counting makes the connection db one that counts the rows which its captures read.
func (f *fixture) counting(kind connector.Kind, address string) *atomic.Int64 {
	rows, open := &atomic.Int64{}, kind.Open
	kind.Name, kind.Open = "counted", func(s connector.Settings) (connector.Driver, error) {
		driver, err := open(s)
		if err != nil {
			return nil, err
		}
		return counted{driver.(databaseWithRanges), rows}, nil
	}
	f.switchTo(kind, address, f.source)
	return rows
}

var eventLog = connector.Capture{Name: "log", Query: "SELECT id, v FROM events", Mode: connector.Append, Cursor: "id"}

func (f *fixture) startLog(capture connector.Capture, rows string) {
	f.do("CREATE TABLE events (id int, v varchar(9)); INSERT INTO events VALUES " + rows)
	f.exposeAll()
	f.capture(capture)
	f.build("log")
}

// logAfter changes the source a day later, runs the capture, and checks that it has exactly the rows in want.
func (f *fixture) logAfter(statements, want string) catalog.Run {
	f.t.Helper()
	f.Clock.Advance(day)
	if statements != "" {
		f.do(statements)
	}
	run := f.build("log")
	assert.ElementsMatch(f.t, strings.Fields(want), f.QueryText("SELECT id, v FROM log"), statements)
	return run
}

func checkCursor(f *fixture) {
	f.startLog(eventLog, "(5, 'a'), (7, 'a')")
	want := "5|a 7|a"
	for _, step := range []struct{ change, adds string }{
		{"INSERT INTO events VALUES (7, 'tie'), (6, 'late'), (NULL, 'null')", "7|tie 6|late NULL|null"},
		{"INSERT INTO events VALUES (7, 'a'), (NULL, 'null'), (NULL, NULL), (NULL, '')", "7|a NULL|null NULL|NULL NULL|"},
		{"DELETE FROM events WHERE id = 5; INSERT INTO events VALUES (4, 'swapped')", "4|swapped"},
		{"DELETE FROM events; INSERT INTO events VALUES (4, 'again')", "4|again"},
		{"INSERT INTO events VALUES (1, 'again'), (5, 'again'), (6, 'late')", "1|again 5|again"},
	} {
		want += " " + step.adds
		f.logAfter(step.change, want)
	}
	assert.False(f.t, f.logAfter("", want).Changed)
	f.do("UPDATE events SET v = 'changed' WHERE id = 1")
	f.buildFails("log", "1 of the new rows have the id of a captured row")
	meant := eventLog
	meant.AppendChanges = true
	f.capture(meant)
	f.logAfter("", want+" 1|changed")
}

func TestACursorMissesNoRowAndRepeatsNone(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) { checkCursor(f) })
}

func TestACursorMissesNoRowOfOtherSources(t *testing.T) {
	f := embedded(t)
	f.switchToSQLite() // It has no checksums, like any driver that is only a Capturer.
	checkCursor(f)
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := newFixture(t, catalogtest.New(t))
		f.switchToMySQL(server)
		checkCursor(f)
	})
}

// checkRanges takes a table events of 5,000 rows, whose ids are even and whose times follow them.
func checkRanges(f *fixture, read *atomic.Int64) {
	f.exposeAll()
	names := []string{"id", "at", "amount"}
	for _, cursor := range names {
		f.capture(connector.Capture{
			Name: "by_" + cursor, Query: "SELECT * FROM events", Mode: connector.Append, Cursor: cursor, AppendChanges: true,
		})
	}
	for _, step := range []struct {
		change, rows string
		most         int64
	}{
		{"SELECT 1", "5000", 5000},
		{"SELECT 1", "5000", 0},
		{"INSERT INTO events VALUES (10002, '2026-02-01', 2500.5, 1)", "5001", 1},
		{"DELETE FROM events WHERE id = 4000; INSERT INTO events VALUES (4001, '2026-01-02 09:20:01', 1000.25, 1)", "5002", 600},
		{"UPDATE events SET weight = 1.0000001 WHERE id = 10", "5003", 600},
	} {
		f.do(step.change)
		for _, cursor := range names {
			f.build("by_" + cursor)
			assert.LessOrEqual(f.t, read.Swap(0), step.most, "%s, by %s", step.change, cursor)
			assert.Equal(f.t, []string{step.rows}, f.QueryText("SELECT count(*) FROM by_"+cursor))
		}
	}
}

func TestOnlyTheRangesThatDifferAreReadAgain(t *testing.T) {
	f := embedded(t)
	f.do(`CREATE TABLE events (id int, at timestamptz, amount numeric(9,2), weight real); INSERT INTO events
		SELECT 2 * n, '2026-01-01Z'::timestamptz + n * interval '1 minute', n / 2.0, 1 FROM generate_series(1, 5000) AS n`)
	checkRanges(f, f.counting(postgres.Kind(), f.line.URL))
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := newFixture(t, catalogtest.New(t))
		name := sourcetest.CreateDatabase(t, sourcetest.MySQLPool(t, server, "", ""))
		f.source, server.Path = sourcetest.MySQLPool(t, server, name, "multiStatements=true"), "/"+name
		f.do(`CREATE TABLE events (id int, at datetime, amount decimal(9,2), weight float); INSERT INTO events
			WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n < 99),
				r (n) AS (SELECT a.n * 100 + b.n + 1 FROM d AS a, d AS b WHERE a.n < 50)
			SELECT 2 * n, TIMESTAMP '2026-01-01 00:00:00' + INTERVAL n MINUTE, n / 2, 1 FROM r`)
		checkRanges(f, f.counting(mysql.Kind(), server.String()))
	})
}

// MySQL orders a zero date first, and Vintage reads it as NULL.
func TestARowThatTheSourcePutsInAnotherRangeIsNotLost(t *testing.T) {
	t.Parallel()
	sourcetest.EachMySQL(t, func(t *testing.T, server url.URL) {
		f := newFixture(t, catalogtest.New(t))
		f.switchToMySQL(server)
		f.do("CREATE TABLE events (id int, v date); INSERT INTO events VALUES (1, '2026-01-01')")
		f.exposeAll()
		f.capture(connector.Capture{Name: "log", Query: eventLog.Query, Mode: connector.Merge, Key: []string{"id"}, Cursor: "v"})
		f.build("log")
		f.logAfter("SET sql_mode = ''; INSERT INTO events VALUES (2, '0000-00-00')", "1|2026-01-01 2|NULL")
		f.logAfter("INSERT INTO events VALUES (3, NULL)", "1|2026-01-01 2|NULL 3|NULL")
	})
}

func TestTrimmedRowsStayAwayAndLateOnesAmongThemArrive(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		capture := eventLog
		capture.KeepRows = catalog.Duration(day + day/2)
		f.startLog(capture, "(1, 'a'), (3, 'a'), (NULL, 'a')")
		f.logAfter("INSERT INTO events VALUES (3, 'a')", "1|a 3|a NULL|a 3|a")
		f.logAfter("", "3|a")
		f.logAfter("INSERT INTO events VALUES (2, 'late'), (1, 'a'), (NULL, 'b')", "2|late 1|a NULL|b")
		capture.Query = "SELECT id, upper(v) AS v FROM events"
		f.capture(capture)
		f.logAfter("INSERT INTO events VALUES (4, 'c')", "2|late 1|a NULL|b 4|C")
		_, err := f.Sweep(t.Context(), f.Admin)
		require.NoError(t, err)
		f.logAfter("INSERT INTO events VALUES (0, 'd')", "4|C 0|D")

		require.NoError(t, f.Delete(t.Context(), f.Admin, catalog.Ref{Name: "log"}))
		_, err = f.Sweep(t.Context(), f.Admin)
		require.NoError(t, err)
		assert.Zero(t, f.physical(), "the fingerprints go with the table")
	})
}

func TestAFailedRunLosesNoRow(t *testing.T) {
	f := embedded(t)
	capture := eventLog
	capture.MaxRows = 2
	f.startLog(capture, "(1, 'a'), (5, 'a')")
	f.logAfter("INSERT INTO events VALUES (2, 'a')", "1|a 5|a 2|a")
	f.do("INSERT INTO events VALUES (3, 'a'), (4, 'a'), (6, 'a')")
	f.buildFails("log", "max_rows")
	f.capture(eventLog)

	db := enginetest.Parts(f.Catalog).Meta.DB
	_, err := db.Exec(t.Context(), "CREATE TRIGGER refuse BEFORE INSERT ON vintage_versions BEGIN SELECT RAISE(ABORT, 'no commit'); END")
	require.NoError(t, err)
	f.buildFails("log", "no commit")
	_, err = db.Exec(t.Context(), "DROP TRIGGER refuse")
	require.NoError(t, err)
	f.logAfter("", "1|a 2|a 3|a 4|a 5|a 6|a")
}

func TestAColumnOfTheClockMakesNoRowNew(t *testing.T) {
	f := embedded(t)
	capture := eventLog
	capture.Query, capture.KeepRows = "SELECT id, v, now() AS seen, random() AS luck FROM events", catalog.Duration(day+day/2)
	f.startLog(capture, "(1, 'a'), (3, 'a')")
	f.logAfter("INSERT INTO events VALUES (2, 'late')", "1|a 3|a 2|late")
	f.logAfter("INSERT INTO events VALUES (3, 'tie')", "2|late 3|tie")
	f.logAfter("", "3|tie")
}

func TestAnAppendingCaptureGainsAColumn(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		capture := eventLog
		capture.Query, capture.AppendChanges = "TABLE events", true
		f.startLog(capture, "(1, 'a'), (3, 'a')")
		f.do("ALTER TABLE events ADD COLUMN size float DEFAULT 1.5, ADD COLUMN place bytea; DELETE FROM events WHERE id = 1")
		f.capture(capture)
		f.logAfter("INSERT INTO events VALUES (3, 'tie'), (1, 'again')", "1|a 3|a 3|tie 1|again")
		capture.Query = "SELECT 'x' AS fingerprint, * FROM events"
		f.capture(capture)
		f.logAfter("INSERT INTO events VALUES (3, 'a')", "1|a 3|a 3|tie 1|again 3|a")
		assert.Empty(t, f.logAfter("INSERT INTO events VALUES (3, 'b')", "1|a 3|a 3|tie 1|again 3|a 3|b").Warnings)
		assert.Equal(t, []string{"NULL|a|NULL", "NULL|tie|1.5", "x|a|1.5", "x|b|1.5"},
			f.QueryText("SELECT fingerprint, v, size FROM log WHERE id = 3 ORDER BY captured_at"))
		assert.ErrorContains(t, f.tryCapture(eventLog), "the query must keep")
	})
}

func TestAnEditedQueryLosesNoRowAndRepeatsNone(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		capture := eventLog
		edit := func(query string) {
			capture.Query = query
			f.capture(capture)
		}
		capture.Query, capture.AppendChanges = "SELECT id, v, v AS w FROM events WHERE v <> 'south'", true
		f.startLog(capture, "(1, 'north'), (1, 'south'), (2, 'old')")
		edit("SELECT id, v, v AS w FROM events WHERE v <> 'north'")
		f.logAfter("", "1|north 1|south 2|old")
		edit("SELECT id, v, v AS w, length(v) AS size FROM events")
		f.logAfter("DELETE FROM events WHERE id = 2; INSERT INTO events VALUES (2, 'new')", "1|north 1|south 2|old 2|new")
		edit("SELECT id, v, upper(v) AS w, length(v) AS size FROM events")
		run := f.logAfter("INSERT INTO events VALUES (2, 'newer')", "1|north 1|south 2|old 2|new 2|newer")
		assert.Contains(t, strings.Join(run.Warnings, "\n"), "3 of its rows were taken for earlier ones")
		f.logAfter("INSERT INTO events VALUES (1, 'west')", "1|north 1|south 2|old 2|new 2|newer 1|west")
	})
}
