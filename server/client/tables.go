package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/vintage-data/vintage/catalog"
)

// Tables lists the tables that the caller can see, and that pass the filter.
func (c *Client) Tables(ctx context.Context, filter catalog.TableFilter) iter.Seq2[catalog.Table, error] {
	query := queryOf(map[string]string{
		"search": filter.Search, "origin": filter.Origin, "owner": filter.Owner, "state": string(filter.State),
	})
	return List[catalog.Table](ctx, c, c.SpacePath("tables"), query)
}

// Table returns a table, with its columns.
func (c *Client) Table(ctx context.Context, name string) (catalog.Table, error) {
	return Call[catalog.Table](ctx, c, http.MethodGet, c.SpacePath("tables", name), nil)
}

// Status lists the tables that are not healthy, each with its first cause.
func (c *Client) Status(ctx context.Context) (catalog.Status, error) {
	return Call[catalog.Status](ctx, c, http.MethodGet, c.SpacePath("status"), nil)
}
