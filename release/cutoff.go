package release

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/format/datapackage"
)

// While a table is being sent, access to it is checked again this often, between pieces of at most this size.
const (
	recheckEvery = time.Second
	pieceBytes   = 64 << 10
)

// guard returns a writer for a member's file, which fails once its reader may no longer have the rows.
func (e *Export) guard(ctx context.Context, w io.Writer, s version.Status) io.Writer {
	checked := e.r.core.Meta.Now()
	return guardedWriter{w, func() error {
		if e.r.core.Meta.Now().Sub(checked) < recheckEvery {
			return nil
		}
		lease, err := e.hold(ctx, s.Table)
		if err == nil {
			lease.Close()
			checked = e.r.core.Meta.Now()
		}
		return err
	}}
}

type guardedWriter struct {
	to    io.Writer
	check func() error
}

func (w guardedWriter) Write(data []byte) (written int, _ error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		if err := w.check(); err != nil {
			return written, err
		}
		n, err := w.to.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

type guardedSink struct {
	datapackage.Sink
	guard func(io.Writer) io.Writer
}

func (s guardedSink) Create(name string) (io.Writer, error) {
	w, err := s.Sink.Create(name)
	return s.guard(w), err
}
