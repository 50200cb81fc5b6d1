// Package connector keeps connections to the places that data comes from.
//
// A table reaches a space in four stages:
//
//  1. An administrator of the instance saves a connection, and links it to spaces.
//  2. Its tables are discovered. Every one starts hidden, and no path reads a hidden table.
//  3. Exposing a table registers it in one space: as a live table, or for a [Kind] that lands
//     copies, as a landed one that each build syncs.
//  4. Views, models and captures read it.
//
// [Connections.Doctor] says at which stage a name is stuck. Rows that a program already has need no
// connection: [Load] makes a landed table of them, and package file does the same for a file.
//
// A connection's URL and secret are encrypted with a key that is kept outside the catalog. No call
// returns them, and they are taken out of drivers' errors. Whatever a driver pushes to its source,
// this package applies each filter, limit and type again, so a narrowed table stays narrow.
//
// A live read copies rows into a warehouse table that its lease owns, so the copy goes when the
// read ends, or with recovery if the process dies. A read that fails part of the way is an error,
// and never a shorter table.
package connector
