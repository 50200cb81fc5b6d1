package sqlserver

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

// FuzzParse holds that what is sent for an approved query reads the same tables, and that no statement
// can follow one, with a semicolon or without.
func FuzzParse(f *testing.F) {
	f.Add("WITH b (n) AS (SELECT TOP (3) n FROM dbo.[a]]x] ORDER BY n) SELECT N'it''s', CAST(n AS decimal(9, 2)) AS \"m\" FROM b JOIN c ON 1 = 1; -- d")
	f.Add("SELECT sum(n) OVER (ORDER BY n), CASE WHEN n IN (SELECT n FROM b) THEN 1.5e0 END FROM a /* c */ CROSS APPLY (SELECT 1 AS k) x UNION SELECT 1, 2")
	f.Fuzz(func(t *testing.T, query string) {
		parsed, err := language.Parse(query)
		if err != nil {
			require.ErrorIs(t, err, warehouse.ErrInvalid)
			return
		}
		for _, sent := range []string{parsed.With + parsed.Body, parsed.Define("vintage_result (c1)") + "SELECT c1 FROM vintage_result"} {
			again, err := language.Parse(sent)
			if err != nil && len(query) > 100 {
				require.ErrorContains(t, err, "nests at most", sent)
				continue
			}
			require.NoError(t, err, sent)
			require.Equal(t, parsed.Tables, again.Tables, sent)
		}
		for _, next := range []string{"DROP TABLE a", "; SELECT 1", "EXEC p", "SHUTDOWN", "WAITFOR DELAY '1:00'"} {
			_, err := language.Parse(query + "\n" + next)
			require.Error(t, err, next)
		}
	})
}
