// Package catalog is the record of what tables there are, how each is defined, which versions it
// has, and who may read it. It is the one way to a warehouse's rows.
//
// Every call takes the acting principal and checks it. A table that the caller may not see is not
// found. Where a table's rows come from is up to its origin, which another package registers.
//
// The types that calls take and return are aliases. Package
// [github.com/vintage-data/vintage/catalog/catalogtype] documents their fields.
//
// # Versions
//
// A run writes a new table in the warehouse, checks it, and only then commits it as the current version.
// A run that fails, is cancelled or is killed leaves the last version current. A read resolves every name
// to a version once, and no sweep removes those versions until the read ends.
//
// # Recovery
//
// [Open] refuses a database and a warehouse that do not belong together, and only [Rewind] accepts them.
//
// Open and [Catalog.Sweep] end the work of dead processes, drop the warehouse tables that the catalog knows
// to be garbage, and bring stable names into line with the catalog. Work that is still going is never
// touched, so several processes can share a catalog.
//
// # Failures
//
// An error is one of six kinds, from [ErrInvalid] to [ErrUnavailable], or else a context's error
// or a fault in Vintage.
package catalog
