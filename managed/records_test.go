package managed_test

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

func (f *fixture) withColumns(columns ...managed.Column) {
	f.t.Helper()
	d := stopsDeclaration()
	d.Columns = append(d.Columns[:1], columns...)
	f.declare(d)
}

func TestValuesArriveWhole(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.withColumns(
			managed.Column{Name: "s", Type: "string"}, managed.Column{Name: "i", Type: "integer"}, managed.Column{Name: "f", Type: "float"},
			managed.Column{Name: "b", Type: "boolean"}, managed.Column{Name: "d", Type: "decimal", Scale: 3}, managed.Column{Name: "at", Type: "timestamp"},
		)
		const awkward = "it's \x00 ? \\ \"q\" $1 \u2028 \U0001F600"
		want := []string{
			"a|" + awkward + "|-9223372036854775808|NaN|true|12345678901234567890123456789012345.678|1969-12-31T23:59:59.999999Z",
			"b||9007199254740995|-0|false|-0.001|2026-03-01T08:00:00Z",
			"c|NULL|NULL|5e-324|NULL|NULL|NULL",
		}
		for i, values := range []managed.Values{
			{"stop_id": "a", "s": awkward, "i": math.MinInt64, "f": math.NaN(), "b": true, "d": "12345678901234567890123456789012345.678", "at": time.UnixMicro(-1)},
			{"stop_id": "b", "s": "", "i": json.Number("9007199254740995"), "f": "-0", "b": "false", "d": -0.001, "at": "2026-03-01 09:00+01:00"},
			{"stop_id": "c", "f": math.SmallestNonzeroFloat64},
		} {
			stored, err := f.m.Record(t.Context(), f.Member, stops, f.add(values).ID)
			require.NoError(t, err)
			require.Equal(t, want[i], text(stored.Values))
		}
		require.Equal(t, want, f.rows())
	})
}

func TestDatesReadBackOrAreRefusedAgainstTheirField(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.withColumns(managed.Column{Name: "day", Type: "date"}, managed.Column{Name: "at", Type: "timestamp"})
		var want []string
		for _, day := range []string{"1850-01-01", "1955-04-02", "9999-12-31"} {
			record, err := f.m.Add(t.Context(), operator, stops, managed.Addition{Values: managed.Values{"stop_id": day, "day": day, "at": day}})
			if f.Config.Warehouse.Dialect() == warehouse.ClickHouse && day != "1955-04-02" {
				require.Equal(t, []string{"values.day", "values.at"}, fields(t, err))
				continue
			}
			require.NoError(t, err)
			want = append(want, day+"|"+day+"|"+day+"T00:00:00Z")
			require.Equal(t, want[len(want)-1], text(record.Values))
		}
		require.Equal(t, want, f.rows())
	})
}

func TestEveryBadFieldIsReported(t *testing.T) {
	f := inMemory(t)
	add := func(values managed.Values) error {
		_, err := f.m.Add(t.Context(), operator, stops, managed.Addition{Values: values})
		return err
	}
	require.Equal(t, []string{"values.stop_id", "values.benches", "values.shelter", "values.colour"},
		fields(t, add(managed.Values{"benches": 1.5, "shelter": "Open", "colour": "red"})))
	for _, bad := range []any{"\xff", 7, []string{"a"}, json.RawMessage(`"\ud83d"`), json.RawMessage("\"\xff\""), json.RawMessage(`{}`)} {
		require.Equal(t, []string{"values.stop_id"}, fields(t, add(managed.Values{"stop_id": bad})), "%q", bad)
	}
	require.ErrorIs(t, add(managed.Values{"stop_id": strings.Repeat("x", 1<<20+1)}), catalog.ErrTooLarge)
	require.NoError(t, add(managed.Values{"stop_id": json.RawMessage(`"\ud83d\ude00 \\ud83d"`)}))
	require.Equal(t, []string{"\U0001F600 \\ud83d|NULL|NULL"}, f.rows())
}

func TestHistoryShowsWhatEachRevisionChanged(t *testing.T) {
	f, ctx := inMemory(t), t.Context()
	start := f.Clock.Now()
	first := f.add(managed.Values{"stop_id": "a", "benches": 1})
	f.Clock.Advance(time.Hour)
	second, err := f.m.Edit(ctx, f.Admin, stops, first.ID, managed.Edit{BaseRevision: 1, Values: managed.Values{"stop_id": "a", "shelter": "open"}})
	require.NoError(t, err)
	last := f.retract(second)
	require.True(t, last.Retracted)
	require.False(t, last.CanEdit || last.CanRetract)

	var history []string
	for page := (catalog.Paging{Limit: 1}); ; {
		got, err := f.m.Revisions(ctx, f.Member, stops, first.ID, page)
		require.NoError(t, err)
		r := got.Items[0]
		line := strings.Join([]string{strconv.Itoa(r.Revision), string(r.Action), r.Author, r.Group, r.CreatedAt.Sub(start).String()}, " ")
		for _, c := range r.Changes {
			line += ", " + c.Column + " " + c.From.String() + ">" + c.To.String()
		}
		if history, page.Cursor = append(history, line), got.NextCursor; page.Cursor == "" {
			break
		}
	}
	require.Equal(t, []string{
		"3 retracted operator ops 1h0m0s",
		"2 edited admin ops 1h0m0s, benches 1>NULL, shelter NULL>open",
		"1 added operator ops 0s, stop_id NULL>a, benches NULL>1",
	}, history)

	_, err = f.m.Edit(ctx, operator, stops, first.ID, managed.Edit{BaseRevision: 3, Merge: true})
	require.Equal(t, last, conflict(t, err).Current, "a retraction is final")
	require.NotEqual(t, first.ID, f.add(managed.Values{"stop_id": "a"}).ID)
}

func TestWritingNeedsAnAllowedGroup(t *testing.T) {
	f, ctx := inMemory(t), t.Context()
	add := func(who access.Principal, group string) error {
		_, err := f.m.Add(ctx, who, stops, managed.Addition{Group: group, Values: managed.Values{"stop_id": who.ID + group}})
		return err
	}
	both := access.Principal{ID: "both", Spaces: []string{"default"}, Groups: []string{"ops", "field", "sales"}}
	require.ErrorIs(t, add(f.Member, ""), catalog.ErrForbidden)
	require.ErrorIs(t, add(operator, "field"), catalog.ErrForbidden)
	require.ErrorIs(t, add(both, "sales"), catalog.ErrForbidden)
	require.ErrorIs(t, add(f.Admin, "sales"), catalog.ErrForbidden)
	require.ErrorIs(t, add(access.Principal{}, "ops"), catalog.ErrForbidden)
	require.Equal(t, []string{"group"}, fields(t, add(both, "")))
	require.NoError(t, add(both, "field"))

	record := f.add(managed.Values{"stop_id": "a"})
	may := func(who access.Principal, want bool) {
		t.Helper()
		seen, err := f.m.Record(ctx, who, stops, record.ID)
		require.NoError(t, err)
		require.Equal(t, []bool{want, want}, []bool{seen.CanEdit, seen.CanRetract})
		if _, err = f.m.Edit(ctx, who, stops, record.ID, managed.Edit{BaseRevision: seen.Revision, Merge: true}); want {
			require.NoError(t, err)
			return
		}
		require.ErrorIs(t, err, catalog.ErrForbidden)
		_, err = f.m.Retract(ctx, who, stops, record.ID, managed.Retraction{BaseRevision: seen.Revision})
		require.ErrorIs(t, err, catalog.ErrForbidden)
	}
	may(both, true)
	may(surveyor, false)
	d := stopsDeclaration()
	d.Writers = []string{"field"}
	f.declare(d)
	may(operator, false)
	may(f.Admin, false)
}

func TestRecordsAreBehindTheTablesWall(t *testing.T) {
	f, ctx := inMemory(t), t.Context()
	id := f.add(managed.Values{"stop_id": "a"}).ID
	// An administrator sees a restricted table, and still has to be named on it.
	who := access.Principal{ID: "deputy", Admin: true}
	calls := func() []error {
		_, table := f.m.Table(ctx, who, stops)
		_, list := f.m.Records(ctx, who, stops, catalog.Paging{})
		_, record := f.m.Record(ctx, who, stops, id)
		_, history := f.m.Revisions(ctx, who, stops, id, catalog.Paging{})
		_, edit := f.m.Edit(ctx, who, stops, id, managed.Edit{BaseRevision: 1, Merge: true})
		_, imported := f.m.Import(ctx, who, stops, strings.NewReader("stop_id\nb\n"), managed.ImportOptions{Group: "ops"})
		return []error{table, list, record, history, edit, imported}
	}
	_, err := f.Restrict(ctx, f.Admin, stops, true)
	require.NoError(t, err)
	for i, err := range calls() {
		require.ErrorIs(t, err, catalog.ErrForbidden, "call %d", i)
	}
	require.NoError(t, f.Grant(ctx, f.Admin, catalog.KindTable, stops, access.Grant{User: who.ID, Level: access.Read}))
	for i, err := range calls() {
		require.NoError(t, err, "call %d", i)
	}
	_, err = f.Trash(ctx, f.Admin, stops)
	require.NoError(t, err)
	for i, err := range calls() {
		require.ErrorContains(t, err, "in the trash", "call %d", i)
	}
}

func TestPagesStayRightUnderWrites(t *testing.T) {
	f := inMemory(t)
	records := map[string]managed.Record{}
	for _, id := range []string{"e", "d", "c", "b"} {
		records[id] = f.add(managed.Values{"stop_id": id})
	}
	first, err := f.m.Records(t.Context(), f.Member, stops, catalog.Paging{Limit: 2})
	require.NoError(t, err)
	f.edit(records["e"], managed.Values{"stop_id": "z"})
	f.retract(records["d"])
	f.edit(records["b"], managed.Values{"benches": 1})
	f.add(managed.Values{"stop_id": "a"})
	rest, err := f.m.Records(t.Context(), f.Member, stops, catalog.Paging{Cursor: first.NextCursor})
	require.NoError(t, err)
	var seen []string
	for _, r := range append(first.Items, rest.Items...) {
		seen = append(seen, r.Values.Get("stop_id").String())
	}
	require.Equal(t, []string{"e", "d", "c", "b", "a"}, seen)
}

func TestRetriedWriteHappensOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, other := t.Context(), f.another()
		addition := managed.Addition{Values: managed.Values{"stop_id": "a"}, IdempotencyKey: "one"}
		edit := managed.Edit{BaseRevision: 1, Values: managed.Values{"stop_id": "b"}, IdempotencyKey: "two"}
		var outcomes [2][3]managed.Record
		for i, m := range []*managed.Tables{f.m, other.m} {
			var err error
			got := &outcomes[i]
			got[0], err = m.Add(ctx, operator, stops, addition)
			require.NoError(t, err)
			got[1], err = m.Edit(ctx, operator, stops, got[0].ID, edit)
			require.NoError(t, err)
			got[2], err = m.Retract(ctx, operator, stops, got[0].ID, managed.Retraction{BaseRevision: 2, IdempotencyKey: "three"})
			require.NoError(t, err)
		}
		require.Equal(t, outcomes[0], outcomes[1])
		require.EqualValues(t, 3, f.state().Unshipped)

		addition.Values["benches"] = 1
		_, err := f.m.Add(ctx, operator, stops, addition)
		require.ErrorContains(t, conflict(t, err), "was used for another request")
		_, err = f.m.Add(ctx, surveyor, stops, addition)
		require.NoError(t, err, "each caller has keys of their own")
	})
}
