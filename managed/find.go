package managed

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// RecordQuery chooses and orders records. Its zero value lists the current ones, in the order in which they were added.
type RecordQuery struct {
	// Search is words that must each occur in some value, whatever their case and accents.
	Search string
	// Filters must all hold.
	Filters []Filter
	// Sort is a column's name or label. Text sorts without regard to case and accents, and NULL comes last.
	Sort string
	// Descending reverses the order, so that with no Sort the newest record is first.
	Descending bool
	// Retracted lists the retracted records, with their last values, in place of the current ones.
	Retracted bool
	// Count asks for the page's Total.
	Count bool
}

// Scans tells whether a page may have to read every record, and not only its own.
func (q RecordQuery) Scans() bool { return q.narrows() || q.Sort != "" || q.Count && q.Retracted }

func (q RecordQuery) narrows() bool { return q.Search != "" || len(q.Filters) > 0 }

// RecordPage is part of a list of records.
type RecordPage struct {
	catalog.Page[Record]
	// PreviousCursor is empty on the first page.
	PreviousCursor string `json:"previous_cursor,omitempty"`
	// Total counts the records of the whole list, if that was asked for.
	Total *int64 `json:"total,omitempty"`
}

// A cursor is the position in the log of an entry, so it holds no value of a record. The page has what sorts after
// that entry, or before it if the cursor is negative.
const firstPage, lastPage = 0, math.MinInt64

// FindRecords lists the records that a query chooses. Whatever is written between pages, no record is repeated or
// skipped, unless an edit has moved it in the order.
//
// It reads the catalog database alone, and compares values itself. So it gives the same answer on every engine, with
// encryption, and while the warehouse is down. It has the time limit of a query.
func (m *Tables) FindRecords(
	ctx context.Context, who access.Principal, ref catalog.Ref, q RecordQuery, page catalog.Paging,
) (found RecordPage, _ error) {
	s, err := m.openToRead(ctx, who, ref)
	if err != nil {
		return found, err
	}
	window, err := paging.Open(page, int64(firstPage))
	if err != nil {
		return found, err
	}
	ctx, cancel, err := m.core.Versions.TimeLimit(ctx, who, 0)
	if err != nil {
		return found, err
	}
	defer cancel()
	f, err := s.newFinder(ctx, q, window)
	if err != nil {
		return found, err
	}
	nearest, total, err := f.nearest(ctx)
	if err != nil {
		return found, cmp.Or(context.Cause(ctx), err)
	}
	if q.Count {
		found.Total = &total
	}
	more, entries := len(nearest) > window.Limit, nearest[:min(len(nearest), window.Limit)]
	if f.backward {
		slices.Reverse(entries)
	}
	found.Items = make([]Record, len(entries))
	for i, e := range entries {
		if found.Items[i], err = s.record(ctx, e.entry); err != nil {
			return RecordPage{}, err
		}
	}
	found.PreviousCursor, found.NextCursor = f.cursors(entries, more)
	return found, nil
}

// finder reads one page, away from its cursor.
type finder struct {
	*session
	query  RecordQuery
	window paging.Window[int64]
	wanted rowTest
	// column is the index of the one to sort by, or -1.
	column   int
	backward bool
	// from is the cursor's entry, and nil at either end of the list.
	from *sorted
}

// sorted is an entry with its value in the column to sort by.
type sorted struct {
	*entry
	by sortKey
}

func (s *session) newFinder(ctx context.Context, q RecordQuery, window paging.Window[int64]) (_ *finder, err error) {
	f := &finder{session: s, query: q, window: window, column: -1, backward: window.After < 0}
	if f.wanted, err = q.test(s.table.Columns); err != nil {
		return nil, err
	}
	if q.Sort != "" {
		column, err := s.table.Columns.Find(q.Sort)
		if err != nil {
			return nil, fault.Invalid("sort", "%v", err)
		}
		f.column = s.table.Columns.Index(column.Name)
	}
	position := max(window.After, -window.After)
	switch {
	case window.After == firstPage || window.After == lastPage:
	case f.column < 0:
		f.from = &sorted{entry: &entry{Added: position}}
	default:
		at, err := s.entries(ctx, s.table.Columns, selectLog+"table_id = ? AND position = ?", s.table.ID, position)
		if len(at) == 0 {
			return nil, cmp.Or(err, fault.Invalid("cursor", "is not a cursor of this list: start again without it"))
		}
		f.from = new(f.sorted(&at[0]))
	}
	return f, nil
}

func (f *finder) sorted(e *entry) sorted {
	if f.column < 0 {
		return sorted{entry: e}
	}
	return sorted{e, sortKeyOf(e.row[f.column])}
}

// compare orders entries in the direction of reading.
func (f *finder) compare(a, b sorted) int {
	order := cmp.Compare(a.Added, b.Added)
	aNull, bNull := a.by.value.IsNull(), b.by.value.IsNull()
	if !aNull && !bNull {
		order = cmp.Or(a.by.compare(b.by), order)
	}
	if f.query.Descending {
		order = -order
	}
	if aNull && !bNull {
		order = 1
	} else if bNull && !aNull {
		order = -1
	}
	if f.backward {
		return -order
	}
	return order
}

// nearest returns the page's entries and one more, in the direction of reading, and the total if it was asked for.
// It holds two pages at most.
func (f *finder) nearest(ctx context.Context) (kept []sorted, total int64, _ error) {
	size, counting := f.window.Fetch(), f.query.Count && f.query.Scans()
	whole := counting || f.column >= 0
	trim := func() {
		slices.SortFunc(kept, f.compare)
		kept = kept[:min(len(kept), size)]
	}
	for e, err := range f.candidates(ctx, whole) {
		if err != nil {
			return nil, 0, err
		}
		if !f.wanted(e.row) {
			continue
		}
		total++
		if next := f.sorted(e); f.from == nil || f.compare(next, *f.from) > 0 {
			next.entry = new(*e) // Otherwise it would keep all that was read with it.
			kept = append(kept, next)
		}
		if len(kept) == size && !whole {
			break
		} else if len(kept) == 2*size {
			trim()
		}
	}
	trim()
	if !counting {
		total = f.row.Records
	}
	return kept, total, nil
}

// candidates ranges by index over the whole list, or else from the cursor in the direction of reading.
func (f *finder) candidates(ctx context.Context, whole bool) iter.Seq2[*entry, error] {
	query, added := selectHeads+"h.table_id = ? AND ", "h.added"
	if f.query.Retracted {
		query, added = selectLog+"table_id = ? AND retracted AND ", "added"
	}
	start, onward := entry{}, added+" > ? ORDER BY "+added
	if f.query.Descending != f.backward {
		start, onward = entry{Added: math.MaxInt64}, added+" < ? ORDER BY "+added+" DESC"
	}
	if f.from != nil && !whole {
		start = *f.from.entry
	}
	size := pageRows
	if !f.query.Scans() {
		size = f.window.Fetch()
	}
	return scanBy(size, start, func(last entry) ([]entry, error) {
		return f.entries(ctx, f.table.Columns, query+onward+" LIMIT ?", f.table.ID, last.Added, size)
	})
}

// cursors leads on from a page. One that has become empty leads back to the last page.
func (f *finder) cursors(page []sorted, more bool) (previous, next string) {
	if len(page) == 0 {
		if f.from != nil && !f.backward {
			previous = paging.Cursor(int64(lastPage))
		}
		return previous, ""
	}
	place := func(e sorted) int64 {
		if f.column < 0 {
			return e.Added
		}
		return e.Position
	}
	before, after := f.from != nil, more
	if f.backward {
		before, after = after, before
	}
	if before {
		previous = paging.Cursor(-place(page[0]))
	}
	if after {
		next = paging.Cursor(place(page[len(page)-1]))
	}
	return previous, next
}
