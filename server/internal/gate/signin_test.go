package gate

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
)

func TestFailuresAreCountedByAddressInBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Gate{Limits: Limits{FailedSignIns: 1}}
		checks := func(client, secret string, outcome error) (checked bool) {
			_ = (&Visit{gate: g, client: client}).SignIn(secret, func() error { checked = true; return outcome })
			return checked
		}
		guess := func(client string) bool { return checks(client, "guess", fault.ErrNotFound) }
		require.True(t, checks("192.0.2.1:1", "known", nil))
		require.Equal(t, []bool{true, false, true, true, false}, []bool{
			guess("192.0.2.1:1"), guess("[::ffff:192.0.2.1]:2"), guess("192.0.2.2:1"), guess("[2001:db8::1]:1"), guess("[2001:db8::2]:1"),
		})
		require.True(t, checks("192.0.2.1:1", "known", fault.ErrNotFound))
		require.False(t, checks("192.0.2.1:1", "known", nil), "once revoked, it is a guess like any other")

		for i := range 2 * maxPassed {
			checks("192.0.2.9:1", fmt.Sprint(i), nil)
		}
		for i := range 2 * maxAddresses {
			guess(fmt.Sprintf("[2001:db8:%x::]:1", i))
		}
		require.Len(t, g.signIns.passed, maxPassed)
		require.Len(t, g.signIns.failures, maxAddresses+1)
		time.Sleep(time.Minute)
		require.True(t, guess("192.0.2.1:1"))
	})
}
