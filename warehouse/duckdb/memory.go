package duckdb

import (
	"context"
	"fmt"
	"os"
	"runtime/metrics"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

// watchMemory returns a context that ends if the process's native memory grows far past the limit. That catches
// what DuckDB does not count and gathers step by step, such as a plan, or the results of a lambda.
func (d *driver) watchMemory(ctx context.Context) (_ context.Context, stop func()) {
	const interval, minMargin = 20 * time.Millisecond, 256 << 20
	ctx, cancel := context.WithCancelCause(ctx)
	// Most statements have ended before the first look.
	timer := time.AfterFunc(interval, func() {
		start, known := nativeMemory()
		for known {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
			if now, _ := nativeMemory(); now-start > d.memoryLimit+max(d.memoryLimit/8, minMargin) {
				const problem = "DuckDB passed its memory limit of %d MiB: make the query do less, or raise the limit"
				cancel(fault.TooLarge(problem, d.memoryLimit>>20))
			}
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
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
