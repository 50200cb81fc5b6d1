package webapi

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/vintage-data/vintage/internal/fault"
)

const (
	// maxAttempts is small, since a spent quota can look like a rate limit and does not clear.
	maxAttempts = 6
	maxWait     = 5 * time.Minute
)

// Clock is the time that a client waits by.
type Clock interface {
	Now() time.Time
	// WaitUntil returns early only with an error.
	WaitUntil(ctx context.Context, t time.Time) error
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) WaitUntil(ctx context.Context, t time.Time) error {
	select {
	case <-time.After(time.Until(t)):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// UseClock replaces the system's, before the first request.
func (c *Client) UseClock(clock Clock) { c.clock = clock }

// Now is the time by the client's clock.
func (c *Client) Now() time.Time { return c.clock.Now() }

// Pace is a rate limit on the requests of all who share it.
type Pace struct {
	limiter *rate.Limiter

	mu     sync.Mutex
	resume time.Time
}

// NewPace allows one request in each interval.
func NewPace(interval time.Duration) *Pace {
	return &Pace{limiter: rate.NewLimiter(rate.Every(interval), 1)}
}

// pause delays all requests until t, and returns when the pause ends.
func (p *Pace) pause(t time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.After(p.resume) {
		p.resume = t
	}
	return p.resume
}

func (p *Pace) wait(ctx context.Context, clock Clock) error {
	for p != nil {
		if err := clock.WaitUntil(ctx, p.pause(time.Time{})); err != nil {
			return err
		}
		now := clock.Now()
		if err := clock.WaitUntil(ctx, now.Add(p.limiter.ReserveN(now, 1).DelayFrom(now))); err != nil {
			return err
		}
		if !p.pause(time.Time{}).After(clock.Now()) { // Another request may have met a limit meanwhile.
			break
		}
	}
	return nil
}

// Fetch returns the whole body of a 200 reply to r, with no byte-order mark. It keeps to the
// service's rate, and repeats a request whose failure may be temporary.
func (c *Client) Fetch(ctx context.Context, r Request) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		for _, pace := range []*Pace{r.Pace, c.pace} {
			if err := pace.wait(ctx, c.clock); err != nil {
				return nil, err
			}
		}
		body, err := c.send(ctx, r)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err == nil || !r.retryable(err) || c.quotaSpent(RefusalIn(err).Code) {
			return body, err
		}
		wait, asked := c.delay(RefusalIn(err), attempt)
		if asked && wait <= maxWait {
			c.pace.pause(c.Now().Add(wait))
		}
		switch deadline, limited := ctx.Deadline(); {
		case r.Once:
			return nil, err
		case attempt == maxAttempts:
			return nil, fmt.Errorf("%w, in the last of %d attempts", err, attempt)
		case wait > maxWait || limited && wait > time.Until(deadline):
			return nil, fmt.Errorf("%w, and cannot be asked again for %s: try later", err, wait)
		}
		if err := c.clock.WaitUntil(ctx, c.Now().Add(wait)); err != nil {
			return nil, err
		}
	}
}

func (c *Client) quotaSpent(code string) bool { return code != "" && code == c.service.QuotaCode }

func (r Request) retryable(err error) bool {
	status := RefusalIn(err).Status
	if status == 0 {
		return !fault.Refused(err)
	}
	return status == r.RetryOn || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		status == http.StatusConflict || status >= http.StatusInternalServerError
}

// delay is the wait before the next attempt. If the service asked for it, other requests wait too.
func (c *Client) delay(refusal Refusal, attempt int) (wait time.Duration, asked bool) {
	wait = time.Second << (attempt - 1)
	if seconds, err := strconv.ParseUint(refusal.retryAfter, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if at, err := http.ParseTime(refusal.retryAfter); err == nil {
		return max(at.Sub(c.Now()), wait), true
	}
	if refusal.Status == http.StatusTooManyRequests {
		return max(c.service.Penalty, wait), true
	}
	return wait, false
}
