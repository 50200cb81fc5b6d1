package lease

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// share is a lease's row that this process's reads of the same versions use together. To a sweep it is a lease like
// any other. It takes new reads only for a third of its life, so reads that never pause cannot keep it, nor the
// segments that were retired under it. The manager's mutex guards the fields that change.
type share struct {
	id, space, key string
	tables         []string
	made           time.Time

	readers int
	// idleSince is when the last reader left.
	idleSince time.Time
	// repeated says that these versions are being read again and again, so the share waits for the next read.
	// A lone read leaves nothing behind.
	repeated bool
	// ending is set once a transaction has tried to delete its row.
	ending bool
}

// shareKey is the same for reads of the same segments of the same versions.
func shareKey(space string, versions []*meta.Version) string {
	parts := make([]string, len(versions))
	for i, v := range versions {
		parts[i] = fmt.Sprint(v.TableID, " ", v.Number, v.Segments.Names())
	}
	return space + " " + strings.Join(meta.Union(parts, nil), " ")
}

// takesReads needs the manager's mutex.
func (m *Manager) takesReads(s *share) bool {
	return m.latest[s.key] == s && !s.ending && time.Since(s.made) < m.meta.Config.LeaseTime/3
}

// Join returns a read's lease on versions that this process holds already, or nil. It writes nothing. It must be
// called in the transaction that resolved them: if that sees the hold, then whoever removes or compacts one of them
// later sees it too. Start the lease after the transaction, or abandon it if that fails.
func (m *Manager) Join(ctx context.Context, space string, versions []*meta.Version) (*Lease, error) {
	key := shareKey(space, versions)
	m.mu.Lock()
	s := m.latest[key]
	m.mu.Unlock()
	if s == nil {
		return nil, nil
	}
	db := m.meta.DB
	lasting, err := store.Query[string](ctx, db, "SELECT id FROM vintage_leases WHERE id = ? AND expires_at > ? + ?",
		s.id, db.Now(), m.meta.Config.LeaseTime.Microseconds()/2)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil || len(lasting) == 0 || !m.takesReads(s) {
		return nil, err
	}
	s.readers++
	s.repeated = true
	return &Lease{ID: naming.NewID(), Space: space, manager: m, meta: m.meta, share: s}, nil
}

// Share is [Manager.Join], but records a hold if there is none to join. It needs the space's lock.
func (m *Manager) Share(ctx context.Context, space string, versions []*meta.Version) (*Lease, error) {
	if l, err := m.Join(ctx, space, versions); l != nil || err != nil {
		return l, err
	}
	s := &share{id: naming.NewID(), space: space, key: shareKey(space, versions), made: time.Now(), readers: 1}
	for _, v := range versions {
		s.tables = append(s.tables, v.TableID)
	}
	if err := m.endIdle(ctx, func(old *share) bool { return old.space == space && m.spent(old) }); err != nil {
		return nil, err
	}
	if err := m.insert(ctx, s.id, Request{Space: space, Holds: versions}); err != nil {
		return nil, err
	}
	m.meta.DB.AfterCommit(ctx, func(context.Context) { m.offer(s) })
	return &Lease{ID: naming.NewID(), Space: space, manager: m, meta: m.meta, share: s}, nil
}

// offer lets other reads join a share that has been committed.
func (m *Manager) offer(s *share) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, old := range m.latest {
		if time.Since(old.made) > m.meta.Config.LeaseTime {
			delete(m.latest, key)
		}
	}
	s.repeated = m.latest[s.key] != nil
	m.shares[s.id], m.latest[s.key] = s, s
}

// Abandon gives up a lease that was never started, as its transaction failed.
func (l *Lease) Abandon() {
	l.manager.mu.Lock()
	defer l.manager.mu.Unlock()
	l.share.readers--
}

// leave takes a reader off a share, and ends the share unless someone else reads, or is likely to.
func (m *Manager) leave(ctx context.Context, s *share) error {
	m.mu.Lock()
	s.readers--
	s.idleSince = time.Now()
	stays := s.readers > 0 || s.repeated && m.takesReads(s)
	m.mu.Unlock()
	if stays {
		return nil
	}
	return m.meta.Lock(ctx, s.space, func(ctx context.Context) error {
		return m.endIdle(ctx, func(idle *share) bool { return idle == s })
	})
}

// spent tells whether a share without readers has waited long enough for one. It needs the manager's mutex.
func (m *Manager) spent(s *share) bool {
	return !m.takesReads(s) || time.Since(s.idleSince) > m.meta.Config.LeaseTime/8
}

// endIdle ends the shares that have no readers and are picked. It needs their space's lock.
func (m *Manager) endIdle(ctx context.Context, picked func(*share) bool) error {
	var ids []string
	m.mu.Lock()
	for id, s := range m.shares {
		if s.readers == 0 && picked(s) {
			ids, s.ending = append(ids, id), true
		}
	}
	m.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	m.meta.DB.AfterCommit(ctx, func(context.Context) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, id := range ids {
			delete(m.shares, id)
		}
	})
	return m.deleteHolds(ctx, ids...)
}

// EndSpent ends the shared holds that no read has used lately.
func (m *Manager) EndSpent(ctx context.Context) error { return m.endIdleEverywhere(ctx, m.spent) }

// EndIdle ends every shared hold that no read is using. It is for a process that is about to exit.
func (m *Manager) EndIdle(ctx context.Context) error {
	return m.endIdleEverywhere(ctx, func(*share) bool { return true })
}

func (m *Manager) endIdleEverywhere(ctx context.Context, picked func(*share) bool) error {
	spaces := map[string]bool{}
	m.mu.Lock()
	for _, s := range m.shares {
		if s.readers == 0 && picked(s) {
			spaces[s.space] = true
		}
	}
	m.mu.Unlock()
	for space := range spaces {
		err := m.meta.Lock(ctx, space, func(ctx context.Context) error {
			return m.endIdle(ctx, func(s *share) bool { return s.space == space && picked(s) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// EndUnused ends the holds on some tables that no read can be using: this process's idle ones, and any that have
// expired. Whoever removes rows calls it first, under the space's lock.
func (m *Manager) EndUnused(ctx context.Context, tableIDs ...string) error {
	held := func(s *share) bool {
		return slices.ContainsFunc(s.tables, func(id string) bool { return slices.Contains(tableIDs, id) })
	}
	if err := m.endIdle(ctx, held); err != nil {
		return err
	}
	db := m.meta.DB
	dead, err := store.Query[string](ctx, db, "SELECT id FROM vintage_leases WHERE "+deadLease+
		" AND run_id = '' AND id IN (SELECT lease_id FROM vintage_holds WHERE table_id IN (?2))",
		db.Now(), m.meta.Warehouse.Info().Session, store.In(tableIDs))
	for _, id := range dead {
		if err == nil && !m.inUse(id) {
			err = m.End(ctx, id, catalogtype.Failed, ErrInterrupted)
		}
	}
	return err
}

// record gives a read that shares its hold a row of its own, before it writes its first table. Recovery knows a
// table by the row of the lease that it is named for.
func (l *Lease) record(ctx context.Context) error {
	if l.recorded.Load() {
		return nil
	}
	l.recording.Lock()
	defer l.recording.Unlock()
	if l.recorded.Load() {
		return nil
	}
	err := l.meta.Lock(ctx, l.Space, func(ctx context.Context) error {
		if err := l.Alive(ctx); err != nil {
			return err
		}
		return l.manager.insert(ctx, l.ID, Request{Space: l.Space})
	})
	l.recorded.Store(err == nil)
	return err
}
