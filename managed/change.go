package managed

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
)

// checkChange refuses columns that the stored records do not fit.
func (s *session) checkChange(ctx context.Context, next columns, refers []meta.Reference) error {
	if err := s.checkHistory(ctx, next); err != nil {
		return err
	}
	return allFaults(s.checkKeyKept(ctx, next), s.checkRecords(ctx, next), s.checkNewReferences(ctx, next, refers))
}

// requireReadable refuses someone who may not read the records, since whether they fit a change tells what is in them.
func (s *session) requireReadable(ctx context.Context) error {
	readable, err := s.readable(ctx)
	if err != nil || readable {
		return err
	}
	return fault.Forbidden("%s is restricted, and this change is checked against its records: grant it to yourself first", s.table.Name)
}

// checkHistory refuses to remove or retype a column in which any revision has a value. So every
// entry can be read with the present columns, and with those of any version that includes it.
func (s *session) checkHistory(ctx context.Context, next columns) error {
	lost := slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool {
		at := next.index(c.Name)
		return at >= 0 && next[at].Type == c.Type
	})
	if len(lost) == 0 {
		return nil
	}
	if err := s.requireReadable(ctx); err != nil {
		return err
	}
	var faults fault.List
	used := make([]bool, len(lost))
	for e, err := range s.scanLog(ctx, s.table.ID, lost.schema(), 0, s.row.Position) {
		if err != nil {
			return err
		}
		for i, c := range lost {
			if used[i] || e.row[i].IsNull() {
				continue
			}
			used[i] = true
			if at := next.index(c.Name); at >= 0 {
				faults.Add(fault.Index("columns", at)+".type",
					"%s must stay %s, since record %s has had a value in it: add a new column instead", c.Name, c.Type, e.RecordID)
			} else {
				faults.Add("columns",
					"%s cannot be removed or renamed, since record %s has had a value in it: change its label instead", c.Name, e.RecordID)
			}
		}
		if len(faults) == len(lost) {
			break
		}
	}
	return faults.Err()
}

// checkRecords checks the current records against the rules that are stricter than before.
func (s *session) checkRecords(ctx context.Context, next columns) error {
	var stricter []int
	for i, c := range next {
		if c.stricterThan(s.columns) {
			stricter = append(stricter, i)
		}
	}
	newKey := len(next.key()) > 0 && !sameMembers(s.columns.key(), next.key())
	if len(stricter) == 0 && !newKey {
		return nil
	}
	if err := s.requireReadable(ctx); err != nil {
		return err
	}
	var faults fault.List
	idByKey := map[string]string{}
	for e, err := range s.scanHeads(ctx, s.table.ID, next.schema()) {
		if err != nil {
			return err
		}
		// Each column is reported once, with the first record that breaks its rules.
		stricter = slices.DeleteFunc(stricter, func(i int) bool {
			err := cmp.Or(next[i].allows(e.row[i]), next[i].checkFilled(e.row[i]))
			if err != nil {
				faults.Add(fault.Index("columns", i), "record %s would no longer be valid (%s: %v): edit it first", e.RecordID, next[i].Name, err)
			}
			return err != nil
		})
		if !newKey {
			continue
		}
		key := next.keyText(e.row)
		if other, taken := idByKey[key]; taken {
			faults.Add("columns", "records %s and %s would have the same key, %s: edit or retract one first",
				other, e.RecordID, next.describeKey(e.row))
			newKey = false
		}
		idByKey[key] = e.RecordID
	}
	return faults.Err()
}

func (c column) stricterThan(before columns) bool {
	at := before.index(c.Name)
	if at < 0 {
		return c.required
	}
	was := before[at]
	dropped := func(value string) bool { return !slices.Contains(c.enum, value) }
	fewerValues := len(c.enum) > 0 && (len(was.enum) == 0 || slices.ContainsFunc(was.enum, dropped))
	narrower := c.Type == was.Type && c.bounds.narrowerThan(was.bounds) // A column that is retyped has no values.
	return fewerValues || narrower || c.required && !was.required
}

func sameMembers(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
