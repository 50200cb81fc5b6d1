package define

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
)

// withPresentState gives an old definition the table's present values of the fields that are [origin.Stateful].
func (e *Editor) withPresentState(ctx context.Context, t *meta.Table, old json.RawMessage) (json.RawMessage, error) {
	stateful, ok := origin.As[origin.Stateful](e.origins, t.Origin)
	if !ok {
		return old, nil
	}
	current, err := e.meta.Revision(ctx, t, t.Revision)
	if err != nil {
		return nil, err
	}
	var fields, present map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(old, &fields), json.Unmarshal([]byte(current.Definition), &present)); err != nil {
		return nil, err
	}
	for _, name := range stateful.StateFields() {
		if fields[name] = present[name]; present[name] == nil {
			delete(fields, name)
		}
	}
	restored, err := Encode("", fields)
	return restored.Body, err
}
