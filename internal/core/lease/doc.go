// Package lease records which reads and runs are going on, in every process, and ends them.
//
// A [Lease] holds the versions that its work reads, owns the warehouse tables that it writes, and for a
// run may carry the table's run lock. It renews itself by the database's clock. Ending a lease fences its
// work: the lease's row goes, and a commit must delete that same row, so a run that wakes late cannot commit.
//
// A read's lease takes no lock. It holds warehouse tables and not versions, and has a row only if another
// process could drop them (read.go).
//
// Whoever ends a lease also ends its run, and puts an interrupted import back to wait.
package lease
