package pairing

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// ErrMismatch is the cause when a catalog and a warehouse do not belong together. It is also a conflict.
var ErrMismatch = errors.New("the catalog and the warehouse do not belong together")

// mismatch is the way in which two halves do not belong together.
type mismatch int

const (
	none mismatch = iota
	catalogMissing
	catalogOlder
	catalogCopied
	warehouseMissing
	warehouseForeign
	warehouseOlder
	restoreUnfinished
)

func (s Survey) mismatch() mismatch {
	holdsOurs := len(s.tables) > 0 || len(s.markers) > 0
	expectsOurs := s.paired() || s.formatOne() && s.claimed > 0
	current := slices.DeleteFunc(slices.Clone(s.markers), func(m checkpoint) bool { return m.Number < s.confirmed() })
	switch {
	case s.unfinishedRestore():
		return restoreUnfinished
	case !holdsOurs && expectsOurs && s.foreign:
		return warehouseForeign
	case !holdsOurs && expectsOurs:
		return warehouseMissing
	case !holdsOurs && s.foreign && !s.formatOne():
		return catalogMissing
	case s.paired() && len(current) == 0:
		return warehouseOlder
	case s.formatOne() && !s.restored && s.lacksTheLatest():
		return warehouseOlder
	case s.restored:
		// A backup has the catalog as it began, and the tables that were made until it ended.
		return none
	case slices.ContainsFunc(current, s.neverIssued), slices.ContainsFunc(s.unknown, s.provesOlder):
		return catalogOlder
	case s.paired() && !s.unplaced() && s.places.CatalogPlace != s.catalogPlace && s.places.Address == s.info.Address:
		// Two halves that have both moved were moved, or copied, together.
		return catalogCopied
	}
	return none
}

// lacksTheLatest tells whether the catalog claims a table that is newer than all in the warehouse. Names
// sort by their leases' times.
func (s Survey) lacksTheLatest() bool {
	return len(s.missing) > 0 && len(s.tables) > 0 && slices.Max(s.missing) > slices.Max(s.tables)
}

func (s Survey) neverIssued(marker checkpoint) bool {
	return !slices.ContainsFunc(s.checkpoints, func(c checkpoint) bool { return c.Number == marker.Number && c.Token == marker.Token })
}

// provesOlder is asked of a table that the catalog does not know. Format 1 kept no list of garbage,
// so there it takes a table that was written after the catalog's last work.
func (s Survey) provesOlder(table string) bool {
	written := writtenAt(table)
	return !s.formatOne() || written.After(s.lastWork) && written.Before(time.Now())
}

const howToRewind = "run vintage rewind (in Go, catalog.PreviewRewind), which first lists what would be lost"

// problem says which half is wrong.
func (s Survey) problem() string {
	given, own := describe(s.info.Dialect, s.info.Address), "the one that holds its rows"
	if s.paired() {
		own = describe(s.places.Engine, s.places.Address)
	}
	switch s.mismatch() {
	case restoreUnfinished:
		return fmt.Sprintf("a restore has not finished: %s holds only part of a store", given)
	case catalogMissing:
		return fmt.Sprintf("the catalog is missing: %s holds a store's tables, and the catalog database has no record of them", given)
	case catalogOlder:
		return fmt.Sprintf("the catalog is older than its warehouse, or a copy: %s holds work that this catalog has never heard of", given)
	case catalogCopied:
		return fmt.Sprintf("the catalog is a copy, or has been moved without its warehouse: %s belongs to the original", given)
	case warehouseForeign:
		return fmt.Sprintf("the warehouse is another catalog's: this catalog belongs to %s, and none of its tables is in %s", own, given)
	case warehouseOlder:
		return fmt.Sprintf("the warehouse is older than its catalog, or a copy: %s lacks work that this catalog has done", given)
	case warehouseMissing:
		if given == own {
			return fmt.Sprintf("the warehouse is missing: this catalog belongs to %s, and none of its tables is there now", own)
		}
		return fmt.Sprintf("the warehouse is missing, or is the wrong one: this catalog belongs to %s", own)
	}
	return ""
}

func (m mismatch) advice() string {
	switch m {
	case restoreUnfinished:
		return "Wait for the restore, or if it was interrupted, run it again"
	case catalogMissing:
		return "Put the catalog back, or name the right one. A new store needs an empty warehouse"
	case catalogOlder:
		return "Put the latest catalog back. To go back to this one on purpose, " + howToRewind
	case catalogCopied:
		return "Open the original, or give the copy a copy of the warehouse. To make this one take its place, " + howToRewind
	case warehouseForeign:
		return "Open the catalog with its own warehouse"
	case warehouseOlder:
		return "Put the latest warehouse back. To go on with this one, " + howToRewind
	}
	return "Open the catalog with that warehouse, or put it back. If it is lost for good, " + howToRewind
}

// refusal is nil if the two halves belong together.
func (s Survey) refusal() error {
	if s.mismatch() == none {
		return nil
	}
	return mismatchError{fault.Conflict("%s. Nothing was changed. %s", s.problem(), s.mismatch().advice())}
}

type mismatchError struct{ error }

func (e mismatchError) Unwrap() []error { return []error{e.error, ErrMismatch} }

func describe(engine warehouse.Dialect, address string) string {
	if address == "" {
		return fmt.Sprintf("a %s warehouse in memory", engine)
	}
	return "the warehouse " + address
}
