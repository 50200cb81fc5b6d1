// Package define saves what tables are: their definitions and revisions, drafts of them, the consumers
// that rely on them, and each table's place in its life, from enabled to deleted.
//
// A save asks the table's origin to describe the definition (proposal.go), writes a revision (write.go),
// and follows a change of columns down the graph (reshape.go). All of that is one transaction, under the
// space's lock, so a set of definitions is saved whole or not at all. No rows are written here. The engine is
// asked about their SQL before the lock is taken (ahead.go).
package define
