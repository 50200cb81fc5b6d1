// Package release keeps datasets, which are named sets of tables, and their releases, which never
// change. It compares, verifies, exports and publishes them.
//
// A release pins one version of each member, all at one instant under the space's lock. It copies
// no row, and a pinned version outlives retention, the trash and deletion. Only [Releases.Erase]
// removes its rows. A release is named DATASET@LABEL, DATASET@NUMBER or DATASET@latest. Its members
// come from the same version of each table that they share, unless it was forced.
//
// A grant on a dataset shows its description, members and releases. Rows, and all that is computed
// from them, still need a grant on their table, and that is checked at each read. The calls that
// take no principal give only what is published.
//
// A pinned version's digest is recorded once, by whichever call needs it first, and is never replaced.
// An export or download whose rows no longer have that digest fails before its end.
package release
