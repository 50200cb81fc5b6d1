package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/server/internal/gate"
)

// observe is the middleware that logs, counts and limits each request.
func (s *server) observe(ctx huma.Context, next func(huma.Context)) {
	summary := gate.Summary{Operation: ctx.Operation().OperationID, Method: ctx.Method(), Path: ctx.URL().Path, Client: ctx.RemoteAddr()}
	s.gate.Serve(ctx.Context(), summary, func(inner context.Context, r *gate.Request) int {
		ctx := huma.WithContext(ctx, inner)
		ctx.SetHeader("X-Request-Id", r.ID)
		ctx.SetHeader("X-Content-Type-Options", "nosniff")
		next(ctx)
		r.LimitDrain(ctx.SetReadDeadline)
		return ctx.Status()
	})
}
