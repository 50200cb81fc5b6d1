package gate

import (
	"context"
	"net/http"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/server/internal/auth"
)

// HostSignIn is the type of server.Config.Authenticate.
type HostSignIn = func(*http.Request) (access.Principal, error)

// Identify sets Who from the host's sign-in if there is one, and otherwise from the token. It fails
// as not found if the caller is not signed in.
func (r *Request) Identify(in *http.Request, token string, host HostSignIn, accounts *access.Accounts) error {
	verify := auth.Tokens(accounts)
	if host != nil {
		// Whatever its scheme, the header may be a guess at one of the host's secrets.
		token = in.Header.Get("Authorization")
		verify = func(context.Context, auth.Credential) (access.Principal, error) { return host(in) }
	}
	return r.SignIn(in.Context(), "", token, verify)
}

// SignIn sets Who from a secret, within the limit on failures. The user is empty if the protocol names none.
func (r *Request) SignIn(ctx context.Context, user, secret string, verify auth.Verifier) (err error) {
	r.Who, err = r.gate.auth.Authenticate(ctx, auth.Credential{Client: r.summary.Client, User: user, Secret: secret}, verify)
	return err
}

// UseLink exchanges a sign-in link's secret for a session.
func (r *Request) UseLink(ctx context.Context, secret string, accounts *access.Accounts) (access.Token, error) {
	session, err := r.gate.auth.UseLink(ctx, auth.Credential{Client: r.summary.Client, Secret: secret}, accounts)
	r.Who.ID = session.User
	return session, err
}

// Trust records a session that an identity provider has just vouched for.
func (r *Request) Trust(session access.Token) {
	r.Who.ID = session.User
	r.gate.auth.Trust(session)
}
