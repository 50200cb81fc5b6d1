// Package catalog is the record of what tables there are, how each is defined, which versions it
// has, and who may read it. It is the one way to a warehouse's rows.
//
// Every call takes the acting principal and checks it. A table that the caller may not see is not
// found. Where a table's rows come from is up to its origin, which another package registers.
//
// # How a version is made
//
// Write, check, then point. A run takes a lease on its table, writes a new warehouse table whose
// name holds the lease's id, checks it, and commits the version with one update that is conditional
// on the lease's term. A run that fails, is cancelled or is killed leaves the last version current.
//
// A read resolves every name to a version once, and holds those versions under a lease of its own.
// Losing the lease fails the read. A sweep spares each version that is current, pinned or held.
//
// Within a space, commits, holds, pins and sweeps take one lock in the catalog database, each for
// a few statements. Rows are never written under it.
//
// # Recovery
//
// [Open] refuses a database and a warehouse that do not belong together, and only [Rewind] accepts them.
//
// Open and [Catalog.Sweep] end expired leases, which fences their runs, and then drop the warehouse
// tables that the catalog knows to be garbage. They also bring stable names into line with the
// catalog. Work under a live lease is never touched, so several processes can share a catalog.
//
// # Failures
//
// An error is one of six kinds, from [ErrInvalid] to [ErrUnavailable], or else a context's error
// or a fault in Vintage.
package catalog
