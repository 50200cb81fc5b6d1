package main

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/mattn/go-isatty"

	"github.com/vintage-data/vintage/internal/tabular"
)

const eraseLine = "\r\x1b[K"

// statusLine is a line of progress that rewrites itself. Only a terminal is shown it.
type statusLine struct {
	// mu is needed because a request's body is read by another goroutine.
	mu    sync.Mutex
	out   io.Writer
	shown bool
}

func newStatusLine(out io.Writer) *statusLine {
	f, isFile := out.(*os.File)
	return &statusLine{out: out, shown: isFile && isatty.IsTerminal(f.Fd())}
}

func (s *statusLine) show(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown {
		fmt.Fprint(s.out, eraseLine+tabular.Printable(fmt.Sprintf(format, args...)))
	}
}

// end erases the line for good.
func (s *statusLine) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown {
		fmt.Fprint(s.out, eraseLine)
	}
	s.shown = false
}

// sentReader shows how much of an upload has been read.
type sentReader struct {
	io.Reader
	status *statusLine
	sent   int64
}

func (r *sentReader) Read(p []byte) (int, error) {
	const step = 8 << 20
	n, err := r.Reader.Read(p)
	before := r.sent
	if r.sent += int64(n); r.sent/step > before/step {
		r.status.show("sent %d MiB", r.sent>>20)
	}
	return n, err
}
