package proxy

import (
	"bytes"
	"io"
)

// Replace changes a text in what the server sends to another of the same length, from now on. It
// lets a test stand a server in for another version of itself.
func (p *Proxy) Replace(text, with string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replaced, p.replacement = []byte(text), []byte(with)
}

// edited is what a server sends. It relies on a short message arriving in one read.
type edited struct {
	server io.Reader
	proxy  *Proxy
}

func (e edited) Read(buffer []byte) (int, error) {
	n, err := e.server.Read(buffer)
	e.proxy.mu.Lock()
	defer e.proxy.mu.Unlock()
	if e.proxy.replaced != nil {
		copy(buffer[:n], bytes.ReplaceAll(buffer[:n], e.proxy.replaced, e.proxy.replacement))
	}
	return n, err
}
