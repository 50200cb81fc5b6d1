// Package pgwire makes a catalog look like a read-only PostgreSQL, so that dashboards, notebooks and SQL
// clients can read it. The database is SPACE, or SPACE.DATASET.LABEL for a release, and the tables are in
// the schema public.
//
// A query means what it would in PostgreSQL, or is refused: it is parsed by PostgreSQL's parser, typed, and
// written again in the warehouse's dialect. It then goes through the library as the user who signed in, whose
// password is checked again for each statement. The package holds no rule of access.
//
// A connection holds nothing between statements, but for an open cursor or a repeatable-read transaction.
// It is closed if it stays idle with either. The package needs no cgo.
package pgwire
