package connector

import (
	"context"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/warehouse"
)

// appendRows adds the rows that were read to those of earlier runs, and trims those that are past keep_rows.
// With a cursor it adds only the rows that the capture has never had.
func (r *captureRun) appendRows(ctx context.Context, c *change, in reading) (out origin.Output, changed bool, err error) {
	fresh := in.rows
	if r.Cursor != "" {
		if fresh, err = r.unseen(ctx, c, in); err != nil {
			return out, false, err
		}
		if err := r.checkAdded(fresh); err != nil {
			return out, false, err
		}
	}
	if expired := r.expired(); expired != "" {
		c.removed, c.removedBy = c.counted(ctx, c.where(c.held.Relation, expired)), []string{capturedAt}
	}
	out, changed = c.output(ctx, fresh, in.key)
	unproved := fresh
	if changed && !r.sameKey(in) {
		unproved = out.Result(r.wh, r.job.Previous)
	}
	if c.err != nil {
		return out, false, c.err
	}
	return out, changed, r.job.CheckKey(ctx, unproved, in.key)
}

// expired is the condition that a row is past keep_rows, or empty if none can be.
func (r *captureRun) expired() string {
	cutoff, err := warehouse.TimestampValue(r.job.Started.Add(-time.Duration(r.KeepRows)).Truncate(time.Microsecond))
	if r.KeepRows == 0 || err != nil || r.wh.Check(cutoff) != nil {
		return ""
	}
	return r.sets.ref(capturedAt) + " < " + r.sets.d.Literal(cutoff)
}

// expiring returns ranges that cover, ends included, the rows which this run trims. The run reads them once
// more, so that the ledger learns which of them the source still has.
func (r *captureRun) expiring(ctx context.Context, cursor warehouse.Column) (ranges []Range, _ error) {
	s, expired := r.sets, r.expired()
	if expired == "" {
		return nil, nil
	}
	rows := s.where(*r.previous, expired)
	if least, greatest := s.extent(ctx, rows, cursor); !least.IsNull() {
		ranges = append(ranges, Range{After: least, UpTo: greatest})
	}
	if s.count(ctx, s.where(rows, s.ref(cursor.Name)+" IS NULL")) > 0 {
		ranges = append(ranges, Range{Null: true})
	}
	return ranges, s.err
}

// unseen returns those of the rows that the capture has never had. A row is known by all of its values, since
// a cursor or a key is used again after a counter's restart.
func (r *captureRun) unseen(ctx context.Context, c *change, in reading) (warehouse.Stored, error) {
	var past pastRuns
	var err error
	if r.last == nil {
		past, err = r.format1Runs(ctx, in)
	} else if past.edited = r.next.edited(r.last); r.next.Query == r.last.Query {
		r.next.Unstable = r.last.Unstable
	} else if past.edited {
		r.noteEdit(&past, r.last.Formulas, in)
	}
	if err == nil && past.edited {
		r.next.Unstable, err = r.unstableColumns(ctx, in)
	}
	if err != nil {
		return warehouse.Stored{}, err
	}
	found, err := r.sift(ctx, c, in, past)
	if err == nil && found.lost.Rows > 0 && found.fresh.Rows == in.rows.Rows && r.next.Unstable == nil {
		if r.next.Unstable, err = r.unstableColumns(ctx, in); r.next.Unstable != nil {
			found, err = r.sift(ctx, c, in, past)
		}
	}
	if err == nil {
		err = r.refuseChanges(ctx, in, found)
	}
	if found.rewritten > 0 {
		r.job.Warn("the query has changed, and %d of its rows were taken for earlier ones by their %s", found.rewritten, in.cursor.Name)
	}
	return found.fresh, err
}

// noteEdit records that earlier runs had a query with other formulas.
func (r *captureRun) noteEdit(past *pastRuns, before formulas, in reading) {
	past.edited, past.regrouped = true, past.regrouped || before.Rest != r.next.Formulas.Rest
	past.rewritten = append(past.rewritten, r.next.Formulas.rewrites(before, in.columns, r.previous.Schema.Names())...)
}

// pastRuns says how earlier runs may have differed from this one.
type pastRuns struct {
	// edited says that they ran another query on the same tables.
	edited bool
	// rewritten are the columns in which that may have given a row other values.
	rewritten []string
	// regrouped says that it differs in more than its SELECT list, so that only the cursor can be relied on.
	regrouped bool
	// unpadded has, for each column in which they kept a char(n)'s padding, the expression that drops it.
	unpadded map[string]string
	// trimmedRows were trimmed without an entry in the ledger. trimmed, if set, is the condition that any other
	// row may have been.
	trimmedRows []warehouse.Relation
	trimmed     string
}

// sifted is the rows that are new to a capture.
type sifted struct {
	fresh warehouse.Stored
	// lost are the captured rows that the source no longer has. outdated are the ledger's entries for others, which
	// it had under an earlier query until now. They have only the cursor.
	lost, outdated warehouse.Stored
	// rewritten counts the rows that are not among them, but only because an edited query explains their values.
	rewritten int64
}

// sift matches the rows that were read with those that the capture has had, and brings the ledger up to date.
func (r *captureRun) sift(ctx context.Context, c *change, in reading, past pastRuns) (found sifted, _ error) {
	identity, cursor := without(in.columns, r.next.Unstable), []string{in.cursor.Name}
	held := in.within(c.sets, c.held.Relation, in.cursor.Name)
	var expiring warehouse.Stored
	if expired := r.expired(); expired != "" {
		held, expiring = c.where(held, "NOT ("+expired+")"), c.counted(ctx, c.where(held, expired))
	}
	// absent are the source's rows that the next version lacks so far, and unmatched are its own that the source lacks.
	absent, unmatched := c.match(ctx, in.rows, c.counted(ctx, held), identity)
	fresh, lost := absent, unmatched
	gained := without(identity, r.previous.Schema.Names())
	if r.last == nil || r.last.Ledger != nil || expiring.Rows > 0 || past.edited || len(gained) > 0 {
		book, err := r.openLedger(ctx, in, absent, identity)
		if err != nil {
			return found, err
		}
		var noted warehouse.Stored
		fresh, noted = c.match(ctx, book.absent, book.entries, []string{book.known})
		lost = c.both(lost, expiring)
		for _, rows := range past.trimmedRows {
			lost = c.both(lost, c.counted(ctx, c.reshape(rows, c.held.Schema, nil)))
		}
		lost.Relation = c.reshape(lost.Relation, lost.Schema, past.unpadded)
		if expiring.Rows > 0 || r.last == nil {
			fresh, lost = c.match(ctx, fresh, lost, identity)
		}
		if on := without(identity, gained); len(gained) > 0 && len(on) > 0 {
			fresh, lost = c.match(ctx, fresh, lost, on)
		}
		if book.sameCursor {
			lost = c.minus(ctx, lost, c.where(book.entries.Relation, c.ref(book.held)), cursor) // Each counts once.
		}
		if before := fresh; len(past.rewritten) > 0 && !slices.Contains(gained, in.cursor.Name) {
			if book.sameCursor {
				fresh = c.minus(ctx, fresh, noted.Relation, cursor)
			}
			on := slices.Concat(cursor, without(identity, slices.Concat(cursor, gained, past.rewritten)))
			fresh, lost = c.match(ctx, fresh, lost, on)
			if found.rewritten = before.Rows - fresh.Rows; found.rewritten > 0 {
				if err := r.refuseGuesses(ctx, in, past, c.minus(ctx, before, fresh.Relation, identity), fresh, on); err != nil {
					return found, err
				}
			}
		} else if book.sameCursor && noted.Rows > 0 {
			found.outdated = c.counted(ctx, c.where(noted.Relation, c.ref(book.held)))
		}
		if past.trimmed != "" {
			fresh = c.counted(ctx, c.where(fresh.Relation, "NOT ("+past.trimmed+")"))
		}
		r.next.Ledger = book.last
		if expiring.Rows > 0 || noted.Rows > 0 || !book.holdsJust(absent.Rows-fresh.Rows) {
			r.next.Ledger = book.rewrite(ctx, fresh, unmatched)
		}
		fresh = c.store(ctx, c.reshape(fresh.Relation, in.rows.Schema, nil))
	}
	found.fresh, found.lost = fresh, lost
	return found, c.err
}

// unstableColumns runs the query again, and returns the columns in which no row is as it was a moment ago.
// Such a column, as of now() or random(), would make every row look new at every run.
func (r *captureRun) unstableColumns(ctx context.Context, first reading) (unstable []string, _ error) {
	if first.rows.Rows == 0 {
		return nil, nil
	}
	second, err := r.read(ctx, false)
	if err != nil || !second.rows.Schema.Equal(first.rows.Schema) {
		return nil, err
	}
	allDiffer := func(on ...string) bool {
		return r.sets.minus(ctx, first.rows, second.rows.Relation, on).Rows == first.rows.Rows
	}
	if !allDiffer(first.columns...) || allDiffer(first.cursor.Name) {
		return nil, r.sets.err
	}
	for _, column := range first.columns {
		if allDiffer(first.cursor.Name, column) {
			unstable = append(unstable, column)
		}
	}
	return unstable, r.sets.err
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
