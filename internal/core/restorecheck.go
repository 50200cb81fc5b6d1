package core

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Check reports what the new warehouse cannot hold, and what will not arrive. It writes nothing there.
func (r *Restore) Check(ctx context.Context) error {
	if err := r.parts.Definitions.FitStableNames(ctx); err != nil {
		return err
	}
	if err := r.checkNames(ctx); err != nil {
		return err
	}
	claimed, err := store.Query[string](ctx, r.parts.Meta.DB, "SELECT name FROM vintage_segments ORDER BY name")
	if err != nil {
		return err
	}
	saved := slices.Sorted(slices.Values(r.file.Tables()))
	for _, table := range claimed {
		findings, problems := &r.Report.Warnings, []string{"the store had lost these rows before the backup: see vintage doctor"}
		if _, found := slices.BinarySearch(saved, table); found {
			r.tables, findings = append(r.tables, table), &r.Report.Obstacles
			if problems, err = r.misfits(ctx, table); err != nil {
				return err
			}
		}
		if err := r.note(ctx, findings, table, problems); err != nil {
			return err
		}
	}
	for _, module := range r.parts.Origins.Modules() {
		if module.Obstacles == nil {
			continue
		}
		found, err := module.Obstacles(ctx)
		if err != nil {
			return err
		}
		r.Report.Obstacles = append(r.Report.Obstacles, found...)
	}
	return nil
}

func (r *Restore) note(ctx context.Context, findings *[]catalogtype.RestoreFinding, table string, problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	subject, err := r.subject(ctx, table)
	for _, problem := range problems {
		if finding := (catalogtype.RestoreFinding{Subject: subject, Problem: problem}); !slices.Contains(*findings, finding) {
			*findings = append(*findings, finding)
		}
	}
	return err
}

var reservedByClickHouse = []string{"_row_exists", "_block_number", "_block_offset"}

// misfits describes each column of a warehouse table that the new warehouse cannot hold.
func (r *Restore) misfits(ctx context.Context, table string) (problems []string, _ error) {
	if !r.moves() {
		return nil, nil
	}
	rows, err := r.file.Rows(table)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	schema, info := rows.Schema(), r.target.Info()
	var limited []int
	for i, c := range schema {
		if info.Dialect == warehouse.ClickHouse && slices.Contains(reservedByClickHouse, c.Name) {
			problems = append(problems, "column "+c.Name+": ClickHouse keeps that name for itself")
		}
		if c.Type.Kind == warehouse.Date && !info.Dates.Last.IsZero() ||
			c.Type.Kind == warehouse.Timestamp && !info.Timestamps.Last.IsZero() {
			limited = append(limited, i)
		}
	}
	if len(limited) == 0 {
		return problems, nil
	}
	counts, first := make([]int64, len(schema)), make([]error, len(schema))
	for row, err := range warehouse.All(ctx, rows) {
		if err != nil {
			return nil, err
		}
		for _, i := range limited {
			if misfit := r.target.Check(row[i]); misfit != nil {
				if counts[i]++; first[i] == nil {
					first[i] = misfit
				}
			}
		}
	}
	for i, misfit := range first {
		switch {
		case counts[i] == 1:
			problems = append(problems, fmt.Sprintf("column %s: %v", schema[i].Name, misfit))
		case counts[i] > 1:
			problems = append(problems, fmt.Sprintf("column %s: %v (%d such values)", schema[i].Name, misfit, counts[i]))
		}
	}
	return problems, nil
}

// subject says what a warehouse table belongs to. An owner that is not a table's id has that id in it, if it has a table.
func (r *Restore) subject(ctx context.Context, table string) (string, error) {
	db := r.parts.Meta.DB
	owners, err := store.Query[string](ctx, db, `SELECT coalesce(
			(SELECT space || '.' || name FROM vintage_tables WHERE instr(s.owner, id) > 0),
			(SELECT 'the preview of the draft ' || space || '.' || name FROM vintage_drafts WHERE id = s.owner),
			(SELECT 'the plan ' || min(plan_id) FROM vintage_plan_segments WHERE name = s.name),
			'the warehouse table ' || s.name)
		FROM vintage_segments AS s WHERE s.name = ?`, table)
	if err != nil {
		return "", err
	}
	numbers, err := store.Query[string](ctx, db, `SELECT v.number FROM vintage_segments AS s
		JOIN vintage_versions AS v ON v.table_id = s.owner
		WHERE s.name = ? AND instr(v.segments, ?) > 0 ORDER BY v.number`, table, strconv.Quote(table))
	switch len(numbers) {
	case 0:
		return owners[0], err
	case 1:
		return owners[0] + ", version " + numbers[0], err
	}
	return owners[0] + ", versions " + strings.Join(numbers, ", "), err
}

// checkNames looks for names in the new warehouse that the store cannot have.
func (r *Restore) checkNames(ctx context.Context) error {
	objects, err := r.target.List(ctx, warehouse.Name{})
	if err != nil {
		return err
	}
	// The original may be run by an earlier Vintage, which would drop the stable names of such a copy.
	address := r.target.Info().Address
	within := r.target.Dialect() == warehouse.ClickHouse && strings.HasPrefix(address, r.file.Address()+"_")
	if within || len(pairing.FindNeighbours(objects)[r.parts.Meta.ID]) > 0 {
		r.Report.Obstacles = append(r.Report.Obstacles, catalogtype.RestoreFinding{
			Subject: address,
			Problem: "another copy of this store is on that server, and one's name starts with the other's and _: choose another name",
		})
	}
	wanted, err := store.Set(ctx, r.parts.Meta.DB, "SELECT object FROM vintage_tables WHERE state = ?", catalogtype.Active)
	for _, o := range objects {
		if mark, ours := o.ViewMark(); wanted[o.Name.String()] && (!ours || mark.Owner != r.parts.Meta.ID) {
			r.Report.Warnings = append(r.Report.Warnings, catalogtype.RestoreFinding{
				Subject: o.Name.String(),
				Problem: "the warehouse already has this name, so the table has no stable name until that is dropped",
			})
		}
	}
	return err
}
