package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server"
)

const (
	oidcPage     = "sign-in/oidc"
	oidcCallback = oidcPage + "/callback"
	// attemptCookie ties a provider's answer to the browser that asked for it.
	attemptCookie  = "vintage_attempt"
	attemptSeconds = 600
	providerTime   = 15 * time.Second
)

// provider signs people in by the authorization code flow, with PKCE.
type provider struct {
	server.OIDC
	client *http.Client
	// found is set on first use, so that a server can start while its provider is down.
	found atomic.Pointer[oidc.Provider]
}

func (c *console) oidcRoutes() {
	p := &provider{OIDC: c.OIDC, client: &http.Client{Timeout: providerTime}}
	c.publicPage(oidcPage, p.begin, nil)
	c.publicPage(oidcCallback, p.finish, nil)
}

func (p *provider) context(v *visit) context.Context { return oidc.ClientContext(v.ctx, p.client) }

func (p *provider) flow(v *visit) (*oauth2.Config, error) {
	if p.found.Load() == nil {
		found, err := oidc.NewProvider(p.context(v), p.Issuer)
		if err != nil {
			v.request.Log().WarnContext(v.ctx, "the sign-in provider does not answer", "error", err)
			return nil, fault.Unavailable("the sign-in provider does not answer, and the server's log says why")
		}
		p.found.Store(found)
	}
	return &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: p.found.Load().Endpoint(),
		RedirectURL: v.baseURL() + Path + oidcCallback,
		Scopes:      append([]string{oidc.ScopeOpenID, "email", "profile"}, p.Scopes...),
	}, nil
}

func (p *provider) begin(v *visit) error {
	flow, err := p.flow(v)
	if err != nil {
		return err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}}
	if next := v.Query("next"); len(next) < 1000 { // A browser drops a long cookie.
		attempt.Set("next", next)
	}
	v.setCookie(attemptCookie, attempt.Encode(), attemptSeconds)
	return v.goTo(flow.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)))
}

func (p *provider) finish(v *visit) error {
	attempt, _ := url.ParseQuery(v.cookie(attemptCookie)) // What is missing from it matches nothing.
	if state := attempt.Get("state"); state == "" || state != v.Query("state") {
		return fault.Forbidden("this sign-in was not begun in this browser, or took too long: start again")
	}
	v.setCookie(attemptCookie, "", -1)
	if refusal := v.Query("error"); refusal != "" {
		return fault.Forbidden("the provider refused: %s", fault.Quote(cmp.Or(v.Query("error_description"), refusal)))
	}
	flow, err := p.flow(v)
	if err != nil {
		return err
	}
	token, granted, err := p.redeem(v, flow, attempt)
	if err != nil {
		v.request.Log().WarnContext(v.ctx, "a sign-in was not confirmed", "error", err)
		return fault.Forbidden("the provider did not confirm this sign-in, and the server's log says why")
	}
	identity, err := p.identity(v, token, granted)
	if err != nil {
		return err
	}
	session, err := v.c.Accounts.SignInWithIdentity(v.ctx, identity)
	if err != nil {
		return err
	}
	v.request.Trust(session)
	return v.startSession(session, attempt.Get("next"))
}

// redeem exchanges the code for an ID token, and checks its signature, issuer, audience, time and nonce.
func (p *provider) redeem(v *visit, flow *oauth2.Config, attempt url.Values) (*oidc.IDToken, *oauth2.Token, error) {
	granted, err := flow.Exchange(p.context(v), v.Query("code"), oauth2.VerifierOption(attempt.Get("verifier")))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its description may quote the client's secret.
		return nil, nil, errors.New("the provider answered " + refusal.Response.Status + " " + refusal.ErrorCode)
	} else if err != nil {
		return nil, nil, err
	}
	raw, _ := granted.Extra("id_token").(string)
	token, err := p.found.Load().Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(p.context(v), raw)
	if err == nil && (token.Nonce == "" || token.Nonce != attempt.Get("nonce")) {
		return nil, nil, errors.New("the ID token is for another attempt")
	}
	return token, granted, err
}
