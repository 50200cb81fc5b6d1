// Package catalogtype defines the values that a catalog takes and returns: tables, versions, runs,
// definitions and grants. It holds no rule.
//
// Package catalog has an alias for each, so a host writes catalog.Table and need not import this
// package. It is separate only so that the catalog's internal parts can use the same types.
package catalogtype
