package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"

	"github.com/vintage-data/vintage/catalog"
)

// Reply is the body of a successful reply. It must be closed.
type Reply struct {
	Status int
	Header http.Header
	body   io.ReadCloser
}

// Read fails with [io.ErrUnexpectedEOF] if the connection is cut, which is how the server reports an error in mid-reply.
func (r *Reply) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the reply was cut off, perhaps at a limit on rows or time, and the server's log says why (%w)", err)
	}
	return n, err
}

// Close stops any work that the reply is still waiting for.
func (r *Reply) Close() error { return r.body.Close() }

// Decode reads a reply's JSON into value, and closes the reply. The status 204 leaves value as it is.
func (r *Reply) Decode(value any) error {
	defer r.Close()
	if r.Status == http.StatusNoContent {
		return nil
	}
	if err := json.NewDecoder(r).Decode(value); err != nil {
		return unreadable(err)
	}
	restoreWithheld(value)
	return nil
}

// unreadable explains an error in a reply. It is never [io.EOF], which would pass for the end of some rows.
func unreadable(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("read the server's reply: %w", err)
}

// Call is [Client.Do] for a reply that is one T.
func Call[T any](ctx context.Context, c *Client, method, path string, body any) (value T, _ error) {
	reply, err := c.Do(ctx, method, path, body)
	if err != nil {
		return value, err
	}
	err = reply.Decode(&value)
	return value, err
}

// List ranges over the items of a list, and asks for each page as it is needed. The query may be nil. An error is the last item.
func List[T any](ctx context.Context, c *Client, path string, query url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		paging := url.Values{"limit": {"1000"}}
		maps.Copy(paging, query)
		for {
			page, err := Call[catalog.Page[T]](ctx, c, http.MethodGet, path+"?"+paging.Encode(), nil)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				restoreWithheld(&item)
				if !yield(item, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				return
			}
			paging.Set("cursor", page.NextCursor)
		}
	}
}
