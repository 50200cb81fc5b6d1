package proof

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

// TestFailedCallLosesNothing counts calls and does not name them, so it follows any change to a path.
func TestFailedCallLosesNothing(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		random, in := seeded(t), &injector{}
		fresh := func(t *testing.T) *shop { return newShop(t, in.wrap(t, p.Config(t, catalog.Config{})), 3) }
		s := fresh(t)
		for _, w := range kindsOfWork() {
			t.Run(w.name, func(t *testing.T) {
				if s.t = t; long() {
					s = fresh(t) // The hundreds of tables that one kind leaves would slow the next.
				}
				var calls []string
				var failedAt, injected int
				var how failure
				defer func() {
					if t.Failed() && failedAt > 0 {
						t.Logf("call %d failed %s; the calls were %q", failedAt, how, calls)
					}
				}()
				try := func(nth int, way failure) (reached bool) {
					failedAt, how = nth, way
					s.try(w, how != lasting, func(do func() error) (err error) {
						if calls, err = in.during(nth, how, do); err != nil {
							require.ErrorIs(t, err, catalog.ErrUnavailable, "the caller is told to try again")
						}
						return err
					})
					if reached = 0 < nth && nth <= len(calls); reached {
						injected++
					}
					return reached
				}

				// Nothing is left over for a sweep, so each round makes the same calls.
				s.Clock.Advance(pastRetention)
				s.recover()
				try(0, before) // The first round also does what the earlier kinds of work left undone.
				try(0, before)
				count, ways := len(calls), []failure{before, after, lasting}
				if long() {
					for _, way := range ways {
						for nth := 1; try(nth, way); {
							nth++
						}
					}
				} else {
					// The last commit, whose answer is lost, and any one call.
					slices.Reverse(calls)
					try(count-max(slices.Index(calls, "catalog: COMMIT"), 0), after)
					try(1+random.IntN(count), ways[random.IntN(len(ways))])
				}
				require.Positive(t, injected)
				if long() || w.finished != nil {
					s.verify("shop@1")
				}
				t.Logf("%d calls, %d failures", count, injected)
			})
		}
	})
}
