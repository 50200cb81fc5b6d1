package health

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog/catalogtype"
)

var states = []catalogtype.HealthState{
	catalogtype.HealthDamaged, catalogtype.HealthBroken, catalogtype.HealthFailed, catalogtype.HealthBlocked, catalogtype.HealthStale,
}

// Pace keeps a pass over all tables to a small share of the time, however many there are.
type Pace struct {
	mu   sync.Mutex
	next time.Time
}

// Do runs pass, unless the last one was slow and ended only a short while ago.
func (p *Pace) Do(pass func() error) error {
	const slow, rest = 250 * time.Millisecond, 20
	p.mu.Lock()
	defer p.mu.Unlock()
	began := time.Now()
	if began.Before(p.next) {
		return nil
	}
	err := pass()
	if took := time.Since(began); err == nil && took > slow {
		p.next = time.Now().Add(min(rest*(took-slow), time.Minute))
	}
	return err
}

// Counts counts by state the tables of every space that are not healthy. It checks no access. Where counting
// is slow, the answer may be up to a minute old.
func (m *Monitor) Counts(ctx context.Context) (map[catalogtype.HealthState]int, error) {
	err := m.counting.Do(func() error {
		counts := map[catalogtype.HealthState]int{}
		for _, state := range states {
			counts[state] = 0
		}
		err := m.eachSpace(ctx, func(space string, ids []string) error {
			g, err := m.examine(ctx, space, ids)
			for _, n := range g {
				if n.fault.state != "" {
					counts[n.fault.state]++
				}
			}
			return err
		})
		if err == nil {
			m.counts.Store(&counts)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return maps.Clone(*m.counts.Load()), nil
}
