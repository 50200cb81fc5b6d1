package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
)

type tableCommand struct {
	List    tableListCommand    `cmd:"" help:"List or search the tables."`
	Show    tableShowCommand    `cmd:"" help:"Show a table's state and columns."`
	Lineage tableLineageCommand `cmd:"" help:"Show what a table reads, and what reads it."`
	Grant   tableGrantCommand   `cmd:"" help:"Give a level of access, or take it away."`
	Trash   tableTrashCommand   `cmd:"" help:"Move a table to the trash."`
	Restore tableRestoreCommand `cmd:"" help:"Take a table out of the trash."`
	Delete  tableDeleteCommand  `cmd:"" help:"Delete for good a table that nothing uses."`
}

type tableListCommand struct {
	Search  []string `arg:"" optional:"" name:"word" help:"Each must be in the name, description, keywords or columns."`
	Trashed bool     `help:"List the trash."`
}

func (cmd *tableListCommand) Run(ctx context.Context, c *client) error {
	query := url.Values{"search": {strings.Join(cmd.Search, " ")}, "state": {mark(cmd.Trashed, string(catalog.Trashed))}}
	return printList(ctx, c, c.inSpace("tables"), query, 0, "table origin version rows owner health", func(t catalog.Table) []string {
		return []string{t.Name, t.Origin, mark(t.Version > 0, fmt.Sprint(t.Version)),
			mark(t.Version > 0, rowNumber(t.Rows, t.RowsWithheld)), t.Owner, cmp.Or(string(t.Health.State), mark(t.Outdated, "outdated"))}
	})
}

type tableShowCommand struct {
	Table string `arg:""`
}

func (cmd *tableShowCommand) Run(ctx context.Context, c *client) error {
	t, err := call[catalog.Table](ctx, c, http.MethodGet, c.inSpace("tables", cmd.Table), nil)
	if err != nil {
		return err
	}
	var sharing catalog.Sharing
	if t.Access == access.Manage {
		if sharing, err = call[catalog.Sharing](ctx, c, http.MethodGet, c.inSpace("tables", cmd.Table, "access"), nil); err != nil {
			return err
		}
	}
	facts := [][]string{
		{"table", t.Name}, {"label", t.Label}, {"description", t.Description}, {"origin", t.Origin}, {"owner", t.Owner},
		{"state", string(t.State) + mark(!t.Enabled, ", disabled") + mark(t.Restricted, ", restricted")},
		{"health", describeHealth(t.Health)}, {"outdated", mark(t.Outdated, "its rows are older than its definition: build it")},
		{"version", mark(t.Version > 0, fmt.Sprintf("%d, %s", t.Version, rowCount(t.Rows, t.RowsWithheld)))}, {"schedule", t.Schedule},
		{"fresh_within", mark(t.FreshWithin > 0, t.FreshWithin.String())}, {"unshared", whyUnshared(sharing.Unshared)},
	}
	if err := c.printColumns(slices.DeleteFunc(facts, func(fact []string) bool { return fact[1] == "" })); err != nil {
		return err
	}
	columns := [][]string{{}, {"column", "type"}}
	for _, column := range t.Columns {
		notes := []string{mark(slices.Contains(t.Key, column.Name), "key"), mark(column.Repeats, "repeats"), column.Summary}
		notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
		columns = append(columns, []string{column.Name, column.Type.String(), strings.Join(notes, ", "), oneLine(column.Description)})
	}
	for _, measure := range t.Measures {
		columns = append(columns, []string{measure.Name, measure.Type.String(), "measure", oneLine(measure.Description)})
	}
	return c.printColumns(columns)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func whyUnshared(why *catalog.Unsharing) string {
	switch {
	case why == nil:
		return ""
	case why.Source == "":
		return "it is built from a private table: someone who can read that can grant it to the space again"
	}
	return "it is built from " + why.Source + ", which is private: grant it to the space again to share it"
}

type tableGrantCommand struct {
	Table    string `arg:""`
	Level    string `arg:"" enum:"read,edit,manage,none" help:"read, edit, manage or none."`
	User     string `xor:"to" required:"" env:"VINTAGE_GRANT_USER" help:"To this user."`
	Group    string `xor:"to" required:"" env:"VINTAGE_GRANT_GROUP" help:"To this group."`
	Everyone bool   `xor:"to" required:"" help:"To every member of the space."`

	AllVersions bool `env:"-" help:"Also share what older versions took from private tables."`
}

func (cmd *tableGrantCommand) Run(ctx context.Context, c *client) error {
	grant := access.Grant{User: cmd.User, Group: cmd.Group, Space: cmd.Everyone, Level: access.Level(mark(cmd.Level != "none", cmd.Level))}
	grant.AllVersions = cmd.AllVersions
	revoked, err := call[catalog.Revoked](ctx, c, http.MethodPost, c.inSpace("tables", cmd.Table, "grants"), grant)
	c.printUnshared(revoked.Unshared)
	return err
}

// printUnshared names the tables that are no longer shared with the space after a change.
func (c console) printUnshared(tables []string) {
	if len(tables) > 0 {
		c.printf("no longer shared with the space, being built from a private table: %s", strings.Join(tables, ", "))
	}
}

type tableTrashCommand struct {
	Table string `arg:""`
}

func (cmd *tableTrashCommand) Run(ctx context.Context, c *client) error {
	lineage, err := call[catalog.Lineage](ctx, c, http.MethodGet, c.inSpace("tables", cmd.Table, "lineage"), nil)
	if err != nil {
		return err
	}
	if err := c.do(ctx, http.MethodPost, c.inSpace("tables", cmd.Table, "trash"), nil); err != nil {
		return err
	}
	var readers []string
	for _, t := range lineage.Downstream {
		if t.State == catalog.Active {
			readers = append(readers, t.Name)
		}
	}
	for _, consumer := range lineage.Consumers {
		readers = append(readers, "the consumer "+consumer.Name)
	}
	if readers != nil {
		c.printf("%s is in the trash, and is read by %s", lineage.Table.Name, strings.Join(readers, ", "))
		c.notef("They get no new rows from it until you run: vintage table restore %s", lineage.Table.Name)
	}
	return nil
}

type tableDeleteCommand struct {
	Table string `arg:""`
}

func (cmd *tableDeleteCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodDelete, c.inSpace("tables", cmd.Table), nil)
}

type tableRestoreCommand struct {
	Table string `arg:""`
}

func (cmd *tableRestoreCommand) Run(ctx context.Context, c *client) error {
	return c.do(ctx, http.MethodPost, c.inSpace("tables", cmd.Table, "restore"), nil)
}
