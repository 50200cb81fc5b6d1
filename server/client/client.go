package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Config says which server to call, and as whom. Only URL is required.
type Config struct {
	// URL is the server's, such as https://data.example.org.
	URL string
	// Token is sent as a bearer token.
	Token string
	// Space is the default space when empty.
	Space string
	// HTTP sends the requests. Nil means [http.DefaultClient], and only a call's context then limits its time.
	HTTP *http.Client
}

// Client works in one space. It is safe for concurrent use, and needs no closing.
type Client struct {
	url, token, space string
	http              *http.Client
}

// New checks the configuration, and sends nothing.
func New(cfg Config) (*Client, error) {
	address, err := url.Parse(cfg.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || strings.ContainsAny(cfg.URL, "?#") {
		return nil, fault.Invalid("url", "must be a URL such as http://127.0.0.1:8080")
	}
	sender := *cmp.Or(cfg.HTTP, http.DefaultClient)
	if sender.CheckRedirect == nil {
		sender.CheckRedirect = keepMethod
	}
	return &Client{strings.TrimSuffix(cfg.URL, "/"), strings.TrimSpace(cfg.Token), cmp.Or(cfg.Space, catalog.DefaultSpace), &sender}, nil
}

// keepMethod refuses a redirect that would turn a write into a read, whose success would pass for the write's.
func keepMethod(next *http.Request, earlier []*http.Request) error {
	if next.Method != earlier[0].Method || len(earlier) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}

// In returns a client for another space. An empty name keeps this one's.
func (c *Client) In(space string) *Client {
	other := *c
	other.space = cmp.Or(space, c.space)
	return &other
}

// Path joins segments below /v1, each escaped.
func Path(segments ...string) string {
	path := "/v1"
	for _, segment := range segments {
		// Dots are escaped too, so that a name such as .. stays a name.
		path += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E")
	}
	return path
}

// SpacePath is [Path] below the client's space.
func (c *Client) SpacePath(segments ...string) string {
	return Path(append([]string{"spaces", c.space}, segments...)...)
}

// Do sends a request to a path, which may end in a query string. A body that is an [io.Reader] goes
// as a file, an [apply.Request] with its data files, and any other but nil as JSON.
func (c *Client) Do(ctx context.Context, method, path string, body any) (*Reply, error) {
	return c.do(ctx, method, path, body, "")
}

func (c *Client) do(ctx context.Context, method, path string, body any, idempotencyKey string) (*Reply, error) {
	header := http.Header{}
	if idempotencyKey != "" {
		header.Set("Idempotency-Key", idempotencyKey)
	}
	switch content := body.(type) {
	case nil:
		return c.send(ctx, method, path, header, nil)
	case io.Reader:
		header.Set("Content-Type", "application/octet-stream")
		return c.send(ctx, method, path, header, upload{content})
	}
	// Encoding as JSON would silently replace invalid UTF-8.
	if err := naming.CheckUTF8(body); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	if request, ok := body.(apply.Request); ok {
		project := apply.Project{Files: request.Files, Env: request.Env, Data: request.Data}
		if files := project.DataFiles(); project.Data != nil && len(files) > 0 {
			return c.sendForm(ctx, method, path, encoded, project.Data, files)
		}
	}
	header.Set("Content-Type", "application/json")
	return c.send(ctx, method, path, header, bytes.NewReader(encoded))
}

func (c *Client) send(ctx context.Context, method, path string, header http.Header, body io.Reader) (*Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if unread, ok := errors.AsType[uploadError](err); ok {
		return nil, unread.error
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fault.Unavailable("no reply from the server: %w", errors.Unwrap(err))
	case response.StatusCode >= 300:
		return nil, readError(response)
	}
	return &Reply{Status: response.StatusCode, Header: response.Header, body: response.Body}, nil
}

// upload tells a file's own failure from the network's. It also hides the file's Close, as the file stays the caller's.
type upload struct{ file io.Reader }

type uploadError struct{ error }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.file.Read(p)
	if err != nil && err != io.EOF { // A wrapped EOF is a failure.
		err = uploadError{err}
	}
	return n, err
}

// queryOf leaves out the parameters that are empty.
func queryOf(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}
