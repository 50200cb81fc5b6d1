package main

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

var inspections = catalog.Ref{Name: "inspections"}

// inspector is one of many users, each of whom has access checked.
func inspector(n int) access.Principal {
	return access.Principal{ID: "inspector" + strconv.Itoa(n), Spaces: member.Spaces, Groups: []string{"field"}}
}

// inspection is a record's values, in the order of the columns.
func inspection(id int) (int, string, int, string) {
	return id, "stop " + strconv.Itoa(id%977), id % 9, []string{"open", "heated"}[id%2]
}

// declareInspections opens a new catalog that has the table, with a key.
func declareInspections(ctx context.Context, l *lab) (*managed.Tables, error) {
	cat, err := l.catalog(ctx)
	if err != nil {
		return nil, err
	}
	return declareInspectionsIn(ctx, cat)
}

func declareInspectionsIn(ctx context.Context, cat *catalog.Catalog) (*managed.Tables, error) {
	tables, err := managed.Open(ctx, cat)
	if err != nil {
		return nil, err
	}
	_, err = tables.Declare(ctx, admin, "", managed.Declaration{Name: inspections.Name, Writers: []string{"field"}, Columns: []managed.Column{
		{Name: "id", Type: "integer", Key: true}, {Name: "stop", Type: "string", Required: true},
		{Name: "benches", Type: "integer"}, {Name: "shelter", Type: "enum", Values: []string{"open", "heated"}},
	}}, catalog.SaveOptions{})
	return tables, err
}

func recordRows(records []managed.Record) []warehouse.Row {
	rows := make([]warehouse.Row, len(records))
	for i, record := range records {
		for _, cell := range record.Values {
			rows[i] = append(rows[i], cell.Value)
		}
	}
	return rows
}

// walkRecords shows visit the first count records, and returns the cursor after them.
func walkRecords(ctx context.Context, tables *managed.Tables, count int, visit func([]managed.Record)) (cursor string, err error) {
	const most = 1000
	for ; count > 0; count -= most {
		page, err := tables.Records(ctx, member, inspections, catalog.Paging{Cursor: cursor, Limit: min(count, most)})
		if err != nil {
			return "", err
		}
		visit(page.Items)
		cursor = page.NextCursor
	}
	return cursor, nil
}

// recordWrite adds the same rows to a managed table and to a bare SQLite file.
type recordWrite struct {
	count  int
	tables *managed.Tables
	bare   *sql.DB
}

func prepareRecordWrite(_ context.Context, l *lab) (trial, error) {
	w := &recordWrite{count: l.scaled(20_000)}
	return trial{reset: l.eachRound(w.open), work: w.add, baseline: w.insert, check: w.check}, nil
}

// open gives the bare file the journal and the durability of the catalog's.
func (w *recordWrite) open(ctx context.Context, l *lab) (err error) {
	if w.tables, err = declareInspections(ctx, l); err != nil {
		return err
	}
	db, err := catalogdb.SQLite(l.path("bare.sqlite"))
	if err != nil {
		return err
	}
	l.later(db.Close)
	w.bare = db.DB
	return execAll(ctx, w.bare, "CREATE TABLE inspections (id INTEGER PRIMARY KEY, stop TEXT NOT NULL, benches INTEGER, shelter TEXT)")
}

// add has each writer wait for one record's commit before it sends the next.
func (w *recordWrite) add(ctx context.Context) error {
	var last atomic.Int64
	writers, ctx := errgroup.WithContext(ctx)
	for n := range 32 {
		who := inspector(n)
		writers.Go(func() error {
			for next := int(last.Add(1)); next <= w.count; next = int(last.Add(1)) {
				id, stop, benches, shelter := inspection(next)
				values := managed.Values{"id": id, "stop": stop, "benches": benches, "shelter": shelter}
				if _, err := w.tables.Add(ctx, who, inspections, managed.Addition{Values: values}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return writers.Wait()
}

// insert is SQLite at its quickest: one connection, and one prepared statement that nothing can cancel.
func (w *recordWrite) insert(ctx context.Context) error {
	statement, err := w.bare.PrepareContext(ctx, "INSERT INTO inspections VALUES (?, ?, ?, ?)")
	if err != nil {
		return err
	}
	defer statement.Close()
	uncancelled := context.WithoutCancel(ctx)
	return repeat(w.count, func(i int) error {
		id, stop, benches, shelter := inspection(i + 1)
		_, err := statement.ExecContext(uncancelled, id, stop, benches, shelter)
		return cmp.Or(err, ctx.Err())
	})
}

func (w *recordWrite) check(ctx context.Context) error {
	var got []warehouse.Row
	more, err := walkRecords(ctx, w.tables, w.count, func(page []managed.Record) { got = append(got, recordRows(page)...) })
	if err != nil || more != "" {
		return cmp.Or(err, errors.New("there are more records than were added"))
	}
	slices.SortFunc(got, func(a, b warehouse.Row) int { return cmp.Compare(a[0].Int(), b[0].Int()) })
	want, err := readBare(ctx, w.bare, "SELECT * FROM inspections ORDER BY id")
	if err != nil {
		return err
	}
	return sameResult(got, want)
}

// lastPage is a table in a catalog of its own, and the cursor of its last records.
type lastPage struct {
	tables *managed.Tables
	paging catalog.Paging
	read   catalog.Page[managed.Record]
}

func prepareRecordPage(ctx context.Context, l *lab) (trial, error) {
	size := min(100, l.scaled(100_000))
	large, err := newLastPage(ctx, l, l.scaled(1_000_000), size)
	if err != nil {
		return trial{}, err
	}
	small, err := newLastPage(ctx, l, l.scaled(100_000), size)
	// One read is too short to time.
	repeated := func(p *lastPage) func(context.Context) error {
		return func(ctx context.Context) error {
			return repeat(l.scaled(500), func(int) (err error) {
				p.read, err = p.tables.Records(ctx, member, inspections, p.paging)
				return err
			})
		}
	}
	return trial{work: repeated(large), baseline: repeated(small), check: func(context.Context) error {
		if len(large.read.Items) != size || large.read.NextCursor != "" || small.read.NextCursor != "" {
			return errors.New("a page that was read is not the whole last one")
		}
		return sameValues(recordRows(large.read.Items), recordRows(small.read.Items))
	}}, err
}

// newLastPage imports ids that count down, so that tables of any size end in the same values.
func newLastPage(ctx context.Context, l *lab, count, size int) (*lastPage, error) {
	const importRows = 100_000
	tables, err := declareInspections(ctx, l)
	if err != nil {
		return nil, err
	}
	for next := count; next > 0; {
		file := bytes.NewBufferString("id,stop,benches,shelter\n")
		for end := max(0, next-importRows); next > end; next-- {
			id, stop, benches, shelter := inspection(next)
			fmt.Fprintf(file, "%d,%s,%d,%s\n", id, stop, benches, shelter)
		}
		if _, err := tables.Import(ctx, inspector(0), inspections, file, managed.ImportOptions{Name: "inspections.csv"}); err != nil {
			return nil, err
		}
	}
	cursor, err := walkRecords(ctx, tables, count-size, func([]managed.Record) {})
	return &lastPage{tables: tables, paging: catalog.Paging{Cursor: cursor, Limit: size}}, err
}

// prepareRecordHistory queries records that have had 20 revisions each, and the same records with one.
func prepareRecordHistory(ctx context.Context, l *lab) (trial, error) {
	revised, err := reviseRecords(ctx, l, 20)
	if err != nil {
		return trial{}, err
	}
	fresh, err := reviseRecords(ctx, l, 1)
	const query = "SELECT shelter, sum(benches), count(DISTINCT stop) FROM inspections GROUP BY shelter ORDER BY shelter"
	return compareQueries(revised, query, fresh, query), err
}

// reviseRecords ends with the same values, however many revisions there are.
func reviseRecords(ctx context.Context, l *lab, revisions int) (*catalog.Catalog, error) {
	cat, err := l.catalog(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := declareInspectionsIn(ctx, cat)
	for ; revisions > 0 && err == nil; revisions-- {
		file := bytes.NewBufferString("id,stop,benches,shelter\n")
		for n := range l.scaled(20_000) {
			id, stop, benches, shelter := inspection(n)
			fmt.Fprintf(file, "%d,%s,%d,%s\n", id, stop, benches+revisions, shelter)
		}
		_, err = tables.Import(ctx, inspector(0), inspections, file, managed.ImportOptions{Name: "inspections.csv"})
	}
	return cat, err
}
