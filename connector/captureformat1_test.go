package connector_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// asFormat1 leaves a capture that has trimmed the ids 1 and 3 and holds 7, as storage format 1 stored it: with
// padding, with no state, and with the cursor that it had reached.
func (f *fixture) asFormat1(reached string, retention catalog.Duration) {
	capture := eventLog
	capture.KeepRows, capture.Retention = catalog.Duration(2*day+day/2), retention
	f.startLog(capture, "(1, 'a   '), (3, 'a   ')")
	f.Clock.Advance(3 * day)
	f.do("INSERT INTO events VALUES (7, 'a   ')")
	f.build("log")
	f.Clock.Advance(day / 4)
	_, err := f.Sweep(f.t.Context(), f.Admin)
	require.NoError(f.t, err)
	for _, statement := range []string{
		"DELETE FROM vintage_capture_states", `UPDATE vintage_captures SET cursor_column = 'id', cursor_value = '"` + reached + `"'`,
	} {
		_, err := enginetest.Parts(f.Catalog).Meta.DB.Exec(f.t.Context(), statement)
		require.NoError(f.t, err)
	}
	f.do("ALTER TABLE events ALTER v TYPE char(4); INSERT INTO events VALUES (7, 'tie'), (6, 'late'), (NULL, 'null')")
}

func (f *fixture) logHas(want ...string) {
	f.t.Helper()
	f.build("log")
	require.ElementsMatch(f.t, want, f.QueryText("SELECT id, v FROM log"))
}

func TestACaptureOfFormat1GetsItsMissedRowsButNotItsTrimmedOnes(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.asFormat1("7", 0)
		f.do("INSERT INTO events VALUES (2, 'late')")
		f.logHas("7|a   ", "7|tie", "6|late", "NULL|null", "2|late")
		f.do("INSERT INTO events VALUES (7, 'more'), (1, 'more')")
		f.logHas("7|a   ", "7|tie", "6|late", "NULL|null", "2|late", "7|more", "1|more")
	})
}

func TestWithoutItsOlderVersionsFormat1sCursorTellsWhatWasTrimmed(t *testing.T) {
	f := embedded(t)
	f.asFormat1("3", catalog.Duration(day/24))
	f.logHas("7|a   ", "7|tie", "6|late", "NULL|null")
	f.do("INSERT INTO events VALUES (2, 'late')")
	f.logHas("7|a   ", "7|tie", "6|late", "NULL|null", "2|late")
}
