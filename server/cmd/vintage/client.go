package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/server"
	"github.com/vintage-data/vintage/server/internal/inprocess"
)

// client calls the API. It opens the data folder on first use, unless there is a server to call.
type client struct {
	settings
	console
	http     *http.Client
	instance *instance
	// signIn says who acts on a local store. Nil means the operator.
	signIn func(*http.Request) (access.Principal, error)
}

func (c *client) connect(ctx context.Context) (err error) {
	if c.http != nil {
		return nil
	}
	if c.Server != "" {
		if address, err := url.Parse(c.Server); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return usageError{errors.New("--server takes a URL such as http://127.0.0.1:8080")}
		}
		c.http = &http.Client{}
		return nil
	}
	if c.instance, err = openInstance(ctx, c.settings, c.logger()); err != nil {
		return err
	}
	cfg := c.instance.Config
	cfg.Authenticate = func(*http.Request) (access.Principal, error) { return operator, nil }
	if c.signIn != nil {
		cfg.Authenticate = c.signIn
	}
	handler, err := server.New(cfg)
	c.http = &http.Client{Transport: inprocess.Transport{Handler: handler, Logger: cfg.Logger}}
	return err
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
func apiPath(segments ...string) string {
	path := "/v1"
	for _, segment := range segments {
		// Dots are escaped too, so that a name such as .. stays a name.
		path += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E")
	}
	return path
}

// inSpace is apiPath below the current space.
func (c *client) inSpace(segments ...string) string {
	return apiPath(append([]string{"spaces", c.Space}, segments...)...)
}

// send returns the body of a successful reply, which the caller closes. A problem becomes an error.
func (c *client) send(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	base := strings.TrimSuffix(c.Server, "/")
	if base == "" {
		base = inprocess.URL
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, body)
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(c.Token))
	}
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, fmt.Errorf("no reply from the server: %w", failure.Err)
	}
	if response.StatusCode < 300 {
		return replyBody{response.Body, response.Header}, nil
	}
	defer response.Body.Close()
	return nil, readProblem(response)
}

// replyBody explains a cut connection, which is how the server reports an error in mid-reply.
type replyBody struct {
	io.ReadCloser
	header http.Header
}

func (b replyBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the reply was cut off, perhaps at a limit on rows or time, and the server's log says why (%w)", err)
	}
	return n, err
}

// problemError is a refusal by the API.
type problemError struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Errors []struct {
		Location string `json:"location"`
		Message  string `json:"message"`
	} `json:"errors"`
}

func (p *problemError) Error() string {
	text := p.Detail
	if p.Status == http.StatusUnauthorized {
		return "the server needs a valid token: give one with --token or VINTAGE_TOKEN"
	}
	for _, e := range p.Errors {
		if !strings.Contains(p.Detail, e.Message) {
			text += "\n" + e.Location + ": " + e.Message
		}
	}
	return text
}

func readProblem(response *http.Response) error {
	var p problemError
	if json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&p) != nil || p.Detail == "" {
		p = problemError{Status: response.StatusCode, Detail: "the server answered " + response.Status}
	}
	return &p
}

// sendJSON is send with a JSON body, or with none if body is nil. A terminal sees how long it waits.
func (c *client) sendJSON(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	defer newStatusLine(c.err).follow(ctx, func(context.Context) string { return "working" })()
	return c.sendQuietly(ctx, method, path, body)
}

// download is send for a file. A terminal sees how much has come.
func (c *client) download(ctx context.Context, method, path string) (io.ReadCloser, error) {
	reply, err := c.sendJSON(ctx, method, path, nil)
	if err != nil {
		return nil, err
	}
	return received{&countedReader{Reader: reply, verb: "received", status: newStatusLine(c.err)}, reply}, nil
}

func (c *client) sendQuietly(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	if body == nil {
		return c.send(ctx, method, path, "", nil)
	}
	// Encoding as JSON would silently replace invalid UTF-8.
	if err := naming.CheckUTF8(body); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, method, path, "application/json", bytes.NewReader(encoded))
}

// call sends a JSON body, and reads the reply into a T.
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
func decode[T any](reply io.ReadCloser, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	defer reply.Close()
	if err := json.NewDecoder(reply).Decode(&value); err != nil {
		return value, fmt.Errorf("read the server's reply: %w", err)
	}
	return value, nil
}
