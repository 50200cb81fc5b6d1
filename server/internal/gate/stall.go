package gate

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// minProgress is how many bytes of a body must arrive in each StallTime of waiting.
const minProgress = 4 << 10

// Without a socket there is no deadline, so this file ignores the failure to set one.

// Body wraps a request's body, so that a read fails if the client stalls or sends too slowly. Time
// that the server spends between reads does not count.
func (r *Request) Body(body io.Reader, setDeadline func(time.Time) error) io.ReadCloser {
	return io.NopCloser(&deadlineReader{body: body, request: r, setDeadline: setDeadline})
}

// Stalled returns an error if the body stalled. It is the real cause of whatever error the body's
// reader then reported.
func (r *Request) Stalled() error {
	if !r.stalled.Load() {
		return nil
	}
	message := fmt.Sprintf("the upload stalled: less than %d KiB arrived in %s", minProgress>>10, r.gate.StallTime)
	return &Failure{Status: http.StatusRequestTimeout, Message: message}
}

// LimitDrain bounds the wait for a body that was left unread, which net/http drains before it sends
// the reply.
func (r *Request) LimitDrain(setDeadline func(time.Time) error) {
	if !r.stalled.Load() {
		_ = setDeadline(time.Now().Add(r.gate.StallTime))
	}
}

type deadlineReader struct {
	body        io.Reader
	request     *Request
	setDeadline func(time.Time) error
	waited      time.Duration
	arrived     int
}

func (d *deadlineReader) Read(p []byte) (int, error) {
	began := time.Now()
	_ = d.setDeadline(began.Add(d.request.gate.StallTime - d.waited))
	n, err := d.body.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		d.request.stalled.Store(true)
		return n, d.request.Stalled()
	}
	_ = d.setDeadline(time.Time{})
	d.waited += time.Since(began)
	d.arrived += n
	if d.arrived >= minProgress {
		d.waited, d.arrived = 0, 0
	}
	return n, err
}

// Writer wraps a reply, so that a write fails if the client does not accept it in time.
func (r *Request) Writer(w io.Writer) io.Writer {
	if response, ok := w.(http.ResponseWriter); ok {
		return &deadlineWriter{ResponseWriter: response, timeout: r.gate.StallTime}
	}
	return w
}

type deadlineWriter struct {
	http.ResponseWriter
	timeout time.Duration
	status  int
}

func (w *deadlineWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *deadlineWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *deadlineWriter) Write(data []byte) (int, error) {
	// The deadline is cleared afterwards, since the next rows may be slow.
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(w.timeout))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	return w.ResponseWriter.Write(data)
}
