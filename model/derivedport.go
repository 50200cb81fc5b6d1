package model

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Port implements [origin.Porter].
func (o derivedOrigin) Port(definition json.RawMessage) (json.RawMessage, error) {
	var d Derived
	if err := origin.Decode(definition, &d); err != nil || d.Dialect == string(o.wh.Dialect()) {
		return definition, err
	}
	d.Dialect = string(o.wh.Dialect())
	ported, err := d.Definition()
	return ported.Body, err
}

// Query implements [origin.Porter].
func (o derivedOrigin) Query(
	ctx context.Context, definition json.RawMessage, sources []*origin.Source, columns warehouse.Schema,
) (warehouse.Query, error) {
	d, err := o.approve(ctx, definition)
	if err != nil {
		return warehouse.Query{}, err
	}
	for _, name := range d.found.Tables {
		at := meta.FindAmong(sources, func(s *origin.Source) *meta.Table { return s.Row }, name)
		if at < 0 {
			return warehouse.Query{}, fault.NotFound("%s is not among the inputs", name)
		}
		d.query.With = append(d.query.With, warehouse.Binding{Name: name, Relation: sources[at].Relation})
	}
	d.query.Schema, err = o.wh.DescribeAfter(ctx, d.query, slices.Clone(columns))
	return d.query, err
}

// checkAccepted refuses the very SQL that a restore found wrong on this warehouse. Otherwise applying a project that
// has not changed would make its other rows current.
func (d approved) checkAccepted(proposal *origin.Proposal) error {
	if proposal.Recheck || proposal.Current == nil || proposal.Current.Broken == "" {
		return nil
	}
	var saved Derived
	if err := origin.Decode(proposal.Saved, &saved); err != nil || saved.Dialect == d.Dialect || saved.SQL != d.SQL {
		return err
	}
	return fault.Invalid("sql", "this SQL was written for %s, and is not known to give the same rows on %s: "+
		"correct it, or add a comment to it to accept the rows that it gives here", saved.Dialect, d.Dialect)
}
