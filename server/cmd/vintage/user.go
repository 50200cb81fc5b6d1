package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/vintage-data/vintage/catalog/access"
)

type userCommand struct {
	Add   userAddCommand   `cmd:"" help:"Add a member of the current space, and print a token for them."`
	Token userTokenCommand `cmd:"" help:"Print a new token for a user."`
}

type userAddCommand struct {
	Name   string   `arg:""`
	Admin  bool     `help:"Make them an administrator of the instance."`
	Groups []string `name:"group" sep:"none" help:"A group to put them in, made if need be."`
}

func (cmd *userAddCommand) Run(ctx context.Context, c *client) error {
	// Listing one of its tables proves that the space exists.
	if _, err := call[struct{}](ctx, c, http.MethodGet, c.inSpace("tables")+"?limit=1", nil); err != nil {
		return err
	}
	user := access.User{Name: cmd.Name, Groups: cmd.Groups, Spaces: []string{c.Space}, Admin: cmd.Admin}
	_, err := call[access.User](ctx, c, http.MethodPost, apiPath("users"), user)
	if problem, ok := errors.AsType[*problemError](err); ok && problem.Status == http.StatusConflict {
		// The operator's account comes with the store, so adding it only lacks a token.
		if cmd.Name != operator.ID || !cmd.Admin {
			return errors.New(problem.Detail + ": vintage user token makes them a new token")
		}
		_, err = call[access.User](ctx, c, http.MethodPut, apiPath("users", cmd.Name), user)
	}
	if err != nil {
		return err
	}
	return (&userTokenCommand{Name: cmd.Name}).Run(ctx, c)
}

type userTokenCommand struct {
	Name string `arg:"" json:"-"`
	Life string `placeholder:"DURATION" help:"How long it lasts, as in 30d. A year by default." json:"life,omitempty"`
}

func (cmd *userTokenCommand) Run(ctx context.Context, c *client) error {
	token, err := call[access.Token](ctx, c, http.MethodPost, apiPath("users", cmd.Name, "tokens"), cmd)
	if err == nil {
		c.printf("%s", token.Secret)
	}
	return err
}
