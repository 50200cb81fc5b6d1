package managed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// past has the histories of the records that a file's rows could repeat, or whose edits they could undo.
//
// A row stands for a record by its identity: its key, or in a table with no key, all of its values.
type past struct {
	// places are the file's columns, and wanted counts its rows of each identity.
	places []int
	wanted map[string]int
	// holders lists the records that have ever had each wanted identity, but no more than can matter.
	holders map[string][]string
	// histories has each holder's entries, oldest first.
	histories map[string][]entry
	// through is how far the log has been read, or -1.
	through int64
}

func (s *session) newPast(u *upload) *past {
	p := &past{
		places: u.places, wanted: map[string]int{}, holders: map[string][]string{},
		histories: map[string][]entry{}, through: -1,
	}
	for i := range u.lines {
		l := &u.lines[i]
		if l.identity = l.key; len(s.table.Key) == 0 {
			l.identity = p.identity(s, l.row)
		}
		l.occurrence = p.wanted[l.identity]
		p.wanted[l.identity]++
	}
	return p
}

func (p *past) identity(s *session, row warehouse.Row) string {
	if len(s.table.Key) > 0 {
		return s.keyOf(row)
	}
	texts := make([]string, len(p.places))
	for i, at := range p.places {
		if !row[at].IsNull() {
			texts[i] = "=" + row[at].String()
		}
	}
	return digestOf(texts...)
}

// catchUp reads the log up to the session's position. A second call reads only what is new, so it is quick under a lock.
// With a key, only a record that has been edited or retracted can conflict, and an index finds those.
func (p *past) catchUp(ctx context.Context, s *session) error {
	where := "table_id = ? AND position > ? AND position <= ?"
	if len(s.table.Key) > 0 {
		if where += " AND revision > 1"; p.through < 0 {
			where += " AND NOT imported"
		}
	}
	var revised []string
	seen := map[string]bool{}
	for e, err := range scan(entry{Position: p.through}, func(last entry) ([]entry, error) {
		query := selectLog + where + " ORDER BY position LIMIT ?"
		return s.entries(ctx, s.table.Columns, query, s.table.ID, last.Position, s.row.Position, pageRows)
	}) {
		switch {
		case err != nil:
			return err
		case e.Revision == 1:
			p.note(s, []entry{*e})
		case !seen[e.RecordID]:
			seen[e.RecordID], revised = true, append(revised, e.RecordID)
		}
	}
	p.through = s.row.Position
	return p.readHistories(ctx, s, revised)
}

func (p *past) readHistories(ctx context.Context, s *session, ids []string) error {
	const recordsAtOnce = 100
	for chunk := range slices.Chunk(ids, recordsAtOnce) {
		entries, err := s.entries(ctx, s.table.Columns, selectLog+"record_id IN (?) ORDER BY added, revision", store.In(chunk))
		if err != nil {
			return err
		}
		for start, end := 0, 1; end <= len(entries); end++ {
			if end == len(entries) || entries[end].RecordID != entries[start].RecordID {
				p.note(s, entries[start:end])
				start = end
			}
		}
	}
	return nil
}

// note keeps a record's whole history, if a row of the file could stand for it.
func (p *past) note(s *session, history []entry) {
	id, known := history[0].RecordID, p.histories[history[0].RecordID]
	var had []string
	keep := known != nil
	for i, e := range history {
		identity := p.identity(s, e.row)
		if p.wanted[identity] == 0 || slices.Contains(had, identity) {
			continue
		}
		had = append(had, identity)
		if i >= len(known) && len(p.holders[identity]) < p.wanted[identity] {
			p.holders[identity], keep = append(p.holders[identity], id), true
		}
	}
	if keep || had != nil && len(s.table.Key) > 0 {
		p.histories[id] = slices.Clone(history)
	}
}

// conflict says how writing row would repeat a record or undo a change to one. The head is nil for a new record.
func (p *past) conflict(s *session, l line, head *entry, row warehouse.Row) (record, reason string) {
	if head != nil {
		return head.RecordID, undoneEdit(s.columns, p.histories[head.RecordID], row)
	}
	holders := p.holders[l.identity]
	if l.occurrence >= len(holders) {
		return "", ""
	}
	history := p.histories[holders[l.occurrence]]
	last := history[len(history)-1]
	switch {
	case last.Retracted:
		return last.RecordID, "it would bring back a record that " + last.signed("retracted")
	case len(s.table.Key) > 0:
		return last.RecordID, "the record that had this key now has " + s.columns.describeKey(last.row)
	case p.identity(s, last.row) != l.identity:
		return last.RecordID, "it repeats a record that " + last.signed("edited")
	}
	return last.RecordID, "the table has this row already"
}

// undoneEdit describes an edit that row would overwrite: one that came after an import of the record, or that
// replaced the very value which row has.
func undoneEdit(cs columns, history []entry, row warehouse.Row) string {
	for at, c := range cs {
		set := len(history) - 1 // The entry that set the present value.
		for set > 0 && history[set-1].row[at] == history[set].row[at] {
			set--
		}
		if set <= 0 || history[set].Imported || history[set].row[at] == row[at] {
			continue
		}
		if slices.ContainsFunc(history[:set], func(e entry) bool { return e.Imported || e.row[at] == row[at] }) {
			value := "no value"
			if v := history[set].row[at]; !v.IsNull() {
				value = fault.Quote(v.String())
			}
			return "it would undo an edit: " + history[set].signed("changed "+cmp.Or(c.Label, c.Name)+" to "+value)
		}
	}
	return ""
}

// signed says who did something in this entry, and when.
func (e *entry) signed(did string) string {
	return fmt.Sprintf("%s %s on %s", e.Author, did, e.CreatedAt.Time().UTC().Format(time.DateOnly))
}
