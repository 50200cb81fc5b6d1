package server

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFailuresAreCountedByAddressInBoundedMemory(t *testing.T) {
	var f failures
	now := time.Now()
	add := func(remote string) int {
		count, _ := f.add(remote, now)
		return count
	}
	require.Equal(t, []int{1, 2, 1, 1, 2}, []int{
		add("192.0.2.1:1"), add("[::ffff:192.0.2.1]:2"), add("192.0.2.2:1"), add("[2001:db8::1]:1"), add("[2001:db8::2]:1"),
	})
	for i := range 2 * maxAddresses {
		add(fmt.Sprintf("[2001:db8:%x::]:1", i))
	}
	require.Len(t, f.counts, maxAddresses+1)
	require.Equal(t, 3, add("192.0.2.1:1"))
	now = now.Add(time.Minute)
	require.Equal(t, 1, add("192.0.2.1:1"))
}
