package client

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog"
)

// Error is a refusal or a failure that the server reported.
//
// It wraps the library's kind of error: a [catalog.InvalidError] with its faults, a [catalog.ConflictError],
// [catalog.ErrNotFound] and so on. A missing or wrong token is [catalog.ErrForbidden], with the status 401.
// A conflict's Current is a record in a write of one, and otherwise a [json.RawMessage] or nil.
type Error struct {
	// Status is the HTTP status code.
	Status  int
	Message string
	// RequestID finds the request in the server's log.
	RequestID string
	// RetryAfter is how long the server asks a caller to wait, if it does.
	RetryAfter time.Duration

	kind error
}

func (e *Error) Error() string { return e.Message }

// Unwrap gives the kind, which is nil for a fault in the server.
func (e *Error) Unwrap() error { return e.kind }

// problem is an error as the API writes it.
type problem struct {
	Status    int
	Detail    string
	Errors    []struct{ Location, Message string }
	Head      json.RawMessage
	RequestID string `json:"request_id"`
}

// readError closes the response.
func readError(response *http.Response) error {
	defer response.Body.Close()
	var p problem
	if json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&p) != nil || p.Detail == "" {
		p = problem{Detail: "the server answered " + response.Status} // It may be a proxy's page.
	}
	p.Status = response.StatusCode
	err := p.asError()
	if seconds, malformed := strconv.Atoi(response.Header.Get("Retry-After")); malformed == nil {
		err.RetryAfter = time.Duration(seconds) * time.Second
	}
	return err
}

func (p problem) asError() *Error {
	err := &Error{Status: p.Status, Message: p.Detail, RequestID: p.RequestID, kind: p.kind()}
	for _, e := range p.Errors {
		if !strings.Contains(p.Detail, e.Message) {
			err.Message += "\n" + e.Location + ": " + e.Message
		}
	}
	return err
}

func (p problem) kind() error {
	switch p.Status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return &catalog.InvalidError{Faults: p.faults()}
	case http.StatusConflict:
		conflict := &catalog.ConflictError{Field: p.faults()[0].Field, Message: p.Detail}
		if p.Head != nil {
			conflict.Current = p.Head
		}
		return conflict
	case http.StatusNotFound, http.StatusGone:
		return catalog.ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return catalog.ErrForbidden
	case http.StatusRequestEntityTooLarge:
		return catalog.ErrTooLarge
	case http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return catalog.ErrUnavailable
	}
	return nil
}

// faults has at least one. Its fields are named as the library names them, without the part of the request that held them.
func (p problem) faults() (faults []catalog.Fault) {
	for _, e := range p.Errors {
		field := e.Location
		if part, rest, _ := strings.Cut(field, "."); part == "body" || part == "query" || part == "path" {
			field = rest
		}
		faults = append(faults, catalog.Fault{Field: field, Message: e.Message})
	}
	if faults == nil {
		return []catalog.Fault{{Message: p.Detail}}
	}
	return faults
}
