package connectortest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// Source is an empty SQL database, or schema, that [Run] may fill.
type Source struct {
	Kind     connector.Kind
	Settings connector.Settings
	// Exec runs one statement, on a session of the test's own.
	Exec func(sql string) error
	// Schema is that of a table which Exec, or a capture, names without one.
	Schema string
	// Integer, Text, Decimal and Date are the source's types, each able to hold NULL, for those
	// kinds. Text holds 40 characters of any script, and Decimal has two digits after the point.
	Integer, Text, Decimal, Date string
	// Engine ends a CREATE TABLE, in a source that needs that and so keeps no keys.
	Engine string
	// Refused are captures, in the source's own language, that it must not approve. They may name
	// the tables authors and books.
	Refused []string
}

type suite struct {
	Source
	driver         connector.Driver
	authors, books connector.SourceTable
}

// Run checks a kind whose source speaks SQL.
func Run(t *testing.T, source Source) {
	t.Helper()
	s := &suite{Source: source}
	s.fill(t)
	s.driver = Open(t, s.Kind, s.Settings)
	require.NoError(t, s.driver.Ping(t.Context()))
	s.authors, s.books = Find(t, s.driver, s.name("authors")), Find(t, s.driver, s.name("books"))
	t.Run("discovery", s.discovery)
	t.Run("reads", s.reads)
	t.Run("filters keep every row that passes", s.filters)
	if s.authors.Columns[1].Comparison != "" {
		t.Run("tests are answered", s.tests)
		t.Run("surveys are answered", s.surveys)
	}
	t.Run("approval", s.approval)
	t.Run("captures", s.captures)
	t.Run("a table that has gone", s.gone)
	if _, ok := s.driver.(connector.Snapshotter); ok {
		t.Run("a snapshot does not move", s.snapshot)
	}
}

func (s *suite) name(table string) connector.TableName {
	return connector.TableName{Schema: s.Schema, Name: table}
}

func (s *suite) reader() connector.TableReader { return s.driver.(connector.TableReader) }

func (s *suite) exec(t *testing.T, format string, args ...any) {
	t.Helper()
	require.NoError(t, s.Exec(fmt.Sprintf(format, args...)))
}

func (s *suite) fill(t *testing.T) {
	key, foreign := " NOT NULL PRIMARY KEY", ", FOREIGN KEY (author_id) REFERENCES authors (id)"
	if s.Engine != "" {
		key, foreign = "", ""
	}
	s.exec(t, "CREATE TABLE authors (id %s%s, name %s) %s", s.Integer, key, s.Text, s.Engine)
	s.exec(t, "CREATE TABLE books (id %[1]s%[2]s, author_id %[1]s, price %[3]s, published %[4]s%[5]s) %[6]s",
		s.Integer, key, s.Decimal, s.Date, foreign, s.Engine)
	s.exec(t, "INSERT INTO authors VALUES (1, 'ann'), (2, 'Ann'), (3, 'ann '), (4, 'O''Néil'), (5, ''), (6, NULL), (9007199254740995, 'Zed')")
	s.exec(t, "INSERT INTO books VALUES (1, 1, 9.50, '1955-04-02'), (2, 1, -0.01, '2024-06-03'), (3, NULL, NULL, NULL)")
}

func (s *suite) discovery(t *testing.T) {
	integer := warehouse.Type{Kind: warehouse.Integer}
	assert.Equal(t, warehouse.Schema{
		{Name: "id", Type: integer},
		{Name: "author_id", Type: integer},
		{Name: "price", Type: warehouse.Type{Kind: warehouse.Decimal, Scale: 2}},
		{Name: "published", Type: warehouse.Type{Kind: warehouse.Date}},
	}, connector.Schema(s.books.Columns))
	if s.Engine == "" {
		assert.Equal(t, []string{"id"}, s.books.Key)
		byAuthor := connector.ForeignKey{Columns: []string{"author_id"}, Table: s.name("authors"), References: []string{"id"}}
		assert.Equal(t, []connector.ForeignKey{byAuthor}, s.books.ForeignKeys)
	}
	s.exec(t, "CREATE VIEW dear_books AS SELECT id FROM books WHERE price > 1")
	assert.Equal(t, []string{"1"}, Read(t, s.reader(), Whole(Find(t, s.driver, s.name("dear_books")))))
}

func (s *suite) reads(t *testing.T) {
	authors := []string{"1|ann", "2|Ann", "3|ann ", "4|O'Néil", "5|", "6|NULL", "9007199254740995|Zed"}
	assert.Equal(t, authors, Read(t, s.reader(), Whole(s.authors)))
	assert.Equal(t, []string{"1|1|9.50|1955-04-02", "2|1|-0.01|2024-06-03", "3|NULL|NULL|NULL"}, Read(t, s.reader(), Whole(s.books)))
	checkTable(t, s.reader(), s.books)

	r := Whole(s.books)
	r.Columns = []connector.SourceColumn{s.books.Columns[3], s.books.Columns[0]}
	assert.Equal(t, []string{"1955-04-02|1", "2024-06-03|2", "NULL|3"}, Read(t, s.reader(), r))
	r.Limit = 2
	assert.Len(t, Read(t, s.reader(), r), 2, "the limit is pushed")
}

func (s *suite) filters(t *testing.T) {
	ids := func(table connector.SourceTable, column int, op, text string) []string {
		value, err := warehouse.Parse(table.Columns[column].Type, text)
		require.NoError(t, err)
		r := Whole(table)
		r.Columns, r.Filters = r.Columns[:1], []connector.Filter{{Column: table.Columns[column], Op: op, Value: value}}
		return Read(t, s.reader(), r)
	}
	assert.Equal(t, []string{"9007199254740995"}, ids(s.authors, 0, ">", "9007199254740994"), "a filter on an integer is pushed")
	assert.Subset(t, ids(s.authors, 1, "=", "ann"), []string{"1"})
	assert.Subset(t, ids(s.authors, 1, "=", "O'Néil"), []string{"4"})
	assert.Subset(t, ids(s.authors, 1, "<>", "ann"), []string{"2", "3", "4", "5"})
	assert.Subset(t, ids(s.authors, 1, "<", "ann"), []string{"2", "4", "5", "9007199254740995"})
	assert.Subset(t, ids(s.authors, 1, ">", "Zed"), []string{"1", "3"})
	assert.Subset(t, ids(s.authors, 1, "<>", `\' OR '?$1`), []string{"1", "2", "3", "4", "5"})
	assert.Subset(t, ids(s.books, 2, "<=", "-0.01"), []string{"2"})
	assert.Subset(t, ids(s.books, 3, ">=", "1955-04-02"), []string{"1", "2"})
	assert.Subset(t, ids(s.books, 3, "<", "9999-12-31"), []string{"1", "2"})
	assert.Subset(t, ids(s.books, 3, ">", "0001-01-01"), []string{"1", "2"})
}

// tests asks only what every collation agrees on.
func (s *suite) tests(t *testing.T) {
	r := Whole(s.authors)
	r.Tests = []connector.Test{{Column: r.Columns[1], Op: "=", Value: "O'Néil"}, {Column: r.Columns[1], Op: "<>", Value: `\' OR '?$1`}}
	rows := Read(t, s.reader(), r)
	assert.Len(t, rows, 7)
	assert.Subset(t, rows, []string{"1|ann|0|1", "4|O'Néil|1|1", "5||0|1", "6|NULL|0|0"})
	r.Tests[0].Narrows = true
	assert.Contains(t, Read(t, s.reader(), r), "4|O'Néil|1|1")
}

func (s *suite) approval(t *testing.T) {
	require.Implements(t, (*connector.Capturer)(nil), s.driver)
	capturer := s.driver.(connector.Capturer)
	authors, books := s.name("authors"), s.name("books")
	for query, want := range map[string][]connector.TableName{
		"SELECT id FROM books;":                                                      {books},
		"SELECT id FROM books -- not authors":                                        {books},
		"SELECT a.name FROM authors AS a JOIN books AS b ON b.author_id = a.id":      {authors, books},
		"SELECT id FROM books WHERE author_id IN (SELECT id FROM authors)":           {authors, books},
		"SELECT (SELECT max(id) FROM authors) AS most FROM books":                    {authors, books},
		"SELECT id FROM books UNION ALL SELECT id FROM authors":                      {authors, books},
		"WITH cheap AS (SELECT id FROM books WHERE price < 1) SELECT id FROM cheap ": {books},
	} {
		got, err := capturer.Approve(t.Context(), query)
		if assert.NoError(t, err, query) {
			assert.Subset(t, got, want, query)
			assert.Subset(t, want, got, query)
		}
	}
	for _, query := range append([]string{
		"", "SELEC 1", "DELETE FROM books", "UPDATE books SET price = 0", "INSERT INTO authors VALUES (7, 'x')", "DROP TABLE books",
		"SELECT 1; SELECT 2", "SELECT id FROM books; DELETE FROM books", "SELECT no_such_function(id) FROM books",
	}, s.Refused...) {
		_, err := capturer.Approve(t.Context(), query)
		assert.ErrorIs(t, err, warehouse.ErrInvalid, query)
	}
	assert.Len(t, Read(t, s.reader(), Whole(s.books)), 3, "approving runs nothing")
}

func (s *suite) captures(t *testing.T) {
	capturer := s.driver.(connector.Capturer)
	const join = "SELECT b.id AS id, a.name AS name, b.price AS price FROM books AS b JOIN authors AS a ON a.id = b.author_id; -- all"
	q := connector.Query{Text: join, Warn: func(string, string) {}}
	run := func() []string {
		rows, err := capturer.Capture(t.Context(), q)
		require.NoError(t, err)
		return Text(t, rows)
	}
	_, err := capturer.Approve(t.Context(), q.Text)
	require.NoError(t, err)
	q.Columns, err = capturer.Columns(t.Context(), q.Text)
	require.NoError(t, err)
	require.Equal(t, []string{"id", "name", "price"}, connector.Schema(q.Columns).Names())
	assert.Equal(t, []string{"1|ann|9.50", "2|ann|-0.01"}, run())

	q.Filters = []connector.Filter{{Column: q.Columns[0], Op: ">", Value: warehouse.IntValue(1)}}
	assert.Contains(t, run(), "2|ann|-0.01")
	q.Filters, q.Limit = nil, 1
	assert.NotEmpty(t, run())
}

func (s *suite) gone(t *testing.T) {
	s.exec(t, "CREATE TABLE brief (id %s) %s", s.Integer, s.Engine)
	r := Whole(Find(t, s.driver, s.name("brief")))
	s.exec(t, "DROP TABLE brief")
	lostColumn := Whole(s.books)
	lostColumn.Columns[1].Name = "lost"
	for _, r := range []connector.Read{r, lostColumn} {
		assert.ErrorIs(t, readError(t.Context(), s.reader(), r), warehouse.ErrNotFound)
	}
}

// snapshot needs a source that takes a write during a read: SQLite does in WAL mode.
func (s *suite) snapshot(t *testing.T) {
	snapshot, err := s.driver.(connector.Snapshotter).Snapshot(t.Context())
	require.NoError(t, err)
	assert.Len(t, Read(t, snapshot, Whole(s.authors)), 7)
	s.exec(t, "INSERT INTO books VALUES (4, 2, 1.00, NULL)")
	assert.Len(t, Read(t, snapshot, Whole(s.books)), 3)
	require.NoError(t, snapshot.Close())
	assert.Len(t, Read(t, s.reader(), Whole(s.books)), 4)
}
