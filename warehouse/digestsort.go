package warehouse

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// hashesInMemory take 32 MiB.
const hashesInMemory = 1 << 20

type rowHash = [sha256.Size]byte

// hashSorter sorts any number of hashes. Each time it has limit of them it writes them, sorted, as
// one run of a temporary file, and in the end it merges the runs.
type hashSorter struct {
	limit   int
	pending []rowHash
	file    *os.File
	runs    []*io.SectionReader
	size    int64
}

func (s *hashSorter) add(h rowHash) error {
	if s.pending = append(s.pending, h); len(s.pending) < s.limit {
		return nil
	}
	return s.spill()
}

func (s *hashSorter) sortPending() {
	slices.SortFunc(s.pending, func(a, b rowHash) int { return bytes.Compare(a[:], b[:]) })
}

func (s *hashSorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "vintage-digest-"); err != nil {
			return fmt.Errorf("make room to compute a digest: %w", err)
		}
	}
	s.sortPending()
	out := bufio.NewWriterSize(s.file, 64<<10)
	for i := range s.pending {
		out.Write(s.pending[i][:])
	}
	size := int64(len(s.pending)) * sha256.Size
	s.runs = append(s.runs, io.NewSectionReader(s.file, s.size, size))
	s.pending, s.size = s.pending[:0], s.size+size
	return out.Flush()
}

// sorted calls each for every hash, in ascending order. It is called once.
func (s *hashSorter) sorted(ctx context.Context, each func(*rowHash)) error {
	if s.file == nil {
		s.sortPending()
		for i := range s.pending {
			each(&s.pending[i])
		}
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	var queue runQueue
	for _, run := range s.runs {
		if err := queue.advance(&hashRun{in: bufio.NewReader(run)}); err != nil {
			return err
		}
	}
	for len(queue) > 0 && ctx.Err() == nil {
		least := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		each(&least.head)
		if err := queue.advance(least); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *hashSorter) close() error {
	file := s.file
	if s.file, s.pending = nil, nil; file == nil {
		return nil
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

type hashRun struct {
	in   *bufio.Reader
	head rowHash
}

// runQueue has the run with the least head last.
type runQueue []*hashRun

// advance reads a run's next hash, and queues the run unless it has ended.
func (q *runQueue) advance(run *hashRun) error {
	if _, err := io.ReadFull(run.in, run.head[:]); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	at, _ := slices.BinarySearchFunc(*q, run, func(a, b *hashRun) int { return bytes.Compare(b.head[:], a.head[:]) })
	*q = slices.Insert(*q, at, run)
	return nil
}
