// Package model defines tables in terms of other tables, so that a figure such as revenue is
// defined once and everything else reads that definition.
//
// A [Model] joins sources and declares columns and filters. A [Rollup] groups one model. A [View] is
// declared like a model, and stores nothing. All three are written in the expression language of
// package expr, and give the same rows on every warehouse. A [Derived] table is one SELECT in the
// warehouse's own dialect.
//
// A definition is validated when it is saved, with every fault reported at once against its field.
// A build runs inside the warehouse, and is proved before it becomes current: no total counts a
// source's row twice, the key is unique and never NULL, and each [Check] holds. If a proof fails, the
// run's error names the join or shows the rows at fault, and readers keep the last good version.
//
// The proof of totals crosses tables. Each version records which rows its columns are facts of, and stores hidden
// columns that tell those rows apart where a join has repeated them. A [Measure] uses the same columns to count
// each row once, at whatever grouping [Models.Measure] is asked for.
//
// A definition is first compiled: checked, typed and put in the order of its joins. Its SQL, its
// lineage and its proofs all come from that compiled form.
//
// Drafts and revisions are the catalog's, and take [Definition.Definition].
package model
