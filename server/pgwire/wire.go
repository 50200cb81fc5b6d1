package pgwire

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	maxMessageBytes = 1 << 20
	flushBytes      = 64 << 10
)

// wire reads and writes one connection's messages.
type wire struct {
	conn    net.Conn
	input   *bufio.Reader
	backend *pgproto3.Backend
	// out has the messages that are not sent yet.
	out       []byte
	stallTime time.Duration
	// broken is the error after which nothing more can be written.
	broken error
}

func newWire(conn net.Conn, stallTime time.Duration) *wire {
	w := &wire{conn: conn, input: bufio.NewReaderSize(conn, 16), stallTime: stallTime}
	w.backend = pgproto3.NewBackend(w.input, conn)
	w.backend.SetMaxBodyLen(maxMessageBytes)
	return w
}

func (w *wire) send(messages ...pgproto3.BackendMessage) {
	for _, m := range messages {
		if out, err := m.Encode(w.out); err != nil {
			w.broken = err
		} else {
			w.out = out
		}
	}
}

func (w *wire) flush() error {
	for rest := w.out; len(rest) > 0 && w.broken == nil; rest = rest[min(len(rest), 2*flushBytes):] {
		_ = w.conn.SetWriteDeadline(time.Now().Add(w.stallTime)) // A closed connection fails the write too.
		_, w.broken = w.conn.Write(rest[:min(len(rest), 2*flushBytes)])
	}
	w.out = w.out[:0]
	return w.broken
}

func (w *wire) flushIfFull() error {
	if len(w.out) < flushBytes {
		return w.broken
	}
	return w.flush()
}

// rest sends what is pending, and gives up a large buffer, so that an idle connection is small.
func (w *wire) rest() error {
	err := w.flush()
	if cap(w.out) > 4<<10 {
		w.out = nil
	}
	return err
}

// receive waits for a message, for at most patience unless that is zero.
func (w *wire) receive(patience time.Duration) (pgproto3.FrontendMessage, error) {
	var deadline time.Time
	if patience > 0 {
		deadline = time.Now().Add(patience)
	}
	_ = w.conn.SetReadDeadline(deadline) // A closed connection fails the read too.
	return w.backend.Receive()
}

// watch calls gone if the client hangs up before the returned function is called. Nothing else may read meanwhile.
func (w *wire) watch(gone context.CancelCauseFunc) (stop func()) {
	done := make(chan struct{})
	_ = w.conn.SetReadDeadline(time.Time{})
	go func() {
		defer close(done)
		// A client may send a few bytes, such as Terminate, before it closes.
		if _, err := w.input.Peek(w.input.Size()); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			gone(errHungUp)
		}
	}()
	return func() {
		_ = w.conn.SetReadDeadline(time.Unix(1, 0))
		<-done
	}
}
