// Package run makes versions: by building a definition, from loaded rows, or as a log grows.
//
// Write, check, then point. A run takes a lease with its table's run lock (job.go), has the origin write
// new warehouse tables under that lease, and commits the version in a transaction that fails unless the
// lease is still there (commit.go). A run that fails, is cancelled or is killed leaves the last version
// current. Every version, however it was made, becomes current in current.go.
//
// A plan's job is the same up to the commit, and hands its rows to the plan (trial.go). Promoting it makes them
// a version (adopt.go).
// A version can share segments with the one before (layout.go). A builder is told how its inputs have changed since
// its last build (changes.go), so that it can write just the difference.
//
// What to build is worked out in order.go and skip.go, and pending runs wait in queue.go. The goroutines
// that carry those out belong to package catalog/runner. A build reads the current versions, or those of a
// [Snapshot]. agreement.go tells from the history of runs whether versions come from the same inputs.
package run
