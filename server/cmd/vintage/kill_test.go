package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

const (
	// pathsAtOnce work under each kill. With more, few calls would get far on two cores.
	pathsAtOnce = 5
	// The stores are read directly after so many kills, and are then replaced after so many, so that a kill costs no more in a long run.
	killsPerInspection, killsPerStore = 10, 50
	// A run with longRun kills fails unless each kind of call was both acknowledged and cut short.
	longRun = 500

	recovery = "start and recover"
)

// killer makes the kills on one kind of store.
type killer struct {
	tally
	random *rand.Rand
	// place returns the settings of a new store.
	place func(*testing.T) settings
	// These count the kills that were made.
	ofServers, ofCommands int
}

func numberFrom(t *testing.T, variable, otherwise string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), otherwise))
	require.NoError(t, err, variable)
	return n
}

func placeOnServers(t *testing.T) settings {
	return settings{Catalog: enginetest.PostgresURL(t), Warehouse: enginetest.ClickHouseURL(t)}
}

func TestKilledServerLosesNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range []struct {
		name  string
		place func(*testing.T) settings
		// These are the kills of a run that is not told how many to make.
		ofServers, ofCommands int
	}{
		{"clickhouse", placeOnServers, 2, 0},
		{"duckdb", func(*testing.T) settings { return settings{} }, 4, 2},
		{"encrypted", func(t *testing.T) settings { return settings{KeyFile: newKeyFile(t)} }, 1, 0},
	} {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			if kills := numberFrom(t, "VINTAGE_TEST_KILLS", "0"); kills > 0 {
				kind.ofServers, kind.ofCommands = kills-kills/10, kills/10
			}
			k := &killer{place: kind.place, random: rand.New(rand.NewPCG(uint64(numberFrom(t, "VINTAGE_TEST_SEED", "1")), 0))}
			began := time.Now()
			for made := 0; made < kind.ofServers && !t.Failed(); made += killsPerStore {
				t.Run(fmt.Sprint("from ", made+1), func(t *testing.T) { k.killServers(t, min(killsPerStore, kind.ofServers-made)) })
			}
			k.killCommands(t, kind.ofCommands)
			missed := k.report(t)
			t.Logf("%d kills of a server and %d of a command, in %s", k.ofServers, k.ofCommands, time.Since(began).Round(time.Second))
			if kind.ofServers+kind.ofCommands >= longRun {
				require.Empty(t, missed, "these were never acknowledged, or never cut short")
			}
		})
	}
}

// killServers makes a store and kills its servers. The one that recovers from a kill is checked, and then takes the next.
func (k *killer) killServers(t *testing.T, kills int) {
	l := newLedger(t, k.place(t))
	address, end := l.prepare()
	for _, p := range l.paths {
		for _, step := range p.steps {
			k.of(step.name) // A call that is never made must be in the report too.
		}
	}
	var deck, working []*writePath
	for made, inspected := 0, 0; made < kills; {
		// A path is checked after each kill that it worked under, and again before it next writes over what it has.
		worked := working
		for working = nil; len(working) < pathsAtOnce; deck = deck[1:] {
			if len(deck) == 0 {
				deck = slices.Clone(l.paths)
				k.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			if !slices.Contains(working, deck[0]) {
				working = append(working, deck[0])
			}
		}
		if made-inspected >= killsPerInspection {
			k.check(l, address, l.paths)
			l.stopAndInspect(address, end)
			address, end = l.start()
			inspected = made
		} else if made > 0 {
			idle := func(p *writePath) bool { return !slices.Contains(worked, p) && !slices.Contains(working, p) }
			k.check(l, address, slices.DeleteFunc(slices.Clone(l.paths), idle))
		}

		k.workUntilKilled(l, address, end, working)
		if made++; made < kills && made%killsPerInspection == 2 {
			k.killRecovery(l)
			made++
		}
		began := time.Now()
		address, end = l.start()
		k.acknowledged(recovery, began)
	}
	l.verified = 0 // A later kill must not have harmed an earlier release.
	k.check(l, address, l.paths)
	l.stopAndInspect(address, end)
}

func (k *killer) check(l *ledger, address string, paths []*writePath) {
	l.each(address, paths, func(p *writePath, c *caller) error {
		name := p.next().name
		tookEffect, err := l.check(p, c)
		if tookEffect {
			k.tookEffect(name)
		}
		return err
	})
}

// upTo is a random length of time, which may be zero.
func (k *killer) upTo(limit time.Duration) time.Duration {
	return time.Duration(k.random.Float64() * float64(limit))
}

// aim chooses the path by which a kill is timed. The kill comes some time after that path's next step is sent, or after
// it is answered. The second lets slow steps be acknowledged too, and then falls in the step that follows.
func (k *killer) aim(paths []*writePath) (target *writePath, afterAnswer bool, delay time.Duration) {
	target = paths[max(0, slices.IndexFunc(paths, func(p *writePath) bool { return k.of(p.next().name).acknowledged == 0 }))]
	if took := k.of(target.next().name).took; took > 0 && k.random.IntN(3) > 0 {
		return target, false, k.upTo(took)
	}
	following := target.steps[(target.taken+1)%len(target.steps)]
	return target, true, k.upTo(min(cmp.Or(k.of(following.name).took, time.Hour), 100*time.Millisecond))
}

// workUntilKilled has some paths take step after step. A step may fail only by getting no answer, after the kill.
func (k *killer) workUntilKilled(l *ledger, address string, end func(os.Signal) error, paths []*writePath) {
	target, afterAnswer, delay := k.aim(paths)
	calling, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute)
	defer cancel()
	working, stop := context.WithCancel(l.t.Context())
	answered := make(chan struct{})
	errs := make([]error, len(paths))
	var workers sync.WaitGroup
	for i, p := range paths {
		workers.Go(func() {
			for first := p == target; working.Err() == nil; first = false {
				name, began := p.next().name, time.Now()
				err := p.step(newCaller(calling, address, l.token))
				switch {
				case err == nil:
					k.acknowledged(name, began)
				case working.Err() != nil && unanswered(err):
					k.cut(name)
				default:
					errs[i] = err
					stop()
				}
				if first {
					close(answered)
				}
			}
		})
	}
	if afterAnswer {
		select {
		case <-answered:
		case <-working.Done():
		}
	}
	pause(working, delay)
	stop()
	killed := end(os.Kill)
	k.ofServers++
	workers.Wait()
	require.EqualError(l.t, killed, "signal: killed")
	require.NoError(l.t, errors.Join(errs...))
	// Now and then the dead server's leases outlast the start of the next.
	l.bury(max(0, k.upTo(3*time.Second)-2500*time.Millisecond))
}

// unanswered tells whether a call failed because its server had gone, and not by that server's word.
func unanswered(err error) bool {
	return strings.Contains(err.Error(), "no reply from the server") || strings.Contains(err.Error(), "read the server's reply")
}

// killRecovery kills a server while it opens what the last kill left, or in the sweep and the imports that follow.
func (k *killer) killRecovery(l *ledger) {
	took := k.of(recovery).took
	cmd := l.server()
	require.NoError(l.t, cmd.Start())
	time.Sleep(took/4 + k.upTo(took))
	require.NoError(l.t, cmd.Process.Kill())
	require.EqualError(l.t, cmd.Wait(), "signal: killed")
	k.ofServers++
	k.cut(recovery)
	l.bury(0)
}
