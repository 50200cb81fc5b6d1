package gate

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestEachCallerTakesHalfOfWhatIsLeft(t *testing.T) {
	s := newSlots(16)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for i, share := range []int{8, 4, 2, 1, 1, 0} {
		held, granted := 0, true
		for granted {
			held, granted = s.acquire(impatient, string(rune('a'+i)))
		}
		require.Equal(t, share, held)
	}
	require.Empty(t, s.waiting)
}

func TestAFreedSlotGoesToWhoeverHoldsFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, served := newSlots(3), make(chan string, 5)
		for _, caller := range []string{"a", "a", "b", "a", "c"} {
			go func() {
				if _, granted := s.acquire(t.Context(), caller); granted {
					served <- caller
				}
			}()
			synctest.Wait()
		}
		require.Equal(t, "aab", <-served+<-served+<-served)
		s.release("a")
		require.Equal(t, "c", <-served)
		s.release("a")
		require.Equal(t, "a", <-served)
	})
}

func TestThePublicHasSlotsOfItsOwnAndSharesThemByAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New(Limits{Queries: 1}, nil)
		from := func(client string) *Request { return g.Begin(Summary{Client: client}) }
		first := from("192.0.2.1:1")
		require.NoError(t, first.AcquirePublicSlot(t.Context()))
		require.NoError(t, from("192.0.2.1:2").AcquirePublicSlot(t.Context()))
		require.ErrorContains(t, from("192.0.2.1:3").AcquirePublicSlot(t.Context()), "your share of 2")
		first.End(t.Context(), 200)
		require.NoError(t, from("192.0.2.1:3").AcquirePublicSlot(t.Context()))
		require.NoError(t, from("192.0.2.2:1").AcquirePublicSlot(t.Context()))
		require.NoError(t, from("192.0.2.1:4").AcquireSlot(t.Context()))
	})
}
