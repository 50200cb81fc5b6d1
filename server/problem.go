package server

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
)

const problemType = "application/problem+json"

// problem is an RFC 9457 problem.
type problem struct {
	Title  string         `json:"title"`
	Status int            `json:"status"`
	Detail string         `json:"detail"`
	Errors []problemFault `json:"errors,omitempty"`
	Head   any            `json:"head,omitempty" doc:"In a conflict, the thing as it now stands."`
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
	if p, ok := errors.AsType[*problem](err); ok {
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
	s.Logger.ErrorContext(ctx, "a request failed", "error", err)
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

// withoutValues keeps huma from quoting a body that it refuses, which may hold credentials.
func withoutValues(_ huma.Context, _ string, reply any) (any, error) {
	if refusal, ok := reply.(*huma.ErrorModel); ok {
		for _, detail := range refusal.Errors {
			detail.Value = nil
		}
	}
	return reply, nil
}
