// Package expr is the small SQL expression language of models, rollups and views. It is parsed and
// typed in Go, and compiled for each engine so that all give the same answer.
//
// Integer and decimal arithmetic is exact, and overflow is an error. / and avg give floats, and
// division by zero is NULL. A cast that would lose a digit is an error: round first. Text is
// counted in characters, and times are in UTC. docs/expressions.md is the reference.
//
// Each operation is checked in one place, which also holds its SQL for every dialect and the ways in
// which it can fail.
//
// A mistake in an expression is an [*Error] that says where it is.
package expr
