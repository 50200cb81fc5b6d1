package connector

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// refuseChanges fails an appending run in which a new row has taken the place of a captured one, since the capture
// would have both. Rows from before a restart of the counter are not in question.
func (r *captureRun) refuseChanges(ctx context.Context, in reading, found sifted) error {
	s, lost, cursor := r.sets, found.lost, []string{in.cursor.Name}
	if lost.Rows+found.outdated.Rows == 0 {
		return nil
	}
	if since, err := warehouse.TimestampValue(r.next.Restarted); err == nil && !r.next.Restarted.IsZero() {
		lost.Relation = s.where(lost.Relation, s.ref(capturedAt)+" >= "+s.d.Literal(since))
	}
	if r.restarted(ctx, in, found, lost) {
		r.next.Restarted = r.stampTime
		return s.err
	}
	if r.AppendChanges {
		return s.err
	}
	key := r.rowKey(in)
	if len(key) == 0 {
		lost.Relation = s.where(lost.Relation, s.ref(in.cursor.Name)+" IS NOT NULL")
	}
	on := slices.Concat(cursor, without(key, cursor))
	rest := s.minus(ctx, found.fresh, lost.Relation, on)
	if found.outdated.Rows > 0 {
		rest = s.minus(ctx, rest, found.outdated.Relation, cursor)
	}
	if s.err != nil || rest.Rows == found.fresh.Rows {
		return s.err
	}
	return fault.Conflict("%d of the new rows have the %s of a captured row that the source no longer has, so a row that has changed "+
		"would be counted twice: save the query under a new name with the mode merge or history, or set append_changes to true "+
		"if both are meant", found.fresh.Rows-rest.Rows, strings.Join(on, " and "))
}

// restarted tells whether the source has none of the captured rows, and its cursor is below where it was.
func (r *captureRun) restarted(ctx context.Context, in reading, found sifted, lost warehouse.Stored) bool {
	var summed checksum
	for _, sum := range in.checksums.sums {
		summed.add(sum)
	}
	if found.fresh.Rows < max(in.rows.Rows, summed.Rows) {
		return false
	}
	_, now := r.sets.extent(ctx, found.fresh.Relation, in.cursor)
	above := func(rows warehouse.Stored) bool {
		return rows.Rows > 0 && r.sets.count(ctx, r.sets.where(rows.Relation, r.sets.inRanges(in.cursor.Name, []Range{{After: now}}))) > 0
	}
	return above(lost) || above(found.outdated)
}

// rowKey names the columns that tell a run's rows apart: the capture's key, or else that of its only table.
func (r *captureRun) rowKey(in reading) []string {
	key := without(in.key, []string{capturedAt})
	if len(key) == 0 && len(r.job.Sources) == 1 {
		key = r.job.Sources[0].Table.Key
	}
	if len(without(key, in.columns)) > 0 {
		return nil
	}
	return key
}

// refuseGuesses fails the first run of an edited query, if the columns by which it has paired rows with captured ones
// leave a choice. Fresh are the rows that it has not paired.
func (r *captureRun) refuseGuesses(ctx context.Context, in reading, past pastRuns, paired, fresh warehouse.Stored, on []string) error {
	s := r.sets
	tied := s.minus(ctx, fresh, paired.Relation, on).Rows < fresh.Rows
	if !tied && past.regrouped {
		b := s.bind(in.rows.Relation)
		sql := fmt.Sprintf("SELECT DISTINCT %s AS %s FROM %s AS t", s.ref(in.cursor.Name), s.d.Quote(in.cursor.Name), b.Name)
		tied = s.count(ctx, s.query(warehouse.Schema{in.cursor}, sql, b)) < in.rows.Rows
	}
	if !tied {
		return s.err
	}
	return cmp.Or(s.err, fault.Conflict("the query has changed, and rows that have the same %s cannot be matched with the captured ones, "+
		"so one could be lost or counted twice: undo the edit, and save the new query under a new name", strings.Join(on, " and ")))
}
