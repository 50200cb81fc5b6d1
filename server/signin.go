package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

type principalKey struct{}

// authenticate checks the token before it counts failures, so that those who share an address
// cannot lock each other out.
func (s *server) authenticate(ctx huma.Context, next func(huma.Context)) {
	who, err := s.principal(ctx)
	if err == nil && who.ID != "" {
		visitOf(ctx.Context()).user = who.ID
		next(huma.WithValue(ctx, principalKey{}, who))
		return
	}
	refusal := s.refuse(ctx, err)
	refusal.stamp(ctx)
	ctx.SetHeader("Content-Type", problemType)
	ctx.SetStatus(refusal.Status)
	_ = json.NewEncoder(ctx.BodyWriter()).Encode(refusal) // A client that has gone cannot be told.
}

func (s *server) refuse(ctx huma.Context, err error) *problem {
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return s.problem(ctx.Context(), err)
	}
	if ctx.Header("Authorization") != "" {
		if count, left := s.failures.add(ctx.RemoteAddr(), time.Now()); count > s.Limits.FailedSignIns {
			refusal := newProblem(http.StatusTooManyRequests, "the token is not valid, and this address has sent too many such")
			refusal.retryAfter = left
			return refusal
		}
	}
	ctx.SetHeader("WWW-Authenticate", "Bearer")
	return newProblem(http.StatusUnauthorized, "send a valid token as Authorization: Bearer TOKEN")
}

func (s *server) principal(ctx huma.Context) (access.Principal, error) {
	if s.Authenticate != nil {
		return s.Authenticate(requestOf(ctx))
	}
	scheme, secret, _ := strings.Cut(ctx.Header("Authorization"), " ")
	if !strings.EqualFold(scheme, bearer) {
		return access.Principal{}, nil
	}
	return s.Accounts.Authenticate(ctx.Context(), strings.TrimSpace(secret))
}

// requestOf is the request without its body, whichever router it came through.
func requestOf(ctx huma.Context) *http.Request {
	request := &http.Request{
		Method: ctx.Method(), URL: new(ctx.URL()), Host: ctx.Host(), Header: http.Header{}, Body: http.NoBody,
		RemoteAddr: ctx.RemoteAddr(), TLS: ctx.TLS(),
	}
	ctx.EachHeader(request.Header.Add)
	return request.WithContext(ctx.Context())
}

// maxAddresses bounds the memory of failures. Further addresses share one count.
const maxAddresses = 10_000

// failures counts failed sign-ins by address, and forgets them all each minute.
type failures struct {
	mu     sync.Mutex
	until  time.Time
	counts map[netip.Addr]int
}

// add returns the address's count, and the time until it is forgotten.
func (f *failures) add(remote string, now time.Time) (count int, left time.Duration) {
	peer, _ := netip.ParseAddrPort(remote) // Peers with no IP address share the zero one.
	address := peer.Addr().Unmap()
	if address.Is6() {
		address = netip.PrefixFrom(address, 64).Masked().Addr() // One machine can hold a whole /64.
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !now.Before(f.until) {
		f.until, f.counts = now.Add(time.Minute), map[netip.Addr]int{}
	}
	if f.counts[address] == 0 && len(f.counts) >= maxAddresses {
		address = netip.Addr{}
	}
	f.counts[address]++
	return f.counts[address], f.until.Sub(now)
}
