package gate

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// leastProgress is how many bytes of a body must arrive in each StallTime of waiting.
const leastProgress = 4 << 10

// Without a socket there is no deadline, so this file ignores the failure to set one.

// Body fails a read of a request's body that has stalled, or only trickles. Time that the server
// spends between reads does not count.
func (v *Visit) Body(body io.Reader, setDeadline func(time.Time) error) io.ReadCloser {
	return io.NopCloser(&impatientReader{body: body, visit: v, setDeadline: setDeadline})
}

// Stalled is the cause of a failure if the body stalled, whatever its reader made of that, and
// otherwise nil.
func (v *Visit) Stalled() error {
	if !v.stalled.Load() {
		return nil
	}
	return &Refusal{Status: http.StatusRequestTimeout, Message: fmt.Sprintf("the upload stalled: less than %d KiB arrived in %s", leastProgress>>10, v.gate.StallTime)}
}

// LimitDrain bounds the wait for a body that was left unread, which net/http drains before it sends
// the reply.
func (v *Visit) LimitDrain(setDeadline func(time.Time) error) {
	if !v.stalled.Load() {
		_ = setDeadline(time.Now().Add(v.gate.StallTime))
	}
}

type impatientReader struct {
	body        io.Reader
	visit       *Visit
	setDeadline func(time.Time) error
	waited      time.Duration
	arrived     int
}

func (r *impatientReader) Read(p []byte) (int, error) {
	began := time.Now()
	_ = r.setDeadline(began.Add(r.visit.gate.StallTime - r.waited))
	n, err := r.body.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		r.visit.stalled.Store(true)
		return n, r.visit.Stalled()
	}
	_ = r.setDeadline(time.Time{})
	if r.waited, r.arrived = r.waited+time.Since(began), r.arrived+n; r.arrived >= leastProgress {
		r.waited, r.arrived = 0, 0
	}
	return n, err
}

// Writer fails a write to a reply that the client does not accept in time.
func (v *Visit) Writer(w io.Writer) io.Writer {
	if response, ok := w.(http.ResponseWriter); ok {
		return &impatientWriter{ResponseWriter: response, patience: v.gate.StallTime}
	}
	return w
}

type impatientWriter struct {
	http.ResponseWriter
	patience time.Duration
	status   int
}

func (w *impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *impatientWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *impatientWriter) Write(data []byte) (int, error) {
	// It is lifted afterwards, since the next rows may be slow.
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(w.patience))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	return w.ResponseWriter.Write(data)
}
