package auth

import (
	"crypto/sha256"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

// These bound the throttle's memory. Further addresses share one count, and a further accepted
// credential replaces another.
const (
	maxAddresses = 10_000
	maxAccepted  = 10_000
)

// ThrottledError refuses an address that has failed to sign in too often.
type ThrottledError struct {
	RetryAfter time.Duration
}

func (*ThrottledError) Error() string {
	return "this address has failed to sign in too often: try again in a minute"
}

// throttle counts each address's failures, and forgets them all once a minute.
type throttle struct {
	maxFailures int

	mu       sync.Mutex
	failures map[netip.Addr]int
	resetAt  time.Time
	accepted map[fingerprint]struct{}
}

// fingerprint includes the user, so that a password accepted for one cannot be tried on others.
type fingerprint [sha256.Size]byte

func fingerprintOf(c Credential) fingerprint {
	return sha256.Sum256([]byte(strconv.Quote(c.User) + c.Secret))
}

func (t *throttle) allow(c Credential) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if !now.Before(t.resetAt) {
		t.resetAt, t.failures = now.Add(time.Minute), map[netip.Addr]int{}
	}
	_, accepted := t.accepted[fingerprintOf(c)]
	if accepted || c.Secret == "" || t.failures[t.bucket(c.Client)] < t.maxFailures {
		return nil
	}
	return &ThrottledError{RetryAfter: t.resetAt.Sub(now)}
}

func (t *throttle) fail(c Credential) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.Secret != "" {
		delete(t.accepted, fingerprintOf(c))
		t.failures[t.bucket(c.Client)]++
	}
}

func (t *throttle) accept(c Credential) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := fingerprintOf(c)
	delete(t.accepted, key)
	for other := range t.accepted {
		if len(t.accepted) < maxAccepted {
			break
		}
		delete(t.accepted, other)
	}
	t.accepted[key] = struct{}{}
}

// Network is the address that stands for a client in a limit.
func Network(client string) netip.Addr {
	peer, _ := netip.ParseAddrPort(client) // Peers with no IP address share the zero one.
	address := peer.Addr().Unmap()
	if address.Is6() {
		address = netip.PrefixFrom(address, 64).Masked().Addr() // One machine can hold a whole /64.
	}
	return address
}

// bucket is the address under which a client's failures are counted.
func (t *throttle) bucket(client string) netip.Addr {
	address := Network(client)
	if t.failures[address] == 0 && len(t.failures) >= maxAddresses {
		return netip.Addr{}
	}
	return address
}
