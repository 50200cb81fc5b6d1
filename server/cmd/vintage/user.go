package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	api "github.com/vintage-data/vintage/server/client"
	pages "github.com/vintage-data/vintage/server/console"
)

// defaultAddress is where vintage serve listens unless it is told otherwise.
const defaultAddress = "http://127.0.0.1:8080"

type userCommand struct {
	Add     userAddCommand     `cmd:"" help:"Add a member of the current space, and print a token for them."`
	Token   userTokenCommand   `cmd:"" help:"Print a new token for a user."`
	Link    userLinkCommand    `cmd:"" help:"Print a link that signs a user in to the console, once."`
	List    userListCommand    `cmd:"" help:"List the users."`
	Tokens  userTokensCommand  `cmd:"" help:"List a user's tokens and sessions."`
	Revoke  userRevokeCommand  `cmd:"" help:"End a token or a session."`
	Disable userDisableCommand `cmd:"" help:"Stop a user from signing in, and their schedules from running."`
	Enable  userEnableCommand  `cmd:"" help:"Let a disabled user sign in again."`

	DropProviderGroups userDropCommand `cmd:"" help:"Take from a user the groups and the role that their sign-in provider gave."`
}

type userAddCommand struct {
	Name   string   `arg:""`
	Admin  bool     `env:"VINTAGE_USER_ADMIN" help:"Make them an administrator of the instance."`
	Reader bool     `env:"VINTAGE_USER_READER" help:"Make them a reader of the space, who defines and changes nothing."`
	Groups []string `name:"group" env:"VINTAGE_USER_GROUP" sep:"none" help:"A group to put them in, made if need be."`
}

func (cmd *userAddCommand) Run(ctx context.Context, c *client) error {
	// Listing one of its tables proves that the space exists.
	if _, err := call[struct{}](ctx, c, http.MethodGet, c.inSpace("tables")+"?limit=1", nil); err != nil {
		return err
	}
	user := access.User{Name: cmd.Name, Groups: cmd.Groups, Spaces: []string{c.Space}, Admin: cmd.Admin}
	if cmd.Reader {
		user.Spaces, user.Reads = nil, user.Spaces
	}
	_, err := call[access.User](ctx, c, http.MethodPost, apiPath("users"), user)
	if problem, ok := errors.AsType[*api.Error](err); ok && problem.Status == http.StatusConflict {
		// The operator's account comes with the store, so adding it just updates it and makes a token.
		if cmd.Name != operator.ID || !cmd.Admin {
			return errors.New(problem.Message + ": vintage user token makes them a new token")
		}
		_, err = call[access.User](ctx, c, http.MethodPut, apiPath("users", cmd.Name), user)
	}
	if err != nil {
		return err
	}
	return (&userTokenCommand{User: cmd.Name}).Run(ctx, c)
}

type userTokenCommand struct {
	User  string `arg:"" name:"name" json:"-"`
	Name  string `placeholder:"TEXT" env:"VINTAGE_TOKEN_NAME" help:"What it is for." json:"name,omitempty"`
	Scope string `placeholder:"read|draft" env:"VINTAGE_TOKEN_SCOPE" help:"Let it only read, or also draft." json:"scope,omitempty"`
	Life  string `placeholder:"DURATION" help:"How long it lasts, as in 30d. A year by default." json:"life,omitempty"`
}

func (cmd *userTokenCommand) Run(ctx context.Context, c *client) error {
	token, err := call[access.Token](ctx, c, http.MethodPost, apiPath("users", cmd.User, "tokens"), cmd)
	if err == nil {
		c.printf("%s", token.Secret)
	}
	return err
}

type userLinkCommand struct {
	Name string `arg:"" json:"-"`
	Life string `placeholder:"DURATION" env:"VINTAGE_LINK_LIFE" help:"How long it lasts, as in 2h. A day by default." json:"life,omitempty"`
}

func (cmd *userLinkCommand) Run(ctx context.Context, c *client) error {
	link, err := call[access.SignInLink](ctx, c, http.MethodPost, apiPath("users", cmd.Name, "sign-in-links"), cmd)
	if err != nil {
		return err
	}
	c.printf("%s", pages.SignInURL(cmp.Or(c.BaseURL, c.Server, defaultAddress), link))
	if c.BaseURL == "" && c.Server == "" {
		c.notef("That is for vintage serve at its default address. For another, give --base-url.")
	}
	return nil
}

type userListCommand struct{}

func (*userListCommand) Run(ctx context.Context, c *client) error {
	return printList(ctx, c, apiPath("users"), nil, 0, "user spaces groups", func(u access.User) []string {
		for _, space := range u.Reads {
			u.Spaces = append(u.Spaces, space+" (reader)")
		}
		spaces, groups := strings.Join(u.Spaces, ", "), strings.Join(u.Groups, ", ")
		return []string{u.Name, spaces, groups, mark(u.Admin, "administrator"), mark(u.Disabled, "disabled")}
	})
}

type userTokensCommand struct {
	Name string `arg:""`
}

func (cmd *userTokensCommand) Run(ctx context.Context, c *client) error {
	return printList(ctx, c, apiPath("users", cmd.Name, "tokens"), nil, 0, "id created expires scope name", func(t access.Token) []string {
		scope := cmp.Or(string(t.Scope), "full")
		return []string{t.ID, timestamp(t.CreatedAt), timestamp(t.ExpiresAt), scope, t.Name, mark(t.Session, "session")}
	})
}

type userRevokeCommand struct {
	Name string `arg:""`
	ID   string `arg:"" help:"The token's id, from vintage user tokens."`
}

func (cmd *userRevokeCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodDelete, apiPath("users", cmd.Name, "tokens", cmd.ID), nil)
}

type userDisableCommand struct {
	Name string `arg:""`
}

func (cmd *userDisableCommand) Run(ctx context.Context, c *client) error {
	return c.setDisabled(ctx, cmd.Name, true)
}

type userEnableCommand struct {
	Name string `arg:""`
}

func (cmd *userEnableCommand) Run(ctx context.Context, c *client) error {
	return c.setDisabled(ctx, cmd.Name, false)
}

type userDropCommand struct {
	Name string `arg:""`
}

func (cmd *userDropCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodPost, apiPath("users", cmd.Name, "drop-provider-groups"), nil)
}

func (c *client) setDisabled(ctx context.Context, name string, disabled bool) error {
	user, err := call[access.User](ctx, c, http.MethodGet, apiPath("users", name), nil)
	if err != nil {
		return err
	}
	user.Disabled = disabled
	return c.do(ctx, http.MethodPut, apiPath("users", name), user)
}
