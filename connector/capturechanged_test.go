package connector_test

import (
	"testing"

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
