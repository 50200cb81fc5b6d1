package catalogtype

// HealthState says in what way a table is not healthy.
type HealthState string

// The states. A table has the first of them that applies, except that it is blocked, and not failed, if
// its run could not have succeeded.
const (
	// HealthDamaged means that the warehouse no longer has the rows of its current version.
	HealthDamaged HealthState = "damaged"
	// HealthBroken means that its definition no longer fits its inputs.
	HealthBroken HealthState = "broken"
	// HealthFailed means that its last run failed. Cancelled runs do not count.
	HealthFailed HealthState = "failed"
	// HealthBlocked means that something upstream is in the way, or that its owner has lost access to what it reads.
	HealthBlocked HealthState = "blocked"
	// HealthStale means that it is older than its fresh_within allows, or has missed its schedule.
	HealthStale HealthState = "stale"
)

// Health is what is wrong with a table. Its zero value means that nothing is.
type Health struct {
	State HealthState `json:"state" enum:"damaged,broken,failed,blocked,stale"`
	// Cause is the first cause, as far as the caller may know of it.
	Cause string `json:"cause"`
	// Upstream names the table that has the first cause, if that is another and the caller can see it.
	Upstream string `json:"upstream,omitempty"`
	// Run is the id of the run that failed, if that is the first cause.
	Run string `json:"run,omitempty"`
}

// TableHealth is a table that is not healthy.
type TableHealth struct {
	Table string `json:"table"`
	Health
}

// Status is what needs attention in a space, among the tables that the caller can see.
type Status struct {
	// Tables are those that are not healthy, by name.
	Tables []TableHealth `json:"tables"`
	// Outdated names the tables whose rows are older than their definitions. That alone is not unhealthy.
	Outdated []string `json:"outdated,omitempty"`
	// WarehouseDown is set if the warehouse did not answer. Damage is then as it was last seen.
	WarehouseDown bool `json:"warehouse_down,omitempty"`
	// FailedDeliveries are given only to administrators of the space.
	FailedDeliveries []FailedDelivery `json:"failed_deliveries,omitempty"`
	// PausedAlerts names, for them too, the alerts that have sent nothing since the store was restored.
	PausedAlerts []string `json:"paused_alerts,omitempty"`
}

// OK tells whether nothing needs attention.
func (s Status) OK() bool {
	return len(s.Tables) == 0 && !s.WarehouseDown && len(s.FailedDeliveries) == 0
}

// Metrics are counts for a host's monitoring. They name no space or table.
type Metrics struct {
	// Runs counts the runs that this process has ended since it opened the catalog.
	Runs map[RunState]int64
	// Unhealthy counts the tables of every space.
	Unhealthy map[HealthState]int
	// Undelivered counts the alerts' messages that have failed, and wait to be tried again.
	Undelivered int
	// RunawayQueries counts the queries of this process that could not be stopped, and are still running.
	RunawayQueries int
}
