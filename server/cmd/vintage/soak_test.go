package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// soak is two servers on the same stores, of which one at a time is killed.
type soak struct {
	*ledger
	servers [2]atomic.Pointer[soakServer]
	// stop ends the work early, with a failure.
	stop context.CancelCauseFunc

	calls, refusals, reads atomic.Int64
	kills                  int
}

type soakServer struct {
	address string
	end     func(os.Signal) error
	killed  atomic.Bool
}

func (s *soak) startServer(i int) {
	server := &soakServer{}
	server.address, server.end = s.start()
	s.servers[i].Store(server)
}

// try does some work on either server, and tells whether it succeeded. It may fail only because of a kill.
func (s *soak) try(work func(context.Context, *client) error) bool {
	server := s.servers[rand.IntN(2)].Load()
	for server.killed.Load() {
		server = s.servers[rand.IntN(2)].Load()
	}
	c := &client{settings: settings{Server: server.address, Token: s.token, Space: "default"}, console: console{nil, io.Discard, io.Discard}}
	err := work(s.t.Context(), c)
	switch {
	case err == nil:
		s.calls.Add(1)
	case !errors.Is(err, errWrongRows) && (server.killed.Load() || passing.MatchString(err.Error())):
		s.refusals.Add(1)
	default:
		s.stop(err)
	}
	return err == nil
}

// pause tells whether the soak goes on after it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

var errWrongRows = errors.New("a reader was given wrong rows")

// reader asks for a number that never falls, with a count of what is wrong in the rows that it comes from.
func (s *soak) reader(sql string) func(context.Context, *client) error {
	var highest int
	return func(ctx context.Context, c *client) error {
		type answer struct{ Number, Wrong int }
		rows, err := call[[]answer](ctx, c, http.MethodPost, c.inSpace("query"), map[string]string{"sql": sql})
		if err != nil {
			return err
		}
		if len(rows) != 1 || rows[0].Number < highest || rows[0].Wrong != 0 {
			return fmt.Errorf("%w: %+v after %d, by %s", errWrongRows, rows, highest, sql)
		}
		highest = rows[0].Number
		s.reads.Add(1)
		return nil
	}
}

func (s *soak) readers() (readers []func(context.Context, *client) error) {
	notWhole := fmt.Sprintf("abs(count(*) - %d) + abs(count(DISTINCT n) - %[1]d)", batchRows)
	for _, sql := range []string{
		"SELECT batch AS number, " + notWhole + " AS wrong FROM sales GROUP BY batch",
		"SELECT batch AS number, " + notWhole + " AS wrong FROM doubled GROUP BY batch",
		"SELECT max(batch) AS number, " + notWhole + " AS wrong FROM stocked",
		fmt.Sprintf("SELECT count(*) AS number, countIf(n < 0) - countIf(n > %d) AS wrong FROM notes", pairsFrom),
		"SELECT p.batch AS number, p.batch - f.batch AS wrong FROM planned AS p, follower AS f",
		"SELECT count(*) AS number, count(*) - max(n) AS wrong FROM appended",
	} {
		readers = append(readers, s.reader(sql))
	}
	return readers
}

func TestSoak(t *testing.T) {
	if os.Getenv("VINTAGE_TEST_SOAK") == "" {
		t.Skip("set VINTAGE_TEST_SOAK to a length of time, such as 20m")
	}
	length, err := time.ParseDuration(os.Getenv("VINTAGE_TEST_SOAK"))
	require.NoError(t, err)
	s := &soak{ledger: newLedger(t, settings{Catalog: enginetest.PostgresURL(t), Warehouse: enginetest.ClickHouseURL(t)})}
	s.leaseTime = "5s"
	shop := s.openShop()
	s.startServer(0)
	s.startServer(1)

	failing, stop := context.WithCancelCause(t.Context())
	s.stop = stop
	working, cancel := context.WithTimeout(failing, length)
	defer cancel()
	var workers sync.WaitGroup
	for _, work := range append(s.kindsOfWork(), s.readers()...) {
		workers.Go(func() {
			for pause(working, rand.N(time.Second)) {
				s.try(work)
			}
		})
	}
	workers.Go(func() { shop.comeAndGo(working, failing) })
	random := rand.New(rand.NewPCG(uint64(numberFrom(t, "VINTAGE_TEST_SEED", "1")), 0))
	for ; pause(working, time.Duration(5000+random.IntN(20_000))*time.Millisecond); s.kills++ {
		victim := random.IntN(2)
		server := s.servers[victim].Load()
		server.killed.Store(true)
		require.EqualError(t, server.end(os.Kill), "signal: killed")
		s.startServer(victim)
	}
	workers.Wait()
	require.NoError(t, context.Cause(failing))

	shop.check()
	for i := range s.servers {
		require.NoError(t, s.servers[i].Load().end(syscall.SIGTERM))
	}
	s.restartAndCheck()
	t.Logf("%s: %d kills, %d calls answered and %d cut short, %d of the answers checked reads, %d records, %d releases verified",
		length, s.kills, s.calls.Load(), s.refusals.Load(), s.reads.Load(), len(s.notes)+2*len(s.pairs), s.verified)
	shop.logFigures()
}
