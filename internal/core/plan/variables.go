package plan

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// position matches an item's place in the path of a difference.
var position = regexp.MustCompile(`\[[^\]]*\]`)

// restoreVariables puts back the variables that values came from, since a report is often posted where more people read it.
func (r *reporter) restoreVariables(ctx context.Context, t *table, found []catalogtype.Difference) error {
	records, err := store.Select[applied.Record](ctx, r.db, "space = ? AND variables LIKE '[{%'", r.plan.Space)
	for _, change := range r.plan.Records {
		for _, record := range []*applied.Record{change.Before, change.After} {
			if record != nil {
				records = append(records, *record)
			}
		}
	}
	records = slices.DeleteFunc(records, func(r applied.Record) bool { return r.Name != t.Row.Name && naming.Name(r.Name) != t.Row.Name })
	written := func(field string, value any) (string, bool) {
		for _, record := range slices.Backward(records) {
			if text, filled := record.Written(field, fmt.Sprint(value)); filled {
				return text, true
			}
		}
		return "", false
	}
	for i, d := range found {
		field := position.ReplaceAllString(d.Field, "[]")
		found[i].From, found[i].To = replaceValues(d.From, field, written), replaceValues(d.To, field, written)
	}
	return err
}

// replaceValues returns a field's JSON with each single value that has a replacement replaced.
func replaceValues(text json.RawMessage, field string, replacement func(field string, value any) (string, bool)) json.RawMessage {
	replaced := false
	var visit func(value any, field string) any
	visit = func(value any, field string) any {
		switch value := value.(type) {
		case map[string]any:
			for name, part := range value {
				value[name] = visit(part, fault.Path(field, name))
			}
		case []any:
			for i, item := range value {
				value[i] = visit(item, field+"[]")
			}
		default:
			if other, found := replacement(field, value); found {
				replaced = true
				return other
			}
		}
		return value
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // A field that is not set has no text.
	if value = visit(value, field); replaced {
		text, _ = json.Marshal(value) // What was decoded can be encoded.
	}
	return text
}
