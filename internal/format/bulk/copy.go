package bulk

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/internal/fault"
)

// Copy is [io.Copy], but stops when ctx ends. It reads a block in the caller's goroutine while another writes the one before.
func Copy(ctx context.Context, to io.Writer, from io.Reader) (size int64, err error) {
	var blocks [2][]byte
	var writing errgroup.Group
	defer func() { _ = writing.Wait() }() // This matters only if the reader panics.
	// Blocks start small, as most files are.
	for turn, length := 0, 32<<10; err == nil; turn, length = 1-turn, min(2*length, 1<<20) {
		if len(blocks[turn]) < length {
			blocks[turn] = make([]byte, length)
		}
		var n int
		n, err = from.Read(blocks[turn])
		if failure := writing.Wait(); failure != nil {
			return size, failure
		}
		if ctx.Err() != nil {
			return size, context.Cause(ctx)
		}
		block := blocks[turn][:n]
		size += int64(n)
		writing.Go(func() error {
			return fault.Catch(func() error {
				_, err := to.Write(block)
				return err
			})
		})
	}
	if failure := writing.Wait(); failure != nil || errors.Is(err, io.EOF) {
		return size, failure
	}
	return size, err
}
