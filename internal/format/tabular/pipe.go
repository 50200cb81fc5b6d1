package tabular

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/vintage-data/vintage/internal/fault"
)

// recordBatch is a batch of records, whose cells are in one slice.
type recordBatch struct {
	records []record
	cells   []cell
	size    int
}

func (l *recordBatch) add(row record) {
	first := len(l.cells)
	l.cells = append(l.cells, row.cells...)
	l.records, l.size = append(l.records, record{row.line, l.cells[first:]}), l.size+32
	for i := range row.cells {
		l.size += 24 + len(row.cells[i].text)
	}
}

// pipe reads records until io.EOF in the caller's goroutine. Each stage sees all of them, in order, in a goroutine of its own.
func pipe(next func() (record, error), stages []func(record)) (err error) {
	const batches, batchBytes = 12, 128 << 10
	first := make(chan *recordBatch, batches)
	var running sync.WaitGroup
	failures, done := make([]error, len(stages)), first
	for i, stage := range stages {
		in, out := done, make(chan *recordBatch, batches)
		running.Go(func() {
			defer close(out)
			for batch := range in {
				if failures[i] == nil {
					failures[i] = batch.each(stage)
				}
				out <- batch
			}
		})
		done = out
	}
	defer func() {
		close(first)
		running.Wait()
		err = cmp.Or(cmp.Or(failures...), err)
	}()
	for batch, made := new(recordBatch), 1; ; {
		row, err := next()
		if errors.Is(err, io.EOF) {
			first <- batch
			return nil
		}
		if err != nil {
			return err
		}
		batch.add(row)
		if batch.size < batchBytes {
			continue
		}
		first <- batch
		if made < batches {
			batch, made = new(recordBatch), made+1
		} else {
			batch = <-done
			*batch = recordBatch{records: batch.records[:0], cells: batch.cells[:0]}
		}
	}
}

func (l *recordBatch) each(do func(record)) error {
	return fault.Catch(func() error {
		for _, row := range l.records {
			do(row)
		}
		return nil
	})
}
