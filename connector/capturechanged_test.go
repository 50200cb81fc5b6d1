package connector_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vintage-data/vintage/connector"
)

func TestAChangedRowIsToldFromANewOneThatTies(t *testing.T) {
	f := embedded(t)
	f.do("CREATE TABLE events (id int, v text PRIMARY KEY, n int); INSERT INTO events VALUES (1, 'a', 0), (1, 'b', 0)")
	f.exposeAll()
	capture := eventLog
	capture.Query = "TABLE events"
	f.capture(capture)
	f.logAfter("", "1|a 1|b")
	f.logAfter("DELETE FROM events WHERE v = 'a'; INSERT INTO events VALUES (1, 'c', 0)", "1|a 1|b 1|c")
	f.do("UPDATE events SET n = 1")
	f.buildFails("log", "2 of the new rows have the id and v")

	f.do("UPDATE events SET n = 0")
	capture.Query = "SELECT *, 1 AS extra FROM events"
	f.capture(capture)
	f.logAfter("", "1|a 1|b 1|c")
	f.do("UPDATE events SET n = 1 WHERE v = 'b'")
	f.buildFails("log", "append_changes")

	totals := connector.Capture{Name: "totals", Mode: connector.Append, Cursor: "id"}
	totals.Query = "SELECT id, v, sum(n) AS n FROM events WHERE v = 'b' GROUP BY id, v"
	f.capture(totals)
	f.build("totals")
	totals.Query = "SELECT id, v, sum(n + 1) AS n FROM events GROUP BY id, v"
	f.capture(totals)
	f.buildFails("totals", "cannot be matched with the captured ones")
}

func TestARowIsKnownByItsKeyWhenItsCursorMoves(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.do("CREATE TABLE events (id int PRIMARY KEY, day int, n int); INSERT INTO events VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30)")
		f.exposeAll()
		for _, c := range []connector.Capture{
			{Name: "keyed", Query: "TABLE events", Cursor: "day", Key: []string{"id"}},
			{Name: "renamed", Query: "SELECT e.id AS number, day, n FROM events AS e", Cursor: "day"},
			{Name: "counted", Query: "SELECT id, n FROM events", Cursor: "id"},
		} {
			c.Mode = connector.Append
			f.capture(c)
			f.build(c.Name)
		}
		f.do("UPDATE events SET n = 2 * n; DELETE FROM events WHERE id = 3")
		f.buildFails("counted", "2 of the new rows have the id of")

		f.do("UPDATE events SET n = n / 2; DELETE FROM events WHERE id = 1; INSERT INTO events VALUES (4, 1, 40)")
		f.build("keyed")
		assert.Empty(t, f.build("renamed").Warnings)
		f.do("UPDATE events SET day = 5 WHERE id = 2")
		f.buildFails("keyed", "1 of the new rows have the id of")
		assert.Contains(t, f.build("renamed").Warnings[0], "1 of the new rows are later states")
		f.do("UPDATE events SET day = 1 WHERE id = 2; INSERT INTO events VALUES (3, 0, 30)")
		f.buildFails("keyed", "1 of the new rows have the id of")
	})
}
