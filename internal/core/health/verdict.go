package health

import (
	"context"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/store"
)

// Verdict is a table's health as an alert needs it.
type Verdict struct {
	ID, Name string
	// State is empty if nothing is wrong.
	State catalogtype.HealthState
	// Text is a sentence about the table. It quotes no row.
	Text string
	// Run is the id of the run that failed, if that is what is wrong.
	Run string
	// Outage names the connection that the run could not reach, if that is why. The run went from Started to Ended, and
	// AsOf is when the last one that succeeded began.
	Outage               string
	Started, Ended, AsOf store.Instant
	// Undecided is set if the first cause is another table's, or if the directory could not say who the owner is.
	Undecided bool
	// Unwatched is set if nothing is wrong only because the table is disabled, hidden or in the trash.
	Unwatched bool
	// Running is set if a run of the table is pending or running.
	Running bool
}

// Verdicts judges some tables of a space, in any state, or for nil all that are active. It checks no access.
func (m *Monitor) Verdicts(ctx context.Context, space string, ids []string) (verdicts []Verdict, err error) {
	if ids == nil {
		if ids, err = m.activeIDs(ctx, space, true); err != nil {
			return nil, err
		}
	}
	g, err := m.examine(ctx, space, ids)
	for _, id := range ids {
		if n := g[id]; n != nil {
			verdicts = append(verdicts, n.verdict())
		}
	}
	return verdicts, err
}

func (n *node) verdict() Verdict {
	v := Verdict{ID: n.ID, Name: n.Name, State: n.fault.state, Running: n.running, Text: n.Name + " " + n.fault.reason}
	v.Undecided = n.fault.input != nil || n.ownerUnknown && v.State == ""
	switch {
	case v.State == catalogtype.HealthFailed:
		v.Run, v.Outage, v.Started, v.Ended, v.AsOf = n.RunID, n.RunOutage, n.RunStarted, n.RunEnded, n.AsOf
		if v.Outage != "" {
			v.Text += ", since the connection " + v.Outage + " cannot be reached, which stops every table that reads it"
		}
	case v.State != "":
	case !n.watched():
		v.Unwatched, v.Text = true, n.Name+" is no longer watched, since it "+n.whyUnusable()
	case !n.Enabled:
		v.Unwatched, v.Text = true, n.Name+" is no longer watched, since it is disabled"
	default:
		v.Text = n.Name + " is healthy again"
	}
	return v
}
