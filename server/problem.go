package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
)

const problemType = "application/problem+json"

// problem is an RFC 9457 problem.
type problem struct {
	Title     string         `json:"title"`
	Status    int            `json:"status"`
	Detail    string         `json:"detail"`
	Errors    []problemFault `json:"errors,omitempty"`
	Head      any            `json:"head,omitempty" doc:"In a conflict, the thing as it now stands."`
	RequestID string         `json:"request_id,omitempty" doc:"Finds the request in the log of the server."`

	retryAfter time.Duration
}

type problemFault struct {
	Location string `json:"location" doc:"The field at fault, such as body.columns[2].expr."`
	Message  string `json:"message"`
}

func newProblem(status int, detail string) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

// problem is the one place where an error's kind becomes a status.
func (s *server) problem(ctx context.Context, err error) *problem {
	err = fault.Disk(err)
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if refusal, ok := errors.AsType[*gate.Refusal](cmp.Or(gate.From(ctx).Stalled(), err)); ok {
		p := newProblem(refusal.Status, refusal.Message)
		p.retryAfter = refusal.RetryAfter
		return p
	}
	for _, kind := range []struct {
		err    error
		status int
	}{
		{catalog.ErrInvalid, http.StatusUnprocessableEntity},
		{catalog.ErrNotFound, http.StatusNotFound},
		{catalog.ErrForbidden, http.StatusForbidden},
		{catalog.ErrConflict, http.StatusConflict},
		{catalog.ErrTooLarge, http.StatusRequestEntityTooLarge},
		{catalog.ErrUnavailable, http.StatusServiceUnavailable},
		{context.Canceled, http.StatusServiceUnavailable},
		{context.DeadlineExceeded, http.StatusServiceUnavailable},
	} {
		if errors.Is(err, kind.err) {
			return newProblem(kind.status, err.Error()).explain(err)
		}
	}
	if ctx.Err() != nil {
		return newProblem(http.StatusServiceUnavailable, "the request was stopped: "+context.Cause(ctx).Error())
	}
	gate.From(ctx).Log().ErrorContext(ctx, "a request failed", "error", err)
	return newProblem(http.StatusInternalServerError, "something went wrong in the server, whose log says what")
}

func (p *problem) explain(err error) *problem {
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		for _, f := range invalid.Faults {
			p.Errors = append(p.Errors, problemFault{location(f.Field), f.Message})
		}
	}
	if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok {
		if p.Head = conflict.Current; conflict.Field != "" {
			p.Errors = []problemFault{{location(conflict.Field), conflict.Message}}
		}
	}
	return p
}

// location says where in the request a field is. A place in a file is left as it is.
func location(field string) string {
	switch {
	case field == "":
		return "body"
	case field == "cursor" || field == "limit" || field == "search" || field == "cron":
		return "query." + field
	case strings.ContainsAny(field, ": "):
		return field
	}
	return "body." + field
}

// stamp ties a problem to the reply that is about to carry it.
func (p *problem) stamp(ctx huma.Context) {
	if visit := gate.From(ctx.Context()); visit != nil { // A host's middleware may answer first.
		p.RequestID = visit.ID
	}
	if p.retryAfter > 0 {
		ctx.SetHeader("Retry-After", strconv.Itoa(int((p.retryAfter+time.Second-1)/time.Second)))
	}
}

// finishProblem stamps each problem. Huma's own lose the values that they quote from a body, which
// may hold credentials.
func finishProblem(ctx huma.Context, _ string, reply any) (any, error) {
	if refusal, ok := reply.(*huma.ErrorModel); ok {
		p := newProblem(refusal.Status, refusal.Detail)
		for _, detail := range refusal.Errors {
			p.Errors = append(p.Errors, problemFault{detail.Location, detail.Message})
		}
		reply = p
	}
	if p, ok := reply.(*problem); ok {
		p.stamp(ctx)
	}
	return reply, nil
}
