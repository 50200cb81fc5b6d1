package warehouse

import "sync"

// holds counts the readers of each table in this process.
type holds struct {
	mu      sync.Mutex
	readers map[Name]int
	// postponed has the held tables that someone has wanted to drop.
	postponed map[Name]bool
}

// Hold notes that this process is reading some tables, for every catalog on the warehouse to see. Call release
// once. It returns those that now have no reader, and for which [Warehouse.PostponeDrop] was true.
func (w *Warehouse) Hold(tables ...Name) (release func() []Name) {
	h := &w.holds
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.readers == nil {
		h.readers, h.postponed = map[Name]int{}, map[Name]bool{}
	}
	for _, name := range tables {
		h.readers[name]++
	}
	return func() (due []Name) {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, name := range tables {
			if h.readers[name]--; h.readers[name] > 0 {
				continue
			}
			if h.postponed[name] {
				due = append(due, name)
			}
			delete(h.readers, name)
			delete(h.postponed, name)
		}
		return due
	}
}

// PostponeDrop tells whether a table is held. If so, dropping it is left to its last reader.
func (w *Warehouse) PostponeDrop(table Name) bool {
	h := &w.holds
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.readers[table] == 0 {
		return false
	}
	h.postponed[table] = true
	return true
}
