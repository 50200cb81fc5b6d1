package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// writePath is a cycle of writes on tables of its own, so the number of steps taken says exactly what those must hold.
type writePath struct {
	// definitions are applied after prepare, and then all tables are built.
	prepare     func(c *caller)
	definitions string
	steps       []writeStep
	// shows reads the store, and wants is what it must give at a position.
	shows func(c *caller) []string
	wants func(at position) []string
	// also makes any further check, once the position is known.
	also func(c *caller, at position)

	taken int
	// cut is the caller of the next step, if that was sent and not answered.
	cut *caller
}

// writeStep is one call that writes. Its round counts the cycles, from 1.
type writeStep struct {
	name string
	do   func(c *caller, round int)
}

// position is a number of steps taken, in a cycle of some length.
type position struct{ taken, cycle int }

// times tells how often the step with this index has been taken.
func (p position) times(step int) int { return (p.taken + p.cycle - 1 - step) / p.cycle }

// between tells whether the first step has been taken in this cycle, and the second not yet.
func (p position) between(first, second int) bool { return p.times(first) > p.times(second) }

func (p *writePath) next() writeStep { return p.steps[p.taken%len(p.steps)] }

// step takes the next step. After an error, check must find out whether it took effect.
func (p *writePath) step(c *caller) error {
	step := p.next()
	if step.do(c, p.taken/len(p.steps)+1); c.err != nil {
		p.cut = c
		return fmt.Errorf("%s: %w", step.name, c.err)
	}
	p.taken++
	return nil
}

var errWrongRows = errors.New("the store gave a wrong answer")

// check requires that every step which was acknowledged is there, and that one which was cut short is whole or absent.
// It tells whether such a step took effect.
func (l *ledger) check(p *writePath, c *caller) (tookEffect bool, _ error) {
	allowed := []int{p.taken}
	if p.cut != nil {
		allowed = append(allowed, p.taken+1)
		if p.cut.background {
			c.keep(l.awaitImports(c.ctx))
		}
		if c.wait(p.cut.accepted); p.cut.accepted != nil {
			allowed = allowed[1:]
		}
	}
	shown := p.shows(c)
	var wanted [][]string
	for _, taken := range allowed {
		at := position{taken, len(p.steps)}
		if wanted = append(wanted, p.wants(at)); c.err != nil || !slices.Equal(shown, p.wants(at)) {
			continue
		}
		if p.also != nil {
			p.also(c, at)
		}
		if c.err == nil {
			tookEffect, p.taken, p.cut = taken > p.taken, taken, nil
			return tookEffect, nil
		}
	}
	err := cmp.Or(c.err, fmt.Errorf("%w: %q, and not one of %q", errWrongRows, shown, wanted))
	return false, fmt.Errorf("after %d steps, with %q next: %w", p.taken, p.next().name, err)
}

// awaitImports waits for the saved imports, since a server may have accepted one and died before it answered.
func (l *ledger) awaitImports(ctx context.Context) error {
	db, err := openDatabase(l.stores)
	if err != nil {
		return err
	}
	defer db.Close()
	for {
		var waiting int
		if err := db.NewRaw("SELECT count(*) FROM vintage_imports WHERE kind <> ''").Scan(ctx, &waiting); err != nil || waiting == 0 {
			return err
		}
		pause(ctx, 10*time.Millisecond)
	}
}

// tally counts how the calls of each name ended.
type tally struct {
	mu    sync.Mutex
	calls map[string]callCounts
}

type callCounts struct {
	acknowledged, cut int
	// tookEffect counts those that were cut short and turned out to be there.
	tookEffect int
	// took is the length of the last that was acknowledged.
	took time.Duration
}

func (t *tally) note(name string, change func(*callCounts)) callCounts {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls == nil {
		t.calls = map[string]callCounts{}
	}
	counts := t.calls[name]
	change(&counts)
	t.calls[name] = counts
	return counts
}

func (t *tally) of(name string) callCounts { return t.note(name, func(*callCounts) {}) }
func (t *tally) cut(name string)           { t.note(name, func(c *callCounts) { c.cut++ }) }
func (t *tally) tookEffect(name string)    { t.note(name, func(c *callCounts) { c.tookEffect++ }) }

func (t *tally) acknowledged(name string, began time.Time) {
	t.note(name, func(c *callCounts) { c.acknowledged, c.took = c.acknowledged+1, time.Since(began) })
}

// report logs the counts as a table, and returns the names of which no call was acknowledged, or none cut short.
func (t *tally) report(test *testing.T) (missed []string) {
	var all callCounts
	row := func(name string, c callCounts) {
		test.Logf("| %s | %d | %d | %d |", name, c.acknowledged, c.cut, c.tookEffect)
	}
	test.Log("| Call | Acknowledged | Cut short | Of those, seen to take effect |")
	for _, name := range slices.SortedFunc(maps.Keys(t.calls), strings.Compare) {
		c := t.calls[name]
		row(name, c)
		all.acknowledged, all.cut, all.tookEffect = all.acknowledged+c.acknowledged, all.cut+c.cut, all.tookEffect+c.tookEffect
		if c.acknowledged == 0 || c.cut == 0 {
			missed = append(missed, name)
		}
	}
	row("all", all)
	return missed
}
