// Package exact rewrites a user's SELECT so that ClickHouse gives the right value or fails, where it would
// otherwise wrap, cut or clamp one. It reaches no server: the driver asks ClickHouse at each step.
//
//  1. ClickHouse prints the SELECT in its canonical form, which brackets every nested operator. [AsCalls] writes
//     the operators as the functions that they stand for, and the driver checks that the query tree is unchanged.
//  2. [StandardNames] gives aliases their standard meaning. The driver approves that text, and [Mark] sets it
//     between two comments, so that it can be told from the SQL that Vintage puts around it.
//  3. When its tables are bound, [Read] finds it again. [Statement.Typed] makes the few changes of type, such as
//     a quotient's to a float, and has the standard meaning of sets, rows, subqueries and windows. [Statement.Probe]
//     asks for the types of every call that could go wrong.
//  4. [Statement.Exact] writes each of those calls again by its rule: most compute in a wider type and narrow
//     with a check. A rule keeps the call's type, so no rule changes what another has been told.
//
// A rule puts a call's own arguments into other calls, and never writes a name. It cannot reach a table
// that approval did not list.
package exact
