package main

import (
	"context"
	"database/sql"
)

// These stand in for two teams' databases, with made-up rows.
const (
	dispatch = `
		CREATE TABLE deliveries (id INTEGER PRIMARY KEY, depot TEXT, outcome TEXT);
		INSERT INTO deliveries (depot, outcome) VALUES
			('north', 'delivered'), ('north', 'delivered'), ('north', 'delivered'), ('north', 'returned'),
			('south', 'delivered'), ('south', 'delivered')`
	finance = `
		CREATE TABLE ledger (id INTEGER PRIMARY KEY, depot TEXT, account TEXT, cents INTEGER);
		INSERT INTO ledger (depot, account, cents) VALUES
			('north', 'wages', 900), ('north', 'fuel', 300), ('south', 'wages', 500), ('south', 'wages', 300), ('south', 'fuel', 500)`
)

// inMemory makes a database, and runs a script in it.
func inMemory(ctx context.Context, script string) *sql.DB {
	db := must(sql.Open("sqlite", ":memory:"))
	db.SetMaxOpenConns(1)
	must(db.ExecContext(ctx, script))
	return db
}
