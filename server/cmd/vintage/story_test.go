package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

func pairingFlags(t *testing.T, p enginetest.Pairing) (flags []string) {
	if p.Postgres {
		flags = append(flags, "--catalog", enginetest.PostgresURL(t))
	}
	if p.ClickHouse {
		flags = append(flags, "--warehouse", enginetest.ClickHouseURL(t))
	}
	return flags
}

func TestChinookGivesTheSameRowsOnEveryPairing(t *testing.T) {
	t.Parallel()
	var first []string
	for _, p := range []enginetest.Pairing{{}, {Postgres: true}, {ClickHouse: true}, {Postgres: true, ClickHouse: true}} {
		t.Run(p.String(), func(t *testing.T) {
			rows := chinookStory(t, newShell(t, pairingFlags(t, p)...))
			if first == nil {
				first = rows
			}
			require.Equal(t, first, rows)
		})
	}
}

// chinookStory returns every row of every built table, as released and as they end up.
func chinookStory(t *testing.T, sh *shell) (rows []string) {
	data := enginetest.Shared(t, "data/chinook") + "/"
	for table, file := range map[string]string{"invoice_line": "InvoiceLine", "invoice": "Invoice", "track": "Track", "genre": "Genre"} {
		sh.ok("import", table, data+file+".csv")
	}
	sh.ok("apply", enginetest.Shared(t, "examples/chinook.yaml"))
	sh.ok("build")
	sh.ok("release", "music_sales", "--label", "r1")

	const total = "SELECT sum(revenue) FROM sales"
	require.Equal(t, revenueByGenre(t, data), sh.csv("SELECT genre, revenue FROM revenue_by_genre ORDER BY revenue DESC, genre"))
	require.Equal(t, []string{"2328.60"}, sh.csv(total))

	content, err := os.ReadFile(data + "InvoiceLine.csv")
	require.NoError(t, err)
	lines := strings.SplitAfter(string(content), "\n")
	sh.ok("import", "invoice_line", sh.file("half.csv", strings.Join(lines[:len(lines)/2], "")))
	sh.ok("build")
	require.NotEqual(t, []string{"2328.60"}, sh.csv(total))
	require.Equal(t, []string{"2328.60"}, sh.csv(total, "--release", "music_sales@r1"))

	for _, sql := range []string{
		"SELECT * FROM sales ORDER BY line_id",
		"SELECT * FROM revenue_by_genre ORDER BY genre",
		"SELECT * FROM genre_share ORDER BY genre",
	} {
		rows = append(rows, sh.csv(sql)...)
		rows = append(rows, sh.csv(sql, "--release", "music_sales@r1")...)
	}
	return rows
}

// revenueByGenre is the published answer, which SQLite computed.
func revenueByGenre(t *testing.T, data string) (lines []string) {
	content, err := os.ReadFile(data + "expected.json")
	require.NoError(t, err)
	var expected struct{ Queries []struct{ Rows [][]any } }
	require.NoError(t, json.Unmarshal(content, &expected))
	for _, row := range expected.Queries[1].Rows {
		lines = append(lines, fmt.Sprintf("%s,%.2f", row[0], row[1]))
	}
	require.Len(t, lines, 24)
	return lines
}
