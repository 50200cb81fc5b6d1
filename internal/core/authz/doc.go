// Package authz decides who may do what, and keeps the grants that it decides by.
//
// Reading a table's rows takes three things:
//
//   - A level on the table, as its owner, by a grant, or as an administrator (level.go).
//   - Being named on each restricted table that the rows came from, or a clearance (restriction.go).
//   - For each private table that the rows came from, access to it, or a grant that covers it (privacy.go).
//
// Neither a clearance nor a cover counts for someone who has since changed a table upstream (steering.go).
// The last two are checked against the provenance that each version records, and not against today's
// definitions. A [Checker] applies all three to a read or a build.
//
// A token's scope, and being only a reader of a space, are checked on entering the space (scope.go).
//
// Access widens only on purpose. When a change would let the whole space read private rows, the tables
// concerned stop being shared, in the same transaction (unshare.go).
package authz
