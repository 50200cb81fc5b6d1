package pairing

import (
	"context"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/store"
)

// garbageTime is how long a lease stays listed after its tables are dropped. A process that lost the
// lease may not know that yet, and may still make a table under it.
const garbageTime = time.Hour

// unaccounted owns the tables that a store of format 1 had with no record of them. They are kept until
// someone rewinds.
const unaccounted = "unaccounted"

// Discard lists leases as garbage: a table that one of them wrote may be dropped, unless a segment
// claims it. It joins the transaction that ends the lease, or that takes a segment's claim away.
func (p *Pair) Discard(ctx context.Context, leaseIDs ...string) error {
	// They are taken in order, so that two transactions cannot wait for each other.
	for _, id := range slices.Compact(slices.Sorted(slices.Values(leaseIDs))) {
		_, err := p.db.Exec(ctx, `INSERT INTO vintage_garbage (lease_id, since) VALUES (?, ?)
			ON CONFLICT (lease_id) DO UPDATE SET since = excluded.since`, id, p.db.Now())
		if err != nil {
			return err
		}
	}
	return nil
}

// DiscardTables is Discard for the leases that wrote the tables.
func (p *Pair) DiscardTables(ctx context.Context, tables []string) error {
	leases := make([]string, len(tables))
	for i, table := range tables {
		_, leases[i] = Owner(table)
	}
	return p.Discard(ctx, leases...)
}

// Garbage picks those of the tables that the catalog knows to be garbage.
func (p *Pair) Garbage(ctx context.Context, tables []string) (garbage []string, err error) {
	for some := range slices.Chunk(tables, 1000) {
		leases := make([]string, len(some))
		for i, table := range some {
			_, leases[i] = Owner(table)
		}
		// A lease gains no claim once it is listed, so the list is read first.
		listed, err := store.Set(ctx, p.db, `SELECT lease_id FROM vintage_garbage
			WHERE lease_id IN (?) AND lease_id NOT IN (SELECT id FROM vintage_leases)`, store.In(leases))
		if err != nil {
			return nil, err
		}
		claimed, err := store.Set(ctx, p.db, "SELECT name FROM vintage_segments WHERE name IN (?)", store.In(some))
		if err != nil {
			return nil, err
		}
		for i, table := range some {
			if (listed[leases[i]] || leases[i] == readWord) && !claimed[table] {
				garbage = append(garbage, table)
			}
		}
	}
	return garbage, nil
}

// ForgetGarbage takes old leases off the list, but for those that still have a table in the survey.
func (p *Pair) ForgetGarbage(ctx context.Context, s Survey) error {
	remaining := []string{""}
	for _, table := range slices.Concat(s.Garbage, s.leased) {
		_, lease := Owner(table)
		remaining = append(remaining, lease)
	}
	return p.db.Update(ctx, component, func(ctx context.Context) error {
		_, err := p.db.Exec(ctx, "DELETE FROM vintage_garbage WHERE since < ? - ? AND lease_id NOT IN (?)",
			p.db.Now(), garbageTime.Microseconds(), store.In(remaining))
		return err
	})
}

// settleUnknown accounts for the tables that a survey allowed although the catalog does not know them.
func (p *Pair) settleUnknown(ctx context.Context, s Survey) error {
	if s.restored {
		return p.DiscardTables(ctx, s.unknown)
	}
	for _, table := range s.unknown {
		_, err := p.db.Exec(ctx, "INSERT INTO vintage_segments (name, owner, space) VALUES (?, ?, '') ON CONFLICT DO NOTHING", table, unaccounted)
		if err != nil {
			return err
		}
	}
	return nil
}
