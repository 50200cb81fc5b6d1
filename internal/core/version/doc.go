// Package version reads tables at their versions, and keeps versions for as long as they are needed.
//
// A read resolves every name once, checks access, and holds their segments under a lease until it is
// closed (hold.go). Losing the lease fails the read. Pins keep versions for good (pin.go), and retention
// spares each version that is current, pinned or held by a run or snapshot (retention.go). Versions share segments, which
// compact.go merges so that reading does not slow with the number of runs.
//
// Stable names follow the catalog after each commit (stable.go). Whatever that misses, recovery puts
// right, and it drops only tables that the catalog knows to be garbage (recover.go).
package version
