package store

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

const createMigrations = `CREATE TABLE IF NOT EXISTS vintage_migrations (
	component TEXT NOT NULL,
	number BIGINT NOT NULL,
	PRIMARY KEY (component, number))`

// lastSteps has every component, so that the first to open a database can refuse it for any other,
// before recovery has changed anything. Migrate fails until a new step is counted here.
var lastSteps = map[string]int{"access": 2, "apply": 1, "audit": 1, "catalog": 2, "connector": 2, "managed": 2, "pairing": 1, "release": 2}

// Migrate applies, in one transaction, those of a component's steps that the database lacks. Steps
// are numbered from 1 by position, so a released one is never edited or moved. It is safe for
// several processes at once, and refuses, untouched, a database that has later steps of
// any component.
//
// A step is statements separated by semicolons, with the types TEXT, BIGINT, BOOLEAN and BLOB. A
// table may be WITHOUT ROWID, which only SQLite is told.
func (d *DB) Migrate(ctx context.Context, component string, steps []string) error {
	if len(steps) != lastSteps[component] {
		return fmt.Errorf("%s has %d migrations, and lastSteps in package store says %d", component, len(steps), lastSteps[component])
	}
	collect(ctx, component, steps)
	// SQLite's lock needs the table. PostgreSQL needs the lock to create it safely.
	if !d.postgres {
		if _, err := d.Exec(ctx, createMigrations); err != nil {
			return err
		}
	}
	return d.Update(ctx, "migrations", func(ctx context.Context) error {
		if _, err := d.Exec(ctx, createMigrations); err != nil {
			return err
		}
		applied, err := d.appliedSteps(ctx, component)
		if err != nil {
			return err
		}
		for i := applied; i < len(steps); i++ {
			if err := d.applyStep(ctx, steps[i]); err != nil {
				return fmt.Errorf("migrate %s to step %d: %w", component, i+1, err)
			}
			if _, err := d.Exec(ctx, "INSERT INTO vintage_migrations VALUES (?, ?)", component, i+1); err != nil {
				return err
			}
		}
		return nil
	})
}

// appliedSteps counts those of one component, unless any is further on than this Vintage.
func (d *DB) appliedSteps(ctx context.Context, component string) (applied int, _ error) {
	stored, err := Query[struct {
		Component string
		Step      int
	}](ctx, d, "SELECT component, max(number) AS step FROM vintage_migrations GROUP BY component ORDER BY component")
	for _, s := range stored {
		if known := lastSteps[s.Component]; s.Step > known {
			return 0, fault.Conflict(
				"this store was written by a newer Vintage (its %s tables are at step %d, and this one knows %d): upgrade Vintage",
				s.Component, s.Step, known)
		}
		if s.Component == component {
			applied = s.Step
		}
	}
	return applied, err
}

// sqliteOnly marks the last column of an index as too long for PostgreSQL, which limits an entry's size.
var sqliteOnly = regexp.MustCompile(`, \w+ /\* SQLite only \*/`)

func (d *DB) applyStep(ctx context.Context, step string) error {
	if d.postgres {
		// Text sorts by its bytes, as it does in SQLite, whatever the database's locale.
		step = strings.NewReplacer(" TEXT", ` TEXT COLLATE "C"`, " BLOB", " BYTEA", " WITHOUT ROWID", "").Replace(step)
		step = sqliteOnly.ReplaceAllString(step, "")
	}
	for statement := range strings.SplitSeq(step, ";") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if _, err := d.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Format is the version of the storage format, which docs/compatibility.md describes.
const Format = 2
