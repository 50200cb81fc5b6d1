package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/vintage-data/vintage/server/client"
)

// soak is two servers on the same stores, of which one at a time is killed.
type soak struct {
	*ledger
	tally
	servers [2]atomic.Pointer[soakServer]
	// stop ends the work early, with a failure.
	stop context.CancelCauseFunc

	reads atomic.Int64
	kills int
}

type soakServer struct {
	address string
	end     func(os.Signal) error
	killed  atomic.Bool
}

func (s *soak) startServer(i int) {
	address, end := s.start()
	s.servers[i].Store(&soakServer{address: address, end: end})
}

// passing are the failures that the other server's death may rightly cause.
var passing = regexp.MustCompile(`lost its lease|was interrupted`)

// try does some work on either server, and tells whether it succeeded. It may fail only because of a kill.
func (s *soak) try(work func(*caller) error) bool {
	server := s.servers[rand.IntN(2)].Load()
	for server.killed.Load() {
		server = s.servers[rand.IntN(2)].Load()
	}
	err := work(newCaller(s.t.Context(), server.address, s.token))
	if err != nil && (!server.killed.Load() || !unanswered(err)) && !passing.MatchString(err.Error()) {
		s.stop(err)
	}
	return err == nil
}

// follow takes a path's steps, and checks each. It goes on with a check until that is answered, unless something fails.
func (s *soak) follow(working, failing context.Context, p *writePath) {
	for pause(working, rand.N(2*time.Second)) {
		name, began := p.next().name, time.Now()
		if s.try(p.step) {
			s.acknowledged(name, began)
		} else {
			s.cut(name)
			pause(failing, 2*time.Second) // PostgreSQL may still be committing what the dead server sent.
		}
		check := func(c *caller) error {
			tookEffect, err := s.check(p, c)
			if tookEffect {
				s.tookEffect(name)
			}
			return err
		}
		for !s.try(check) && failing.Err() == nil {
			pause(failing, 100*time.Millisecond)
		}
	}
}

// reader asks for a number that never falls, with a count of what is wrong in the rows that it comes from.
func (s *soak) reader(sql string) func(*caller) error {
	var highest int
	return func(c *caller) error {
		type answer struct{ Number, Wrong int }
		rows, err := api.Select[answer](c.ctx, c.api, api.Query{SQL: sql})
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

func (s *soak) readers() (readers []func(*caller) error) {
	notWhole := fmt.Sprintf("abs(count(*) - %d) + abs(count(DISTINCT n) - %[1]d)", batchRows)
	for _, sql := range []string{
		"SELECT step AS number, " + notWhole + " AS wrong FROM sales GROUP BY step",
		"SELECT step AS number, " + notWhole + " AS wrong FROM copied GROUP BY step",
		"SELECT max(step) AS number, " + notWhole + " AS wrong FROM stocked",
		"SELECT count(*) AS number, count(*) % 2 AS wrong FROM pairs",
		"SELECT 0 AS number, p.step - f.step AS wrong FROM planned AS p, follower AS f",
		"SELECT count(*) AS number, count(*) - max(n) - 1 AS wrong FROM appended",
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
	s := &soak{ledger: newLedger(t, placeOnServers(t))}
	s.leaseTime = "5s"
	address, end := s.prepare()
	s.servers[0].Store(&soakServer{address: address, end: end})
	shop := s.openShop()
	s.startServer(1)

	failing, stop := context.WithCancelCause(t.Context())
	s.stop = stop
	working, cancel := context.WithTimeout(failing, length)
	defer cancel()
	var workers sync.WaitGroup
	for _, p := range s.paths {
		workers.Go(func() { s.follow(working, failing, p) })
	}
	for _, read := range s.readers() {
		workers.Go(func() {
			for pause(working, rand.N(time.Second)) {
				s.try(read)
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
	require.NoError(t, s.servers[1].Load().end(syscall.SIGTERM))
	last := s.servers[0].Load()
	s.verified = 0 // A later kill must not have harmed an earlier release.
	s.each(last.address, s.paths, func(p *writePath, c *caller) error {
		_, err := s.check(p, c)
		return err
	})
	s.stopAndInspect(last.address, last.end)
	s.report(t)
	t.Logf("%s: %d kills, %d reads checked, %d releases verified", length, s.kills, s.reads.Load(), s.verified)
	shop.logFigures()
}
