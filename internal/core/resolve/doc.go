// Package resolve is the one place where a table's name becomes a definition and a version.
//
// A [Resolver] answers for one read or run, from a [Scope]: the saved tables as they stand, the versions
// that a release has pinned, those that a snapshot has fixed, or a plan's. Another set of definitions and
// versions needs only another Scope. Nothing here checks access.
package resolve
