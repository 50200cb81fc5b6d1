package managed

import (
	"context"
	"math"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

// Record is one row of a managed table, at one revision.
type Record struct {
	ID       string `json:"id"`
	Revision int    `json:"revision"`
	Values   Cells  `json:"values"`
	// Group is the one whose members may change it.
	Group string `json:"group"`
	// Author and UpdatedAt are those of this revision.
	Author    string    `json:"author"`
	UpdatedAt time.Time `json:"updated_at"`
	// Retracted is set on a record that has left the table. Its values are the last that it had.
	Retracted bool `json:"retracted,omitempty"`
	// CanEdit and CanRetract say what the caller may do with it.
	CanEdit    bool `json:"can_edit"`
	CanRetract bool `json:"can_retract"`
}

// Action is what a revision did.
type Action string

// The actions.
const (
	Added     Action = "added"
	Edited    Action = "edited"
	Retracted Action = "retracted"
)

// Revision is one step in a record's history. It never changes.
type Revision struct {
	Revision  int       `json:"revision"`
	Action    Action    `json:"action"`
	Author    string    `json:"author"`
	Group     string    `json:"group"`
	CreatedAt time.Time `json:"created_at"`
	Values    Cells     `json:"values"`
	// Changes are from the revision before, or for the first from NULL.
	Changes []Change `json:"changes"`
}

// Change is one value that a revision changed.
type Change struct {
	Column string          `json:"column"`
	From   warehouse.Value `json:"from"`
	To     warehouse.Value `json:"to"`
}

// Records lists a table's current records, in the order in which they were added. Whatever is written
// between pages, no record is repeated, and none that is still current is skipped.
func (m *Tables) Records(ctx context.Context, who access.Principal, ref catalog.Ref, page catalog.Paging) (catalog.Page[Record], error) {
	found, err := m.FindRecords(ctx, who, ref, RecordQuery{}, page)
	return found.Page, err
}

// Record returns a record at its latest revision, even if it is retracted.
func (m *Tables) Record(ctx context.Context, who access.Principal, ref catalog.Ref, id string) (Record, error) {
	s, err := m.openToRead(ctx, who, ref)
	if err != nil {
		return Record{}, err
	}
	head, err := s.head(ctx, id)
	if err != nil {
		return Record{}, err
	}
	return s.record(ctx, head)
}

// Revisions lists a record's revisions, newest first.
func (m *Tables) Revisions(
	ctx context.Context, who access.Principal, ref catalog.Ref, id string, page catalog.Paging,
) (none catalog.Page[Revision], _ error) {
	s, err := m.openToRead(ctx, who, ref)
	if err != nil {
		return none, err
	}
	window, err := paging.Open(page, math.MaxInt)
	if err != nil {
		return none, err
	}
	if _, err := s.head(ctx, id); err != nil {
		return none, err
	}
	// The entry past the page is the one that its last is compared with.
	const query = selectLog + "record_id = ? AND revision < ? ORDER BY revision DESC LIMIT ?"
	entries, err := m.entries(ctx, s.table.Columns, query, id, window.After, window.Fetch())
	if err != nil {
		return none, err
	}
	records := make(map[int]Record, len(entries))
	for _, e := range entries {
		records[e.Revision], err = s.record(ctx, &e)
		if err != nil {
			return none, err
		}
	}
	return paging.Fill(window, entries, func(e *entry) int { return e.Revision }, func(e *entry) Revision {
		return records[e.Revision].since(records[e.Revision-1])
	}), nil
}

func (r Record) since(before Record) Revision {
	revision := Revision{
		Revision: r.Revision, Action: Edited, Author: r.Author, Group: r.Group, CreatedAt: r.UpdatedAt, Values: r.Values, Changes: []Change{},
	}
	if r.Retracted {
		revision.Action = Retracted
	} else if r.Revision == 1 {
		revision.Action = Added
	}
	for _, cell := range r.Values {
		if from := before.Values.Get(cell.Column); from != cell.Value {
			revision.Changes = append(revision.Changes, Change{cell.Column, from, cell.Value})
		}
	}
	return revision
}

// head returns a record's last entry.
func (s *session) head(ctx context.Context, id string) (e *entry, err error) {
	if naming.CheckText("", id, naming.MaxLabelBytes) == nil {
		e, err = store.Find[entry](ctx, s.db, "record_id = ? ORDER BY revision DESC", id)
	}
	if err == nil && (e == nil || e.TableID != s.table.ID) {
		err = fault.NotFound("%s has no record %s", s.table.Name, fault.Quote(id))
	}
	if err != nil {
		return nil, err
	}
	return e, s.decodeRow(e, s.table.Columns)
}

// record shows an entry to the session's principal.
func (s *session) record(ctx context.Context, e *entry) (_ Record, err error) {
	may := !e.Retracted && s.mayWrite(e.GroupID)
	r := Record{
		ID: e.RecordID, Revision: e.Revision, Values: make(Cells, len(e.row)), Author: e.Author, UpdatedAt: e.CreatedAt.Time(),
		Retracted: e.Retracted, CanEdit: may, CanRetract: may,
	}
	for i, v := range e.row {
		r.Values[i] = Cell{s.table.Columns[i].Name, v}
	}
	r.Group, err = s.groupName(ctx, e.GroupID)
	return r, err
}
