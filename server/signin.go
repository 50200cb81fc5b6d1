package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/gate"
)

type principalKey struct{}

func (s *server) authenticate(ctx huma.Context, next func(huma.Context)) {
	var who access.Principal
	visit := gate.From(ctx.Context())
	err := visit.SignIn(secretOf(ctx.Header("Authorization")), func() (err error) {
		if who, err = s.principal(ctx); err == nil && who.ID == "" {
			return catalog.ErrNotFound
		}
		return err
	})
	if err == nil {
		visit.User = who.ID
		next(huma.WithValue(ctx, principalKey{}, who))
		return
	}
	if errors.Is(err, catalog.ErrNotFound) {
		ctx.SetHeader("WWW-Authenticate", "Bearer")
		err = newProblem(http.StatusUnauthorized, "send a valid token as Authorization: Bearer TOKEN")
	}
	s.refuse(ctx, err)
}

// refuse answers with a problem from a middleware, where no operation does it.
func (s *server) refuse(ctx huma.Context, err error) {
	refusal := s.problem(ctx.Context(), err)
	refusal.stamp(ctx)
	ctx.SetHeader("Content-Type", problemType)
	ctx.SetStatus(refusal.Status)
	_ = json.NewEncoder(ctx.BodyWriter()).Encode(refusal) // A client that has gone cannot be told.
}

// secretOf is a bearer's token, and otherwise the whole header, which a host may understand.
func secretOf(authorization string) string {
	if scheme, secret, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, bearer) {
		return strings.TrimSpace(secret)
	}
	return authorization
}

func (s *server) principal(ctx huma.Context) (access.Principal, error) {
	if s.Authenticate != nil {
		return s.Authenticate(requestOf(ctx))
	}
	header := ctx.Header("Authorization")
	if secret := secretOf(header); secret != header {
		return s.Accounts.Authenticate(ctx.Context(), secret)
	}
	return access.Principal{}, nil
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
	Secret string `json:"secret" minLength:"1" doc:"That of a sign-in link."`
}

func (s *server) sessionRoutes() {
	signIn := create("/v1/sign-in", "sign-in", "Use up a sign-in link, and get a session's token")
	signIn.MaxBodyBytes = 4 << 10
	s.document(&signIn, 400, 404, 408, 413, 415, 422, 429, 503)
	public(s, signIn, func(ctx context.Context, in *struct{ Body signInBody }) (*reply[access.Token], error) {
		var session access.Token
		visit := gate.From(ctx)
		err := visit.SignIn(in.Body.Secret, func() (err error) {
			if session, err = s.Accounts.SignInWithLink(ctx, in.Body.Secret); err == nil {
				visit.User = session.User
				visit.Issued(session.Secret)
			}
			return err
		})
		return respond(session, err)
	})
	route(s, post("/v1/sign-out", "sign-out", "End the session whose token this call bears"),
		func(ctx context.Context, _ access.Principal, in *struct {
			Authorization string `header:"Authorization" hidden:"true"`
		}) (*struct{}, error) {
			return done(s.Accounts.SignOut(ctx, secretOf(in.Authorization)))
		})
}
