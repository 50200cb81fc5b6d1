package managed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

const maxIdempotencyKeyBytes = 255

// Addition is a new record.
type Addition struct {
	// Group is one of the caller's that the table allows. It may be left out if only one is.
	Group string `json:"group,omitempty"`
	// Values that are left out are NULL.
	Values Values `json:"values"`
	// IdempotencyKey makes the write safe to repeat: the same request, from the same caller to the
	// same table, writes nothing more and returns what it did at first. Another request with that
	// key is a conflict.
	IdempotencyKey string `json:"-"`
}

// Edit is a record's next revision.
type Edit struct {
	// BaseRevision is the one that was edited.
	BaseRevision int `json:"base_revision"`
	// Values that are left out become NULL, unless Merge keeps them as they are.
	Values Values `json:"values"`
	Merge  bool   `json:"-"`
	// IdempotencyKey is as in [Addition].
	IdempotencyKey string `json:"-"`
}

// Retraction is a record's last revision.
type Retraction struct {
	// BaseRevision is the one that the caller saw.
	BaseRevision int `json:"base_revision"`
	// IdempotencyKey is as in [Addition].
	IdempotencyKey string `json:"-"`
}

// Add appends a record. If its key is taken, the [catalog.ConflictError] carries the [Record] that
// has it.
func (m *Tables) Add(ctx context.Context, who access.Principal, ref catalog.Ref, a Addition) (Record, error) {
	var row warehouse.Row
	var badValues error
	plan := func(l *ledger) {
		if row, badValues = l.parse(a.Values, nil); badValues == nil {
			l.expect(l.keyOf(row))
		}
	}
	return m.write(ctx, who, ref, newRequest(a.IdempotencyKey, a.Values, "add", a.Group), plan, func(ctx context.Context, l *ledger) (*entry, error) {
		group, badGroup := l.groupFor(ctx, a.Group)
		if err := allFaults(badGroup, badValues); err != nil {
			return nil, err
		}
		return l.put(ctx, &entry{GroupID: group}, row)
	})
}

// Edit appends a revision to a record. If the record has moved since the base revision, the
// [catalog.ConflictError] carries the [Record] as it now stands.
func (m *Tables) Edit(ctx context.Context, who access.Principal, ref catalog.Ref, id string, e Edit) (Record, error) {
	req := newRequest(e.IdempotencyKey, e.Values, "edit", id, strconv.Itoa(e.BaseRevision), strconv.FormatBool(e.Merge))
	return m.write(ctx, who, ref, req, nil, func(ctx context.Context, l *ledger) (*entry, error) {
		head, err := l.base(ctx, id, e.BaseRevision)
		var row warehouse.Row
		if err == nil && e.Merge {
			row, err = l.decodeRow(head, l.table.Columns)
		}
		if err == nil {
			row, err = l.parse(e.Values, row)
		}
		if err != nil {
			return nil, err
		}
		return l.put(ctx, head, row)
	})
}

// Retract removes a record from its table for good, and keeps its history. It conflicts as
// [Tables.Edit] does.
func (m *Tables) Retract(ctx context.Context, who access.Principal, ref catalog.Ref, id string, r Retraction) (Record, error) {
	return m.write(ctx, who, ref, newRequest(r.IdempotencyKey, nil, "retract", id, strconv.Itoa(r.BaseRevision)), nil, func(ctx context.Context, l *ledger) (*entry, error) {
		head, err := l.base(ctx, id, r.BaseRevision)
		if err != nil {
			return nil, err
		}
		return l.retract(head)
	})
}

// write appends the one entry that do makes, unless the request has been carried out before.
func (m *Tables) write(ctx context.Context, who access.Principal, ref catalog.Ref, req request, plan func(*ledger), do func(context.Context, *ledger) (*entry, error)) (Record, error) {
	var record Record
	err := m.commit(ctx, ref, &job{who: who, plan: plan, do: func(ctx context.Context, l *ledger) error {
		e, err := l.earlier(ctx, req)
		if err == nil && e == nil {
			if e, err = do(ctx, l); err == nil {
				l.remember(e, req)
			}
		}
		if err == nil {
			record, err = l.record(ctx, e)
		}
		return err
	}})
	if err != nil {
		return Record{}, err
	}
	return record, nil
}

// base returns the last entry of a record that the caller may change, if it is the one they saw.
func (l *ledger) base(ctx context.Context, id string, revision int) (*entry, error) {
	head, err := l.head(ctx, id)
	if err != nil {
		return nil, err
	}
	switch err := l.requireWriter(ctx, head.GroupID); {
	case err != nil:
		return nil, err
	case revision < 1:
		return nil, fault.Invalid("base_revision", "is required: give the revision that you last read")
	case head.Retracted:
		return nil, l.conflict(ctx, head, "base_revision", "the record has been retracted: add its values as a new record instead")
	case head.Revision != revision:
		return nil, l.conflict(ctx, head, "base_revision",
			fmt.Sprintf("the record is at revision %d, and this was based on revision %d: start again from the record as it stands", head.Revision, revision))
	}
	return head, nil
}

func (l *ledger) conflict(ctx context.Context, head *entry, field, message string) error {
	record, err := l.record(ctx, head)
	if err != nil {
		return err
	}
	return &fault.ConflictError{Field: field, Message: message, Current: record}
}

// request identifies a write that has an idempotency key.
type request struct{ key, digest string }

func newRequest(key string, values Values, parts ...string) request {
	if key == "" {
		return request{}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		raw, isJSON := values[name].(json.RawMessage)
		if !isJSON {
			// A value that fails here is refused when it is parsed.
			v, _ := warehouse.ValueOf(values[name])
			raw, _ = v.MarshalJSON()
		}
		parts = append(parts, name, string(raw))
	}
	return request{key, digestOf(parts...)}
}

func (r request) check() error {
	return naming.CheckText("idempotency_key", r.key, maxIdempotencyKeyBytes)
}
