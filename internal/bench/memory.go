package main

import (
	"fmt"
	"os"
	"runtime/metrics"
	"time"
)

// memory is in bytes.
type memory struct {
	// heap is what Go's objects take, including those not yet collected.
	heap uint64
	// resident is the whole process with its engines. It is zero where there is no /proc.
	resident uint64
}

func (m memory) max(other memory) memory {
	return memory{max(m.heap, other.heap), max(m.resident, other.resident)}
}

func memoryNow() memory {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	m := memory{heap: heap[0].Value.Uint64()}
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		var size, pages uint64
		if _, err := fmt.Sscan(string(text), &size, &pages); err == nil {
			m.resident = pages * uint64(os.Getpagesize())
		}
	}
	return m
}

// watchMemory looks every 10 ms until stop, which returns the peak.
func watchMemory() (stop func() memory) {
	done, found := make(chan struct{}), make(chan memory)
	peak := memoryNow()
	go func() {
		ticker := time.NewTicker(10 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				peak = peak.max(memoryNow())
			case <-done:
				found <- peak.max(memoryNow())
				return
			}
		}
	}()
	return func() memory {
		close(done)
		return <-found
	}
}
