package connector_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
)

// writer is a transaction at the source. Each has rows of its own, so that none waits for another.
type writer struct {
	tx    *sql.Tx
	owner int
}

// randomChange returns a statement that changes one writer's rows.
func randomChange(random *rand.Rand, owner int) string {
	insert := func(position string) string {
		return fmt.Sprintf("INSERT INTO events (owner, position, v) SELECT %d, %s, %d FROM generate_series(1, %d)",
			owner, position, random.IntN(2), 1+random.IntN(3))
	}
	some := fmt.Sprintf(" WHERE id IN (SELECT id FROM events WHERE owner = %d ORDER BY md5(id || '%d') LIMIT 2)", owner, random.Int())
	statements := []string{
		insert("nextval('counter')"), insert("nextval('counter')"), insert("(SELECT max(position) FROM events)"), insert("NULL"),
		insert(fmt.Sprint(random.IntN(900))),
		"SELECT setval('counter', 1); " + insert("nextval('counter')"),
		"UPDATE events SET v = 1 - v" + some,
		"UPDATE events SET position = nextval('counter')" + some,
		"DELETE FROM events" + some,
		// A purge and a late row leave the count as it was.
		fmt.Sprintf("WITH purged AS (DELETE FROM events%s RETURNING position) "+
			"INSERT INTO events (owner, position, v) SELECT %d, position, 2 FROM purged", some, owner),
	}
	return statements[random.IntN(len(statements))]
}

func (f *fixture) sourceRows(columns string) (lines []string) {
	rows, err := f.source.QueryContext(f.t.Context(), "SELECT array_to_string(ARRAY["+columns+"], '|', 'NULL') FROM events")
	require.NoError(f.t, err)
	defer rows.Close()
	for rows.Next() {
		var line string
		require.NoError(f.t, rows.Scan(&line))
		lines = append(lines, line)
	}
	require.NoError(f.t, rows.Err())
	return lines
}

// surplus returns the rows of a that b lacks, each as many times.
func surplus(a, b []string) (rows []string) {
	count := map[string]int{}
	for _, row := range b {
		count[row]++
	}
	for _, row := range a {
		if count[row]--; count[row] < 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

func TestCapturesAgreeWithTheirSourceUnderOverlappingTransactions(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const seed, rounds, keptRounds = 23, 7, 2
		ctx, random := t.Context(), rand.New(rand.NewPCG(seed, uint64(len(t.Name()))))
		f.do(`CREATE SEQUENCE counter; CREATE TABLE events (id serial, owner int, position bigint, v int);
			INSERT INTO events (owner, position, v) SELECT n % 3, nextval('counter'), 0 FROM generate_series(1, 900) AS n`)
		f.exposeAll()
		const keyed = "SELECT id, position, v FROM events"
		captures := []connector.Capture{
			{Name: "appended", Query: "SELECT position, v FROM events", Mode: connector.Append},
			{Name: "trimmed", Query: keyed, Mode: connector.Append, KeepRows: catalog.Duration(keptRounds*day - time.Hour)},
			{Name: "merged", Query: keyed, Mode: connector.Merge, Key: []string{"id"}},
			{Name: "history", Query: keyed, Mode: connector.History, Key: []string{"id"}},
		}
		for _, c := range captures {
			c.Cursor, c.AppendChanges = "position", c.Mode == connector.Append
			f.capture(c)
		}
		writers := []*writer{{owner: 0}, {owner: 1}, {owner: 2}}
		var appended, forgettable []string
		var states, added [][]string
		var times []time.Time
		same := func(want []string, sql string) {
			got := f.QueryText(sql)
			require.Empty(t, surplus(want, got), "missing from %s, in round %d", sql, len(states))
			require.Empty(t, surplus(got, want), "too many in %s, in round %d", sql, len(states))
		}
		for round := range rounds {
			for range 12 {
				w, err := writers[random.IntN(len(writers))], error(nil)
				if w.tx == nil {
					w.tx, err = f.source.BeginTx(ctx, nil)
					require.NoError(t, err)
				}
				_, err = w.tx.ExecContext(ctx, randomChange(random, w.owner))
				require.NoError(t, err)
				switch random.IntN(8) {
				case 0, 1, 2:
					err, w.tx = w.tx.Commit(), nil
				case 3:
					err, w.tx = w.tx.Rollback(), nil
				}
				require.NoError(t, err)
			}
			now := f.sourceRows("id, position, v")
			states, times = append(states, now), append(times, f.Clock.Now())
			for _, c := range captures {
				f.build(c.Name)
			}

			appended = append(appended, surplus(f.sourceRows("position, v"), appended)...)
			same(appended, "SELECT position, v FROM appended")
			// A row is new unless the capture holds it, or the source has had it ever since it was trimmed.
			added = append(added, surplus(now, slices.Concat(forgettable, slices.Concat(added[max(0, round-keptRounds):]...))))
			kept := slices.Concat(added[max(0, round+1-keptRounds):]...)
			forgettable = surplus(now, kept)
			same(kept, "SELECT id, position, v FROM trimmed")
			same(now, "SELECT * FROM merged")
			same(now, "SELECT id, position, v FROM history WHERE valid_to IS NULL")
			f.Clock.Advance(day)
		}
		for i, at := range times {
			same(states[i], fmt.Sprintf("SELECT id, position, v FROM history WHERE valid_from <= '%[1]s' AND "+
				"(valid_to IS NULL OR valid_to > '%[1]s')", at.UTC().Format(time.DateTime)))
		}
	})
}
