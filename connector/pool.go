package connector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// session is an open driver, shared by all who use one connection.
type session struct {
	Driver
	name   string
	redact redactor
	log    *slog.Logger
	// settings differs whenever the connection's do.
	settings string
	// users counts the pool too, while it offers the session.
	users    int
	panicked atomic.Bool
}

// failure is how a driver's error leaves this package. If ctx has ended, it gives the reason.
func (s *session) failure(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case fault.Refused(err):
		return s.redact.error(err)
	}
	return fault.Unavailable("connection %s: %w", s.name, s.redact.error(err))
}

// load applies a scan to a driver's rows, which have the given columns, stores what wrap makes of
// them, and closes them.
func (s *session) load(ctx context.Context, lease *origin.Lease, rows warehouse.Reader, columns []SourceColumn, sc scan, wrap func(warehouse.Reader) warehouse.Reader) (warehouse.Stored, error) {
	defer rows.Close()
	rows, err := sc.over(guardedReader{rows, s}, columns)
	if err != nil {
		return warehouse.Stored{}, err
	}
	if wrap != nil {
		rows = wrap(rows)
	}
	stored, err := lease.Load(ctx, rows)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return stored, s.redact.error(err)
}

// pool keeps one session for each connection, by name.
type pool struct {
	mu       sync.Mutex
	sessions map[string]*session
	closed   bool
}

func (row *connectionRow) settings() string {
	return fmt.Sprintf("%q %q %q %q", row.ID, row.Sealed, row.HostDatabase, row.Options)
}

// use calls fn with the connection's driver, which stays open until it returns. A panic is an error.
func (c *Connections) use(row *connectionRow, fn func(*session) error) error {
	s, err := c.drivers.acquire(row, c.connect)
	if err != nil {
		return err
	}
	err = s.call(func() error { return fn(s) })
	if closeErr := c.drivers.release(s); closeErr != nil {
		c.core.Meta.Logger.Warn("a connection did not close", "connection", s.name, "error", closeErr)
	}
	return err
}

// connect checks a connection's settings, and opens a driver without reaching the source.
func (c *Connections) connect(row *connectionRow) (*session, error) {
	kind, err := c.kind(row.Kind)
	if err != nil {
		return nil, err
	}
	secret, err := c.vault.open(row)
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
		faults.Add("database", "this program has handed over no pool called %s; for a server, give a url", fault.Quote(row.HostDatabase))
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	s := &session{name: row.Name, redact: newRedactor(secret), settings: row.settings()}
	s.log = c.core.Meta.Logger.With("connection", row.Name)
	err = s.call(func() (err error) {
		s.Driver, err = kind.Open(Settings{URL: secret.URL, Secret: secret.Secret, Options: row.Options, DB: db})
		return err
	})
	if err != nil {
		return nil, s.redact.error(err)
	}
	return s, nil
}

func (c *Connections) kind(name string) (Kind, error) {
	kind, known := c.kinds[name]
	if !known {
		return kind, fault.Invalid("kind", "%s is not a kind that this program has: use one of %s", fault.Quote(name), listed(slices.Sorted(maps.Keys(c.kinds))))
	}
	return kind, nil
}

// listed writes names for a message.
func listed(names []string) string {
	const most = 30
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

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
		_ = p.withdraw(row.Name) // Nobody is waiting to hear of the old one.
		if p.sessions == nil {
			p.sessions = map[string]*session{}
		}
		s, fresh.users = fresh, 1
		p.sessions[row.Name] = s
	}
	s.users++
	return s, nil
}

func (p *pool) release(s *session) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return s.leave()
}

func (s *session) leave() error {
	if s.users--; s.users > 0 {
		return nil
	}
	return s.redact.error(s.Close())
}

// withdraw needs the pool's lock.
func (p *pool) withdraw(name string) error {
	s := p.sessions[name]
	if s == nil {
		return nil
	}
	delete(p.sessions, name)
	return s.leave()
}

func (p *pool) close(name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.withdraw(name)
}

func (p *pool) closeAll() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for name := range p.sessions {
		err = errors.Join(err, p.withdraw(name))
	}
	return err
}
