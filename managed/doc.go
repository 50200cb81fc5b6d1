// Package managed keeps tables whose records people type in: typed, with full history, and
// joinable like any table.
//
// A table is a log in the catalog database. Adding, editing and retracting each append one entry,
// at the next position, under the space's lock. Writes that arrive together share a transaction,
// and none returns before it has committed. Each such transaction makes a version: a position, with
// the columns of that time. In a catalog with a key, the log's values are encrypted, and whatever
// must be found by equality is a keyed digest.
//
// The warehouse holds a copy of the log, in one part for each set of columns that it has had. No
// write waits for the copy. A read first asks the warehouse what it holds and ships the rest, so a
// copy that is behind or lost is repaired before it is used. The read then takes each record's last
// entry up to its position, so an entry that was shipped twice does no harm, and processes need no
// lock to ship. A runner also ships in the background, for outside SQL tools. So that a read costs by
// the records and not by their history, it starts from a snapshot of them, which reads renew.
//
// A write that is refused appends nothing, and does not affect the others in its transaction. An
// import adds all of its rows or none, and checks and encodes them before it takes the lock.
// While the warehouse fails, records can still be written and listed;
// queries fail, and the table's [State] says why.
package managed
