package connector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
)

// pool keeps one session for each connection, by name.
type pool struct {
	mu       sync.Mutex
	sessions map[string]*session
	closed   bool
}

// use calls fn with the connection's driver, which stays open until it returns. A panic is an error.
func (c *Connections) use(row *connectionRow, fn func(*session) error) error {
	s, err := c.drivers.acquire(row, c.connect)
	if err != nil {
		return err
	}
	err = s.call(func() error { return fn(s) })
	if closeErr := s.release(); closeErr != nil {
		c.meta.Logger.Warn("a connection did not close", "connection", s.name, "error", closeErr)
	}
	if err == nil || fault.Refused(err) {
		return err
	}
	return &origin.SourceError{Err: err, Connection: row.Name, Answers: func(ctx context.Context) bool {
		return c.use(row, func(s *session) error { return s.ping(ctx) }) == nil
	}}
}

// connect checks a connection's settings, and opens a driver without reaching the source.
func (c *Connections) connect(row *connectionRow) (*session, error) {
	kind, err := c.kind(row.Kind)
	if err != nil {
		return nil, err
	}
	secret, err := c.vault.credentials(row)
	if err != nil {
		return nil, err
	}
	var faults fault.List
	for _, name := range slices.Sorted(maps.Keys(row.Options)) {
		if !slices.Contains(kind.Options, name) {
			faults.Add("options."+name, "is not an option of a %s connection, whose options are: %s", kind.Name, listed(kind.Options))
		}
	}
	db := c.databases[row.HostDatabase]
	switch {
	case row.HostDatabase == "":
	case secret != credentials{}:
		faults.Add("database", "names a pool of the program's own, so there can be no url or secret")
	case db == nil:
		faults.Add("database", "this program has no pool called %s; for a server, give a url", fault.Quote(row.HostDatabase))
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	s := &session{name: row.Name, redact: newRedactor(secret), settings: row.settings()}
	s.log = c.meta.Logger.With("connection", row.Name)
	err = s.call(func() (err error) {
		s.Driver, err = kind.Open(Settings{URL: secret.URL, Secret: secret.Secret, Options: row.Options, DB: db})
		return err
	})
	if err != nil {
		return nil, s.redact.error(err)
	}
	return s, nil
}

// acquire returns the connection's session, which the caller must release. It opens a new one if the
// settings have changed or the driver has panicked.
func (p *pool) acquire(row *connectionRow, connect func(*connectionRow) (*session, error)) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, fault.Unavailable("the connections have been closed")
	}
	s := p.sessions[row.Name]
	if s == nil || s.settings != row.settings() || s.panicked.Load() {
		fresh, err := connect(row)
		if err != nil {
			return nil, err
		}
		_ = p.remove(row.Name) // This caller has no use for an error from closing the old one.
		s = fresh
		s.users.Store(1)
		p.sessions[row.Name] = s
	}
	s.users.Add(1)
	return s, nil
}

// remove drops the pool's hold on a session. It needs the pool's lock.
func (p *pool) remove(name string) error {
	s := p.sessions[name]
	if s == nil {
		return nil
	}
	delete(p.sessions, name)
	return s.release()
}

func (p *pool) close(name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.remove(name)
}

func (p *pool) closeAll() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for name := range p.sessions {
		err = errors.Join(err, p.remove(name))
	}
	return err
}
