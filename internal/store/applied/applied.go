// Package applied stores what definition files said when they were last applied to a space.
package applied

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store"
)

// Exposures is the section under which an exposed table is recorded, by its name in the space.
const Exposures = "expose"

// Imports is the section under which the rows that an apply imported are recorded, by their table's name.
const Imports = "imports"

// Record is one definition as it was last applied.
type Record struct {
	bun.BaseModel `bun:"vintage_applied"`
	Space         string `bun:",pk"`
	Section       string `bun:",pk"`
	Name          string `bun:",pk"`
	// Parent names the definition that this one is a part of, if any.
	Parent string
	// Definition is JSON, or empty if it is not known. It is encrypted if Sealed is set.
	Definition string
	Sealed     bool
	// Variables is a JSON list of each [Variable] in it, but for credentials.
	Variables string
	// Pruned says that an apply has put it in the trash, so the next that defines it takes it out.
	Pruned bool
}

// Variable is a value that a file took from the environment.
type Variable struct {
	// Field is its path with no positions, such as filters[].value, since the items of a list may move.
	Field string
	// Digest is the [DigestOf] the value, and Written the text that gave it.
	Digest, Written string
}

// DigestOf stands for a value in a record that must not have it in the clear.
func (r *Record) DigestOf(value string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(r.Place()+" "+value)))
}

// Written returns the text that gave a field its value, if a variable went into that.
func (r *Record) Written(field, value string) (text string, filled bool) {
	var variables []Variable
	_ = json.Unmarshal([]byte(r.Variables), &variables) // An empty record has none.
	for _, v := range variables {
		if v.Field == field && v.Digest == r.DigestOf(value) {
			return v.Written, true
		}
	}
	return "", false
}

// Migrate makes the table of records, after the catalog's own.
//
// A store of format 1 has no records, so a table that it has hidden may have been hidden after its
// file was applied. It gets a record with no definition, which keeps that file from exposing it.
func Migrate(ctx context.Context, db *store.DB) error {
	return db.Migrate(ctx, "apply", []string{`
CREATE TABLE vintage_applied (
	space TEXT NOT NULL,
	section TEXT NOT NULL,
	name TEXT NOT NULL,
	parent TEXT NOT NULL,
	definition TEXT NOT NULL,
	sealed BOOLEAN NOT NULL,
	variables TEXT NOT NULL,
	pruned BOOLEAN NOT NULL,
	PRIMARY KEY (space, section, name));
CREATE TABLE vintage_applied_claims (
	space TEXT NOT NULL,
	id TEXT NOT NULL,
	project TEXT NOT NULL,
	folder TEXT NOT NULL,
	path TEXT NOT NULL,
	section TEXT NOT NULL,
	name TEXT NOT NULL,
	PRIMARY KEY (space, id, project, folder, path));
INSERT INTO vintage_applied SELECT space, 'expose', name, '', '', FALSE, '', FALSE FROM vintage_tables WHERE state = 'hidden'`})
}

// DeleteSpace removes a space's records, so that a new space of its name starts with none.
func DeleteSpace(ctx context.Context, db *store.DB, space string) error {
	if _, err := db.Exec(ctx, "DELETE FROM vintage_applied_claims WHERE space = ?", space); err != nil {
		return err
	}
	_, err := db.Exec(ctx, "DELETE FROM vintage_applied WHERE space = ?", space)
	return err
}

type key struct{ section, name string }

// Records are those of one space. Changes to them are stored only by [Records.Save].
type Records struct {
	db      *store.DB
	space   string
	records map[key]Record
	changed map[key]bool
}

// Load reads a space's records.
func Load(ctx context.Context, db *store.DB, space string) (*Records, error) {
	rows, err := store.Select[Record](ctx, db, "space = ?", space)
	r := &Records{db: db, space: space, records: map[key]Record{}, changed: map[key]bool{}}
	for _, row := range rows {
		r.records[key{row.Section, row.Name}] = row
	}
	return r, err
}

// Get returns a record, and whether there is one.
func (r *Records) Get(section, name string) (Record, bool) {
	record, found := r.records[key{section, name}]
	return record, found
}

// Parts lists by name the records of a section that have a parent.
func (r *Records) Parts(section, parent string) (parts []Record) {
	for _, record := range r.records {
		if record.Section == section && record.Parent == parent {
			parts = append(parts, record)
		}
	}
	slices.SortFunc(parts, func(a, b Record) int { return cmp.Compare(a.Name, b.Name) })
	return parts
}

// Put adds or replaces a record.
func (r *Records) Put(record Record) {
	k := key{record.Section, record.Name}
	record.Space = r.space
	if r.records[k] != record {
		r.records[k], r.changed[k] = record, true
	}
}

// Forget removes a record.
func (r *Records) Forget(section, name string) {
	delete(r.records, key{section, name})
	r.changed[key{section, name}] = true
}

// Save stores the changes. It needs the space's lock to have been held since [Load].
func (r *Records) Save(ctx context.Context) error {
	for k := range r.changed {
		const remove = "DELETE FROM vintage_applied WHERE space = ? AND section = ? AND name = ?"
		if _, err := r.db.Exec(ctx, remove, r.space, k.section, k.name); err != nil {
			return err
		}
		if record, kept := r.records[k]; kept {
			if err := r.db.Insert(ctx, &record); err != nil {
				return err
			}
		}
	}
	return nil
}
