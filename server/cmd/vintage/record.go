package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/vintage-data/vintage/managed"
)

type recordCommand struct {
	List    recordListCommand    `cmd:"" help:"List, search, filter and sort records."`
	History recordHistoryCommand `cmd:"" help:"Show a record's revisions, even if it is retracted."`
}

type recordListCommand struct {
	Table      string   `arg:""`
	Search     []string `arg:"" optional:"" name:"word" help:"Each must be in some value."`
	Filter     []string `sep:"none" env:"-" placeholder:"fee>=1.50" help:"A column, one of = != < <= > >= ~ and a value. Repeat it for more."`
	Sort       string   `env:"-" placeholder:"COLUMN" help:"By default, the order in which they were added."`
	Descending bool     `env:"-" help:"Reverse the order."`
	Retracted  bool     `env:"-" help:"List the retracted records, in place of the current ones."`
	Limit      uint     `env:"-" default:"100" help:"How many to show. Zero shows all."`
}

func (cmd *recordListCommand) Run(ctx context.Context, c *client) error {
	q := managed.RecordQuery{Search: strings.Join(cmd.Search, " "), Sort: cmd.Sort, Descending: cmd.Descending, Retracted: cmd.Retracted}
	for _, text := range cmd.Filter {
		filter, err := managed.ParseFilter(text)
		if err != nil {
			return err
		}
		q.Filters = append(q.Filters, filter)
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	lines, more := [][]string{{"record"}}, false
	for record, err := range c.api.FindRecords(ctx, cmd.Table, q) {
		if err != nil {
			return err
		}
		if more = cmd.Limit > 0 && uint(len(lines)) > cmd.Limit; more {
			break
		}
		cells := []string{record.ID}
		for _, cell := range record.Values {
			if len(lines) == 1 {
				lines[0] = append(lines[0], cell.Column)
			}
			cells = append(cells, cell.Value.String())
		}
		lines = append(lines, cells)
	}
	if more {
		defer c.notef("There are more: raise --limit, or give 0 for all.")
	}
	return c.printColumns(lines)
}

type recordHistoryCommand struct {
	Table  string `arg:""`
	Record string `arg:"" help:"Its id, from vintage record list."`
}

// printedRevision keeps values as their JSON, which has every digit and tells text from NULL.
type printedRevision struct {
	Revision  int
	Action    managed.Action
	Author    string
	CreatedAt time.Time `json:"created_at"`
	Changes   []struct {
		Column   string
		From, To json.RawMessage
	}
}

func (cmd *recordHistoryCommand) Run(ctx context.Context, c *client) error {
	path := c.inSpace("tables", cmd.Table, "records", cmd.Record, "revisions")
	return printList(ctx, c, path, nil, 0, "revision action author time changes", func(r printedRevision) []string {
		changes := make([]string, len(r.Changes))
		for i, change := range r.Changes {
			changes[i] = change.Column + ": " + mark(r.Action != managed.Added, string(change.From)+" -> ") + string(change.To)
		}
		return []string{fmt.Sprint(r.Revision), string(r.Action), r.Author, timestamp(r.CreatedAt), strings.Join(changes, ", ")}
	})
}
