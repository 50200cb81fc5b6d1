package mcp

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// answering is a transport that ends only when the calls read before the end of its input have been answered.
type answering struct{ sdk.Transport }

func (a answering) Connect(ctx context.Context) (sdk.Connection, error) {
	conn, err := a.Transport.Connect(ctx)
	return &answeringConn{Connection: conn, answered: make(chan struct{}, 1), closed: make(chan struct{})}, err
}

type answeringConn struct {
	sdk.Connection
	// open has the ids of the calls that have no answer yet.
	open             sync.Map
	answered, closed chan struct{}
	closing          sync.Once
}

func (c *answeringConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	// A subscription is answered only when it ends.
	if call, ok := message.(*jsonrpc.Request); ok && call.IsCall() && !strings.HasPrefix(call.Method, "subscriptions/") {
		c.open.Store(call.ID, true)
	}
	for errors.Is(err, io.EOF) && c.anyOpen() {
		select {
		case <-c.answered:
		case <-c.closed:
			return nil, err
		case <-ctx.Done():
			return nil, err
		}
	}
	return message, err
}

func (c *answeringConn) anyOpen() bool {
	for range c.open.Range {
		return true
	}
	return false
}

func (c *answeringConn) Write(ctx context.Context, message jsonrpc.Message) error {
	err := c.Connection.Write(ctx, message)
	if answer, ok := message.(*jsonrpc.Response); ok {
		c.open.Delete(answer.ID)
		select {
		case c.answered <- struct{}{}:
		default:
		}
	}
	return err
}

func (c *answeringConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Connection.Close()
}
