package notion

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/warehouse"
)

// queryCap is the number of results at which a query says that it has no more.
const queryCap = 10_000

type page struct {
	Object, ID string
	CreatedAt  time.Time       `json:"created_time"`
	UpdatedAt  json.RawMessage `json:"last_edited_time"`
	Properties map[string]property
}

type query struct {
	paging
	Sorts  []byCreation `json:"sorts"`
	Filter *byCreation  `json:"filter,omitempty"`
}

// byCreation is a sort, or a filter.
type byCreation struct {
	Timestamp string `json:"timestamp"`
	Direction string `json:"direction,omitempty"`
	Condition struct {
		OnOrAfter time.Time `json:"on_or_after"`
	} `json:"created_time,omitzero"`
}

// window is one query, for the pages created from some time on.
type window struct {
	next       func() (page, error)
	from, last time.Time
	count      int
	capped     bool
}

// Read follows a query that meets the cap with another, from the time of its last page. That time
// is only to the minute, so the two overlap.
func (d *driver) Read(ctx context.Context, r connector.Read) (warehouse.Reader, error) {
	if err := d.checkRelations(ctx, r); err != nil {
		return nil, err
	}
	w, seen := d.window(ctx, r.Table.ID, time.Time{}), map[string]bool{}
	return webapi.Rows(r, func() (webapi.Record, error) {
		for {
			p, err := w.next()
			switch {
			case errors.Is(err, io.EOF) && (w.capped || w.count >= queryCap):
				if !w.last.After(w.from) {
					minute := w.from.Format(time.RFC3339)
					return webapi.Record{}, webapi.Incomplete("more pages were created in the minute %s than one Notion query returns", minute)
				}
				w = d.window(ctx, r.Table.ID, w.last)
				continue
			case err != nil:
				return webapi.Record{}, err
			case p.CreatedAt.IsZero() || p.CreatedAt.Before(w.last):
				return webapi.Record{}, webapi.Incomplete("Notion sent a page out of order, or only part of one")
			}
			w.count, w.last = w.count+1, p.CreatedAt
			// A wiki lists its data sources among its pages.
			if !seen[p.ID] && p.Object != "data_source" {
				seen[p.ID] = true
				return d.record(ctx, p), nil
			}
		}
	}), nil
}

func (d *driver) window(ctx context.Context, source string, from time.Time) *window {
	w := &window{from: from, last: from}
	q := query{Sorts: []byCreation{{Timestamp: "created_time", Direction: "ascending"}}}
	if !from.IsZero() {
		q.Filter = &byCreation{Timestamp: "created_time"}
		q.Filter.Condition.OnOrAfter = from
	}
	w.next = webapi.Pages(func(cursor string) ([]page, string, error) {
		q.paging = paging{pageSize, cursor}
		var reply listing[page]
		if err := d.Call(ctx, webapi.Request{Path: webapi.Path("data_sources", source, "query"), JSON: q}, &reply); err != nil {
			return nil, "", err
		}
		if reply.Status.Reason == "query_result_limit_reached" {
			w.capped, reply.Status.Type = true, ""
		}
		return reply.page()
	})
	return w
}
