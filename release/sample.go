package release

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/warehouse"
)

// The size of a sample.
const (
	sampleRows    = 10
	sampleColumns = 40
	sampleLetters = 200
)

// Anyone can ask for a sample, so these bound what samples cost.
const (
	// maxSortedRows is the largest table that is sorted for one.
	maxSortedRows = 1_000_000
	// sampleWait is how long a call goes on starting reads, and sampleTime is how long one may take.
	sampleWait = 3 * time.Second
	sampleTime = 10 * time.Second
	// sampleRetry is how long a failure is remembered.
	sampleRetry     = time.Minute
	maxSamplesBytes = 32 << 20
)

// Sample is the first ten rows of a published table, in its first 40 columns. It is for showing: text of more than
// 200 characters is cut and ends in an ellipsis, and bytes are given as their text.
type Sample struct {
	Columns warehouse.Schema
	Rows    []warehouse.Row
}

// Samples returns, to anyone, the first rows of some of a publication's tables, by name. It leaves out a table that is
// unknown or erased, or that cannot be read just now. While the publication is withdrawn or suspended it is
// [catalog.ErrForbidden].
//
// Tables are read one at a time, and their rows are then kept in memory. Each call checks that they are still public.
func (r *Releases) Samples(ctx context.Context, id string, tables ...string) (map[string]Sample, error) {
	p, pinned, err := r.requirePublished(ctx, id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, sampleWait)
	defer cancel()
	found := map[string]Sample{}
	for _, s := range pinned {
		key := sampleKey{p.ID, s.Table.Name}
		if erased(s) {
			r.samples.forget(key)
		} else if slices.Contains(tables, s.Table.Name) {
			kept := r.samples.get(ctx, key, func() ([]warehouse.Row, error) { return r.readSample(ctx, p.ID, s) })
			if kept.read {
				found[s.Table.Name] = Sample{s.Version.Columns[:min(len(s.Version.Columns), sampleColumns)], cloneRows(kept.rows)}
			}
		}
	}
	return found, nil
}

func cloneRows(rows []warehouse.Row) []warehouse.Row {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i] = slices.Clone(rows[i])
	}
	return rows
}

// readSample goes on if the caller leaves, or a visitor could start the same work again and again.
func (r *Releases) readSample(ctx context.Context, id string, s version.Status) (rows []warehouse.Row, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sampleTime)
	defer cancel()
	defer func() {
		if err != nil {
			r.core.Meta.Logger.WarnContext(ctx, "the first rows of a published table were not read", "table", s.Table.Name, "error", err)
		}
	}()
	lease, err := r.core.Versions.HoldUnchecked(ctx, s.Table.Space, r.pinned(id, s.Table.Name))
	if err != nil {
		return nil, err
	}
	defer lease.Close()
	q, v := r.wh.Scan(lease.Sources[0].Relation), s.Version
	if len(v.Key) == 0 {
		v.Columns = v.Columns[:min(len(v.Columns), sampleColumns)]
	}
	if v.Rows <= maxSortedRows {
		q.SQL += " ORDER BY " + strings.Join(totalOrder(r.wh.Dialect(), v), ", ")
	}
	q.SQL += fmt.Sprint(" LIMIT ", sampleRows)
	rows, err = r.wh.QueryAll(lease.Context(), q)
	for i, row := range rows {
		rows[i] = make(warehouse.Row, min(len(row), sampleColumns))
		for j := range rows[i] {
			rows[i][j] = shortened(row[j])
		}
	}
	return rows, err
}

// shortened shares no memory with v.
func shortened(v warehouse.Value) warehouse.Value {
	if kind := v.Type().Kind; kind != warehouse.String && kind != warehouse.Bytes {
		return v
	}
	whole := v.String()
	text := fmt.Sprintf("%.*s", sampleLetters, whole)
	if len(text) < len(whole) {
		text += "…"
	}
	return warehouse.StringValue(text)
}

type sampleKey struct{ release, table string }

type keptSample struct {
	rows []warehouse.Row
	// read is false if the read failed, and retry is then when to try again.
	read  bool
	retry time.Time
	bytes int
}

// samples keeps rows that never change, up to a total size.
type samples struct {
	// reading has an element while a table is read.
	reading chan struct{}

	mu    sync.Mutex
	kept  map[sampleKey]keptSample
	bytes int
}

func newSamples() *samples {
	return &samples{reading: make(chan struct{}, 1), kept: map[sampleKey]keptSample{}}
}

// get returns what is kept, or else reads it if its turn comes before ctx ends.
func (c *samples) get(ctx context.Context, key sampleKey, read func() ([]warehouse.Row, error)) keptSample {
	if kept, ok := c.find(key); ok || ctx.Err() != nil {
		return kept
	}
	select {
	case c.reading <- struct{}{}:
		defer func() { <-c.reading }()
	case <-ctx.Done():
		return keptSample{}
	}
	if kept, ok := c.find(key); ok {
		return kept
	}
	rows, err := read()
	const overhead, valueBytes = 256, 48
	kept := keptSample{rows: rows, read: err == nil, retry: time.Now().Add(sampleRetry), bytes: overhead}
	for _, row := range rows {
		kept.bytes += row.Size() + valueBytes*len(row)
	}
	c.keep(key, kept)
	return kept
}

func (c *samples) find(key sampleKey) (keptSample, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.kept[key]
	return kept, kept.read || time.Now().Before(kept.retry)
}

// keep makes room by dropping samples at random.
func (c *samples) keep(key sampleKey, kept keptSample) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(key)
	for other := range c.kept {
		if c.bytes+kept.bytes <= maxSamplesBytes {
			break
		}
		c.drop(other)
	}
	c.kept[key] = kept
	c.bytes += kept.bytes
}

func (c *samples) forget(key sampleKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(key)
}

// drop needs c.mu.
func (c *samples) drop(key sampleKey) {
	c.bytes -= c.kept[key].bytes
	delete(c.kept, key)
}
