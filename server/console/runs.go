package console

import (
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/runner"
)

// runList is a table's runs, for the templates "progress" and "run-list". The page that shows them
// has the wildcard {table}, and the actions "build" and "cancel".
type runList struct {
	*visit
	catalog.Page[catalog.Run]
	Table catalog.Table
}

func (v *visit) runs(table catalog.Table) (runList, error) {
	runs, err := v.c.Catalog.Runs(v.ctx, v.Who, table.Ref(), v.paging())
	return runList{v, runs, table}, err
}

// Active is the run that has not ended, if there is one: the oldest, since later ones wait for it.
func (l runList) Active() (active *catalog.Run) {
	for _, run := range l.Items {
		if !run.State.Ended() {
			active = &run
		}
	}
	return active
}

// canceller is who stopped a run, and empty if no person did.
func canceller(run catalog.Run) string {
	if who, ok := strings.CutPrefix(run.Error, "cancelled by "); ok && run.State == catalog.Canceled {
		return who
	}
	return ""
}

// build starts to bring the table up to date, with all that it reads.
func (c *console) build(v *visit) error {
	runs, err := c.startBuild(v.ctx, v.Who, runner.Request{Space: v.Space, Tables: []string{v.path("table")}, Force: v.checked("force")})
	if err != nil && runs == nil { // The page shows a run's own failure.
		return err
	}
	return v.goTo(v.Here("cursor", ""))
}

func (c *console) cancel(v *visit) error {
	_, err := c.Catalog.CancelRun(v.ctx, v.Who, v.Space, v.value("run"))
	return v.done(err, v.Here(), "The run is cancelled. The last good version stays current.")
}
