package server

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/gate"
)

// authenticate is the middleware that identifies the caller, or else answers 401.
func (s *server) authenticate(ctx huma.Context, next func(huma.Context)) {
	r := gate.From(ctx.Context())
	err := r.Identify(requestOf(ctx), bearerToken(ctx.Header("Authorization")), s.Authenticate, s.Accounts)
	switch {
	case err == nil:
		next(ctx)
	case errors.Is(err, catalog.ErrNotFound):
		ctx.SetHeader("WWW-Authenticate", "Bearer")
		advice := "send a valid token as Authorization: Bearer TOKEN"
		if errors.Is(err, access.ErrLapsed) {
			advice = err.Error()
		}
		newProblem(http.StatusUnauthorized, advice).write(ctx)
	default:
		problemFor(ctx.Context(), r, err).write(ctx)
	}
}

// bearerToken returns the token in an Authorization header, or nothing for another scheme.
func bearerToken(authorization string) string {
	if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, bearer) {
		return strings.TrimSpace(token)
	}
	return ""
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

type signInBody struct {
	Secret string `json:"secret" minLength:"1" doc:"The secret of a sign-in link."`
}

func (s *server) sessionRoutes() {
	signIn := create("/v1/sign-in", "sign-in", "Exchange a sign-in link for a session's token")
	signIn.MaxBodyBytes = 4 << 10
	s.document(&signIn, 400, 404, 408, 413, 415, 422, 429, 503)
	public(s, signIn, func(ctx context.Context, r *gate.Request, in *struct{ Body signInBody }) (*reply[access.Token], error) {
		return respond(r.UseLink(ctx, in.Body.Secret, s.Accounts))
	})
	route(s, post("/v1/sign-out", "sign-out", "End the session that this call's token belongs to"),
		func(ctx context.Context, _ access.Principal, in *struct {
			Authorization string `header:"Authorization" hidden:"true"`
		}) (*struct{}, error) {
			return done(s.Accounts.SignOut(ctx, bearerToken(in.Authorization)))
		})
}
