package connector

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// cache keeps recent live reads in memory, and drops the least recently used when it is full. It is
// asked only after a read has been allowed.
type cache struct {
	capacity int
	now      func() time.Time

	mu      sync.Mutex
	entries map[string]*cacheEntry
	size    int
	uses    int64
}

// cacheEntry is the rows of one group. It does not change once it is in the cache, but for used.
type cacheEntry struct {
	key      string
	tableIDs []string
	expires  time.Time
	tables   []*cachedTable
	findings
	// room is the most that size may be. A larger entry is not cached.
	size, room int
	used       int64
}

type cachedTable struct {
	schema warehouse.Schema
	rows   []warehouse.Row
}

func (c *cache) get(key string) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		return nil
	}
	if !c.now().Before(e.expires) {
		c.remove(e)
		return nil
	}
	c.uses++
	e.used = c.uses
	return e
}

// record starts an entry, whose age counts from before the source is asked.
func (c *cache) record(key string, g *group) *cacheEntry {
	const overhead = 1024
	e := &cacheEntry{key: key, expires: c.now().Add(g.cacheTime()), size: overhead + len(key)}
	if g.cacheTime() > 0 {
		e.room = c.capacity / 4
	}
	for _, r := range g.reads {
		e.tableIDs = append(e.tableIDs, r.Table.ID)
	}
	return e
}

// tap adds to the entry the rows that pass through, while they fit.
func (e *cacheEntry) tap(rows warehouse.Reader) warehouse.Reader {
	if e.size > e.room {
		return rows
	}
	table := &cachedTable{schema: rows.Schema()}
	e.tables = append(e.tables, table)
	return tapReader{rows, e, table}
}

type tapReader struct {
	warehouse.Reader
	entry *cacheEntry
	table *cachedTable
}

func (r tapReader) Next(ctx context.Context) (warehouse.Batch, error) {
	batch, err := r.Reader.Next(ctx)
	for _, row := range batch {
		r.entry.size += row.Size()
	}
	r.table.rows = append(r.table.rows, batch...)
	if r.entry.size > r.entry.room {
		r.table.rows = nil
	}
	return batch, err
}

func (c *cache) put(e *cacheEntry, result staged) {
	if e.size > e.room {
		return
	}
	c.forget(func(old *cacheEntry) bool { return !c.now().Before(old.expires) })
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.entries[e.key]; old != nil {
		c.remove(old)
	}
	for c.size+e.size > c.capacity {
		entries := slices.Collect(maps.Values(c.entries))
		c.remove(slices.MinFunc(entries, func(a, b *cacheEntry) int { return cmp.Compare(a.used, b.used) }))
	}
	c.uses++
	e.findings, e.used = result.findings, c.uses
	c.entries[e.key] = e
	c.size += e.size
}

func (c *cache) remove(e *cacheEntry) {
	delete(c.entries, e.key)
	c.size -= e.size
}

func (c *cache) forget(match func(*cacheEntry) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if match(e) {
			c.remove(e)
		}
	}
}

func (c *cache) forgetTable(id string) {
	c.forget(func(e *cacheEntry) bool { return slices.Contains(e.tableIDs, id) })
}

func (e *cacheEntry) stage(ctx context.Context, lease *origin.Lease) (staged, error) {
	result := staged{findings: e.findings}
	for _, table := range e.tables {
		stored, err := lease.Load(ctx, warehouse.FromRows(table.schema, table.rows...))
		if err != nil {
			return result, err
		}
		result.relations = append(result.relations, stored.Relation)
	}
	return result, nil
}
