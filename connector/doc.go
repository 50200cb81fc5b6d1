// Package connector keeps connections to the places that data comes from.
//
// A table reaches a space in four stages:
//
//  1. An administrator of the instance saves a connection, and links it to spaces.
//  2. Its tables are discovered. Every one starts hidden, and no path reads a hidden table.
//  3. Exposing a table registers it in one space: as a live table, or with some kinds of connection as
//     a copy that each build syncs.
//  4. Views, models and captures read it.
//
// [Connections.Doctor] says at which stage a name is stuck. Rows that a program already has need no
// connection: [Load] makes a table of them, and package file does the same for a file.
//
// # Promises
//
// A connection's URL and secret are encrypted with a key that is kept outside the catalog. No call
// returns them, and they are removed from drivers' errors and warnings.
//
// Whatever a driver sends to its source, this package applies each filter, limit and type again, so a
// narrowed table stays narrow. Only an administrator of the instance widens one, by exposing it again.
// [AllTables] leaves out a table that could show the rows of a narrowed, private or hidden one.
//
// # Failures
//
// A source that cannot be reached gives [catalog.ErrUnavailable], and a table that has gone from its
// source gives [catalog.ErrConflict]. A driver's panic fails only the call that met it. A read that fails
// part of the way is an error, never a shorter table, and a failed sync or capture leaves the last
// version current. A live read's rows are dropped when it ends, or by recovery if the process dies.
package connector
