package console

import (
	"errors"
	"net/url"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

const sessionCookie = "vintage_session"

func (c *console) signInRoutes() {
	if c.Authenticate != nil {
		return
	}
	c.publicPage("sign-in", func(v *visit) error { return v.show("signin", v) }, actions{
		"token": func(v *visit) error {
			secret := strings.TrimSpace(v.value("token"))
			if _, err := c.Accounts.Authenticate(v.ctx, secret); errors.Is(err, catalog.ErrNotFound) {
				return fault.Invalid("token", "%v", err)
			} else if err != nil {
				return err
			}
			v.setCookie(sessionCookie, secret, 0)
			if next := v.Query("next"); strings.HasPrefix(next, Path) && !strings.ContainsAny(next, `\.`) {
				return v.goTo(next)
			}
			return v.goTo(Path)
		},
		"leave": func(v *visit) error {
			v.setCookie(sessionCookie, "", -1)
			return v.done(nil, link("sign-in"), "You are signed out.")
		},
	})
}

// CanSignOut is false where the host signs people in.
func (v *visit) CanSignOut() bool { return v.c.Authenticate == nil }

// admit finds who the viewer is, or sends them to sign in.
func (c *console) admit(v *visit) (err error) {
	v.Who, err = c.principal(v)
	switch {
	case err != nil && !errors.Is(err, catalog.ErrNotFound):
		return err
	case v.Who.ID != "":
		return v.enter()
	case c.Authenticate != nil:
		return fault.Forbidden("sign in first")
	}
	return v.goTo(link("sign-in") + "?next=" + url.QueryEscape(v.Here()))
}

func (c *console) principal(v *visit) (access.Principal, error) {
	if c.Authenticate != nil {
		return c.Authenticate(v.r)
	}
	if cookies := v.r.CookiesNamed(sessionCookie); len(cookies) > 0 {
		return c.Accounts.Authenticate(v.ctx, cookies[0].Value)
	}
	return access.Principal{}, nil
}
