package pairing

import (
	"context"
	"slices"
	"time"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Survey is what a warehouse holds, set against what a catalog knows.
type Survey struct {
	// Objects is all that the warehouse holds, in any schema.
	Objects []warehouse.Object
	// Garbage lists the tables in the storage schema that are to be dropped.
	Garbage []string

	record
	info         warehouse.Info
	catalogPlace string
	// lastWork is the time of the latest thing that a catalog of format 1 has recorded.
	lastWork time.Time

	// tables and markers are those that are named for this catalog.
	tables  []string
	markers []checkpoint
	// Of those tables, leased are a lease's alone, and unknown are those that the catalog has never
	// heard of.
	leased, unknown []string
	// claimed counts the catalog's segments, and missing lists those that the warehouse lacks.
	claimed int
	missing []string
	// foreign is set if the warehouse has another catalog's tables.
	foreign  bool
	restored bool
	// restoring has the markers of restores.
	restoring []string
}

// takeSurvey writes nothing. It lists the warehouse first, so that the catalog has heard of each
// table by the time that it is asked.
func takeSurvey(ctx context.Context, db *store.DB, wh *warehouse.Warehouse) (s Survey, err error) {
	s.info = wh.Info()
	if s.Objects, err = wh.List(ctx, warehouse.Name{}); err != nil {
		return s, err
	}
	if s.record, err = readRecord(ctx, db); err != nil {
		return s, err
	}
	for _, o := range s.Objects {
		if o.Name.Schema == StorageSchema && !o.View {
			s.sort(o.Name.Table)
		}
	}
	if s.catalogID == "" {
		return s, nil
	}
	if s.catalogPlace, err = db.Place(ctx); err != nil {
		return s, err
	}
	if s.formatOne() {
		if s.lastWork, err = lastWork(ctx, db); err != nil {
			return s, err
		}
	}
	return s, s.account(ctx, db)
}

func (s *Survey) sort(table string) {
	owner, _ := Owner(table)
	marker, isMarker := parseMarker(table)
	switch {
	case table == restoredMarker:
		s.restored = true
	case isRestoring(table):
		s.restoring = append(s.restoring, table)
	case owner == "":
	case owner != s.catalogID:
		s.foreign = true
	case !isMarker:
		s.tables = append(s.tables, table)
	default:
		s.markers = append(s.markers, marker)
		if marker.Number < s.confirmed() {
			s.Garbage = append(s.Garbage, table)
		}
	}
}

// account asks what the catalog knows of each table. A table passes from a lease to a segment to
// garbage, so asking in that order cannot miss one.
func (s *Survey) account(ctx context.Context, db *store.DB) error {
	leases, err := store.Set(ctx, db, "SELECT id FROM vintage_leases")
	if err != nil {
		return err
	}
	segments, err := store.Set(ctx, db, "SELECT name FROM vintage_segments")
	if err != nil {
		return err
	}
	garbage := map[string]bool{}
	if s.migrated {
		if garbage, err = store.Set(ctx, db, "SELECT lease_id FROM vintage_garbage"); err != nil {
			return err
		}
	}
	s.claimed = len(segments)
	for _, table := range s.tables {
		switch _, lease := Owner(table); {
		case segments[table]:
			delete(segments, table)
		case leases[lease]:
			s.leased = append(s.leased, table)
		case garbage[lease] || lease == readWord:
			s.Garbage = append(s.Garbage, table)
		default:
			s.unknown = append(s.unknown, table)
		}
	}
	for table := range segments {
		s.missing = append(s.missing, table)
	}
	slices.Sort(s.missing)
	return nil
}

func lastWork(ctx context.Context, db *store.DB) (time.Time, error) {
	times, err := store.Query[store.Instant](ctx, db, `SELECT coalesce(max(ended_at), 0) FROM vintage_runs
		UNION ALL SELECT coalesce(max(created_at), 0) FROM vintage_versions
		UNION ALL SELECT coalesce(max(at), 0) FROM vintage_audit`)
	if err != nil {
		return time.Time{}, err
	}
	return slices.Max(times).Time(), nil
}

// settledSurvey surveys until the two halves match, or two surveys find the same mismatch. Another
// process's checkpoint can fall between the two parts of one survey, and look like a mismatch.
func settledSurvey(ctx context.Context, db *store.DB, wh *warehouse.Warehouse) (Survey, error) {
	var last Survey
	for again := false; ; again = true {
		s, err := takeSurvey(ctx, db, wh)
		if err != nil || s.mismatch() == none || again && s.sameFinding(last) {
			return s, err
		}
		last = s
	}
}

func (s Survey) sameFinding(other Survey) bool {
	return s.mismatch() == other.mismatch() && s.catalogID == other.catalogID &&
		s.issued() == other.issued() && s.confirmed() == other.confirmed()
}
