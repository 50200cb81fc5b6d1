package warehouse

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
)

const (
	// hashesInMemory take 4 MiB, and as much again to sort.
	hashesInMemory = 1 << 17
	// hashesAhead is the least that is read of a run at a time.
	hashesAhead = 32
)

type rowHash = [sha256.Size]byte

// hashSorter sorts any number of hashes. Each time it has limit of them it writes them, sorted, as
// one run of a temporary file, and in the end it merges the runs.
type hashSorter struct {
	limit          int
	pending, spare []rowHash
	buckets        []int32
	file           *crypt.Temp
	runs           []hashRun
}

// hashRun is the part of the file that is still to be read, and what was read but not yet merged.
type hashRun struct {
	at, end int64
	ahead   []byte
}

func (s *hashSorter) add(h rowHash) error {
	s.pending = append(s.pending, h)
	if len(s.pending) < s.limit {
		return nil
	}
	return s.spill()
}

func leading(h *rowHash) uint64 { return binary.BigEndian.Uint64(h[:]) }

// sortPending is a bucket sort, with about one bucket for each hash. Hashes are spread evenly, so
// little is left to compare.
func (s *hashSorter) sortPending() {
	least, most := ^uint64(0), uint64(0)
	for i := range s.pending {
		least, most = min(least, leading(&s.pending[i])), max(most, leading(&s.pending[i]))
	}
	width := bits.Len(uint(len(s.pending)))
	shift := max(0, bits.Len64(most-least)-width)
	s.buckets = append(s.buckets[:0], make([]int32, 1<<width+1)...)
	for i := range s.pending {
		s.buckets[(leading(&s.pending[i])-least)>>shift+1]++
	}
	for i := 1; i < len(s.buckets); i++ {
		s.buckets[i] += s.buckets[i-1]
	}
	bucketed := slices.Grow(s.spare[:0], len(s.pending))[:len(s.pending)]
	for i := range s.pending {
		next := &s.buckets[(leading(&s.pending[i])-least)>>shift]
		bucketed[*next] = s.pending[i]
		*next++
	}
	start := int32(0)
	for _, end := range s.buckets {
		if end-start > 1 {
			slices.SortFunc(bucketed[start:end], func(a, b rowHash) int { return bytes.Compare(a[:], b[:]) })
		}
		start = end
	}
	s.pending, s.spare = bucketed, s.pending
}

func before(a, b *rowHash) bool {
	if x, y := leading(a), leading(b); x != y {
		return x < y
	}
	return bytes.Compare(a[:], b[:]) < 0
}

func (s *hashSorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = crypt.NewTemp(); err != nil {
			return fmt.Errorf("make room to compute a digest: %w", err)
		}
	}
	s.sortPending()
	start, block := s.file.Size(), make([]byte, 0, 64<<10)
	for hashes := range slices.Chunk(s.pending, cap(block)/sha256.Size) {
		block = block[:0]
		for i := range hashes {
			block = append(block, hashes[i][:]...)
		}
		if _, err := s.file.Write(block); err != nil {
			return err
		}
	}
	s.pending, s.runs = s.pending[:0], append(s.runs, hashRun{at: start, end: s.file.Size()})
	return nil
}

// sorted calls each for every hash, in ascending order. It is called once.
func (s *hashSorter) sorted(ctx context.Context, each func(*rowHash)) error {
	if s.file != nil {
		if err := s.spill(); err != nil {
			return err
		}
	}
	for {
		if err := s.gather(); err != nil || len(s.pending) == 0 {
			return err
		}
		s.sortPending()
		for i := range s.pending {
			each(&s.pending[i])
		}
		s.pending = s.pending[:0]
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// gather reads ahead in each run, and moves to pending the hashes that precede every unread one.
func (s *hashSorter) gather() error {
	bound := rowHash(bytes.Repeat([]byte{0xff}, sha256.Size))
	for i := range s.runs {
		run := &s.runs[i]
		if run.ahead == nil {
			run.ahead = make([]byte, 0, max(min(hashesAhead, s.limit/2), s.limit/4/len(s.runs))*sha256.Size)
		}
		if err := run.fill(s.file); err != nil {
			return err
		}
		if run.at < run.end {
			if last := (*rowHash)(run.ahead[len(run.ahead)-sha256.Size:]); before(last, &bound) {
				bound = *last
			}
		}
	}
	for i := range s.runs {
		rest := s.runs[i].ahead
		for ; len(rest) > 0 && !before(&bound, (*rowHash)(rest)); rest = rest[sha256.Size:] {
			s.pending = append(s.pending, rowHash(rest))
		}
		s.runs[i].ahead = append(s.runs[i].ahead[:0], rest...)
	}
	return nil
}

func (r *hashRun) fill(file io.ReaderAt) error {
	room := r.ahead[len(r.ahead):cap(r.ahead)]
	room = room[:min(int64(len(room)), r.end-r.at)]
	if len(room) == 0 {
		return nil
	}
	if n, err := file.ReadAt(room, r.at); n < len(room) {
		return fault.Unavailable("cannot read back the hashes of a digest: %v", err)
	}
	r.ahead, r.at = r.ahead[:len(r.ahead)+len(room)], r.at+int64(len(room))
	return nil
}

func (s *hashSorter) close() error {
	file := s.file
	*s = (hashSorter{})
	if file == nil {
		return nil
	}
	return file.Close()
}
