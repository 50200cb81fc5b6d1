package clickhouse_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
)

func TestSupersededRowsAreNotReadAndOuterJoinsGiveNull(t *testing.T) {
	s := open(t)
	s.Do("CREATE TABLE states (id Int64, n Int64) ENGINE = ReplacingMergeTree ORDER BY id", "SYSTEM STOP MERGES states",
		"INSERT INTO states VALUES (1, 10)", "INSERT INTO states VALUES (1, 30)",
		"CREATE TABLE plain ENGINE = MergeTree ORDER BY id AS SELECT toInt64(2) AS id",
		"CREATE VIEW viewed AS SELECT * FROM states", "CREATE TABLE merged AS states ENGINE = Merge(currentDatabase(), '^states$')",
		"CREATE VIEW filled AS SELECT p.id AS id, s.n AS n FROM plain AS p LEFT JOIN states AS s ON s.id = p.id",
		"CREATE VIEW tuned AS SELECT id, hostName() = '' AS odd FROM plain SETTINGS max_threads = 1")
	const outer = "SELECT p.id, o.id FROM plain AS p LEFT JOIN plain AS o ON o.id = p.id + 1"
	account := func(settings string) sourcetest.Source {
		return s.With(connector.Settings{DB: sourcetest.Pool(t, "clickhouse", s.Settings.URL+"?"+settings)})
	}
	for _, s := range []sourcetest.Source{s, account("readonly=1&final=1&join_use_nulls=1")} {
		for _, table := range []string{"states", "viewed", "merged"} {
			assert.Equal(t, []string{"1|30"}, s.Read(s.Whole(table)), table)
		}
		assert.Empty(t, s.Where("states", "n", "=", "10"))
		_, rows := s.Capture("SELECT sum(n) FROM states")
		assert.Equal(t, []string{"30"}, rows)
		_, rows = s.Capture(outer)
		assert.Equal(t, []string{"2|NULL"}, rows)
	}
	assert.Equal(t, []string{"2|0"}, s.Read(s.Whole("filled")), "a view has the values that its author defined")
	assert.Equal(t, []string{"2|0"}, s.Read(s.Whole("tuned")), "a view need not be fit for a capture")

	locked := account("readonly=1")
	assert.Equal(t, []string{"2"}, locked.Read(s.Whole("plain")))
	for _, table := range []string{"states", "viewed", "merged"} {
		assert.ErrorContains(t, locked.Fail(s.Whole(table)), "give it final = 1", table)
	}
	_, err := locked.Start(t.Context(), outer)
	assert.ErrorContains(t, err, "give it join_use_nulls = 1")
}
