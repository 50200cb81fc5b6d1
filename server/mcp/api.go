package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// inSpace is the path of a route in the space.
func (t tools) inSpace(segments ...string) string {
	return "/v1" + escaped(append([]string{"spaces", t.Space}, segments...)...)
}

// escaped joins segments so that each stays one, even a name such as "..".
func escaped(segments ...string) (path string) {
	for _, segment := range segments {
		path += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E")
	}
	return path
}

// problem is a refusal by the API.
type problem struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Errors []struct {
		Location string `json:"location"`
		Message  string `json:"message"`
	} `json:"errors"`
}

func (p *problem) Error() string {
	text := p.Detail
	for _, e := range p.Errors {
		if !strings.Contains(p.Detail, e.Message) {
			text += "\n" + e.Location + ": " + e.Message
		}
	}
	return text
}

// send returns the body of a successful reply, which the caller closes. A body that is not nil goes as JSON.
func (t tools) send(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var content []byte
	if body != nil {
		var err error
		if content, err = encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, t.URL+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if t.Token != "" {
		request.Header.Set("Authorization", "Bearer "+t.Token)
	}
	reply, err := t.Client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no reply from the server: %w", errors.Unwrap(err))
	}
	if reply.StatusCode < 300 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	var p problem
	if json.NewDecoder(io.LimitReader(reply.Body, maxMessageBytes)).Decode(&p) != nil || p.Detail == "" {
		p = problem{Status: reply.StatusCode, Detail: "the server answered " + reply.Status}
	}
	return nil, &p
}

// call is send for a reply that is one T.
func call[T any](ctx context.Context, t tools, method, path string, body any) (value T, _ error) {
	reply, err := t.send(ctx, method, path, body)
	if err != nil {
		return value, err
	}
	defer reply.Close()
	if err := json.NewDecoder(reply).Decode(&value); err != nil {
		return value, fmt.Errorf("read the server's reply: %w", err)
	}
	return value, nil
}
