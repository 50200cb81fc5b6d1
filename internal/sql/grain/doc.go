// Package grain finds out which rows each value of a SELECT belongs to, and whether the SELECT repeats them. An order's
// fee belongs to the order, so a join to the order's lines repeats it, and its sum is then wrong.
//
// [Read] follows each value from the tables to the result, and uses their keys to rule repeats out. What is left is
// settled by probes. A probe is a part of the same SELECT, with a mark beside the value that numbers its rows. It finds
// a row if some group has one mark twice. Since no value is replaced, the probe's filters keep the same rows.
//
// The SQL has been approved by its engine, so this package reads only its outline, in either dialect. It reaches no
// warehouse: the caller approves and runs each probe like any user's SQL. Whatever cannot be followed counts as repeated.
package grain
