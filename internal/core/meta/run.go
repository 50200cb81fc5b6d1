package meta

import (
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Run is a run's row.
type Run struct {
	bun.BaseModel `bun:"vintage_runs"`
	ID            string `bun:",pk"`
	Space         string
	TableID       string
	TableName     string
	State         catalogtype.RunState
	Cause         catalogtype.Trigger
	Actor         access.Principal
	Forced        bool
	// Follows lists the runs that a pending one waits for.
	Follows []string
	LeaseID string
	// ImportID names the import that recorded it ahead, if one did.
	ImportID string
	Revision int
	Inputs   []catalogtype.Input
	// Provenance is kept only with an error or warnings, to guard them.
	Provenance Provenance
	// KeptOut withholds them, since a table in that provenance has been narrowed or hidden.
	KeptOut bool
	// SnapshotID is the same for the runs that share one read of their live tables. Any other run has none.
	SnapshotID   string
	Version      int
	Changed      bool
	Incremental  bool
	WholeBecause string
	RowCount     int64
	Unshared     []string
	Warnings     []string
	Error        string
	// Outage names the connection that could not be reached, if that is why the run failed.
	Outage string
	// Refused marks an import that failed for what its caller gave. That says nothing of the table's health.
	Refused   bool
	CreatedAt store.Instant
	StartedAt store.Instant
	EndedAt   store.Instant
}

// Public is r as a host sees it, with nothing withheld yet.
func (r *Run) Public() catalogtype.Run {
	run := catalogtype.Run{
		ID: r.ID, Space: r.Space, Table: r.TableName, State: r.State, Trigger: r.Cause, Actor: r.Actor.ID,
		Revision: r.Revision, Inputs: slices.Clone(r.Inputs), Version: r.Version, Changed: r.Changed, Rows: r.RowCount,
		Incremental: r.Incremental, WholeBecause: r.WholeBecause, Unshared: r.Unshared, Warnings: r.Warnings, Error: r.Error,
		CreatedAt: r.CreatedAt.Time(), StartedAt: r.StartedAt.Time(), EndedAt: r.EndedAt.Time(),
	}
	if r.StartedAt != 0 && r.EndedAt != 0 {
		run.Duration = catalogtype.Duration(run.EndedAt.Sub(run.StartedAt))
	}
	return run
}

// NewRun returns a pending run of t, which is not stored yet.
func (m *Store) NewRun(who access.Principal, t *Table, trigger catalogtype.Trigger, force bool) *Run {
	return &Run{
		ID: naming.NewID(), Space: t.Space, TableID: t.ID, TableName: t.Name,
		State: catalogtype.Pending, Cause: trigger, Actor: who, Forced: force, CreatedAt: m.Stamp(),
	}
}

// RunByID returns a run, and checks no access.
func (m *Store) RunByID(ctx context.Context, id string) (*Run, error) {
	run, err := store.Find[Run](ctx, m.DB, "id = ?", naming.Storable(id))
	if err == nil && run == nil {
		err = NotVisible("run", id)
	}
	return run, err
}

// Import is an import that has not ended.
type Import struct {
	bun.BaseModel `bun:"vintage_imports"`
	// ID is that of its first lease.
	ID    string `bun:",pk"`
	Space string
	// Position orders the imports of a space, whatever their processes' clocks say.
	Position int64
	Actor    access.Principal
	// Listed says that the directory knew the actor, and so is asked again at each attempt.
	Listed  bool
	Targets []ImportTarget
	// Kind is empty if the file was not saved. The import then ends with its first attempt.
	Kind string
	// Options and the file's chunks are encrypted with SpoolKey, which the catalog's key seals.
	Options  string
	SpoolKey string
	Chunks   int
	// LeaseID is empty between attempts. Begun says that this attempt has stopped waiting.
	LeaseID       string
	Begun         bool
	Interruptions int
}

// ImportTarget is a table of an import. Its ID is empty if there was no such table at first.
type ImportTarget struct {
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
}

// Tables lists the names of the targets.
func (row *Import) Tables() []string {
	names := make([]string, len(row.Targets))
	for i, target := range row.Targets {
		names[i] = target.Name
	}
	return names
}

// Requote marks the spool's key for the store to seal.
func (row *Import) Requote(change func(text, place string) string) {
	row.SpoolKey = change(row.SpoolKey, "import "+row.ID)
}

// Requote marks the error and the warnings, which may quote rows, for the store to encrypt.
func (r *Run) Requote(change func(text, place string) string) {
	r.Error, r.Warnings = change(r.Error, "run "+r.ID), Requoted(r.Warnings, "run "+r.ID, change)
}

// Requoted returns a copy of the texts with change applied to each.
func Requoted(texts []string, place string, change func(text, place string) string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = change(text, place)
	}
	return texts
}

// Chunk is a part of the saved file of an import.
type Chunk struct {
	bun.BaseModel `bun:"vintage_spool"`
	ImportID      string `bun:",pk"`
	Number        int    `bun:",pk"`
	Data          []byte
}
