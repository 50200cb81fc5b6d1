package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	pages "github.com/vintage-data/vintage/server/console"
)

type planCommands struct {
	Plan    planCommand    `cmd:"" help:"Build what the files would change, beside the current tables, and report."`
	Promote promoteCommand `cmd:"" help:"Make a plan's definitions and versions current together."`
	Plans   struct {
		List    planListCommand    `cmd:"" default:"1" help:"List your plans."`
		Show    planShowCommand    `cmd:"" help:"Show a plan's report, as far as your own access allows."`
		Discard planDiscardCommand `cmd:"" help:"Discard a plan and its rows."`
	} `cmd:"" help:"List, show and discard plans."`
}

type planFormat struct {
	Format string `enum:"text,json,markdown" default:"text" env:"VINTAGE_PLAN_FORMAT" help:"text, json or markdown."`

	ShowRows bool `env:"VINTAGE_PLAN_SHOW_ROWS" help:"In markdown, also show samples, errors, warnings and private tables' figures."`
}

type planCommand struct {
	Files     []string `arg:"" optional:"" name:"path" help:"Folders of a project, or single YAML, JSON or SQL files."`
	Drafts    []string `name:"draft" placeholder:"ID" env:"-" help:"Plan one of your drafts instead of files. Repeat it for more."`
	Prune     bool     `env:"VINTAGE_APPLY_PRUNE" help:"Move to the trash what this project once defined, and no longer does."`
	Force     bool     `env:"VINTAGE_APPLY_FORCE" help:"Allow a column in use to be removed or retyped."`
	Overwrite bool     `env:"VINTAGE_APPLY_OVERWRITE" help:"Make the store match the files, whatever has been changed there since."`
	planFormat
}

func (cmd *planCommand) Run(ctx context.Context, c *client) error {
	if (len(cmd.Files) == 0) == (len(cmd.Drafts) == 0) {
		return usageError{errors.New("give a project's folder or files, or else --draft")}
	}
	reply, err := cmd.make(ctx, c)
	if err != nil {
		return err
	}
	report, err := cmd.print(c, reply)
	if err == nil && report.State == catalog.PlanFailed {
		return errors.New(report.failure())
	}
	return err
}

func (cmd *planCommand) make(ctx context.Context, c *client) (json.RawMessage, error) {
	if len(cmd.Drafts) > 0 {
		return call[json.RawMessage](ctx, c, http.MethodPost, c.inSpace("plans"), catalog.PlanRequest{Drafts: cmd.Drafts, Force: cmd.Force})
	}
	project, err := c.readProject(cmd.Files)
	if err != nil {
		return nil, err
	}
	request := project.Request()
	request.Prune, request.Force, request.Overwrite = cmd.Prune, cmd.Force, cmd.Overwrite
	return call[json.RawMessage](ctx, c, http.MethodPost, c.inSpace("plan"), request)
}

func (f planFormat) print(c *client, reply json.RawMessage) (report planReport, err error) {
	if err := json.Unmarshal(reply, &report); err != nil {
		return report, fmt.Errorf("read the server's reply: %w", err)
	}
	if base := cmp.Or(c.BaseURL, c.Server); base != "" {
		report.page = strings.TrimSuffix(base, "/") + pages.Path + "spaces/" + url.PathEscape(report.Space) + "/review/" + report.ID
	}
	switch f.Format {
	case "json":
		_, err = fmt.Fprintf(c.out, "%s\n", reply)
	case "markdown":
		if !f.ShowRows {
			report.leaveOutRows()
		}
		c.printf("%s", report.markdown())
	default:
		c.printPlan(report)
	}
	return report, err
}

type planShowCommand struct {
	ID string `arg:""`
	planFormat
}

func (cmd *planShowCommand) Run(ctx context.Context, c *client) error {
	reply, err := call[json.RawMessage](ctx, c, http.MethodGet, c.inSpace("plans", cmd.ID), nil)
	if err == nil {
		_, err = cmd.print(c, reply)
	}
	return err
}

type planDiscardCommand struct {
	ID string `arg:""`
}

func (cmd *planDiscardCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodDelete, c.inSpace("plans", cmd.ID), nil)
}

type planListCommand struct{}

func (cmd *planListCommand) Run(ctx context.Context, c *client) error {
	return printList(ctx, c, c.inSpace("plans"), nil, 0, "plan state author created", func(p catalog.Plan) []string {
		state := string(p.State)
		if len(p.Conflicts) > 0 {
			state = "out of date"
		}
		return []string{p.ID, state, p.Author, timestamp(p.CreatedAt)}
	})
}

type promoteCommand struct {
	ID   string `arg:"" help:"The plan."`
	Undo bool   `env:"-" help:"Take a promoted plan's tables back to their earlier definitions and versions."`
}

func (cmd *promoteCommand) Run(ctx context.Context, c *client) error {
	action := "promote"
	if cmd.Undo {
		action = "undo"
	}
	report, err := call[planReport](ctx, c, http.MethodPost, c.inSpace("plans", cmd.ID, action), nil)
	if err != nil {
		return err
	}
	var unshared []string
	for _, t := range report.Tables {
		if t.Unbuilt && !cmd.Undo {
			c.printf("%-9s  %s", "to build", t.Table)
		} else {
			c.printf("%-9s  %s", report.State, t.Table)
		}
		if t.Unshared && !cmd.Undo {
			unshared = append(unshared, t.Table)
		}
	}
	c.printUnshared(unshared)
	c.printf("The plan %s is %s.", report.ID, report.State)
	return nil
}
