// Package release keeps datasets, which are named sets of tables, and their releases, which never
// change.
//
// A release pins one version of each member, all at one instant. It copies no row, and a pinned
// version outlives retention, the trash and deletion. A release is named DATASET@LABEL,
// DATASET@NUMBER or DATASET@latest.
//
// A grant on a dataset shows its description, members and releases. Rows still need a grant on
// their table.
package release
