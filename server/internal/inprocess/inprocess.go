// Package inprocess lets an HTTP client call a handler with no socket between them.
package inprocess

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
)

// URL stands for the server in a request to a [Transport], which looks only at the path.
const URL = "http://vintage"

// Transport answers requests with a handler. Replies stream as they would over a socket.
type Transport struct {
	Handler http.Handler
	// Logger gets a handler's panic, which otherwise only cuts its reply. It may be nil.
	Logger *slog.Logger
}

// RoundTrip returns once the handler has begun its reply.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	request = request.Clone(ctx)
	if request.Body == nil {
		request.Body = http.NoBody
	}
	reader, writer := io.Pipe()
	w := &pipedResponse{PipeWriter: writer, header: http.Header{}, started: make(chan struct{})}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer request.Body.Close()
		defer func() {
			var failure error
			if r := recover(); r != nil {
				failure = io.ErrUnexpectedEOF
				if r != http.ErrAbortHandler { //nolint:errorlint // It is compared as net/http does.
					w.WriteHeader(http.StatusInternalServerError)
					log := cmp.Or(t.Logger, slog.New(slog.DiscardHandler))
					log.ErrorContext(ctx, "a request panicked", "error", r, "stack", string(debug.Stack()))
				}
			}
			w.WriteHeader(http.StatusOK)
			writer.CloseWithError(failure)
		}()
		t.Handler.ServeHTTP(w, request)
	}()
	<-w.started
	return &http.Response{
		StatusCode: w.status, Status: strconv.Itoa(w.status) + " " + http.StatusText(w.status),
		Header: w.sent, Body: pipedBody{reader, cancel, done}, ContentLength: -1, Request: request,
	}, nil
}

type pipedResponse struct {
	*io.PipeWriter
	header, sent http.Header
	status       int
	started      chan struct{}
}

func (w *pipedResponse) Header() http.Header { return w.header }

func (w *pipedResponse) WriteHeader(status int) {
	if w.status == 0 {
		w.status, w.sent = status, w.header.Clone()
		close(w.started)
	}
}

func (w *pipedResponse) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.PipeWriter.Write(data)
}

// pipedBody waits for the handler when it is closed, so that the stores can then be closed too.
type pipedBody struct {
	*io.PipeReader
	cancel context.CancelFunc
	done   chan struct{}
}

func (b pipedBody) Close() error {
	b.cancel()
	go func() { _, _ = io.Copy(io.Discard, b.PipeReader) }()
	<-b.done
	return b.PipeReader.Close()
}
