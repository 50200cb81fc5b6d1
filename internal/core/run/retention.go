package run

import (
	"context"
	"slices"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

// runsAtOnce bounds one statement, and one transaction.
const runsAtOnce = 500

// expiredRuns picks, in the order of their ids, the runs of a space that ended before a time. It passes over each
// table's last run, which its health is read from, and imports that warned, as the next import reads the encoding there.
const expiredRuns = `SELECT id FROM vintage_runs AS r WHERE space = ? AND id > ? AND ended_at > 0 AND ended_at < ?
	AND id <> coalesce((SELECT id FROM vintage_runs WHERE table_id = r.table_id AND state IN ('succeeded', 'failed', 'skipped')
		AND NOT refused ORDER BY ended_at DESC, id DESC LIMIT 1), '')
	AND NOT (cause = 'load' AND state = 'succeeded' AND coalesce(warnings, '') NOT IN ('', 'null', '[]'))
	ORDER BY id LIMIT ?`

// RemoveOld deletes a space's runs that are past their retention and that nothing needs.
func (e *Executor) RemoveOld(ctx context.Context, space string) error {
	cutoff := store.At(e.meta.Now().Add(-e.meta.Config.RunRetention))
	var needed map[string]bool
	for after := ""; ; {
		ids, err := store.Query[string](ctx, e.db, expiredRuns, space, after, cutoff, runsAtOnce)
		if err != nil || len(ids) == 0 {
			return err
		}
		if needed == nil {
			if needed, err = e.neededRuns(ctx, space); err != nil {
				return err
			}
		}
		after = ids[len(ids)-1]
		ids = slices.DeleteFunc(ids, func(id string) bool { return needed[id] })
		if len(ids) == 0 {
			continue
		}
		err = e.db.Update(ctx, "runs", func(ctx context.Context) error { return e.meta.DeleteWhere(ctx, store.In(ids), "vintage_runs.id") })
		if err != nil {
			return err
		}
	}
}

// neededRuns returns the ids of the runs that say what the space's versions were built from. It follows their inputs
// through versions that are no longer kept, as the check that a release's members agree does.
func (e *Executor) neededRuns(ctx context.Context, space string) (map[string]bool, error) {
	versions, err := store.Query[meta.Version](ctx, e.db, `SELECT v.table_id, v.number, v.run_id
		FROM vintage_tables AS t JOIN vintage_versions AS v ON v.table_id = t.id WHERE t.space = ?`, space)
	if err != nil {
		return nil, err
	}
	type version struct {
		table  string
		number int
	}
	needed, seen := map[string]bool{}, map[version]bool{}
	var pending []schema.QueryWithArgs
	reach := func(v version) {
		if v.number > 0 && !seen[v] {
			seen[v], pending = true, append(pending, bun.SafeQuery("(?, ?)", v.table, v.number))
		}
	}
	for _, v := range versions {
		needed[v.RunID] = true
		reach(version{v.TableID, v.Number})
	}
	for len(pending) > 0 {
		some := pending[:min(len(pending), runsAtOnce)]
		pending = pending[len(some):]
		runs, err := store.Query[meta.Run](ctx, e.db, `SELECT id, inputs FROM (
			SELECT r.id, r.inputs, row_number() OVER (PARTITION BY r.table_id, r.version ORDER BY r.id DESC) AS place
			FROM (VALUES ?) AS wanted JOIN vintage_runs AS r ON r.table_id = wanted.column1 AND r.version = wanted.column2
			WHERE r.state = 'succeeded') AS ranked WHERE place <= ?`, store.In(some), maxBases)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			needed[run.ID] = true
			for _, input := range run.Inputs {
				reach(version{input.ID, input.Version})
			}
		}
	}
	return needed, nil
}
