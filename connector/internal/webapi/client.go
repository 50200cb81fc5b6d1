// Package webapi is shared by the connectors for web services: a rate-limited HTTP client with bounded
// retries, paging, and the exact reading of JSON cells.
//
// A request goes only to the client's own base URL. No redirect and no returned link is followed, so
// a credential reaches no other host, and none is quoted in an error.
package webapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
)

const (
	maxBodyBytes = 64 << 20
	requestTime  = 5 * time.Minute
)

// Service describes a vendor's API.
type Service struct {
	// Name is for messages.
	Name string
	// URL is the vendor's own, for a connection that gives none.
	URL string
	// PingPath is an endpoint that any valid token can read.
	PingPath string
	// Header goes with every request.
	Header http.Header
	// Interval is the least time between two requests.
	Interval time.Duration
	// Penalty is the wait after a 429 that has no Retry-After.
	Penalty time.Duration
	// QuotaCode is the error by which the service says that the plan's calls are used up. It is not retried.
	QuotaCode string
	// Explain reads an error's body, and returns nothing for one that it does not understand.
	Explain func(body []byte) (code, message string)
}

// Client calls one service. It is safe for concurrent use.
type Client struct {
	service     Service
	base, token string
	http        *http.Client
	pace        *Pace
	clock       Clock
}

// Open returns a client for a connection whose secret is a bearer token.
func Open(service Service, s connector.Settings) (*Client, error) {
	var faults fault.List
	token := strings.TrimSpace(s.Secret)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		faults.Add("secret", "give an API token for %s, with nothing before or after it", service.Name)
	}
	c, err := New(service, s.URL)
	faults.Merge("", err)
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	c.token = token
	return c, nil
}

// New returns a client with no token of its own. An empty address means the vendor's.
func New(service Service, address string) (*Client, error) {
	base, err := url.Parse(cmp.Or(address, service.URL))
	switch {
	case err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, fault.Invalid("url", "leave it out, or give an address such as %s", service.URL)
	case base.Scheme != "https" && (base.Scheme != "http" || !isLoopback(base.Hostname())):
		return nil, fault.Invalid("url", "must use https, since credentials are sent to it")
	}
	return &Client{
		service: service, base: strings.TrimSuffix(base.String(), "/"), pace: NewPace(service.Interval), clock: systemClock{},
		http: &http.Client{
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Timeout:       requestTime,
		},
	}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Ping implements [connector.Driver].
func (c *Client) Ping(ctx context.Context) error {
	return c.Call(ctx, Request{Path: c.service.PingPath, Once: true}, &struct{}{})
}

// Close drops idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Request is a call that changes nothing at the service, so that it can be repeated.
type Request struct {
	// Path follows the base URL, and is escaped already.
	Path   string
	Query  url.Values
	Header http.Header
	// JSON or Form, if set, is the body of a POST.
	JSON any
	Form url.Values
	// Token replaces the client's own.
	Token string
	// Pace is a further rate limit, for this endpoint alone.
	Pace *Pace
	// Once forbids retries, for a caller that needs the present status.
	Once bool
	// RetryOn is a further status that is worth retrying.
	RetryOn int
}

// Call decodes the reply to r.
func (c *Client) Call(ctx context.Context, r Request, reply any) error {
	body, err := c.Fetch(ctx, r)
	if err != nil {
		return err
	}
	return c.Decode(body, reply)
}

// Decode reads a body, which must be one whole JSON value.
func (c *Client) Decode(body []byte, reply any) error {
	if err := json.Unmarshal(body, reply); err != nil {
		return fault.Unavailable("the reply from %s is cut short, or is not what it documents: %w", c.service.Name, err)
	}
	return nil
}

// send makes one attempt. A reply that is not 200 is a [*Refusal].
func (c *Client) send(ctx context.Context, r Request) ([]byte, error) {
	request, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err // It would quote the URL.
		}
		return nil, fault.Unavailable("%s cannot be reached: %s", c.service.Name, c.scrub(r, err.Error()))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	text, textErr := charset.Decode(body)
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, c.refusal(r, response, text)
	case err != nil:
		return nil, fault.Unavailable("the reply from %s is cut short: %v", c.service.Name, err)
	case len(body) > maxBodyBytes:
		return nil, fault.TooLarge("one reply from %s is above the limit of %d MiB", c.service.Name, maxBodyBytes>>20)
	case textErr != nil:
		return nil, fault.Invalid("", "the reply from %s cannot be read: %v", c.service.Name, textErr)
	}
	return text, nil
}

func (c *Client) build(ctx context.Context, r Request) (_ *http.Request, err error) {
	method, header := http.MethodGet, http.Header{"Accept": {"application/json"}, "User-Agent": {"vintage"}}
	var body []byte
	switch {
	case r.Form != nil:
		method, body = http.MethodPost, []byte(r.Form.Encode())
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	case r.JSON != nil:
		if body, err = json.Marshal(r.JSON); err != nil {
			return nil, err
		}
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	maps.Copy(header, c.service.Header)
	maps.Copy(header, r.Header)
	if token := cmp.Or(r.Token, c.token); token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+"/"+r.Path, bytes.NewReader(body))
	if err != nil {
		return nil, fault.Invalid("", "%s is not a path that %s can have", fault.Quote(r.Path), c.service.Name)
	}
	request.Header, request.URL.RawQuery = header, r.Query.Encode()
	return request, nil
}

// Path joins segments, escaping each.
func Path(segments ...string) string {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	return strings.Join(escaped, "/")
}

// IDs reads an option that lists ids separated by commas, and drops repeats.
func IDs(option string) (ids []string) {
	for id := range strings.FieldsFuncSeq(option, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
