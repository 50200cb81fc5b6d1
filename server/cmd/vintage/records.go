package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/vintage-data/vintage/managed"
)

// importRecords adds a file's rows to a managed table. The query has the group and the read options.
func importRecords(ctx context.Context, c *client, table string, query url.Values, content io.Reader) error {
	imported, err := decode[managed.Imported](c.send(ctx, http.MethodPost,
		c.inSpace("tables", table, "records", "import")+"?"+query.Encode(), "application/octet-stream", content))
	if err != nil {
		return err
	}
	for _, warning := range imported.Warnings {
		fmt.Fprintf(c.err, "%s: %s\n", table, warning)
	}
	_, err = fmt.Fprintf(c.out, "%s  %d added, %d updated, %d unchanged\n", table, imported.Added, imported.Updated, imported.Unchanged)
	return err
}
