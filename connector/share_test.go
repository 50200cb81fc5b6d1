package connector

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/vintage-data/vintage/warehouse"
)

func TestOverlappingReadsShareOneQuery(t *testing.T) {
	failure := errors.New("the source failed")
	for name, c := range map[string]struct {
		leaderGivesUp   bool
		err             error
		queries, copies int64
	}{
		"it succeeds":         {queries: 1, copies: 3},
		"it fails":            {err: failure, queries: 1},
		"its caller gives up": {leaderGivesUp: true, queries: 2, copies: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fs := flights{running: map[string]*flight{}}
				var queries, copies atomic.Int64
				answer := make(chan struct{})
				read := func(ctx context.Context) (staged, error) {
					return fs.share(ctx, "key", func() (staged, error) {
						queries.Add(1)
						select {
						case <-answer:
							return staged{relations: make([]warehouse.Relation, 1)}, c.err
						case <-ctx.Done():
							return staged{}, ctx.Err()
						}
					}, func(warehouse.Relation) (warehouse.Stored, error) {
						copies.Add(1)
						return warehouse.Stored{}, nil
					})
				}
				leader, giveUp := context.WithCancel(t.Context())
				defer giveUp()
				var readers sync.WaitGroup
				readers.Go(func() { _, _ = read(leader) })
				synctest.Wait()
				for range 3 {
					readers.Go(func() {
						_, err := read(t.Context())
						assert.Equal(t, c.err, err)
					})
				}
				if synctest.Wait(); c.leaderGivesUp {
					giveUp()
					synctest.Wait()
				}
				close(answer)
				readers.Wait()
				assert.Equal(t, []int64{c.queries, c.copies}, []int64{queries.Load(), copies.Load()})
			})
		})
	}
}
