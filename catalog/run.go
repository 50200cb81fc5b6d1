package catalog

import (
	"context"
	"time"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/meta"
)

type (
	// Run is one attempt to make a version.
	Run = catalogtype.Run
	// RunState is how far a run has got.
	RunState = catalogtype.RunState
	// Trigger is what started a run.
	Trigger = catalogtype.Trigger
	// LoadOptions go with rows that are imported or loaded into a table.
	LoadOptions = catalogtype.LoadOptions
	// TableVersion identifies a table's rows.
	TableVersion = catalogtype.TableVersion
	// LoadMode says what becomes of the rows that a table already has.
	LoadMode = catalogtype.LoadMode
	// OnConflict is what an import does with rows that conflict.
	OnConflict = catalogtype.OnConflict
)

// The choices for rows that conflict, which [catalogtype.OnConflict] describes.
const (
	RefuseConflicts = catalogtype.RefuseConflicts
	SkipConflicts   = catalogtype.SkipConflicts
	AcceptConflicts = catalogtype.AcceptConflicts
)

// The modes of a load, which [catalogtype.LoadMode] describes.
const (
	LoadReplace = catalogtype.LoadReplace
	LoadAppend  = catalogtype.LoadAppend
	LoadMerge   = catalogtype.LoadMerge
)

// The states of a run, which [catalogtype.RunState] describes.
const (
	Pending   = catalogtype.Pending
	Running   = catalogtype.Running
	Succeeded = catalogtype.Succeeded
	Failed    = catalogtype.Failed
	Canceled  = catalogtype.Canceled
	Skipped   = catalogtype.Skipped
)

// What can start a run.
const (
	ByHand     = catalogtype.ByHand
	ByLoad     = catalogtype.ByLoad
	BySchedule = catalogtype.BySchedule
	ByInputs   = catalogtype.ByInputs
	ByPlan     = catalogtype.ByPlan
)

// OnInputs is the schedule that rebuilds a table whenever a stored input changes.
const OnInputs = catalogtype.OnInputs

// Run returns a run as it now stands. Poll it to watch one.
func (c *Catalog) Run(ctx context.Context, who access.Principal, space, id string) (Run, error) {
	return c.parts().Runs.Run(ctx, authz.Reading(who), space, id)
}

// Runs lists the runs of a table, newest first, or with no name those of every table in the space
// that the caller can see. A pending import is listed to whoever started it, and to administrators.
func (c *Catalog) Runs(ctx context.Context, who access.Principal, ref Ref, page Paging) (Page[Run], error) {
	return c.parts().Runs.Runs(ctx, authz.Reading(who), ref, page)
}

// CancelRun stops a run that is pending or running, in any process. It takes edit access, unless
// the run is an import of the caller's own.
func (c *Catalog) CancelRun(ctx context.Context, who access.Principal, space, id string) (Run, error) {
	return c.parts().Runs.CancelRun(ctx, who, space, id)
}

// NextTimes returns the first count times after the given one at which a five-field cron
// expression falls, in UTC. If both days are given, either will do, and Sunday is 0 or 7.
func NextTimes(schedule string, after time.Time, count int) ([]time.Time, error) {
	return meta.NextTimes(schedule, after, count)
}
