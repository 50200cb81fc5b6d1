// Package load takes files and rows into tables, in the order in which they arrived.
//
// An import that is started without waiting, or that has several tables, is recorded ahead with a pending
// run for each table. A started one also saves its file in the catalog database first (spool.go). Each
// attempt at it holds a lease, and a run succeeds in the transaction that commits its rows. So when an
// attempt is interrupted, the next one, in any process, makes just the runs that are still pending.
//
// Packages connector and connector/file offer this to hosts. Other kinds of import, such as a Data Package,
// register an importer of their own and use the same [Queue].
package load
