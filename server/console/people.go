package console

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

func (c *console) peopleRoutes() {
	c.page("people", c.listPeople, actions{
		"add": func(v *visit) error {
			user, err := c.Accounts.AddUser(v.ctx, v.Who, v.typedUser(v.value("name")))
			return v.done(err, link("people", user.Name), "The user is added. Give them a way to sign in.")
		},
	})
	c.page("people/{user}", func(v *visit) error { return c.showUser(v, "") }, actions{
		"save": func(v *visit) error {
			_, err := c.Accounts.UpdateUser(v.ctx, v.Who, v.typedUser(v.path("user")))
			return v.done(err, v.Here(), "Saved.")
		},
		"link": func(v *visit) error {
			made, err := c.Accounts.AddSignInLink(v.ctx, v.Who, v.path("user"), 0)
			if err != nil {
				return err
			}
			return c.showUser(v, SignInURL(v.baseURL(), made))
		},
		"token":  c.addToken,
		"revoke": c.revokeToken,
	})
	c.page("tokens", func(v *visit) error { return c.showUser(v, "") }, actions{"token": c.addToken, "revoke": c.revokeToken})
	c.page("people/all/groups", c.listGroups, actions{
		"add": func(v *visit) error {
			group, _, err := c.Accounts.EnsureGroup(v.ctx, v.Who, v.value("name"))
			return v.done(err, v.Here(), "The group "+group.Name+" is ready. Add members on their own pages.")
		},
		"rename": func(v *visit) error {
			edited := access.Group{Name: v.value("name"), Claim: v.value("claim"), Revision: number(v.value("revision"))}
			group, err := c.Accounts.UpdateGroup(v.ctx, v.Who, v.value("group"), edited)
			if stale, ok := errors.AsType[*catalog.ConflictError](err); ok && stale.Field == "revision" {
				return fault.Conflict("Someone has changed that group since you opened this page, so nothing was saved. It is as below now.")
			}
			return v.done(err, v.Here(), "The group is now "+group.Name+". Its members and grants stay.")
		},
		"delete": func(v *visit) error {
			return v.done(c.Accounts.DeleteGroup(v.ctx, v.Who, v.Query("group")), v.Here("group", ""), "The group is deleted.")
		},
	})
	c.page("people/all/spaces", func(v *visit) error { return v.show("spaces", peopleVisit{v}) }, actions{
		"add": func(v *visit) error {
			space, err := c.Catalog.CreateSpace(v.ctx, v.Who, v.value("name"))
			return v.done(err, v.Here(), "The space "+space.Name+" is ready. Add members on their own pages.")
		},
	})
}

// peopleVisit is a visit to a page that starts with the template "people-top".
type peopleVisit struct{ *visit }

// Tabs are the pages about people.
func (v peopleVisit) Tabs() []tab {
	lists := link("people", "all")
	return []tab{v.Tab("Users", link("people")), v.Tab("Groups", lists+"/groups"), v.Tab("Spaces", lists+"/spaces")}
}

func (v *visit) typedUser(name string) access.User {
	return access.User{
		Name: name, Groups: append(v.typed["groups"], v.list("new_groups")...),
		Spaces: v.typed["spaces"], Reads: v.typed["reads"], Administers: v.typed["administers"],
		Admin: v.checked("admin"), Disabled: v.checked("disabled"), Revision: number(v.value("revision")),
	}
}

// userForm is for the template "user-inputs".
type userForm struct {
	form
	access.User
	AllGroups []access.Group
	AllSpaces []catalog.Space
}

func (v *visit) userForm(action string, user access.User) (userForm, error) {
	groups, err := v.groups()
	if v.did == action || v.did == "" {
		user = editing(v, user, func(access.User) access.User { return v.typedUser(user.Name) })
	}
	v.started = cmp.Or(v.started, asJSON(user))
	// A new group that was typed stays ticked, though nothing has made it yet.
	for _, name := range user.Groups {
		if !slices.ContainsFunc(groups, func(g access.Group) bool { return g.Name == name }) && v.did == "" {
			groups = append(groups, access.Group{Name: name})
		}
	}
	return userForm{v.Form(action), user, groups, v.Spaces}, err
}

func (c *console) listPeople(v *visit) error {
	users, err := c.Accounts.Users(v.ctx, v.Who, v.paging())
	if err != nil {
		return err
	}
	adding, err := v.userForm("add", access.User{Spaces: []string{v.Space}})
	if err != nil {
		return err
	}
	return v.show("people", struct {
		peopleVisit
		catalog.Page[access.User]
		Adding userForm
	}{peopleVisit{v}, users, adding})
}

func (c *console) listGroups(v *visit) error {
	groups, err := c.Accounts.Groups(v.ctx, v.Who, v.paging())
	if err != nil {
		return err
	}
	return v.show("groups", struct {
		peopleVisit
		catalog.Page[access.Group]
		HasProvider bool
	}{peopleVisit{v}, groups, c.OIDC.Issuer != ""})
}

// subject is the user whom the page is about.
func (v *visit) subject() string { return cmp.Or(v.path("user"), v.Who.ID) }

// showUser draws a user's page, with a secret that has just been made. That is never put in a cookie or an address.
func (c *console) showUser(v *visit, secret string) error {
	v.hasSecret = secret != ""
	user, err := c.Accounts.User(v.ctx, v.Who, v.subject())
	if err != nil {
		return err
	}
	tokens, err := c.Accounts.Tokens(v.ctx, v.Who, user.Name, v.paging())
	if err != nil {
		return err
	}
	edited, err := v.userForm("save", user)
	if err != nil {
		return err
	}
	return v.show("user", struct {
		*visit
		catalog.Page[access.Token]
		Editing userForm
		// Own is set on the viewer's page of tokens.
		Own    bool
		Secret string
	}{v, tokens, edited, v.path("user") == "", secret})
}

func (c *console) addToken(v *visit) error {
	token, err := c.Accounts.AddToken(v.ctx, v.Who, v.subject(), access.TokenOptions{
		Name: v.value("token_name"), Scope: access.Scope(v.value("scope")), Life: time.Duration(number(v.value("days"))) * 24 * time.Hour,
	})
	if err != nil {
		return err
	}
	return c.showUser(v, token.Secret)
}

func (c *console) revokeToken(v *visit) error {
	return v.done(c.Accounts.RevokeToken(v.ctx, v.Who, v.subject(), v.Query("token")), v.Here("token", ""), "The token is revoked.")
}
