package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/vintage-data/vintage/internal/format/tabular"
)

const eraseLine = "\r\x1b[K"

// statusLine is a line of progress that rewrites itself. Only a terminal is shown it.
type statusLine struct {
	// mu is needed because a request's body is read by another goroutine.
	mu    sync.Mutex
	out   io.Writer
	shown bool
	drawn bool
}

func newStatusLine(out io.Writer) *statusLine {
	f, isFile := out.(*os.File)
	return &statusLine{out: out, shown: isFile && isatty.IsTerminal(f.Fd())}
}

func (s *statusLine) show(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown {
		s.drawn = true
		fmt.Fprint(s.out, eraseLine+tabular.Printable(fmt.Sprintf(format, args...)))
	}
}

// end erases the line, and ignores later calls of show.
func (s *statusLine) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn {
		fmt.Fprint(s.out, eraseLine)
	}
	s.shown, s.drawn = false, false
}

// follow shows each second what is going on, and for how long, until it is stopped.
func (s *statusLine) follow(ctx context.Context, doing func(context.Context) string) (stop func()) {
	if !s.shown {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		for began, ticks := time.Now(), time.Tick(time.Second); ; {
			select {
			case <-ticks:
				s.show("%s (%s)", doing(ctx), time.Since(began).Truncate(time.Second))
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		following.Wait()
		s.end()
	}
}

// countedReader shows how much of a file has been read.
type countedReader struct {
	io.Reader
	verb   string
	status *statusLine
	read   int64
}

func (r *countedReader) Read(p []byte) (int, error) {
	const step = 8 << 20
	n, err := r.Reader.Read(p)
	before := r.read
	r.read += int64(n)
	if r.read/step > before/step {
		r.status.show("%s %d MiB", r.verb, r.read>>20)
	}
	return n, err
}

// received is a download that shows its progress, and erases that when it ends.
type received struct {
	counted *countedReader
	reply   io.Closer
}

func (r received) Read(p []byte) (int, error) {
	n, err := r.counted.Read(p)
	if err != nil {
		r.counted.status.end()
	}
	return n, err
}

func (r received) Close() error {
	r.counted.status.end()
	return r.reply.Close()
}
