package connector

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// captureState is what a run leaves for the next, beside the version that it made.
type captureState struct {
	// Stamp is the last time that rows were stamped with.
	Stamp time.Time `json:"stamp"`
	// Query is a digest of the query and its types, and Reads has the ids of its tables.
	Query    string   `json:"query"`
	Reads    []string `json:"reads,omitempty"`
	Formulas formulas `json:"formulas,omitzero"`

	// Bounds and Sums are the [checksums] of the source's rows, all of which the version has or has had.
	// They hold only for a run with the same Basis.
	Basis  string     `json:"basis,omitempty"`
	Bounds []string   `json:"bounds,omitempty"`
	Sums   []checksum `json:"sums,omitempty"`

	// Unstable are the columns that differ each time the query is run, as now() does.
	Unstable []string `json:"unstable,omitempty"`
	Ledger   *ledger  `json:"ledger,omitempty"`
	// Restarted is the stamp of the last run at which the source had none of the captured rows.
	Restarted time.Time `json:"restarted,omitzero"`
}

// captureStateRow is saved before its version is committed, so a version never lacks it. One whose version
// never came is ignored, and then replaced.
type captureStateRow struct {
	bun.BaseModel `bun:"vintage_capture_states"`
	TableID       string `bun:",pk"`
	Version       int    `bun:",pk"`
	Space         string
	State         string
}

// Requote implements [store.Quoting], since the bounds are values from the source.
func (r *captureStateRow) Requote(change func(text, place string) string) {
	r.State = change(r.State, fmt.Sprintf("capture state %s %d", r.TableID, r.Version))
}

func digestOf(parts ...any) string {
	text, _ := json.Marshal(parts) //nolint:errchkjson // They are plain values.
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func (s *captureState) checksums(cursor warehouse.Type) (c checksums, err error) {
	c = checksums{make([]warehouse.Value, len(s.Bounds)), s.Sums}
	for i, text := range s.Bounds {
		if c.bounds[i], err = warehouse.Parse(cursor, text); err != nil {
			return c, err
		}
	}
	return c, nil
}

func (s *captureState) setChecksums(c checksums) {
	s.Bounds, s.Sums = nil, c.sums
	for _, bound := range c.bounds {
		s.Bounds = append(s.Bounds, bound.String())
	}
}

// loadState reads the previous version's. A version of storage format 1 has none.
func (r *captureRun) loadState(ctx context.Context) error {
	row, err := store.Find[captureStateRow](ctx, r.db, "table_id = ? AND version = ?", r.job.Table.ID, r.job.Table.Version)
	if err != nil || row == nil {
		return err
	}
	return json.Unmarshal([]byte(row.State), &r.last)
}

// saveState records the run's state for the version that it will make. If the rows have not changed, there
// may be no such version, and the state holds for the previous one too.
func (r *captureRun) saveState(ctx context.Context, changed bool) error {
	if changed {
		r.next.Stamp = r.stampTime
	}
	text, err := json.Marshal(r.next)
	if err != nil {
		return err
	}
	return r.meta.Lock(ctx, r.job.Table.Space, func(ctx context.Context) error {
		if err := r.job.Alive(ctx); err != nil {
			return err
		}
		t, err := r.meta.TableByID(ctx, r.job.Table.ID)
		if err != nil {
			return err
		}
		rows := []captureStateRow{{TableID: t.ID, Version: t.LastVersion + 1, Space: t.Space, State: string(text)}}
		spared := r.job.Table.Version
		if !changed {
			rows = append(rows, captureStateRow{TableID: t.ID, Version: spared, Space: t.Space, State: string(text)})
			spared = 0
		}
		if _, err := r.db.Exec(ctx, "DELETE FROM vintage_capture_states WHERE table_id = ? AND version <> ?", t.ID, spared); err != nil {
			return err
		}
		if err := r.db.Insert(ctx, &rows); err != nil {
			return err
		}
		return r.keepLedgers(ctx, changed)
	})
}

// dropStates is for a run that replaces its rows, whose version must not inherit the state of a run that failed.
func (r *captureRun) dropStates(ctx context.Context) error {
	const stale = "table_id = ? AND version <> ?"
	rows, err := store.Select[captureStateRow](ctx, r.db, stale, r.job.Table.ID, r.job.Table.Version)
	if err != nil || len(rows) == 0 {
		return err
	}
	return r.meta.Lock(ctx, r.job.Table.Space, func(ctx context.Context) error {
		if err := r.job.Alive(ctx); err != nil {
			return err
		}
		_, err := r.db.Exec(ctx, "DELETE FROM vintage_capture_states WHERE "+stale, r.job.Table.ID, r.job.Table.Version)
		return err
	})
}

// edited tells whether the query has been changed since the last run, but reads some of the same tables. It may
// then give other values for the same rows.
func (s *captureState) edited(last *captureState) bool {
	shared := func(id string) bool { return slices.Contains(last.Reads, id) }
	return s.Query != last.Query && slices.ContainsFunc(s.Reads, shared)
}
