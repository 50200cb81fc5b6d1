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
	lost.Relation = r.sinceRestart(lost.Relation)
	restarted := r.restarted(ctx, in, found, lost)
	if r.AppendChanges {
		if restarted {
			r.next.Restarted = r.stampTime
		}
		return s.err
	}
	key, advice := r.rowKey(in), ""
	on := slices.Concat(cursor, without(key, cursor))
	switch {
	case len(r.Key) > 0:
		on = key
	case len(key) == 0:
		lost.Relation = s.where(lost.Relation, s.ref(in.cursor.Name)+" IS NOT NULL")
		advice = ". If they are other rows, name the columns that tell rows apart in key"
	}
	rest := s.minus(ctx, found.fresh, lost.Relation, on)
	if found.outdated.Rows > 0 {
		rest = s.minus(ctx, rest, found.outdated.Relation, cursor)
	}
	switch changed := found.fresh.Rows - rest.Rows; {
	case s.err != nil:
	// If most of the captured rows have a successor, they may as well have been updated together.
	case restarted && 2*changed <= s.count(ctx, lost.Relation)+found.outdated.Rows:
		r.next.Restarted = r.stampTime
	case changed > 0:
		return fault.Conflict("%d of the new rows have the %s of a captured row that the source no longer has, so a row that has changed "+
			"would be counted twice: save the query under a new name with the mode merge or history, or set append_changes to true "+
			"if both are meant%s", changed, strings.Join(on, " and "), advice)
	case len(key) > 0 && len(key) < len(on):
		if moved := rest.Rows - s.minus(ctx, rest, lost.Relation, key).Rows; moved > 0 {
			r.job.Warn("%d of the new rows are later states of captured ones, with another %s, and totals count each state: "+
				"use the mode merge for one row each, or set append_changes to true if all are meant", moved, in.cursor.Name)
		}
	}
	return s.err
}

// sinceRestart leaves out the captured rows from before the counter's last restart.
func (r *captureRun) sinceRestart(rows warehouse.Relation) warehouse.Relation {
	since, err := warehouse.TimestampValue(r.next.Restarted)
	if err != nil || r.next.Restarted.IsZero() {
		return rows
	}
	return r.sets.where(rows, r.sets.ref(capturedAt)+" >= "+r.sets.d.Literal(since))
}

// keyComesAgain tells whether a partial reading has the key of a captured row outside its ranges. Only a whole reading
// tells [captureRun.refuseChanges] whether the source still has that row.
func (r *captureRun) keyComesAgain(ctx context.Context, in reading) bool {
	s, key := r.sets, without(in.key, []string{capturedAt})
	if !in.partial || r.Mode != Append || r.AppendChanges || len(key) == 0 || slices.Contains(key, in.cursor.Name) {
		return false
	}
	if r.previous == nil || len(without(key, r.previous.Schema.Names())) > 0 {
		return false
	}
	outside := s.where(r.sinceRestart(*r.previous), "NOT "+s.inRanges(in.cursor.Name, in.ranges))
	return s.minus(ctx, in.rows, outside, key).Rows < in.rows.Rows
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
		for _, name := range r.job.Sources[0].Table.Key {
			if f, err := in.fields.find(cmp.Or(r.next.Formulas.aliases[name], name)); err == nil {
				name = f.Name
			}
			key = append(key, name)
		}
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
