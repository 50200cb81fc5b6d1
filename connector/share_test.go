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

func TestReadsThatArriveDuringAQueryShareTheNext(t *testing.T) {
	failure := errors.New("the source failed")
	for name, c := range map[string]struct {
		leaderGivesUp bool
		err           error
		// answers counts queries and copies.
		mostQueries, answers int64
	}{
		"it succeeds":         {mostQueries: 2, answers: 5},
		"it fails":            {err: failure, mostQueries: 2, answers: 2},
		"its caller gives up": {leaderGivesUp: true, mostQueries: 4, answers: 5},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fs := flights{latest: map[string]*flight{}}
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
				readers.Go(func() { _, _ = read(t.Context()) })
				synctest.Wait()
				readers.Go(func() { _, _ = read(leader) })
				synctest.Wait()
				for range 3 {
					readers.Go(func() {
						_, err := read(t.Context())
						assert.Equal(t, c.err, err)
					})
				}
				synctest.Wait()
				assert.EqualValues(t, 1, queries.Load())
				answer <- struct{}{}
				synctest.Wait()
				assert.Equal(t, []int64{2, 0}, []int64{queries.Load(), copies.Load()}, "none takes the earlier query's rows")
				if c.leaderGivesUp {
					giveUp()
					synctest.Wait()
				}
				close(answer)
				readers.Wait()
				assert.LessOrEqual(t, queries.Load(), c.mostQueries)
				assert.Equal(t, c.answers, queries.Load()+copies.Load())
				assert.Empty(t, fs.latest)
			})
		})
	}
}
