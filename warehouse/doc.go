// Package warehouse holds rows: their types, the batches that they stream in, and a [Warehouse]
// that stores and queries them through a small [Driver].
//
// # Promises
//
// A value is exact or refused. Nothing is rounded, wrapped, clamped or cut on the way in or out;
// the error names the column and the value. The host's time zone changes nothing.
//
// SQL written by a user goes through [Warehouse.Approve], and then runs with each table that it
// names bound to a [Relation]. Every other method trusts its SQL.
//
// # What a host needs
//
// A Warehouse knows nothing of versions or access. Hosts open one with a driver's Open, pass it to
// the catalog, and work there. From this package they need [Type], [Value], [Schema], [Reader] and
// [Key]. The methods that write, hold and drop tables and views are for the catalog, which must be
// the only one to change what it has stored.
//
// # Failures
//
// An error is [ErrInvalid] when the SQL or a value is at fault, [ErrUnavailable] when the engine
// cannot be reached, and [ErrTooLarge] past a limit. A write that fails may leave part of a table,
// which is the caller's to drop.
package warehouse
