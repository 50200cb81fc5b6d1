// Package meta has the catalog's stored rows: tables, revisions, versions, pins, runs and imports, with
// the migrations that make them. It reads and writes them, and checks no access.
//
// [Store] is what every other part of the core shares: the database, the warehouse, the clock, the audit
// log and each space's lock. Within a space, commits, holds, pins and sweeps all take that lock, each for
// a few statements. A table's rows are never written under it.
package meta
