// Package notion copies the data sources of Notion's databases, by its API.
//
// Columns come from a data source's schema and are read by id. Reads go past Notion's caps of 10,000
// pages in a query and 25 references in a cell. It is tested against a local server written from
// Notion's documentation, and not against the real service.
package notion

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
)

const pageSize = 100

// Kind is the connection "notion". Its secret is an integration's token. The option "data_sources"
// lists the ids of the only data sources to discover.
func Kind() connector.Kind {
	return connector.Kind{Name: "notion", Lands: true, Options: []string{"data_sources"}, Open: open}
}

type driver struct {
	*webapi.Client
	only []string
}

func open(s connector.Settings) (connector.Driver, error) {
	client, err := webapi.Open(webapi.Service{
		Name: "Notion", URL: "https://api.notion.com/v1", PingPath: "users/me", Explain: explain,
		Header:   http.Header{"Notion-Version": {"2026-03-11"}},
		Interval: 340 * time.Millisecond, // Notion allows three requests a second.
	}, s)
	if err != nil {
		return nil, err
	}
	return &driver{client, webapi.IDs(s.Options["data_sources"])}, nil
}

func explain(body []byte) (code, message string) {
	var reply struct{ Code, Message string }
	_ = json.Unmarshal(body, &reply) // The status still says something.
	return reply.Code, reply.Message
}

// paging is the part of a request that every list shares.
type paging struct {
	PageSize    int    `json:"page_size"`
	StartCursor string `json:"start_cursor,omitempty"`
}

// listing is one page of a list.
type listing[T any] struct {
	Results    []T
	HasMore    *bool  `json:"has_more"`
	NextCursor string `json:"next_cursor"`
	Status     struct {
		Type   string
		Reason string `json:"incomplete_reason"`
	} `json:"request_status"`
}

// page gives what [webapi.Pages] takes.
func (l listing[T]) page() ([]T, string, error) {
	switch {
	case l.Status.Type == "incomplete":
		return nil, "", webapi.Incomplete("Notion cut a list short (%s)", l.Status.Reason)
	case l.HasMore == nil || *l.HasMore && l.NextCursor == "":
		return nil, "", webapi.Incomplete("Notion did not say where a list goes on")
	}
	return l.Results, l.NextCursor, nil
}
