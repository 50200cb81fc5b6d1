// Package coda copies the tables of Coda's docs, by its REST API.
//
// Columns come from a table's schema and are read by id. It is tested against a local server written
// from Coda's documentation, and not against the real service.
package coda

import (
	"context"
	"encoding/json"
	"net/url"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
)

// Kind is the connection "coda". Its secret is an API token. The option "docs" lists the ids of the
// only docs to discover, and "allow_stale", if "true", accepts a snapshot that lags behind its doc.
func Kind() connector.Kind {
	return connector.Kind{Name: "coda", Lands: true, Options: []string{"docs", "allow_stale"}, Open: open}
}

type driver struct {
	*webapi.Client
	only       []string
	allowStale bool
	listing    *webapi.Pace
}

func open(s connector.Settings) (connector.Driver, error) {
	// In six seconds Coda allows 100 reads, and four that list docs.
	client, err := webapi.Open(webapi.Service{
		Name: "Coda", URL: "https://coda.io/apis/v1", PingPath: "whoami", Explain: explain,
		Interval: 65 * time.Millisecond, Penalty: 6 * time.Second,
	}, s)
	var faults fault.List
	faults.Merge("", err)
	stale := s.Options["allow_stale"]
	if stale != "" && stale != "true" && stale != "false" {
		faults.Add("options.allow_stale", "%s is not true or false", fault.Quote(stale))
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return &driver{client, webapi.IDs(s.Options["docs"]), stale == "true", webapi.NewPace(1600 * time.Millisecond)}, nil
}

func explain(body []byte) (code, message string) {
	var reply struct{ StatusMessage, Message string }
	_ = json.Unmarshal(body, &reply) // The status still says something.
	return reply.StatusMessage, reply.Message
}

// list yields the items at an endpoint. A token stands for the whole query, so it is sent alone.
func list[T any](ctx context.Context, d *driver, r webapi.Request) func() (T, error) {
	return webapi.Pages(func(token string) ([]T, string, error) {
		if token != "" {
			r.Query = url.Values{"pageToken": {token}}
		}
		var page struct {
			Items                       []T
			NextPageToken, NextPageLink string
		}
		err := d.Call(ctx, r, &page)
		if err == nil && page.NextPageToken == "" && page.NextPageLink != "" {
			err = webapi.Incomplete("Coda linked to another page but gave no token for it")
		}
		return page.Items, page.NextPageToken, err
	})
}
