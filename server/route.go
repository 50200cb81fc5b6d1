package server

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/gate"
)

const (
	spacePath = "/v1/spaces/{space}"
	tablePath = spacePath + "/tables/{table}"
	bearer    = "bearer"
	// maxBodyBytes bounds a JSON body.
	maxBodyBytes = 20 << 20
)

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBodyBytes}
}

func get(path, id, summary string) huma.Operation {
	return operation(http.MethodGet, path, id, summary)
}
func post(path, id, summary string) huma.Operation {
	return operation(http.MethodPost, path, id, summary)
}
func put(path, id, summary string) huma.Operation {
	return operation(http.MethodPut, path, id, summary)
}

func remove(path, id, summary string) huma.Operation {
	return operation(http.MethodDelete, path, id, summary)
}

// create is a POST that answers 201.
func create(path, id, summary string) huma.Operation {
	op := post(path, id, summary)
	op.DefaultStatus = http.StatusCreated
	return op
}

// long is a POST that answers 202 with runs to watch, or 200 when it is asked to wait.
func long[Reply any](s *server, path, id, summary string) huma.Operation {
	op := post(path, id, summary)
	op.DefaultStatus, op.Description = http.StatusAccepted, "Watch each run with get-run, or stop it with cancel-run."
	body := &huma.MediaType{Schema: s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Reply](), true, "")}
	op.Responses = map[string]*huma.Response{
		"200": {Description: "The work has ended. Only with wait=true.", Content: map[string]*huma.MediaType{"application/json": body}},
		"202": {Description: "The work was accepted, and these are its runs.", Content: map[string]*huma.MediaType{"application/json": body}},
	}
	return op
}

// reply is a JSON body.
type reply[T any] struct {
	Body T
}

func respond[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }

// done is the reply 204.
func done(err error) (*struct{}, error) { return &struct{}{}, err }

// handler is an operation that needs only its caller. requestHandler is one that also needs the
// request's limits or log.
type (
	handler[In, Out any]        = func(context.Context, access.Principal, *In) (*Out, error)
	requestHandler[In, Out any] = func(context.Context, *gate.Request, *In) (*Out, error)
)

// route adds an operation that needs a principal.
func route[In, Out any](s *server, op huma.Operation, handle handler[In, Out]) {
	requestRoute(s, op, func(ctx context.Context, r *gate.Request, in *In) (*Out, error) { return handle(ctx, r.Who, in) })
}

// readRoute is route for an operation that reads the warehouse, and so first waits for a slot.
func readRoute[In, Out any](s *server, op huma.Operation, handle handler[In, Out]) {
	requestRoute(s, op, func(ctx context.Context, r *gate.Request, in *In) (*Out, error) {
		if err := r.AcquireSlot(ctx); err != nil {
			return nil, err
		}
		return handle(ctx, r.Who, in)
	})
}

// requestRoute is route for an operation that takes the whole request.
func requestRoute[In, Out any](s *server, op huma.Operation, handle requestHandler[In, Out]) {
	op.Security = []map[string][]string{{bearer: {}}}
	op.Middlewares = append(op.Middlewares, s.authenticate)
	statuses := []int{401, 403, 404, 429, 503}
	if op.Method != http.MethodGet {
		statuses = append(statuses, 408, 409, 413)
	}
	if _, takesJSON := reflect.TypeFor[In]().FieldByName("Body"); takesJSON {
		statuses = append(statuses, 400, 415)
	}
	if _, negotiates := reflect.TypeFor[In]().FieldByName("Accept"); negotiates {
		statuses = append(statuses, 406)
	}
	s.document(&op, statuses...)
	public(s, op, handle)
}

// public adds an operation that anyone can call.
func public[In, Out any](s *server, op huma.Operation, handle requestHandler[In, Out]) {
	op.OperationID, op.Tags, op.BodyReadTimeout = s.idPrefix+op.OperationID, []string{s.idPrefix + s.tag}, s.gate.StallTime
	s.document(&op, 422, 500)
	op.Middlewares = slices.Concat(huma.Middlewares{s.observe}, op.Middlewares, huma.Middlewares{checkQuery})
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		r := gate.From(ctx)
		out, err := handle(ctx, r, in)
		if err != nil {
			return nil, problemFor(ctx, r, err)
		}
		return out, nil
	})
}

// document lists the problems that an operation can answer.
func (s *server) document(op *huma.Operation, statuses ...int) {
	if op.Responses == nil {
		op.Responses = map[string]*huma.Response{}
	}
	schema := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[problem](), true, "")
	for _, status := range statuses {
		op.Responses[strconv.Itoa(status)] = &huma.Response{
			Description: http.StatusText(status), Content: map[string]*huma.MediaType{problemType: {Schema: schema}},
		}
	}
}
