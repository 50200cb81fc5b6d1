package gate

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/auth"
)

// Failure is an error as an HTTP client is told it.
type Failure struct {
	Status     int
	Message    string
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Message }

// SetRetryAfter sets the header of that name, if the client is to wait.
func (f *Failure) SetRetryAfter(setHeader func(name, value string)) {
	if f.RetryAfter > 0 {
		setHeader("Retry-After", strconv.Itoa(int((f.RetryAfter+time.Second-1)/time.Second)))
	}
}

var statuses = []struct {
	kind   error
	status int
}{
	{fault.ErrInvalid, http.StatusUnprocessableEntity},
	{fault.ErrNotFound, http.StatusNotFound},
	{fault.ErrForbidden, http.StatusForbidden},
	{fault.ErrConflict, http.StatusConflict},
	{fault.ErrTooLarge, http.StatusRequestEntityTooLarge},
	{fault.ErrUnavailable, http.StatusServiceUnavailable},
	{context.Canceled, http.StatusServiceUnavailable},
	{context.DeadlineExceeded, http.StatusServiceUnavailable},
}

// Classify is the one place where an error's kind becomes a status. It returns nil for no error, and
// for one of no known kind, whose text a client must not see.
func Classify(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if throttled, ok := errors.AsType[*auth.ThrottledError](err); ok {
		return &Failure{http.StatusTooManyRequests, err.Error(), throttled.RetryAfter}
	}
	err = fault.Disk(err)
	for _, s := range statuses {
		if errors.Is(err, s.kind) {
			return &Failure{Status: s.status, Message: err.Error()}
		}
	}
	return nil
}

// Fail returns what to tell the client of the error that ended a request. One of no known kind is logged.
func (r *Request) Fail(ctx context.Context, err error) *Failure {
	if failure := Classify(cmp.Or(r.Stalled(), err)); failure != nil {
		return failure
	}
	if ctx.Err() != nil {
		return &Failure{Status: http.StatusServiceUnavailable, Message: "the request was stopped: " + context.Cause(ctx).Error()}
	}
	r.Log().ErrorContext(ctx, "a request failed", "error", err)
	return &Failure{Status: http.StatusInternalServerError, Message: "something went wrong in the server, whose log says what"}
}

// Abort ends a reply that has already begun. It logs the error and panics to cut the connection, so
// that the client cannot take a partial reply for a whole one.
func (r *Request) Abort(ctx context.Context, err error) {
	message := err.Error()
	if errors.Is(err, fault.ErrInvalid) { // Its text may quote a value of a row.
		message = "the query, or the format asked for, refused a value"
	}
	if ctx.Err() == nil {
		r.Log().ErrorContext(ctx, "a reply failed midway", "error", message)
	}
	panic(http.ErrAbortHandler)
}
