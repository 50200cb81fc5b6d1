package connector

import (
	"context"
	"errors"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/store"
)

// Capturable is a table that a capture's query can read.
type Capturable struct {
	// Source and Columns are the source's own names, which are those that the query uses.
	Source  TableName `json:"source"`
	Columns []string  `json:"columns,omitempty"`
	// Table is its name in the space.
	Table string `json:"table"`
}

// Capturable lists the tables of a connection that are exposed whole in a space, and that the caller can see.
func (c *Connections) Capturable(ctx context.Context, who access.Principal, space, connection string) ([]Capturable, error) {
	who = authz.Reading(who)
	space, err := c.access.Enter(ctx, who, space)
	if err != nil {
		return nil, err
	}
	row, err := c.linked(ctx, space, connection)
	if err != nil {
		return nil, err
	}
	return c.capturable(ctx, who, row.ID, space)
}

func (c *Connections) capturable(ctx context.Context, who access.Principal, connectionID, space string) ([]Capturable, error) {
	rows, err := store.Select[exposureRow](ctx, c.db,
		"connection_id = ? AND space = ? AND NOT hidden AND NOT narrowed ORDER BY name", connectionID, space)
	if err != nil {
		return nil, err
	}
	var tables []Capturable
	for _, row := range rows {
		_, err := c.cat.Table(ctx, who, catalog.Ref{Space: space, Name: row.Name})
		if errors.Is(err, catalog.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		source, err := c.sourceOf(ctx, &row)
		if err != nil {
			return nil, err
		}
		table := Capturable{Source: source.Described.TableName, Table: row.Name}
		for _, column := range source.Described.Columns {
			table.Columns = append(table.Columns, column.Name)
		}
		tables = append(tables, table)
	}
	return tables, nil
}
