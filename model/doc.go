// Package model defines tables in terms of other tables, so that a figure such as revenue is
// defined once and everything else reads that definition.
//
// A [Model] joins sources and declares columns and filters. A [Rollup] groups one model. Both are
// written in the expression language of package expr, and give the same rows on every warehouse. A
// [Derived] table is one SELECT in the warehouse's own dialect.
//
// A definition is validated when it is saved, with every fault reported at once against its field.
// A build runs inside the warehouse, and is checked before it becomes current: if it fails, readers
// keep the last good version.
package model
