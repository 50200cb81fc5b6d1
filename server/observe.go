package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/server/internal/gate"
)

// observe takes an operation through the gate.
func (s *server) observe(ctx huma.Context, next func(huma.Context)) {
	request := gate.Request{Operation: ctx.Operation().OperationID, Method: ctx.Method(), Path: ctx.URL().Path, Client: ctx.RemoteAddr()}
	s.gate.Pass(ctx.Context(), request, func(passed context.Context) int {
		visit, ctx := gate.From(passed), huma.WithContext(ctx, passed)
		ctx.SetHeader("X-Request-Id", visit.ID)
		ctx.SetHeader("X-Content-Type-Options", "nosniff")
		next(ctx)
		visit.LimitDrain(ctx.SetReadDeadline)
		return ctx.Status()
	})
}
