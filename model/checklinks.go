package model

import (
	"context"
	"errors"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// linkChecks looks up the other tables that the checks of a proposal read, and takes on the checks that tables
// upstream defer to it. It adds the definition's faults to the compiler's, and returns any other error.
func (q *compiler) linkChecks(ctx context.Context, wh *warehouse.Warehouse, proposal *origin.Proposal, visible warehouse.Schema) error {
	for i := range q.checks {
		switch c := &q.checks[i]; {
		case c.refersToAnother():
			q.linkReference(ctx, proposal, c, visible)
		case c.Kind == SQL:
			err := c.linkSelect(ctx, wh, lookupProposed(ctx, proposal))
			if err != nil && !errors.Is(err, fault.ErrInvalid) {
				return err
			}
			q.faults.Merge(c.field, err)
		}
	}
	if len(q.faults) > 0 {
		return nil
	}
	referrers, err := proposal.Referrers(ctx)
	for _, referrer := range referrers {
		for _, ref := range referrer.References {
			switch _, err := typeDeferred(ref, referrer.Columns, visible); {
			case err == nil:
			case referrer.Name == "":
				q.faults.Add("", "a table that you cannot see has a check that needs %s of this one", list(ref.References))
			default:
				q.faults.Add("", "%s has a check that refers to this table, and would not fit it: %v", referrer.Name, err)
			}
		}
	}
	return err
}

// linkReference makes the table of a reference an input, unless it is downstream. It cannot be built before
// this one then, and its current rows would lack whatever is new here, so its own builds make the check.
func (q *compiler) linkReference(ctx context.Context, proposal *origin.Proposal, c *typedCheck, visible warehouse.Schema) {
	field := c.field + ".table"
	if strings.TrimSpace(c.Table) == "" {
		q.faults.Add(field, "a table is required")
		return
	}
	other, err := proposal.Referred(ctx, c.Table)
	if err != nil {
		q.faults.Merge(field, err)
		return
	}
	if !other.Downstream {
		var found bool
		if c.other, found = q.input(field, c.Table); found {
			q.typeMatch(c, c.other.Columns)
		}
		return
	}
	c.downstream = other.Name
	switch _, hidden := visible.Select(c.shown.Names()...); {
	case other.Pending:
	case !other.Buildable:
		q.faults.Add(field, "%s is downstream, so its builds would make this check, but a view is never built: make it a model", other.Name)
	case hidden != nil:
		q.faults.Add(c.field+".columns", "%s is downstream, so its builds make this check, and they see only visible columns", other.Name)
	case other.Broken != "" && !proposal.Recheck:
		q.faults.Add(field, "%s is downstream, and is broken: fix its definition first", other.Name)
	default:
		typed := *c // The shape keeps the references as they were written, as it does while the table is pending.
		q.typeMatch(&typed, other.Columns)
	}
}

// deferredChecks lists the references to tables downstream.
func (q *compiledQuery) deferredChecks() (deferred []meta.Reference) {
	for _, c := range q.checks {
		if c.downstream != "" {
			deferred = append(deferred, meta.Reference{
				Field: c.field, Columns: c.Columns, Table: c.downstream, References: c.References, Deferred: true, Warn: c.Warn,
			})
		}
	}
	return deferred
}

// typeDeferred types a check against the columns of the table that has it, and of the one that it was deferred to.
func typeDeferred(ref meta.Reference, checked, other warehouse.Schema) (typedCheck, error) {
	c := typedCheck{Check: Check{Kind: Reference, Columns: ref.Columns, Table: ref.Table, References: ref.References}, field: ref.Field}
	var q compiler
	if q.typeColumns(&c, checked) {
		q.typeMatch(&c, other)
	}
	return c, q.faults.Err()
}
