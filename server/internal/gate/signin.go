package gate

import (
	"crypto/sha256"
	"errors"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

// These bound the memory of sign-ins. Further addresses share one count, and a further secret
// takes the place of another.
const (
	maxAddresses = 10_000
	maxPassed    = 10_000
)

// SignIn runs check, which is to fail as not found if the secret is wrong. An address that has
// failed too often is refused with no check, so that it learns nothing by guessing on. A secret that
// has passed before is still checked, so that those who share the address stay signed in.
func (v *Visit) SignIn(secret string, check func() error) error {
	if secret == "" {
		return check()
	}
	s, address, digest := &v.gate.signIns, addressOf(v.client), sha256.Sum256([]byte(secret))
	if wait := s.wait(address, digest, v.gate.FailedSignIns, time.Now()); wait > 0 {
		return &Refusal{http.StatusTooManyRequests, "this address has failed to sign in too often: try again in a minute", wait}
	}
	err := check()
	if err == nil || errors.Is(err, fault.ErrNotFound) {
		s.record(address, digest, err == nil)
	}
	return err
}

// Issued tells of a secret that the caller has just been given, which is no guess.
func (v *Visit) Issued(secret string) {
	v.gate.signIns.record(netip.Addr{}, sha256.Sum256([]byte(secret)), true)
}

func addressOf(client string) netip.Addr {
	peer, _ := netip.ParseAddrPort(client) // Peers with no IP address share the zero one.
	address := peer.Addr().Unmap()
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr() // One machine can hold a whole /64.
	}
	return address
}

type signIns struct {
	mu sync.Mutex
	// failures are all forgotten each minute, at until.
	failures map[netip.Addr]int
	until    time.Time
	passed   map[[sha256.Size]byte]struct{}
}

// wait is how long until the address may try the secret.
func (s *signIns) wait(address netip.Addr, secret [sha256.Size]byte, limit int, now time.Time) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !now.Before(s.until) {
		s.until, s.failures = now.Add(time.Minute), map[netip.Addr]int{}
	}
	if _, passed := s.passed[secret]; passed || s.failures[s.counted(address)] < limit {
		return 0
	}
	return s.until.Sub(now)
}

func (s *signIns) counted(address netip.Addr) netip.Addr {
	if s.failures[address] == 0 && len(s.failures) >= maxAddresses {
		return netip.Addr{}
	}
	return address
}

func (s *signIns) record(address netip.Addr, secret [sha256.Size]byte, passed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.passed, secret); !passed {
		s.failures[s.counted(address)]++
		return
	}
	if s.passed == nil {
		s.passed = map[[sha256.Size]byte]struct{}{}
	}
	if len(s.passed) >= maxPassed {
		for other := range s.passed {
			delete(s.passed, other)
			break
		}
	}
	s.passed[secret] = struct{}{}
}
