package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
)

// signInTime is how long a client has for each step before it is signed in.
const signInTime = 10 * time.Second

func (s *Server) serveConn(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	// The connection first gets a moment to say why it ends.
	closed := make(chan struct{})
	defer close(closed)
	defer context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Unix(1, 0))
		select {
		case <-closed:
		case <-time.After(time.Second):
			_ = conn.Close()
		}
	})()
	c := &session{server: s, wire: newWire(conn, s.gate.StallTime), statements: map[string]*statement{}, portals: map[string]*portal{}}
	err := fault.Catch(func() error {
		defer c.end(ctx)
		startup, err := c.negotiate(ctx)
		if startup == nil {
			return err
		}
		if err := c.request(ctx, "pg-connect", func(r *gate.Request) error { return c.signIn(ctx, r, startup) }); err != nil {
			return err
		}
		return c.serve(ctx)
	})
	fault.Recover(ctx, s.gate.Logger(), &err)
	if ctx.Err() != nil {
		err = sqlstate.Shutdown.Errorf("the server is stopping")
	}
	if failure, told := errors.AsType[*sqlstate.Error](err); told {
		c.send(errorResponse("FATAL", failure))
		_ = c.flush() // The client may have gone.
	}
}

// negotiate starts TLS if the client asks. It returns nil if the client came only to cancel a query.
func (c *session) negotiate(ctx context.Context) (*pgproto3.StartupMessage, error) {
	_ = c.conn.SetDeadline(time.Now().Add(signInTime)) // A closed connection fails the read too.
	for range 3 {
		// A reader of its own drops whatever followed a request for TLS in the clear.
		c.wire = newWire(c.conn, c.stallTime)
		message, err := c.backend.ReceiveStartupMessage()
		if err != nil {
			return nil, sqlstate.ProtocolViolation.Errorf("this port speaks PostgreSQL's protocol, version 3")
		}
		switch m := message.(type) {
		case *pgproto3.StartupMessage:
			return m, nil
		case *pgproto3.CancelRequest:
			c.server.cancel(m)
			return nil, nil
		}
		_, wantsTLS := message.(*pgproto3.SSLRequest)
		if !wantsTLS || c.server.options.TLS == nil || c.encrypted() {
			_, _ = c.conn.Write([]byte("N")) // The next read finds a broken connection.
			continue
		}
		_, _ = c.conn.Write([]byte("S"))
		secure := tls.Server(c.conn, c.server.options.TLS)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		c.conn = secure
	}
	return nil, sqlstate.ProtocolViolation.Errorf("the client never sent a startup message")
}

func (c *session) encrypted() bool {
	_, encrypted := c.conn.(*tls.Conn)
	return encrypted
}

// private tells whether a password can be sent without being seen on a network.
func (c *session) private() bool {
	local := c.conn.LocalAddr()
	address, isTCP := local.(*net.TCPAddr)
	return c.encrypted() || c.server.options.BehindProxy || isTCP && address.IP.IsLoopback() || local.Network() == "unix"
}

func (c *session) signIn(ctx context.Context, r *gate.Request, startup *pgproto3.StartupMessage) (err error) {
	if !c.private() {
		return sqlstate.InvalidAuthorization.Errorf("this server takes no password in the clear: connect with TLS, as sslmode=verify-full does")
	}
	given := startup.Parameters
	extensions := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool { return !strings.HasPrefix(name, "_pq_.") })
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	if c.user = given["user"]; c.user == "" {
		return sqlstate.InvalidAuthorization.Errorf("no user was named")
	}
	if c.password, err = c.askPassword(); err != nil {
		return err
	}
	if err := c.authenticate(ctx, r); err != nil {
		return err
	}
	if c.database, err = c.server.open(ctx, r.Who, cmp.Or(given["database"], c.user)); err != nil {
		return err
	}
	if c.initial, err = startupSettings(c.user, given); err != nil {
		return err
	}
	c.settings = maps.Clone(c.initial)
	if err := c.server.register(c, r.Who.ID); err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationOk{}, &pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.cancelKey[:]})
	return nil
}

// askPassword asks for it as it is, since a token is stored only as a hash.
func (c *session) askPassword() (string, error) {
	c.send(&pgproto3.AuthenticationCleartextPassword{})
	if err := c.flush(); err != nil {
		return "", errHungUp
	}
	message, _ := c.receive(signInTime)
	password, sent := message.(*pgproto3.PasswordMessage)
	if !sent {
		return "", errHungUp // psql does, to prompt its user.
	}
	return password.Password, nil
}

// authenticate finds who the session's user is now.
func (c *session) authenticate(ctx context.Context, r *gate.Request) error {
	err := r.SignIn(ctx, c.user, c.password, c.server.verify)
	if errors.Is(err, access.ErrLapsed) {
		return sqlstate.InvalidPassword.Errorf("%v", err)
	}
	if errors.Is(err, fault.ErrNotFound) {
		return sqlstate.InvalidPassword.Errorf("password authentication failed for user %s: the token is not theirs, or has ended",
			fault.Quote(c.user))
	}
	return err
}

func (s *Server) register(c *session, owner string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := 0
	for _, other := range s.sessions {
		if other.owner == owner {
			open++
		}
	}
	if open >= s.options.Connections {
		return sqlstate.TooManyConnections.Errorf("a user has at most %d connections: close some", s.options.Connections)
	}
	for c.id == 0 || s.sessions[c.id] != nil {
		s.lastID++
		c.id = s.lastID % (1 << 31)
	}
	_, _ = rand.Read(c.cancelKey[:]) // It never fails.
	c.owner, s.sessions[c.id] = owner, c
	return nil
}

func (s *Server) unregister(c *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.id)
}

func (s *Server) cancel(request *pgproto3.CancelRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.sessions[request.ProcessID]; c != nil && subtle.ConstantTimeCompare(c.cancelKey[:], request.SecretKey) == 1 {
		if interrupt := c.interrupt.Load(); interrupt != nil {
			(*interrupt)(errCanceled)
		}
	}
}
