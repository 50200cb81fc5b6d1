package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server"
	api "github.com/vintage-data/vintage/server/client"
	"github.com/vintage-data/vintage/server/internal/inprocess"
)

// client calls the API. It opens the data folder on first use, unless there is a server to call.
type client struct {
	settings
	console
	api      *api.Client
	http     *http.Client
	instance *instance
	// signIn says who acts on a local store. Nil means the operator.
	signIn func(*http.Request) (access.Principal, error)
}

func (c *client) connect(ctx context.Context) (err error) {
	if c.api != nil {
		return nil
	}
	c.http = &http.Client{}
	if c.Server == "" {
		if c.http.Transport, err = c.openLocal(ctx); err != nil {
			return err
		}
	}
	if c.api, err = api.New(api.Config{URL: cmp.Or(c.Server, inprocess.URL), Token: c.Token, Space: c.Space, HTTP: c.http}); err != nil {
		return usageError{errors.New("--server takes a URL such as http://127.0.0.1:8080")}
	}
	return nil
}

// openLocal opens the stores, and answers requests in this process.
func (c *client) openLocal(ctx context.Context) (_ http.RoundTripper, err error) {
	if c.instance, err = openInstance(ctx, c.settings, c.logger()); err != nil {
		return nil, err
	}
	cfg := c.instance.Config
	cfg.Authenticate = func(*http.Request) (access.Principal, error) { return operator, nil }
	if c.signIn != nil {
		cfg.Authenticate = c.signIn
	}
	handler, err := server.New(cfg)
	return inprocess.Transport{Handler: handler, Logger: cfg.Logger}, err
}

func (c *client) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (c *client) close() error {
	if c.http != nil {
		c.http.CloseIdleConnections()
	}
	if c.instance == nil {
		return nil
	}
	return c.instance.close()
}

// apiPath joins segments, each escaped, below /v1.
func apiPath(segments ...string) string { return api.Path(segments...) }

// inSpace is apiPath below the current space.
func (c *client) inSpace(segments ...string) string {
	return apiPath(append([]string{"spaces", c.Space}, segments...)...)
}

// sendJSON is [api.Client.Do]. A terminal sees how long it waits.
func (c *client) sendJSON(ctx context.Context, method, path string, body any) (*api.Reply, error) {
	defer newStatusLine(c.err).follow(ctx, func(context.Context) string { return "working" })()
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	return c.api.Do(ctx, method, path, body)
}

// download is sendJSON for a file. A terminal sees how much has come.
func (c *client) download(ctx context.Context, method, path string) (io.ReadCloser, error) {
	reply, err := c.sendJSON(ctx, method, path, nil)
	if err != nil {
		return nil, err
	}
	return received{&countedReader{Reader: reply, verb: "received", status: newStatusLine(c.err)}, reply}, nil
}

// call sends a body, and reads the reply into a T.
func call[T any](ctx context.Context, c *client, method, path string, body any) (T, error) {
	return decode[T](c.sendJSON(ctx, method, path, body))
}

// do is call for a request whose reply is not needed.
func (c *client) do(ctx context.Context, method, path string, body any) error {
	reply, err := c.sendJSON(ctx, method, path, body)
	if err != nil {
		return err
	}
	return reply.Close()
}

// decode reads a reply into a T, and closes it.
func decode[T any](reply *api.Reply, err error) (value T, _ error) {
	if err == nil {
		err = reply.Decode(&value)
	}
	return value, err
}

// explainToken says how to sign in, if the server refused for that reason.
func explainToken(err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	if ok && refusal.Status == http.StatusUnauthorized && refusal.Message != access.ErrLapsed.Error() {
		return errors.New("the server needs a valid token: give one with --token or VINTAGE_TOKEN")
	}
	return err
}
