package pgwire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/internal/auth"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/pgwire/internal/system"
	"github.com/vintage-data/vintage/warehouse"
)

// Options are what the protocol needs beside a [server.Config].
type Options struct {
	// SystemEngine answers queries of pg_catalog and information_schema. It is an empty DuckDB in memory,
	// whatever the catalog's warehouse is, and the host closes it. Without one, tools can query but not browse.
	SystemEngine *warehouse.Warehouse
	// Authenticate is a host's own sign-in, in place of the accounts' tokens. It is called again for each statement,
	// so it should be quick. The zero principal, or [catalog.ErrNotFound], refuses the client.
	Authenticate func(ctx context.Context, user, password string) (access.Principal, error)
	// TLS is offered to every client, and required of those that connect to an address other than loopback.
	TLS *tls.Config
	// BehindProxy says that a proxy in front has done the encrypting, so TLS is required of nobody.
	BehindProxy bool
	// Connections is how many each user may have open. Zero means 200.
	Connections int
	// SnapshotIdleTime is how long a repeatable-read transaction may be idle. Zero means 10 minutes.
	SnapshotIdleTime time.Duration
}

// Server speaks PostgreSQL's protocol. It is safe for concurrent use.
type Server struct {
	config  server.Config
	options Options
	gate    *gate.Gate
	verify  auth.Verifier
	// system is loaded in the background, since the parser takes seconds to start.
	system func() (*system.Catalog, error)

	mu sync.Mutex
	// sessions are those that have signed in, by process id.
	sessions map[uint32]*session
	lastID   uint32
}

// New uses the configuration's Catalog, Releases, Accounts and Gate, or without a Gate its Limits and Logger.
func New(cfg server.Config, opts Options) (*Server, error) {
	var faults fault.List
	if cfg.Catalog == nil || opts.Authenticate == nil && (cfg.Accounts == nil || cfg.Authenticate != nil) {
		faults.Add("", "PostgreSQL's protocol needs a catalog, and Options.Authenticate unless the accounts' tokens are the sign-in")
	}
	if opts.SystemEngine != nil && opts.SystemEngine.Dialect() != warehouse.DuckDB {
		faults.Add("system_engine", "must be a DuckDB")
	}
	l := cfg.Limits
	if min(l.Queries, l.Rows, l.FailedSignIns, opts.Connections) < 0 || min(l.QueueTime, l.StallTime, opts.SnapshotIdleTime) < 0 {
		faults.Add("limits", "cannot be negative")
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	if cfg.Gate == nil {
		cfg.Gate = server.NewGate(cfg.Limits, cfg.Logger)
	}
	opts.Connections, opts.SnapshotIdleTime = cmp.Or(opts.Connections, 200), cmp.Or(opts.SnapshotIdleTime, 10*time.Minute)
	s := &Server{
		config: cfg, options: opts, gate: (*gate.Gate)(cfg.Gate), verify: auth.Tokens(cfg.Accounts),
		system: sync.OnceValues(system.Load), sessions: map[uint32]*session{},
	}
	if opts.Authenticate != nil {
		s.verify = func(ctx context.Context, c auth.Credential) (access.Principal, error) {
			return opts.Authenticate(ctx, c.User, c.Secret)
		}
	}
	return s, nil
}

// Serve takes connections until ctx ends, and then returns nil. Before it returns it closes the listener,
// stops the queries and ends every connection.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer listener.Close()
	context.AfterFunc(ctx, func() { _ = listener.Close() }) // That only interrupts Accept.
	connections.Go(func() { _, _ = s.system() })            // A query reports the error.
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { s.serveConn(ctx, conn) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			time.Sleep(100 * time.Millisecond) // The process may be out of file descriptors for now.
		}
	}
}
