// Package unittest runs a project's unit tests: each gives rows for some tables, and says which rows a model,
// rollup, view or derived table must make of them.
//
// Tests run in a scratch store, through the same saves and builds as everything else. No other store is opened,
// no connection is made, and a data file is read only for its columns. A definition's checks are left out, since
// they are about real rows, but its key and its totals are proved.
//
// A test passes only if it could be run as it is written. A name in it that means nothing is a failure.
package unittest
