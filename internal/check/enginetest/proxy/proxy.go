// Package proxy lets a test lose a server and get it back, without touching the server.
package proxy

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy passes TCP connections on to one server.
type Proxy struct {
	// URL is the server's, with the proxy's address in it.
	URL string

	mu   sync.Mutex
	cut  bool
	open []net.Conn
	// What a client sends is withheld if it holds the marker, and reported on held.
	marker []byte
	held   chan struct{}

	replaced, replacement []byte
}

// New stands in front of the server at a URL until the test ends.
func New(t testing.TB, server string) *Proxy {
	t.Helper()
	address, err := url.Parse(server)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	target := address.Host
	address.Host = listener.Addr().String()
	p := &Proxy{URL: address.String()}

	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(client, target) })
		}
	})
	t.Cleanup(func() {
		require.NoError(t, listener.Close())
		p.Cut()
		running.Wait()
	})
	return p
}

func (p *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target) //nolint:noctx // Cleanups still use the proxy after the test's context ends.
	if err != nil {
		return
	}
	defer server.Close()
	if !p.admit(client, server) {
		return
	}
	pass := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(server, watched{client, p}) })
	pass(client, edited{server, p})
	passing.Wait()
}

func (p *Proxy) admit(conns ...net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = append(p.open, conns...)
	return !p.cut
}

// Hold withholds from the server each message that has the marker in it, so that its sender waits
// for an answer, until Restore. The channel receives when one has been withheld.
func (p *Proxy) Hold(marker string) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.marker, p.held = []byte(marker), make(chan struct{}, 1)
	return p.held
}

func (p *Proxy) withholds(message []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.marker == nil || !bytes.Contains(message, p.marker) {
		return false
	}
	select {
	case p.held <- struct{}{}:
	default:
	}
	return true
}

// watched is what a client sends. It relies on a short message arriving in one read.
type watched struct {
	client io.Reader
	proxy  *Proxy
}

func (w watched) Read(buffer []byte) (int, error) {
	n, err := w.client.Read(buffer)
	if w.proxy.withholds(buffer[:n]) {
		_, _ = io.Copy(io.Discard, w.client)
		return 0, io.EOF
	}
	return n, err
}

// Cut breaks every connection, and each new one until Restore.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.open {
		_ = conn.Close()
	}
	p.cut, p.open = true, nil
}

// Restore lets new connections through again.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut, p.marker = false, nil
}
