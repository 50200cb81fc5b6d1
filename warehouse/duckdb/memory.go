package duckdb

/*
#include <stddef.h>
#ifdef __linux__
// DuckDB has its own jemalloc, and no call of its API that empties it. Arena 4096 stands for all.
__attribute__((weak)) int duckdb_je_mallctl(const char *, void *, size_t *, void *, size_t);
static void release_freed(void) { if (duckdb_je_mallctl) duckdb_je_mallctl("arena.4096.purge", NULL, NULL, NULL, 0); }
#else
static void release_freed(void) {}
#endif
*/
import "C"

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

const minMargin = 256 << 20

// memory holds statements to the engine's limit in what DuckDB does not count. While one runs, the process's native
// memory may grow by the limit and a margin.
type memory struct {
	// limit is in bytes.
	limit int64
	// refusals counts the calls that had no room, and the lists that were too long.
	refusals atomic.Int64
	// settled is the least that the process has held since freed memory was last given back.
	settled atomic.Int64

	mu sync.Mutex
	// ceilings has how much the process may hold, for each statement that is watched.
	ceilings map[*int64]bool
	// used is how much it held when it was looked at.
	used   int64
	looked time.Time
}

// share is how many bytes a function may add to one value.
func (m *memory) share() int64 { return max(m.limit/valuesPerCall, minGrowth) }

func (m *memory) problem() string {
	return fmt.Sprintf("the query needs more than the memory limit of %d MiB: make it do less, or raise the limit", m.limit>>20)
}

// watch returns a context that ends if the statement passes its ceiling. That catches what gathers step by step, such as a plan.
// Most statements have ended before the first look, but one that may ask for room needs its ceiling at once.
func (m *memory) watch(ctx context.Context, asks bool) (_ context.Context, stop func()) {
	const interval = 20 * time.Millisecond
	ctx, cancel := context.WithCancelCause(ctx)
	ceiling := new(int64)
	setCeiling := sync.OnceFunc(func() { *ceiling = m.held() + m.limit + max(m.limit/8, minMargin) })
	if asks {
		setCeiling()
		m.mu.Lock()
		m.ceilings[ceiling] = true
		m.mu.Unlock()
	}
	timer := time.AfterFunc(interval, func() {
		setCeiling()
		for now, known := nativeMemory(); known; now, _ = nativeMemory() {
			if now > *ceiling {
				cancel(fault.TooLarge("%s", m.problem()))
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.ceilings, ceiling)
	}
}

// held is the native memory from which a statement starts. The allocator keeps what earlier statements have freed, which
// would raise each ceiling above the last, so much of that is first given back.
func (m *memory) held() int64 {
	now, _ := nativeMemory()
	if settled := m.settled.Load(); now > settled+max(m.limit/8, minMargin/4) {
		C.release_freed()
		now, _ = nativeMemory()
	} else if now > settled {
		return now
	}
	m.settled.Store(now)
	return now
}

// hasRoom tells whether one call may take so many bytes. The engine does not say whose call it is, so the lowest ceiling counts.
func (m *memory) hasRoom(bytes float64) (fits bool) {
	const fresh, few = time.Millisecond, 1 << 20
	defer func() {
		if !fits {
			m.refusals.Add(1)
		}
	}()
	if bytes > float64(max(m.limit, minMargin)) {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if bytes > few || time.Since(m.looked) > fresh {
		m.used, _ = nativeMemory()
		m.looked = time.Now()
	}
	lowest := int64(math.MaxInt64)
	for ceiling := range m.ceilings {
		lowest = min(lowest, *ceiling)
	}
	return m.used+int64(bytes) <= lowest
}

// nativeMemory is how many bytes the process has in memory besides files and Go's own. Only Linux tells.
func nativeMemory() (bytes int64, known bool) {
	var size, resident, files int64
	pages, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(pages), &size, &resident, &files); err != nil {
		return 0, false
	}
	own := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(own)
	return (resident-files)*int64(os.Getpagesize()) - int64(own[0].Value.Uint64()-own[1].Value.Uint64()), true
}
