package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

const sessionCookie = "vintage_session"

// SignInURL is the address of a sign-in link, on the server at base. Only a button on that page uses
// the link up, since chat programs fetch the links that they are sent.
func SignInURL(base string, l access.SignInLink) string {
	return strings.TrimSuffix(base, "/") + link("sign-in") + "?link=" + url.QueryEscape(l.Secret)
}

func (c *console) signInRoutes() {
	if c.Authenticate != nil {
		return
	}
	c.publicPage("sign-in", c.showSignIn, actions{"token": c.signInWithToken, "link": c.signInWithLink, "leave": c.signOut})
	if c.OIDC.Issuer != "" {
		c.oidcRoutes()
	}
}

func (c *console) showSignIn(v *visit) error {
	page := struct {
		*visit
		Provider string
	}{visit: v}
	if c.OIDC.Issuer != "" {
		page.Provider = Path + oidcPage + "?next=" + url.QueryEscape(v.Query("next"))
	}
	return v.show("signin", page)
}

func (c *console) signInWithToken(v *visit) error {
	secret := strings.TrimSpace(v.value("token"))
	if err := v.request.Identify(v.r, secret, nil, c.Accounts); errors.Is(err, catalog.ErrNotFound) {
		return fault.Invalid("token", "%v", err)
	} else if err != nil {
		return err
	}
	v.setCookie(sessionCookie, secret, 0)
	return v.returnTo(v.Query("next"))
}

func (c *console) signInWithLink(v *visit) error {
	session, err := v.request.UseLink(v.ctx, v.Query("link"), c.Accounts)
	if err != nil {
		return err
	}
	return v.startSession(session, v.Query("next"))
}

func (v *visit) startSession(session access.Token, next string) error {
	v.setCookie(sessionCookie, session.Secret, int(time.Until(session.ExpiresAt).Seconds()))
	return v.returnTo(next)
}

// returnTo redirects to the page that was asked for before signing in, but never outside the console.
func (v *visit) returnTo(next string) error {
	page, _, _ := strings.Cut(next, "?")
	page, _ = url.PathUnescape(page) // A browser takes %2e for a dot. It is empty after an error.
	if strings.HasPrefix(next, Path) && page != "" && !strings.Contains(page, "/.") && !strings.ContainsAny(page, "\\\t\r\n") {
		return v.goTo(next)
	}
	return v.goTo(Path)
}

func (c *console) signOut(v *visit) error {
	v.setCookie(sessionCookie, "", -1)
	return v.done(c.Accounts.SignOut(v.ctx, v.cookie(sessionCookie)), link("sign-in"), "You are signed out.")
}

// CanSignOut is false where the host signs people in.
func (v *visit) CanSignOut() bool { return v.c.Authenticate == nil }

// requireSignIn identifies the viewer, or sends them to sign in.
func (c *console) requireSignIn(v *visit) error {
	token := v.cookie(sessionCookie)
	err := v.request.Identify(v.r, token, c.Authenticate, c.Accounts)
	switch {
	case err == nil:
		v.Who = v.request.Who
		return v.loadSpaces()
	case !errors.Is(err, catalog.ErrNotFound):
		return err
	case c.Authenticate != nil:
		return fault.Forbidden("sign in first")
	case token != "":
		v.setCookie(sessionCookie, "", -1) // Each use of it would count as a failed sign-in.
	}
	if v.r.Method == http.MethodPost {
		// A redirect would lose what was typed. Here a reload sends it again.
		v.status = http.StatusForbidden
		return v.show("signed-out", v)
	}
	return v.goTo(link("sign-in") + "?next=" + url.QueryEscape(v.Here()))
}

// cookie is empty if the browser sent none of that name.
func (v *visit) cookie(name string) string {
	if cookies := v.r.CookiesNamed(name); len(cookies) > 0 {
		return cookies[0].Value
	}
	return ""
}
