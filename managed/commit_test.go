package managed_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
)

// together starts the writes in order while the space is locked, so that they all wait for one
// transaction. Meanwhile runs just before the lock is given up.
func (f *fixture) together(meanwhile func(), writes ...func() error) []error {
	errs := make([]error, len(writes))
	var running sync.WaitGroup
	require.NoError(f.t, enginetest.Parts(f.Catalog).Meta.Lock(f.t.Context(), "default", func(context.Context) error {
		for i, write := range writes {
			running.Go(func() { errs[i] = write() })
			f.untilWaiting(i + 1)
		}
		meanwhile()
		return nil
	}))
	running.Wait()
	return errs
}

func (f *fixture) untilWaiting(count int) {
	require.Eventually(f.t, func() bool { return f.m.Waiting() == count }, time.Minute, time.Millisecond)
}

func (f *fixture) version() int {
	table, err := f.Table(f.t.Context(), f.Admin, stops)
	require.NoError(f.t, err)
	return table.Version
}

func (f *fixture) adding(ctx context.Context, stop, key string) func() error {
	return func() error {
		_, err := f.m.Add(ctx, operator, stops, managed.Addition{Values: managed.Values{"stop_id": stop}, IdempotencyKey: key})
		return err
	}
}

func TestWaitingWritesCommitTogetherAndFailAlone(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		a, b := f.add(managed.Values{"stop_id": "a", "benches": 1}), f.add(managed.Values{"stop_id": "b", "benches": 2})
		rename := func(r managed.Record, base int, to string) func() error {
			return func() error {
				_, err := f.m.Edit(ctx, operator, stops, r.ID, managed.Edit{BaseRevision: base, Values: managed.Values{"stop_id": to}, Merge: true})
				return err
			}
		}
		before := f.version()
		errs := f.together(func() {},
			rename(a, 1, "spare"), rename(b, 1, "a"), rename(a, 2, "b"), f.adding(ctx, "spare", "k"), f.adding(ctx, "spare", "k"),
			f.adding(ctx, "spare", ""), rename(b, 1, "c"), f.adding(ctx, "\xff", ""),
			func() error { _, err := f.m.Add(ctx, f.Member, stops, managed.Addition{}); return err },
		)
		for i, want := range []error{nil, nil, nil, nil, nil, catalog.ErrConflict, catalog.ErrConflict, catalog.ErrInvalid, catalog.ErrForbidden} {
			require.ErrorIs(t, errs[i], want, "write %d", i)
		}
		require.Equal(t, before+1, f.version())
		require.Equal(t, []string{"a|2|NULL", "b|1|NULL", "spare|NULL|NULL"}, f.rows())
		require.ErrorIs(t, f.adding(ctx, "b", "")(), catalog.ErrConflict)
	})
}

func TestEachWriterOfABatchHasItsOwnAccessChecked(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, d := t.Context(), stopsDeclaration()
		d.Name, d.Private = "secrets", true
		f.declare(d)
		ref := catalog.Ref{Name: d.Name}
		stranger, nobody, named := operator, operator, surveyor
		stranger.Spaces, nobody.ID, named.ID = nil, "", "named"
		writers := []access.Principal{operator, surveyor, stranger, nobody, named, f.Admin}
		expect := func(want ...error) {
			t.Helper()
			var writes []func() error
			for _, who := range writers {
				writes = append(writes, func() error {
					group := slices.Concat(who.Groups, []string{"ops"})[0]
					_, err := f.m.Add(ctx, who, ref, managed.Addition{Group: group, Values: managed.Values{"stop_id": rand.Text()}})
					return err
				})
			}
			for i, err := range f.together(func() {}, writes...) {
				require.ErrorIs(t, err, want[i], "writer %d", i)
			}
		}
		grant := func(g access.Grant) { require.NoError(t, f.Grant(ctx, f.Admin, catalog.KindTable, ref, g)) }
		unseen, forbidden := catalog.ErrNotFound, catalog.ErrForbidden

		grant(access.Grant{Group: "ops", Level: access.Read})
		grant(access.Grant{User: "named", Level: access.Read})
		expect(nil, unseen, unseen, forbidden, nil, nil)
		grant(access.Grant{Group: "ops"})
		expect(unseen, unseen, unseen, forbidden, nil, nil)
		grant(access.Grant{Space: true, Level: access.Read})
		expect(nil, nil, unseen, forbidden, nil, nil)
		_, err := f.Restrict(ctx, f.Admin, ref, true)
		require.NoError(t, err)
		expect(unseen, unseen, unseen, forbidden, nil, nil)
	})
}

func TestBusyTableFollowsWhatOtherProcessesDo(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		defer f.m.KeepBusy("stops")()
		ctx, other := t.Context(), f.another()
		f.add(managed.Values{"stop_id": "a"})
		other.add(managed.Values{"stop_id": "b"})
		f.add(managed.Values{"stop_id": "c"})
		require.ErrorIs(t, f.adding(ctx, "b", "")(), catalog.ErrConflict)

		_, err := other.SetEnabled(ctx, f.Admin, stops, false)
		require.NoError(t, err)
		require.ErrorContains(t, f.adding(ctx, "d", "")(), "disabled")
		_, err = other.SetEnabled(ctx, f.Admin, stops, true)
		require.NoError(t, err)
		f.add(managed.Values{"stop_id": "d"})

		d := stopsDeclaration()
		d.Writers = []string{"field"}
		other.declare(d)
		require.ErrorIs(t, f.adding(ctx, "e", "")(), catalog.ErrForbidden)
		require.EqualValues(t, 4, f.state().Records)
		require.Len(t, f.rows(), 4)
	})
}

func TestCallerWhoGivesUpWritesNothingAndStopsNobody(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		impatient, cancel := context.WithCancel(t.Context())
		defer cancel()
		errs := f.together(func() { cancel(); f.untilWaiting(1) },
			f.adding(impatient, "leader", ""), f.adding(t.Context(), "patient", ""), f.adding(impatient, "follower", ""))
		require.Equal(t, []error{context.Canceled, nil, context.Canceled}, errs)
		require.Equal(t, []string{"patient|NULL|NULL"}, f.rows())
	})
}

func TestFailedTransactionAcknowledgesNoWrite(t *testing.T) {
	f := inMemory(t)
	defer f.m.KeepBusy("stops")()
	_, err := f.Config.DB.ExecContext(t.Context(), "CREATE TRIGGER full_disk BEFORE INSERT ON vintage_versions BEGIN SELECT RAISE(ABORT, 'no room'); END")
	require.NoError(t, err)
	for _, err := range f.together(func() {}, f.adding(t.Context(), "a", ""), f.adding(t.Context(), "b", "")) {
		require.ErrorContains(t, err, "no room")
	}
	require.Zero(t, f.state().Records)

	_, err = f.Config.DB.ExecContext(t.Context(), "DROP TRIGGER full_disk")
	require.NoError(t, err)
	f.add(managed.Values{"stop_id": "b"})
	require.EqualValues(t, 1, f.state().Records)
	require.Equal(t, []string{"b|NULL|NULL"}, f.rows())
}

func TestOfTwoEditsFromOneRevisionOneWins(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		record := f.add(managed.Values{"stop_id": "a"})
		var got [2]managed.Record
		var errs [2]error
		var running sync.WaitGroup
		for i, m := range []*managed.Tables{f.m, f.another().m} {
			running.Go(func() {
				got[i], errs[i] = m.Edit(t.Context(), operator, stops, record.ID, managed.Edit{BaseRevision: 1, Values: managed.Values{"stop_id": "a", "benches": i}})
			})
		}
		running.Wait()
		winner := 0
		if errs[0] != nil {
			winner = 1
		}
		require.NoError(t, errs[winner])
		require.Equal(t, 2, got[winner].Revision)
		require.Equal(t, got[winner], conflict(t, errs[1-winner]).Current)
		require.Equal(t, []string{fmt.Sprintf("a|%d|NULL", winner)}, f.rows())
	})
}

// BenchmarkAdd shows what committing together gains. Each write is durable when it returns.
func BenchmarkAdd(b *testing.B) {
	for _, database := range []struct {
		name string
		open func(testing.TB) *bun.DB
	}{{"sqlite", enginetest.SQLite}, {"postgres", enginetest.Postgres}} {
		for _, writers := range []int{1, 16, 128} {
			b.Run(fmt.Sprintf("%s/writers=%d", database.name, writers), func(b *testing.B) {
				env := catalogtest.Open(b, catalog.Config{DB: database.open(b)})
				m, err := managed.Open(b.Context(), env.Catalog)
				require.NoError(b, err)
				_, err = m.Declare(b.Context(), env.Admin, "", stopsDeclaration(), catalog.SaveOptions{})
				require.NoError(b, err)
				var next atomic.Int64
				var running sync.WaitGroup
				b.ResetTimer()
				for range writers {
					running.Go(func() {
						for n := next.Add(1); n <= int64(b.N); n = next.Add(1) {
							values := managed.Values{"stop_id": strconv.FormatInt(n, 10), "benches": n, "shelter": "open"}
							if _, err := m.Add(b.Context(), operator, stops, managed.Addition{Values: values}); err != nil {
								b.Error(err)
								return
							}
						}
					})
				}
				running.Wait()
				b.StopTimer()
				table, err := env.Table(b.Context(), env.Admin, stops)
				require.NoError(b, err)
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "writes/s")
				b.ReportMetric(float64(b.N)/float64(table.Version-1), "writes/commit")
			})
		}
	}
}

func TestEachWriterOfOneTransactionCountsAsChoosingPrivateRows(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		_, err := f.Load(ctx, f.Admin, catalog.Ref{Name: "pay"}, catalogtest.Rows(t, "id string", "a"), catalog.LoadOptions{Private: true})
		require.NoError(t, err)
		models, err := model.Open(ctx, f.Catalog)
		require.NoError(t, err)
		_, err = models.Save(ctx, f.Admin, "", model.View{
			Name: "picked", Columns: []model.Column{{Name: "id"}},
			Sources: []model.Source{{Table: "stops"}, {Table: "pay", Parent: "stops", Join: model.Inner, Condition: "id = stop_id"}},
		}, catalog.SaveOptions{})
		require.NoError(t, err)
		require.NoError(t, f.Grant(ctx, f.Admin, catalog.KindTable, catalog.Ref{Name: "picked"}, access.Grant{Space: true, Level: access.Read}))

		var writers []access.Principal
		var writes []func() error
		for _, id := range []string{"first", "second", "third"} {
			who := access.Principal{ID: id, Spaces: f.Member.Spaces, Groups: stopsDeclaration().Writers[:1]}
			writers, writes = append(writers, who), append(writes, func() error {
				_, err := f.m.Add(ctx, who, stops, managed.Addition{Values: managed.Values{"stop_id": id}})
				return err
			})
		}
		require.Equal(t, []error{nil, nil, nil}, f.together(func() {}, writes...))
		require.Empty(t, f.QueryText("SELECT * FROM picked"))
		for _, who := range writers {
			_, err := catalog.Select[string](ctx, f.Catalog, who, catalog.Query{SQL: "SELECT * FROM picked"})
			require.ErrorContains(t, err, "one that you have changed since", who.ID)
		}
	})
}
