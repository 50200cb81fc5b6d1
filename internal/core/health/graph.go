package health

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/store"
)

// node is a table with what its health depends on. Of the table's row, it has only the columns in selectNodes.
type node struct {
	meta.Table `bun:",extend"`
	// Flags are the few fields of the shape that matter here. The rest is slow to decode.
	Flags struct{ Live, Buildable, Paused bool }
	// The last run that succeeded, failed or was skipped, leaving out imports that were refused.
	RunID, RunOutage     string
	RunState             catalogtype.RunState
	RunVersion           int
	RunStarted, RunEnded store.Instant
	// BuiltRevision is the latest revision that has given the current version.
	BuiltRevision            int
	Damaged, Erased, KeptOut bool

	inputs []*node
	// waiting is when its oldest scheduled run that has not started was recorded.
	waiting store.Instant
	running bool
	// lostAccess is set if it acts as an owner who can no longer read its inputs, and ownerUnknown if the directory cannot say.
	lostAccess, ownerUnknown bool

	judged bool
	fault  problem
	// unreadable is set if the fault leaves it no rows to give. A table that has failed still gives its last good ones.
	unreadable bool
	// staleInput leads towards a stale table upstream, if there is one.
	staleInput *node
}

const selectNodes = `SELECT t.id, t.space, t.name, t.owner, t.state, t.enabled, t.restricted, t.revision, t.rows_revision, t.broken,
	t.schedule, t.due_at, t.fresh_within, t.version, t.as_of, t.created_at, t.shape AS flags,
	CASE WHEN t.due_at > 0 THEN t.basis END AS basis,
	r.id AS run_id, r.state AS run_state, r.version AS run_version, r.outage AS run_outage,
	r.started_at AS run_started, r.ended_at AS run_ended,
	(SELECT revision FROM vintage_runs WHERE table_id = t.id AND version = t.version AND state = 'succeeded'
		ORDER BY id DESC LIMIT 1) AS built_revision,
	EXISTS (SELECT 1 FROM vintage_damage AS d WHERE d.table_id = t.id AND d.version = t.version) AS damaged,
	EXISTS (SELECT 1 FROM vintage_versions AS v WHERE v.table_id = t.id AND v.number = t.version AND v.state = 'erased') AS erased,
	EXISTS (SELECT 1 FROM vintage_versions AS v WHERE v.table_id = t.id AND v.number = t.version AND v.kept_out LIKE '[{%') AS kept_out
	FROM vintage_tables AS t LEFT JOIN vintage_runs AS r ON r.id = (SELECT id FROM vintage_runs
		WHERE table_id = t.id AND state IN ('succeeded', 'failed', 'skipped') AND NOT refused ORDER BY ended_at DESC, id DESC LIMIT 1)
	WHERE t.id IN (?)`

// graph has some tables of a space and all that they read, by id.
type graph map[string]*node

// examine judges the tables with the given ids. One that has gone meanwhile is left out.
func (m *Monitor) examine(ctx context.Context, space string, ids []string) (graph, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	g, err := m.load(ctx, ids)
	if err != nil {
		return nil, err
	}
	if err := m.markOpenRuns(ctx, space, g); err != nil {
		return nil, err
	}
	if err := m.markLostAccess(ctx, space, g); err != nil {
		return nil, err
	}
	now := m.meta.Now()
	for _, n := range g {
		g.judge(n, now)
	}
	return g, nil
}

func (m *Monitor) load(ctx context.Context, ids []string) (graph, error) {
	edges, err := store.Query[meta.Edge](ctx, m.db, `WITH RECURSIVE reached (table_id, input_id) AS (
		SELECT table_id, input_id FROM vintage_inputs WHERE table_id IN (?)
		UNION SELECT i.table_id, i.input_id FROM vintage_inputs AS i JOIN reached ON i.table_id = reached.input_id)
		SELECT table_id, input_id FROM reached ORDER BY input_id`, store.In(ids))
	if err != nil {
		return nil, err
	}
	upstream := make([]string, len(edges))
	for i, edge := range edges {
		upstream[i] = edge.InputID
	}
	nodes, err := store.Query[node](ctx, m.db, selectNodes, bun.List(meta.Union(ids, upstream)))
	if err != nil {
		return nil, err
	}
	g := make(graph, len(nodes))
	for i := range nodes {
		n := &nodes[i]
		n.Shape = meta.Shape{Live: n.Flags.Live, Buildable: n.Flags.Buildable, Paused: n.Flags.Paused}
		g[n.ID] = n
	}
	for _, edge := range edges {
		if n, input := g[edge.TableID], g[edge.InputID]; n != nil && input != nil {
			n.inputs = append(n.inputs, input)
		}
	}
	return g, nil
}

func (m *Monitor) markOpenRuns(ctx context.Context, space string, g graph) error {
	runs, err := store.Query[meta.Run](ctx, m.db, `SELECT table_id, state, cause, created_at FROM vintage_runs
		WHERE ended_at = 0 AND state IN ('pending', 'running') AND space || '' = ?`, space) // The index of open runs serves this.
	for _, run := range runs {
		n := g[run.TableID]
		if n == nil {
			continue
		}
		n.running = true
		scheduled := run.Cause == catalogtype.BySchedule || run.Cause == catalogtype.ByInputs
		if scheduled && run.State == catalogtype.Pending && (n.waiting == 0 || run.CreatedAt < n.waiting) {
			n.waiting = run.CreatedAt
		}
	}
	return err
}

// watched tells whether n can be unhealthy at all.
func (n *node) watched() bool { return n.State == catalogtype.Active }

// outdated tells whether n's rows were built from an earlier definition.
func (n *node) outdated() bool {
	return n.watched() && n.Shape.Buildable && n.BuiltRevision > 0 && n.BuiltRevision < n.RowsRevision
}
