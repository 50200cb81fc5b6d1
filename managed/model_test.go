package managed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/release"
)

// plainRecord is a record as the in-memory model has it: the cells of each revision, as text.
type plainRecord struct {
	id        string
	revisions [][]string
	retracted bool
}

// world does each random step to the real table and to the model.
type world struct {
	*fixture
	random   *rand.Rand
	releases *release.Releases
	decl     managed.Declaration
	records  []*plainRecord
	released map[string][]string
	// releasedAt is how many changes there had been at the last release.
	releasedAt int
	// outcomes counts the steps by how they ended, to show that each kind happened.
	outcomes map[string]int
}

func TestRandomWritesAgreeWithAPlainModel(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			each(t, func(t *testing.T, f *fixture) {
				releases, err := release.Open(t.Context(), f.Catalog)
				require.NoError(t, err)
				_, err = releases.SaveDataset(t.Context(), f.Admin, "", release.Definition{Name: "network", Members: []string{"stops"}})
				require.NoError(t, err)
				w := &world{
					fixture: f, random: rand.New(rand.NewPCG(seed, 5)), releases: releases, decl: stopsDeclaration(),
					released: map[string][]string{}, outcomes: map[string]int{},
				}
				for range 150 {
					w.step()
				}
				for _, outcome := range []string{"add", "edit", "retract", "stale", "taken", "release", "column", "check"} {
					require.Positive(t, w.outcomes[outcome], outcome)
				}
				w.checkTable()
				w.checkHistories()
				w.checkReleases()
			})
		})
	}
}

func (w *world) step() {
	switch n := w.random.IntN(100); {
	case n < 30 || len(w.records) == 0:
		w.write(&plainRecord{}, false)
	case n < 80:
		// Recent records are the likeliest to be current.
		w.write(w.records[len(w.records)-1-w.random.IntN(min(len(w.records), 6))], n >= 68)
	case n < 87:
		w.release()
	case n < 90:
		w.decl.Columns = append(w.decl.Columns, managed.Column{Name: "c" + strconv.Itoa(len(w.decl.Columns)), Type: "integer"})
		w.declare(w.decl)
		w.outcomes["column"]++
	default:
		w.checkTable()
		w.outcomes["check"]++
	}
}

func (w *world) draw() (managed.Values, []string) {
	values, cells := managed.Values{}, make([]string, len(w.decl.Columns))
	for i, c := range w.decl.Columns {
		switch {
		case c.Key:
			cells[i] = "s" + strconv.Itoa(w.random.IntN(30))
		case w.random.IntN(3) == 0:
			values[c.Name], cells[i] = nil, "NULL"
			continue
		case c.Type == "enum":
			cells[i] = c.Values[w.random.IntN(len(c.Values))]
		default:
			cells[i] = strconv.FormatInt(int64(w.random.Uint64()), 10)
		}
		values[c.Name] = cells[i]
	}
	return values, cells
}

// write adds a record that has no revision yet, and edits or retracts any other.
func (w *world) write(r *plainRecord, retract bool) {
	t, base := w.t, len(r.revisions)
	values, cells := w.draw()
	if base > 1 && w.random.IntN(5) == 0 {
		base--
	}
	var got managed.Record
	var err error
	outcome := "add"
	switch {
	case retract:
		outcome, cells = "retract", r.revisions[len(r.revisions)-1]
		got, err = w.m.Retract(t.Context(), operator, stops, r.id, managed.Retraction{BaseRevision: base})
	case base > 0:
		outcome = "edit"
		got, err = w.m.Edit(t.Context(), operator, stops, r.id, managed.Edit{BaseRevision: base, Values: values})
	default:
		got, err = w.m.Add(t.Context(), operator, stops, managed.Addition{Values: values})
	}

	holder := slices.IndexFunc(w.records, func(other *plainRecord) bool {
		return other != r && !other.retracted && other.revisions[len(other.revisions)-1][0] == cells[0]
	})
	switch {
	case r.retracted || base != len(r.revisions):
		outcome, got = "stale", conflict(t, err).Current.(managed.Record)
	case holder >= 0:
		outcome, got, r = "taken", conflict(t, err).Current.(managed.Record), w.records[holder]
	default:
		require.NoError(t, err)
		if base == 0 {
			r.id, w.records = got.ID, append(w.records, r)
		}
		r.revisions, r.retracted = append(r.revisions, cells), retract
	}
	require.Equal(t, w.describe(r), describe(got), outcome)
	w.outcomes[outcome]++
}

// line has NULL for the columns that came after the cells.
func (w *world) line(cells []string) string {
	return strings.Join(cells, "|") + strings.Repeat("|NULL", len(w.decl.Columns)-len(cells))
}

func (w *world) describe(r *plainRecord) string {
	return fmt.Sprint(r.id, len(r.revisions), r.retracted, " ", w.line(r.revisions[len(r.revisions)-1]))
}

func describe(r managed.Record) string {
	return fmt.Sprint(r.ID, r.Revision, r.Retracted, " ", text(r.Values))
}

func (w *world) current() (records, rows []string) {
	for _, r := range w.records {
		if !r.retracted {
			records, rows = append(records, w.describe(r)), append(rows, w.line(r.revisions[len(r.revisions)-1]))
		}
	}
	return records, rows
}

func (w *world) release() {
	label := "r" + strconv.Itoa(len(w.released))
	_, err := w.releases.Create(w.t.Context(), w.Admin, catalog.Ref{Name: "network"}, label)
	changes := w.outcomes["add"] + w.outcomes["edit"] + w.outcomes["retract"] + w.outcomes["column"]
	if changes == w.releasedAt {
		require.ErrorContains(w.t, err, "nothing has changed", "a refused write makes no version")
		return
	}
	require.NoError(w.t, err)
	w.releasedAt = changes
	_, w.released[label] = w.current()
	w.outcomes["release"]++
}

func (w *world) checkTable() {
	records, rows := w.current()
	var listed []string
	for page := (catalog.Paging{Limit: 4}); ; {
		got, err := w.m.Records(w.t.Context(), w.Member, stops, page)
		require.NoError(w.t, err)
		for _, r := range got.Items {
			listed = append(listed, describe(r))
		}
		if page.Cursor = got.NextCursor; page.Cursor == "" {
			break
		}
	}
	require.Equal(w.t, records, listed)
	require.ElementsMatch(w.t, rows, w.rows())
	require.ElementsMatch(w.t, rows, w.outside())
	table, err := w.Table(w.t.Context(), w.Member, stops)
	require.NoError(w.t, err)
	require.EqualValues(w.t, len(rows), table.Rows)
}

func (w *world) checkHistories() {
	for _, r := range w.records {
		history, err := w.m.Revisions(w.t.Context(), w.Member, stops, r.id, catalog.Paging{})
		require.NoError(w.t, err)
		require.Len(w.t, history.Items, len(r.revisions))
		for _, revision := range history.Items {
			require.Equal(w.t, w.line(r.revisions[revision.Revision-1]), text(revision.Values))
		}
	}
}

// checkReleases first takes away all else that might keep them readable.
func (w *world) checkReleases() {
	ctx := w.t.Context()
	w.Clock.Advance(365 * 24 * time.Hour)
	swept, err := w.Sweep(ctx, w.Admin)
	require.NoError(w.t, err)
	require.Positive(w.t, swept.Versions)
	_, err = w.Trash(ctx, w.Admin, stops)
	require.NoError(w.t, err)
	require.NoError(w.t, w.Config.Warehouse.Drop(ctx, w.storage()[0].Name))
	for label, want := range w.released {
		rows, err := w.releases.Query(ctx, w.Admin, "network@"+label, catalog.Query{SQL: "SELECT * FROM stops"})
		require.NoError(w.t, err)
		require.ElementsMatch(w.t, want, catalogtest.Text(w.t, rows), label)
	}
}
