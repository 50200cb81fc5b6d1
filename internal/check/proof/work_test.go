package proof

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/internal/core/pairing"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
	"github.com/vintage-data/vintage/warehouse"
)

const pastRetention = 30 * 24 * time.Hour

// shop is a library in which work is tried in rounds. Each round writes its own number, so a reader
// can tell whose rows it has, and whether it has all of them.
type shop struct {
	*library
	round int
	// rows is how many an import has.
	rows int
	// noted are the rounds that have tried to write a note.
	noted []int
}

// newShop has done round 1 of every kind of work.
func newShop(t *testing.T, cfg catalog.Config, rows int) *shop {
	s := &shop{library: open(t, cfg), round: 1, rows: rows}
	require.NoError(t, s.importSales())
	must(s.models.Save(s.ctx, s.Admin, "", model.Derived{Name: "copied", SQL: "SELECT batch, n FROM sales", Key: []string{"n"}}, catalog.SaveOptions{}))(t)
	must(s.managed.Declare(s.ctx, s.Admin, "", managed.Declaration{Name: "notes", Writers: []string{"ops"}, Columns: []managed.Column{{Name: "n", Type: "integer"}}}, catalog.SaveOptions{}))(t)
	_, err := s.releases.SaveDataset(s.ctx, s.Admin, "", release.Definition{Name: "shop", Members: []string{"sales", "copied", "notes"}})
	require.NoError(t, errors.Join(err, s.build(), s.addNote(), s.release(), s.recordDigests()))
	return s
}

func (s *shop) importAs(table string) error {
	csv := []byte("batch,n\n")
	for n := range s.rows {
		csv = fmt.Appendf(csv, "%d,%d\n", s.round, n)
	}
	return errOf(file.Import(s.ctx, s.Catalog, s.Admin, ref(table), strings.NewReader(string(csv)), file.Options{}))
}

func (s *shop) importSales() error { return s.importAs("sales") }
func (s *shop) newTable() string   { return "new_" + strconv.Itoa(s.round) }
func (s *shop) build() error       { return errOf(s.models.Build(s.ctx, s.Admin, ref("copied"))) }
func (s *shop) sweep() error       { return errOf(s.Sweep(s.ctx, s.Admin)) }

func (s *shop) addNote() error {
	s.noted = slices.Compact(append(s.noted, s.round))
	return errOf(s.managed.Add(s.ctx, s.Admin, ref("notes"), managed.Addition{Values: managed.Values{"n": s.round}, IdempotencyKey: strconv.Itoa(s.round)}))
}

// release is forced, since a round may leave the copy behind its input.
func (s *shop) release() error { return s.releaseWith(release.CreateOptions{Force: true}) }

func (s *shop) buildAndRelease() error { return s.releaseWith(release.CreateOptions{Build: true}) }

func (s *shop) releaseWith(opts release.CreateOptions) error {
	opts.Label = "r" + strconv.Itoa(s.round)
	err := errOf(s.releases.CreateWith(s.ctx, s.Admin, ref("shop"), opts))
	if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok && conflict.Field == "label" {
		return nil // That is how a caller learns that an attempt with no answer went through.
	}
	return err
}

func (s *shop) recordDigests() error {
	return errOf(s.releases.RecordDigests(s.ctx, s.Admin, ref("shop@latest")))
}

// ship reads the notes, which first ships them. It may fail, but not answer without the last.
func (s *shop) ship() error {
	counts, err := catalog.Select[int](s.ctx, s.Catalog, s.Admin, catalog.Query{SQL: "SELECT count(*) FROM notes"})
	if err == nil {
		require.Equal(s.t, []int{len(s.noted)}, counts)
	}
	return err
}

// planAndPromote gives two tables the round's rows together, one by its definition and the other by reading it.
func (s *shop) planAndPromote() error {
	plan, err := s.CreatePlan(s.ctx, s.Admin, catalog.PlanRequest{Definitions: []catalog.Definition{
		must(model.Derived{Name: "planned", SQL: fmt.Sprintf("SELECT %d AS batch, n FROM sales", s.round)}.Definition())(s.t),
		must(model.Derived{Name: "follower", SQL: "SELECT batch, n FROM planned"}.Definition())(s.t),
	}})
	if err != nil {
		return err
	}
	return errOf(s.Promote(s.ctx, s.Admin, "", plan.ID))
}

// promoted returns the round that both of those tables have, by the names that a reader uses.
func (s *shop) promoted(name func(string) string, query func(sql string) (warehouse.Reader, error)) int {
	if errors.Is(errOf(s.Table(s.ctx, s.Admin, ref("planned"))), catalog.ErrNotFound) {
		return 0
	}
	batch := s.batchIn(name("planned"), query)
	require.Equal(s.t, batch, s.batchIn(name("follower"), query), "both tables move together")
	return batch
}

// batchIn returns the round whose rows a table has, and requires that it has each of them once.
func (s *shop) batchIn(table string, query func(sql string) (warehouse.Reader, error)) int {
	s.t.Helper()
	rows := must(query("SELECT t.batch, count(*), count(DISTINCT t.n) FROM " + table + " AS t GROUP BY t.batch"))(s.t)
	found := catalogtest.Text(s.t, rows)
	require.Len(s.t, found, 1, table)
	batch, counts, _ := strings.Cut(found[0], "|")
	require.Equal(s.t, fmt.Sprintf("%d|%[1]d", s.rows), counts, table)
	return must(strconv.Atoi(batch))(s.t)
}

func (s *shop) current(sql string) (warehouse.Reader, error) {
	return s.Query(s.ctx, s.Admin, catalog.Query{SQL: sql})
}

// outside reads as an outside SQL tool does.
func (s *shop) outside(sql string) (warehouse.Reader, error) {
	return s.Config.Warehouse.Query(s.ctx, warehouse.Query{SQL: sql})
}

func (s *shop) stableName(table string) string {
	return s.Config.Warehouse.Qualify(warehouse.Name{Schema: catalog.DefaultSpace, Table: table})
}

// notesIn returns the last round that wrote a note, and requires one from each that tried before it.
func (s *shop) notesIn(table string, query func(sql string) (warehouse.Reader, error)) int {
	s.t.Helper()
	notes := must(warehouse.Collect[int](s.ctx, must(query("SELECT n FROM "+table+" ORDER BY n"))(s.t)))(s.t)
	require.Contains(s.t, [][]int{s.noted, s.noted[:len(s.noted)-1]}, notes)
	return notes[len(notes)-1]
}

func (s *shop) released() int {
	latest := must(s.releases.Release(s.ctx, s.Admin, ref("shop@latest")))(s.t)
	batch := s.batchIn("sales", func(sql string) (warehouse.Reader, error) {
		return s.releases.Query(s.ctx, s.Admin, "shop@latest", catalog.Query{SQL: sql})
	})
	require.Equal(s.t, "r"+strconv.Itoa(batch), latest.Label)
	return batch
}

func (s *shop) verify(name string) {
	s.t.Helper()
	checks := must(s.releases.Verify(s.ctx, s.Admin, ref(name)))(s.t)
	require.Len(s.t, checks, 3)
	for _, check := range checks {
		require.Equal(s.t, release.OK, check.Verdict, "%s: %+v", name, check)
	}
}

// work is one call that is tried under trouble.
type work struct {
	name        string
	prepare, do func(*shop) error
	// shown returns the last round that readers can see.
	shown func(*shop) int
	// stable is the same for an outside SQL tool.
	stable func(*shop) int
	// unseen work changes nothing for readers, who already see the round.
	unseen bool
	// certain work reads how a commit ended, so after one failed call an error means no change.
	certain bool
	// finished, if set, checks the effects of work that has succeeded.
	finished func(*shop)
}

func kindsOfWork() []work {
	batch := func(table string) func(*shop) int {
		return func(s *shop) int { return s.batchIn(table, s.current) }
	}
	stable := func(table string) func(*shop) int {
		return func(s *shop) int { return s.batchIn(s.stableName(table), s.outside) }
	}
	ifNew := func(shown func(string) func(*shop) int) func(*shop) int {
		return func(s *shop) int {
			if errors.Is(errOf(s.Table(s.ctx, s.Admin, ref(s.newTable()))), catalog.ErrNotFound) {
				return 0
			}
			return shown(s.newTable())(s)
		}
	}
	notes := func(s *shop) int { return s.notesIn("notes", s.current) }
	stableNotes := func(s *shop) int { return s.notesIn(s.stableName("notes"), s.outside) }
	return []work{
		{name: "first import", do: func(s *shop) error { return s.importAs(s.newTable()) }, shown: ifNew(batch), stable: ifNew(stable), certain: true},
		{name: "import", do: (*shop).importSales, shown: batch("sales"), stable: stable("sales"), certain: true},
		{name: "build", prepare: (*shop).importSales, do: (*shop).build, shown: batch("copied"), stable: stable("copied"), certain: true},
		{
			name: "plan and promotion", do: (*shop).planAndPromote,
			shown:  func(s *shop) int { return s.promoted(strings.Clone, s.current) },
			stable: func(s *shop) int { return s.promoted(s.stableName, s.outside) },
		},
		{name: "record write", do: (*shop).addNote, shown: notes, stable: stableNotes},
		{name: "shipping", prepare: (*shop).addNote, do: (*shop).ship, shown: notes, stable: stableNotes, unseen: true},
		{name: "release", prepare: (*shop).importSales, do: (*shop).release, shown: (*shop).released},
		{name: "release with build", prepare: (*shop).importSales, do: (*shop).buildAndRelease, shown: (*shop).released},
		{
			name: "digests", prepare: func(s *shop) error { return errors.Join(s.importSales(), s.release()) },
			do: (*shop).recordDigests, shown: (*shop).released, unseen: true,
			finished: func(s *shop) { s.verify("shop@latest") },
		},
		{
			name: "sweep", prepare: func(s *shop) error {
				defer s.Clock.Advance(pastRetention)
				return s.importSales()
			},
			do: (*shop).sweep, shown: batch("sales"), stable: stable("sales"), unseen: true,
			finished: func(s *shop) {
				versions := must(s.Versions(s.ctx, s.Admin, ref("sales"), catalog.Paging{}))(s.t).Items
				latest := must(s.releases.Release(s.ctx, s.Admin, ref("shop@latest")))(s.t)
				require.Len(s.t, versions, 1+latest.Number, "the current one, and one for each release")
			},
		},
	}
}

// try does one round of work under trouble, which calls do and returns its error. It then requires
// that nothing was lost, and that the work can be done again. Brief trouble fails one call only.
func (s *shop) try(w work, brief bool, trouble func(do func() error) error) {
	t := s.t
	s.round++
	previous := w.shown(s)
	if w.prepare != nil {
		require.NoError(t, w.prepare(s))
	}
	err := trouble(func() error { return w.do(s) })
	shown := w.shown(s)
	switch {
	case err == nil || w.unseen:
		require.Equal(t, s.round, shown, "what was acknowledged is there")
	case brief && w.certain:
		require.Equal(t, previous, shown, "nothing has changed after %v", err)
	default:
		require.Contains(t, []int{previous, s.round}, shown)
	}

	s.recover()
	require.Equal(t, shown, w.shown(s), "recovery changes nothing for readers")
	if w.stable != nil {
		require.Equal(t, shown, w.stable(s), "the stable name agrees")
	}
	if err != nil {
		require.NoError(t, w.do(s), "the second attempt")
		require.Equal(t, s.round, w.shown(s))
	}
	if w.finished != nil {
		w.finished(s)
	}
}

// recover lets the leases and plans run out and sweeps. It requires that no run or lease is left, and that the
// warehouse has just the tables that the catalog claims.
func (s *shop) recover() {
	t, db := s.t, enginetest.Parts(s.Catalog).Meta.DB
	must(db.Exec(s.ctx, "UPDATE vintage_leases SET expires_at = 1"))(t)
	must(db.Exec(s.ctx, "UPDATE vintage_plans SET expires_at = 1"))(t)
	require.NoError(t, s.sweep())
	require.Empty(t, must(store.Query[string](s.ctx, db, `SELECT 'run ' || state FROM vintage_runs WHERE state = 'running'
		UNION ALL SELECT 'lease' FROM vintage_leases UNION ALL SELECT 'hold' FROM vintage_holds`))(t))
	claimed := must(store.Query[string](s.ctx, db, "SELECT name FROM vintage_segments"))(t)
	var stored []string
	for _, o := range enginetest.Objects(t, s.Config.Warehouse, pairing.StorageSchema) {
		stored = append(stored, o.Name.Table)
	}
	slices.Sort(claimed)
	require.Equal(t, claimed, stored)
}
