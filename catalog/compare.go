package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

// Difference is one field that two revisions disagree on. From or To is empty where it is absent.
type Difference struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

// CompareRevisions lists what changed between two revisions, where 0 is the current one. Items of a
// list that have a name or an alias are matched by it, as in "columns[revenue].expr".
func (c *Catalog) CompareRevisions(ctx context.Context, who access.Principal, ref Ref, from, to int) ([]Difference, error) {
	var bodies [2]json.RawMessage
	for i, number := range []int{from, to} {
		revision, err := c.Revision(ctx, who, ref, number)
		if err != nil {
			return nil, err
		}
		if bodies[i] = revision.Body; revision.Body == nil {
			return nil, fault.Forbidden("revision %d names a table that you cannot see", revision.Number)
		}
	}
	return differences([]Difference{}, "", bodies[0], bodies[1]), nil
}

func differences(found []Difference, field string, from, to json.RawMessage) []Difference {
	if sameJSON(from, to) {
		return found
	}
	fromParts, fromOK := parts(from)
	toParts, toOK := parts(to)
	before := len(found)
	if fromOK && toOK {
		for _, key := range union(slices.Collect(maps.Keys(fromParts)), slices.Collect(maps.Keys(toParts))) {
			found = differences(found, fault.Path(field, key), fromParts[key], toParts[key])
		}
	}
	// With no difference in its parts, a list has been put in another order.
	if len(found) == before {
		found = append(found, Difference{field, from, to})
	}
	return found
}

// parts splits an object by its fields, or a list by its items' names.
func parts(value json.RawMessage) (map[string]json.RawMessage, bool) {
	fields := map[string]json.RawMessage{}
	if json.Unmarshal(value, &fields) == nil {
		return fields, true
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return nil, false
	}
	for _, item := range items {
		var named struct{ Name, Alias string }
		if json.Unmarshal(item, &named) != nil || named.Name+named.Alias == "" {
			return nil, false
		}
		fields["["+named.Name+named.Alias+"]"] = item
	}
	return fields, len(fields) == len(items)
}
