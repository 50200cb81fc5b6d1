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
	return m.commit(ctx, ref, &write{
		who: who, req: newRequest(a.IdempotencyKey, a.Values, "add", a.Group),
		prepare: func(s *session) string {
			row, badValues = s.parse(a.Values, make(warehouse.Row, len(s.columns)), false)
			if badValues != nil {
				return ""
			}
			return s.keyOf(row)
		},
		apply: func(ctx context.Context, tx *logTx) (*entry, error) {
			group, badGroup := tx.groupFor(ctx, a.Group)
			if err := allFaults(badGroup, badValues); err != nil {
				return nil, err
			}
			head := &entry{GroupID: group}
			if err := tx.checkWrite(ctx, head, row); err != nil {
				return nil, err
			}
			return tx.put(ctx, head, row)
		},
	})
}

// Edit appends a revision to a record. If the record has changed since the base revision, the
// [catalog.ConflictError] carries the latest [Record].
func (m *Tables) Edit(ctx context.Context, who access.Principal, ref catalog.Ref, id string, e Edit) (Record, error) {
	req := newRequest(e.IdempotencyKey, e.Values, "edit", id, strconv.Itoa(e.BaseRevision), strconv.FormatBool(e.Merge))
	return m.commit(ctx, ref, &write{who: who, req: req, apply: func(ctx context.Context, tx *logTx) (*entry, error) {
		head, err := tx.base(ctx, id, e.BaseRevision)
		if err != nil {
			return nil, err
		}
		row, err := tx.parse(e.Values, head.row, e.Merge)
		if err != nil {
			return nil, err
		}
		if err := tx.checkWrite(ctx, head, row); err != nil {
			return nil, err
		}
		return tx.put(ctx, head, row)
	}})
}

// Retract removes a record from its table for good, and keeps its history. It conflicts as
// [Tables.Edit] does, and while a current record of a managed table refers to it.
func (m *Tables) Retract(ctx context.Context, who access.Principal, ref catalog.Ref, id string, r Retraction) (Record, error) {
	req := newRequest(r.IdempotencyKey, nil, "retract", id, strconv.Itoa(r.BaseRevision))
	return m.commit(ctx, ref, &write{who: who, req: req, apply: func(ctx context.Context, tx *logTx) (*entry, error) {
		head, err := tx.base(ctx, id, r.BaseRevision)
		if err != nil {
			return nil, err
		}
		if err := tx.checkUnreferred(ctx, head); err != nil {
			return nil, err
		}
		return tx.retract(head), nil
	}})
}

// base returns the last entry of a record that the caller may change, if it is the revision they saw.
func (tx *logTx) base(ctx context.Context, id string, revision int) (head *entry, err error) {
	head = tx.heads[id]
	if head == nil {
		if head, err = tx.head(ctx, id); err != nil {
			return nil, err
		}
	}
	switch err := tx.requireWriter(ctx, head.GroupID); {
	case err != nil:
		return nil, err
	case revision < 1:
		return nil, fault.Invalid("base_revision", "is required: give the revision that you last read")
	case head.Retracted:
		return nil, tx.conflict(ctx, head, "base_revision", "the record has been retracted: add its values as a new record instead")
	case head.Revision != revision:
		const stale = "the record is at revision %d, and this was based on revision %d: start again from the record as it stands"
		return nil, tx.conflict(ctx, head, "base_revision", fmt.Sprintf(stale, head.Revision, revision))
	}
	return head, nil
}

// conflict returns an error that carries the record at head.
func (tx *logTx) conflict(ctx context.Context, head *entry, field, message string) error {
	record, err := tx.record(ctx, head)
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
