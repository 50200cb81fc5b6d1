package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/server/internal/gate"
)

const problemType = "application/problem+json"

// problem is an RFC 9457 problem.
type problem struct {
	Title     string         `json:"title"`
	Status    int            `json:"status"`
	Detail    string         `json:"detail"`
	Errors    []problemFault `json:"errors,omitempty"`
	Head      any            `json:"head,omitempty" doc:"In a conflict, the current state of what was to be changed."`
	RequestID string         `json:"request_id,omitempty" doc:"Finds the request in the log of the server."`

	failure gate.Failure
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

// problemFor describes an error, with the fields at fault.
func problemFor(ctx context.Context, r *gate.Request, err error) *problem {
	failure := r.Fail(ctx, err)
	p := newProblem(failure.Status, failure.Message)
	p.failure = *failure
	if r.Stalled() != nil {
		return p
	}
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		for _, f := range invalid.Faults {
			p.Errors = append(p.Errors, problemFault{location(f.Field), f.Message})
		}
	}
	if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok {
		p.Head = conflict.Current
		if conflict.Field != "" {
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
	case field == "cursor" || field == "limit" || field == "search" || field == "cron" || field == "filter" || field == "sort":
		return "query." + field
	case strings.ContainsAny(field, ": "):
		return field
	}
	return "body." + field
}

// prepare adds the request's id to a problem that is about to be sent, and sets its headers.
func (p *problem) prepare(ctx huma.Context) {
	if r := gate.From(ctx.Context()); r != nil { // A host's middleware may answer first.
		p.RequestID = r.ID
	}
	p.failure.SetRetryAfter(ctx.SetHeader)
}

// write sends a problem from a middleware, where huma does not send it.
func (p *problem) write(ctx huma.Context) {
	p.prepare(ctx)
	ctx.SetHeader("Content-Type", problemType)
	ctx.SetStatus(p.Status)
	_ = json.NewEncoder(ctx.BodyWriter()).Encode(p) // It fails only if the client has gone.
}

// finishProblem prepares each problem that huma sends. From huma's own it removes the values that
// they quote from a body, which may hold credentials.
func finishProblem(ctx huma.Context, _ string, reply any) (any, error) {
	if refusal, ok := reply.(*huma.ErrorModel); ok {
		p := newProblem(refusal.Status, refusal.Detail)
		for _, detail := range refusal.Errors {
			p.Errors = append(p.Errors, problemFault{detail.Location, detail.Message})
		}
		reply = p
	}
	if p, ok := reply.(*problem); ok {
		p.prepare(ctx)
	}
	return reply, nil
}
