// Package plan builds unsaved definitions beside the current tables, reports what they change, and makes them current.
//
// A plan has no rules of its own for saving, resolving or building:
//
//  1. It saves the definitions as anyone would, notes which tables that changed, and undoes the save (effects.go).
//  2. Those tables and all that is downstream of them become a scope of the resolver, in which each is built by
//     the ordinary job (build.go). The rows belong to the plan, and are no version of their table.
//  3. The report is worked out for each caller, by reading both sides with that caller's access (report.go).
//  4. Promoting saves the definitions again, and makes the rows versions, in one transaction (promote.go). It is a
//     conflict unless every table that the plan read is as it was, and the save has the same effects.
//
// A plan that is interrupted stays unfinished, and changes nothing. Its rows are dropped when it expires.
package plan
