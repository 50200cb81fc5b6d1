package health

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
)

// explanation puts the faults of a graph into the words that one caller may have.
type explanation struct {
	graph  graph
	levels map[string]access.Level
	// errors has the error of each failed table's run, by the table's id, as the caller would find it in the history.
	errors map[string]string
}

func (m *Monitor) explain(ctx context.Context, who access.Principal, space string, ids []string) (*explanation, error) {
	g, err := m.examine(ctx, space, ids)
	if err != nil {
		return nil, err
	}
	e := &explanation{graph: g, errors: map[string]string{}}
	var concerned []meta.Resource
	for _, n := range g {
		if n.State != catalogtype.Hidden && (n.fault.state != "" || n.staleInput != nil || n.whyUnusable() != "") {
			concerned = append(concerned, n.Resource())
		}
	}
	if e.levels, err = m.access.Levels(ctx, who, concerned); err != nil {
		return nil, err
	}
	for _, n := range g {
		if n.fault.state != catalogtype.HealthFailed || e.hidden(n) {
			continue
		}
		run, err := m.runs.Run(ctx, who, space, n.RunID)
		if err != nil && !fault.Refused(err) {
			return nil, err
		}
		e.errors[n.ID] = run.Error
	}
	return e, nil
}

func (e *explanation) hidden(n *node) bool { return e.levels[n.ID] == access.None }

// health is that of n, which the caller can see. It names the table that has the first cause only if
// the caller can see each table on the way there.
func (e *explanation) health(n *node) catalogtype.Health {
	health, first, subject := catalogtype.Health{State: n.fault.state}, n, "it "
	if health.State == "" {
		return health
	}
	if path := n.path(); slices.ContainsFunc(path, e.hidden) {
		health.Cause = "it depends on a table that is not healthy, and that you cannot see"
		return health
	} else if len(path) > 0 {
		first = path[len(path)-1]
		health.Upstream, subject = first.Name, "it depends on "+first.Name+", which "
	}
	health.Cause = subject + e.reason(first)
	if first.fault.state == catalogtype.HealthFailed {
		health.Run = first.RunID
	}
	return health
}

// reason is that of a table with a fault of its own, and the details that the caller may have.
func (e *explanation) reason(n *node) string {
	switch input := n.fault.unusable; {
	case input != nil && !e.hidden(input):
		return "reads " + input.Name + ", which " + input.whyUnusable()
	case n.fault.state == catalogtype.HealthBroken:
		return n.fault.reason + ": " + n.Public(e.levels[n.ID]).Broken
	case e.errors[n.ID] != "":
		return n.fault.reason + ": " + e.errors[n.ID]
	}
	return n.fault.reason
}
