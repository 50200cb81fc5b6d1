package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	// dueGrace is how long after its time a schedule counts as missed, if no runner has taken it up.
	dueGrace = time.Minute
	// waitGrace is how long a scheduled run may then wait to start, as it does behind other builds.
	waitGrace = time.Hour
)

// problem is what is wrong with a table. Its zero value means that nothing is.
type problem struct {
	state catalogtype.HealthState
	// reason ends a sentence that starts with the table's name. It names no other table, and quotes no row.
	reason string
	// input leads towards the table that has the first cause. Only if it is nil is there a reason.
	input *node
	// unusable is the input that is in the way, where that is not unhealthy itself: it is in the trash, say.
	unusable *node
}

// judge sets n's fault, after those of its inputs.
func (g graph) judge(n *node, now time.Time) {
	if n.judged {
		return
	}
	n.judged = true
	for _, input := range n.inputs {
		g.judge(input, now)
		if n.staleInput == nil && (input.fault.state == catalogtype.HealthStale || input.staleInput != nil) {
			n.staleInput = input
		}
	}
	obstacle := n.obstacle()
	switch {
	case !n.watched():
	case n.Damaged:
		n.fault = problem{state: catalogtype.HealthDamaged,
			reason: fmt.Sprintf("is damaged: the warehouse no longer has the rows that were written for version %d", n.Version)}
	case n.Broken != "" && (n.Enabled || n.Shape.Live):
		n.fault = problem{state: catalogtype.HealthBroken, reason: meta.HowBroken(n.Broken)}
	case n.Enabled: // Nobody expects a disabled table to be built.
		n.fault = cmp.Or(obstacle, n.failed(), n.closed(), n.upstreamFault(), g.stale(n, now))
	default:
		n.fault = n.closed()
	}
	if n.Shape.Live {
		n.unreadable = n.blocks() && (n.Broken != "" || obstacle.state != "")
	} else {
		n.unreadable = n.blocks() && (n.Damaged || n.Erased || n.KeptOut || n.Version == 0)
	}
}

// obstacle finds what keeps any run of n from succeeding.
func (n *node) obstacle() problem {
	if n.lostAccess {
		return problem{state: catalogtype.HealthBlocked,
			reason: fmt.Sprintf("acts as its owner, %s, who can no longer read all that it reads: grant that, or transfer it", n.Owner)}
	}
	for _, input := range n.inputs {
		if input.whyUnusable() != "" {
			return problem{state: catalogtype.HealthBlocked, reason: "reads a table that " + input.whyUnusable(), unusable: input}
		}
		if input.unreadable {
			return problem{state: catalogtype.HealthBlocked, input: input}
		}
	}
	return problem{}
}

// whyUnusable says what has been done to n that leaves it no rows to give.
func (n *node) whyUnusable() string {
	switch {
	case n.State == catalogtype.Trashed:
		return "is in the trash"
	case n.State != catalogtype.Active:
		return "is " + string(n.State)
	case n.Erased:
		return "has had its rows erased"
	}
	return ""
}

// blocks tells whether n keeps new rows from what reads it.
func (n *node) blocks() bool { return n.fault.state != "" && n.fault.state != catalogtype.HealthStale }

func (n *node) failed() problem {
	// A managed table moves on without a run.
	if n.RunState != catalogtype.Failed || n.AsOf > n.RunEnded {
		return problem{}
	}
	return problem{state: catalogtype.HealthFailed, reason: "failed in its last run"}
}

// closed finds what has been done to n's current version, so that it cannot be read.
func (n *node) closed() problem {
	switch {
	case n.Erased:
		return problem{state: catalogtype.HealthBlocked, reason: "has had its rows erased, and has none until a build or an import succeeds"}
	case n.KeptOut:
		return problem{state: catalogtype.HealthBlocked, reason: origin.KeptOutProblem}
	}
	return problem{}
}

func (n *node) upstreamFault() problem {
	if at := slices.IndexFunc(n.inputs, (*node).blocks); at >= 0 {
		return problem{state: catalogtype.HealthBlocked, input: n.inputs[at]}
	}
	return problem{}
}

// confirmed is when n was last known to match its source or inputs. A skipped run shows that it still did.
func (n *node) confirmed() store.Instant {
	if n.RunState == catalogtype.Skipped && n.RunVersion == n.Version {
		return max(n.AsOf, n.RunStarted)
	}
	return n.AsOf
}

func (g graph) stale(n *node, now time.Time) problem {
	stale := func(format string, args ...any) problem {
		return problem{state: catalogtype.HealthStale, reason: fmt.Sprintf(format, args...)}
	}
	within, confirmed := catalogtype.Duration(n.FreshWithin), n.confirmed()
	tooOld := within > 0 && now.Sub(cmp.Or(confirmed, n.CreatedAt).Time()) > time.Duration(within)
	switch due := g.nextDue(n); {
	case within > 0 && n.staleInput != nil: // No build makes it fresher than what it reads.
		return problem{state: catalogtype.HealthStale, input: n.staleInput}
	case tooOld && confirmed == 0:
		return stale("has had no rows since it was created at %s, and should be fresh within %s", timestamp(n.CreatedAt.Time()), within)
	case tooOld:
		return stale("was last brought up to date at %s, and should be fresh within %s", timestamp(confirmed.Time()), within)
	case !due.IsZero() && now.Sub(due) > dueGrace:
		return stale("missed its schedule at %s, as no server was running it", timestamp(due))
	case n.waiting > confirmed && now.Sub(n.waiting.Time()) > waitGrace:
		return stale("missed its schedule: the run of %s has not started", timestamp(n.waiting.Time()))
	}
	return problem{}
}

// nextDue is the first time of n's schedule that no runner has taken up, and that no build by hand has made up for.
func (g graph) nextDue(n *node) time.Time {
	switch {
	case n.DueAt == 0, n.Schedule == catalogtype.OnInputs && g.matchesInputs(n):
		return time.Time{}
	case n.Schedule == catalogtype.OnInputs || n.confirmed() < n.DueAt:
		return n.DueAt.Time()
	}
	times, err := meta.NextTimes(n.Schedule, n.confirmed().Time(), 1)
	if err != nil {
		return time.Time{}
	}
	return times[0]
}

// matchesInputs tells whether n was built from its definition and its inputs as they now are.
func (g graph) matchesInputs(n *node) bool {
	moved := func(read catalogtype.Input) bool {
		input := g[read.ID]
		return input == nil || input.Version != read.Version || input.Shape.Live && input.RowsRevision != read.Revision
	}
	return n.Basis != nil && n.Basis.Revision == n.RowsRevision && !slices.ContainsFunc(n.Basis.Inputs, moved)
}

// path lists the tables from n's input to the one that has the first cause. It is empty if n has that itself.
func (n *node) path() (tables []*node) {
	stale := n.fault.state == catalogtype.HealthStale
	for next := n.fault.input; next != nil; {
		tables = append(tables, next)
		if stale && next.fault.state != catalogtype.HealthStale {
			next = next.staleInput
		} else {
			next = next.fault.input
		}
	}
	return tables
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
