package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
)

// slowestDuring asks again and again while work goes on. It returns the longest that an answer took, and the work's time.
func slowestDuring(work, ask func() error) (slowest, took time.Duration, _ error) {
	done, begun := make(chan error, 1), time.Now()
	go func() {
		err := work()
		took = time.Since(begun)
		done <- err
	}()
	for {
		asked := time.Now()
		if err := ask(); err != nil {
			return 0, 0, errors.Join(err, <-done)
		}
		slowest = max(slowest, time.Since(asked))
		select {
		case err := <-done:
			return slowest, took, err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// longWrite gets ready to write much to the default space of a new catalog.
type longWrite func(ctx context.Context, l *lab, cat *catalog.Catalog) (write func() error, _ error)

// neighbour is a user of another space, which has only the table orders.
type neighbour struct {
	cat *catalog.Catalog
}

const neighbourSpace = "other"

func (n neighbour) move(ctx context.Context) error {
	if _, err := n.cat.CreateSpace(ctx, admin, neighbourSpace); err != nil {
		return err
	}
	return makeTableAs(ctx, n.cat, origin.Attempt{Who: admin, Space: neighbourSpace}, "orders", "SELECT unnest([5, 7]) AS amount")
}

func (n neighbour) query(ctx context.Context) error {
	totals, err := catalog.Select[int](ctx, n.cat, admin, catalog.Query{Space: neighbourSpace, SQL: "SELECT sum(amount) AS total FROM orders"})
	if err == nil && totals[0] != 12 {
		err = fmt.Errorf("the total is %d", totals[0])
	}
	return err
}

func (n neighbour) write(ctx context.Context) error {
	_, err := n.cat.CreateSpace(ctx, admin, "s"+naming.NewID())
	return err
}

// askDuring compares a neighbour's slowest call during a long write with the time of that write, so a call that had to
// wait for all of it would give about 1.
func askDuring(prepare longWrite, ask func(neighbour, context.Context) error) func(context.Context, *lab) (trial, error) {
	return func(_ context.Context, l *lab) (trial, error) {
		var n neighbour
		var write func() error
		var slowest, took time.Duration
		return trial{
			reset: l.eachRound(func(ctx context.Context, round *lab) (err error) {
				if n.cat, err = round.catalog(ctx); err != nil {
					return err
				}
				write, err = prepare(ctx, round, n.cat)
				return errors.Join(err, n.move(ctx))
			}),
			work: func(ctx context.Context) (err error) {
				slowest, took, err = slowestDuring(write, func() error { return ask(n, ctx) })
				return err
			},
			baseline: func(ctx context.Context) error { return ask(n, ctx) },
			times:    func() (work, baseline time.Duration) { return slowest, took },
			check:    func(ctx context.Context) error { return n.query(ctx) },
		}, nil
	}
}

// applyMany defines 2,000 tables in chains: half are models, and half are derived.
func applyMany(ctx context.Context, l *lab, cat *catalog.Catalog) (func() error, error) {
	models, err := model.Open(ctx, cat)
	if err != nil {
		return nil, err
	}
	count := l.scaled(1000)
	modelled, derived := []byte("models:\n"), []byte("derived:\n")
	for i := range count {
		input := "orders"
		if i%chain > 0 {
			input = fmt.Sprint("d", i-1)
		}
		modelled = fmt.Appendf(modelled, "  - {name: m%d, sources: [{table: %s}], "+
			"columns: [{name: id, key: true}, {name: customer}, {name: amount, expr: amount + %[1]d}]}\n", i, input)
		derived = fmt.Appendf(derived, "  - {name: d%d, sql: 'SELECT id, customer, amount FROM m%[1]d WHERE id > %[1]d'}\n", i)
	}
	request := apply.Request{Files: []apply.File{{Name: "project.yaml", Content: string(modelled) + string(derived)}}}
	return func() error {
		results, err := apply.New(cat, models.Sections()...).Apply(ctx, member, request)
		if err == nil && len(results) != 2*count {
			err = fmt.Errorf("%d of %d tables were applied", len(results), 2*count)
		}
		return err
	}, makeTable(ctx, cat, "orders", "SELECT 1 AS id, 'Ely' AS customer, 9.50 AS amount")
}

// importMany imports 100,000 records.
func importMany(ctx context.Context, l *lab, cat *catalog.Catalog) (func() error, error) {
	tables, err := declareInspectionsIn(ctx, cat)
	count, file := l.scaled(100_000), bytes.NewBufferString("id,stop,benches,shelter\n")
	for i := range count {
		id, stop, benches, shelter := inspection(i)
		fmt.Fprintf(file, "%d,%s,%d,%s\n", id, stop, benches, shelter)
	}
	return func() error {
		imported, err := tables.Import(ctx, inspector(0), inspections, file, managed.ImportOptions{})
		if err == nil && imported.Added != count {
			err = fmt.Errorf("%d of %d records were added", imported.Added, count)
		}
		return err
	}, err
}
