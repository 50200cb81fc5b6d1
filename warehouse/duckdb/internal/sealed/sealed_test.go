package sealed

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	tableName = warehouse.Name{Schema: "s", Table: "t"}
	oneColumn = warehouse.Schema{{Name: "text", Type: warehouse.Type{Kind: warehouse.String}}}
)

func newKey(t *testing.T) *crypt.Key {
	key, err := crypt.Generate()
	require.NoError(t, err)
	return key
}

func newFolder(t *testing.T) *Folder {
	f, tables, err := Open(filepath.Join(t.TempDir(), "warehouse"), newKey(t))
	require.NoError(t, err)
	require.Empty(t, tables)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

func reopen(t *testing.T, f *Folder) []*Table {
	require.NoError(t, f.Close())
	again, tables, err := Open(f.path, f.key)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, again.Close()) })
	return tables
}

func rowsOf(texts ...string) warehouse.Reader {
	rows := make([]warehouse.Row, len(texts))
	for i, text := range texts {
		rows[i] = warehouse.Row{warehouse.StringValue(text)}
	}
	return warehouse.FromRows(oneColumn, rows...)
}

func read(t *testing.T, table *Table, p *Position) ([]string, error) {
	rows, err := table.Read(p)
	if err != nil {
		return nil, err
	}
	return warehouse.Collect[string](t.Context(), rows)
}

func requireRows(t *testing.T, table *Table, p *Position, want ...string) {
	t.Helper()
	got, err := read(t, table, p)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

// incompressible returns text that fills a file.
func incompressible() string {
	noise := make([]byte, 2*fullFile)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	return hex.EncodeToString(noise)
}

func TestEveryKindOfValueIsReadBackExactly(t *testing.T) {
	var schema warehouse.Schema
	rows := make([]warehouse.Row, 3)
	for _, c := range [][3]string{
		{"boolean", "true", "false"},
		{"integer", "-9223372036854775808", "9223372036854775807"},
		{"decimal(38,2)", "-999999999999999999999999999999999999.99", "0.10"},
		{"float", "-0", "NaN"},
		{"string", "", "Łódź\x00"},
		{"bytes", "", "/wA="},
		{"date", "0001-01-01", "9999-12-31"},
		{"timestamp", "1969-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z"},
	} {
		columnType, err := warehouse.ParseType(c[0])
		require.NoError(t, err)
		schema = append(schema, warehouse.Column{Name: columnType.Kind.String(), Type: columnType})
		for i, text := range c[1:] {
			v, err := warehouse.Parse(columnType, text)
			require.NoError(t, err)
			rows[i] = append(rows[i], v)
		}
	}
	rows[2] = make(warehouse.Row, len(schema)) // All NULL.

	f, name := newFolder(t), warehouse.Name{Schema: "a.b", Table: "../é"}
	require.NoError(t, f.Table(name).Create(t.Context(), warehouse.FromRows(schema, rows...)))
	tables := reopen(t, f)
	require.Len(t, tables, 1)
	require.Equal(t, name, tables[0].Name)
	reader, err := tables[0].Read(&Position{})
	require.NoError(t, err)
	require.Equal(t, schema, reader.Schema())
	got, err := warehouse.ReadAll(t.Context(), reader)
	require.NoError(t, err)
	require.Equal(t, rows, got)
}

func TestAReadGoesOnFromItsPosition(t *testing.T) {
	f := newFolder(t)
	table, large := f.Table(tableName), incompressible()
	require.NoError(t, table.Create(t.Context(), rowsOf("a")))
	var p Position
	requireRows(t, table, &p, "a")
	// Rows join a small file, and start another after a full one.
	for _, step := range []struct {
		text  string
		files int64
	}{{"b", 1}, {large, 1}, {"c", 2}, {"d", 2}} {
		require.False(t, table.Grew(p))
		require.NoError(t, table.Append(t.Context(), rowsOf(step.text)))
		require.True(t, table.Grew(p))
		require.Equal(t, step.files, table.files.Load())
		requireRows(t, table, &p, step.text)
	}
	end, err := table.End()
	require.NoError(t, err)
	require.Equal(t, p, end)

	table = reopen(t, f)[0]
	requireRows(t, table, &Position{}, "a", "b", large, "c", "d")
	require.NoError(t, table.Drop())
	require.Empty(t, reopen(t, table.folder))
	require.ErrorContains(t, table.Append(t.Context(), rowsOf("e")), "does not exist")
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	f, broken := newFolder(t), errors.New("the source broke")
	failing := func() warehouse.Reader {
		sent := 0
		return warehouse.NewReader(oneColumn, func() (warehouse.Row, error) {
			sent++
			if sent > 5000 { // More than one batch.
				return nil, broken
			}
			return warehouse.Row{warehouse.StringValue("lost")}, nil
		}, nil)
	}
	table := f.Table(tableName)
	require.ErrorIs(t, table.Create(t.Context(), failing()), broken)
	require.False(t, table.Exists())
	require.NoError(t, table.Create(t.Context(), rowsOf("a")))
	require.ErrorIs(t, table.Append(t.Context(), failing()), broken)
	integers := warehouse.Schema{{Name: "text", Type: warehouse.Type{Kind: warehouse.Integer}}}
	require.ErrorContains(t, table.Append(t.Context(), warehouse.FromRows(integers)), "do not have the columns of s.t")

	leftByACrash := filepath.Join(f.path, table.fileName(1)+partial)
	require.NoError(t, os.WriteFile(leftByACrash, []byte("half"), 0o600))
	requireRows(t, reopen(t, f)[0], &Position{}, "a")
	require.NoFileExists(t, leftByACrash)
}

func TestDamageIsAnErrorAndNeverFewerRows(t *testing.T) {
	f := newFolder(t)
	table := f.Table(tableName)
	require.NoError(t, table.Create(t.Context(), rowsOf("a secret", incompressible())))
	require.NoError(t, table.Append(t.Context(), rowsOf("b")))
	path := filepath.Join(f.path, table.fileName(0))
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	require.False(t, bytes.Contains(whole, []byte("a secret")) || bytes.Contains(whole, []byte("columns")))
	second, err := os.ReadFile(filepath.Join(f.path, table.fileName(1)))
	require.NoError(t, err)
	flipped := bytes.Clone(whole)
	flipped[len(whole)/2] ^= 1

	for damage, content := range map[string][]byte{
		"a flipped bit": flipped, "cut short": whole[:len(whole)/2], "empty": {}, "another file's content": second, "missing": nil,
	} {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		if content == nil {
			require.NoError(t, os.Remove(path))
		}
		_, err := read(t, table, &Position{})
		assert.ErrorContains(t, err, "s.t.0.age is damaged", damage)
	}
}

func TestOpenRefuses(t *testing.T) {
	held, closed, newer := newFolder(t), newFolder(t), newFolder(t)
	require.NoError(t, newer.write(manifestName, func(w io.Writer) error { return json.NewEncoder(w).Encode(manifest{format + 1}) }))
	require.NoError(t, errors.Join(closed.Close(), newer.Close()))
	plain := filepath.Join(t.TempDir(), "plain.duckdb")
	require.NoError(t, os.WriteFile(plain, nil, 0o600))

	for _, c := range []struct {
		path string
		key  *crypt.Key
		kind error
		want string
	}{
		{held.path, held.key, ErrLocked, "locked"},
		{closed.path, newKey(t), fault.ErrConflict, "give that one"},
		{newer.path, newer.key, fault.ErrConflict, "written by a newer Vintage"},
		{plain, held.key, fault.ErrConflict, "made without a key"},
		{filepath.Dir(plain), held.key, fault.ErrConflict, "has other files"},
	} {
		_, _, err := Open(c.path, c.key)
		require.ErrorIs(t, err, c.kind, c.want)
		require.ErrorContains(t, err, c.want)
	}
	require.Empty(t, reopen(t, closed), "a wrong key leaves the folder unlocked and whole")
}
