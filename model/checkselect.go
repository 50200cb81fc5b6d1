package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/sql/compare"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	// maxCounted bounds the rows that are read from a check's SELECT.
	maxCounted = 1000
	// maxShownColumns bounds the columns of each row that a failure shows.
	maxShownColumns = 10
)

// approveSelect approves a check's SQL, and binds each table that it names: its own to the checked rows.
func (c typedCheck) approveSelect(
	ctx context.Context, wh *warehouse.Warehouse, checked warehouse.Relation, find func(name string) (warehouse.Relation, error),
) (query warehouse.Query, volatile bool, _ error) {
	if strings.TrimSpace(c.SQL) == "" {
		return query, false, fault.Invalid("sql", "a SELECT is required, of the rows that are at fault")
	}
	query, found, err := wh.Approve(ctx, c.SQL, nil)
	if invalid, ok := errors.AsType[*fault.InvalidError](err); ok && invalid.Faults[0].Field == "params" {
		err = fault.Invalid("sql", "a check has no parameters: write the value in")
	}
	if err != nil {
		return query, false, err
	}
	checked.Schema = c.schema
	for _, name := range found.Tables {
		if err := version.CheckTableInSQL(name); err != nil {
			return query, false, err
		}
		rows := checked
		if naming.Name(name) != c.table {
			if rows, err = find(name); err != nil {
				return query, false, err
			}
		}
		query.With = append(query.With, warehouse.Binding{Name: name, Relation: rows})
	}
	return query, found.Volatile, nil
}

// linkSelect makes the tables of a check's SQL inputs, and has the warehouse type it.
func (c *typedCheck) linkSelect(ctx context.Context, wh *warehouse.Warehouse, find lookup) error {
	query, volatile, err := c.approveSelect(ctx, wh, warehouse.Relation{}, func(name string) (warehouse.Relation, error) {
		found, err := find(name)
		switch {
		case err != nil:
			err = fault.Invalid("sql", "%v", err)
		case !found.Stored && found.Origin != OriginView:
			err = fault.Invalid("sql", "%s is read live from its source, which a check's SQL cannot do: put a model or a capture between them",
				found.Name)
		}
		return warehouse.Relation{Schema: found.Columns}, err
	})
	if err != nil || len(c.schema) == 0 || !all(c.schema, isTyped) {
		return err
	}
	c.volatileSQL = volatile
	_, err = wh.Describe(ctx, query)
	return fault.At("sql", err)
}

// runSelect describes the rows that a check's SQL returns, if it returns any.
func (r *checkRun) runSelect(ctx context.Context, c typedCheck) (string, error) {
	query, _, err := c.approveSelect(ctx, r.wh, r.built.Relation, func(name string) (warehouse.Relation, error) {
		_, rows, err := r.input(name)
		return rows, err
	})
	if err != nil {
		return "", err
	}
	rows, err := r.wh.Query(ctx, query)
	if err != nil {
		return "", err
	}
	columns := rows.Schema().Names()
	columns = columns[:min(len(columns), maxShownColumns)]
	var samples []compare.BadKey
	count := 0
	for row, err := range warehouse.All(ctx, rows) {
		if err != nil {
			return "", err
		}
		if count++; count > maxCounted {
			break
		}
		row = row[:len(columns)]
		if at := slices.IndexFunc(samples, func(s compare.BadKey) bool { return slices.Equal(s.Key, row) }); at >= 0 {
			samples[at].Rows++
		} else if len(samples) < checkSamples {
			samples = append(samples, compare.BadKey{Key: row, Rows: 1})
		}
	}
	if count == 0 {
		return "", nil
	}
	returned := fmt.Sprint(count)
	if count > maxCounted {
		returned = fmt.Sprintf("more than %d, and in the first of them", maxCounted)
	}
	return fmt.Sprintf("the SELECT must return no rows, and returns %s: %s has %s",
		returned, list(columns), strings.Join(mapped(samples, compare.BadKey.String), "; ")), nil
}
