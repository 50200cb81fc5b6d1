package notion

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
)

// referenceCap is how many references a page's own copy of a property has, or is computed from.
const referenceCap = 25

// record fetches in full each property that the cap may have truncated.
func (d *driver) record(ctx context.Context, p page) webapi.Record {
	byID, inputTruncated := map[string]property{}, false
	for _, prop := range p.Properties {
		byID[prop.id] = prop
		inputTruncated = inputTruncated || !prop.computed() && prop.mayBeTruncated()
	}
	read := func(c connector.SourceColumn) (cell json.RawMessage, err error) {
		id, isEnd := strings.CutSuffix(c.ID, endOf)
		prop := byID[id]
		switch {
		case prop.kind != c.Native:
			return nil, webapi.Incomplete("Notion sent a page without the %s property %s", c.Native, fault.Quote(c.Name))
		case prop.kind == "date":
			start, end, err := dateRange(prop.value)
			if isEnd {
				return end, err
			}
			return start, err
		case prop.mayBeTruncated() || inputTruncated && prop.computed():
			if prop, err = d.whole(ctx, p.ID, prop); err != nil {
				return nil, err
			}
		}
		if cell, err = prop.cell(); err != nil {
			return nil, fault.Invalid("", "column %s: %v: leave it out under columns", fault.Quote(c.Name), err)
		}
		return cell, nil
	}
	createdAt := webapi.Text(p.CreatedAt.Format(time.RFC3339Nano))
	return webapi.Record{ID: p.ID, CreatedAt: createdAt, UpdatedAt: p.UpdatedAt, Cell: read}
}

func (p property) computed() bool { return p.kind == "formula" || p.kind == "rollup" }

// mayBeTruncated goes by length too, since only a relation says that it has more.
func (p property) mayBeTruncated() bool {
	switch p.kind {
	case "title", "rich_text", "relation", "people":
		return p.hasMore || p.fewest() >= referenceCap
	case "formula", "rollup":
		var result property
		return json.Unmarshal(p.value, &result) == nil && result.mayBeTruncated()
	case "array":
		var originals []property
		err := json.Unmarshal(p.value, &originals)
		return err == nil && (len(originals) >= referenceCap || slices.ContainsFunc(originals, property.mayBeTruncated))
	}
	return p.kind == "incomplete" || p.kind == "unsupported"
}

// fewest is how many items a list is known to have.
func (p property) fewest() int {
	var items []json.RawMessage
	_ = json.Unmarshal(p.value, &items) // Any other value has none.
	if p.hasMore {
		return len(items) + 1
	}
	return len(items)
}

// whole reads a property from its own endpoint, and returns it in the form that a page has it.
func (d *driver) whole(ctx context.Context, pageID string, p property) (property, error) {
	path := webapi.Path("pages", pageID, "properties") + "/" + p.id // A property's id is escaped already.
	r := webapi.Request{Path: path, Query: url.Values{"page_size": {strconv.Itoa(pageSize)}}}
	if p.kind == "formula" {
		err := d.Call(ctx, r, &p)
		return p, err
	}
	var summary property
	items, err := webapi.All(webapi.Pages(func(cursor string) ([]property, string, error) {
		if cursor != "" {
			r.Query.Set("start_cursor", cursor)
		}
		var reply struct {
			listing[property]
			Summary property `json:"property_item"`
		}
		if err := d.Call(ctx, r, &reply); err != nil {
			return nil, "", err
		}
		summary = reply.Summary
		return reply.page()
	}))
	if err != nil {
		return p, err
	}
	if len(items) < p.fewest() {
		return p, webapi.Incomplete("Notion listed %d items of a property that has at least %d", len(items), p.fewest())
	}
	values := make([]json.RawMessage, len(items))
	for i, item := range items {
		values[i] = item.value
		if p.kind == "rollup" {
			values[i] = item.raw
		}
	}
	p.value = webapi.List(values)
	if p.kind != "rollup" {
		return p, nil
	}
	// A calculated rollup is right only in the last reply. A rollup that shows the original values is the list of items.
	var result property
	if err := d.Decode(summary.value, &result); err != nil || result.kind == "array" {
		return property{kind: "array", value: p.value}, err
	}
	return result, nil
}
