package file_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/connectortest"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/warehouse"
)

// write takes pairs of a path and its content.
func write(t *testing.T, dir string, files ...string) {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
}

func openFolder(t *testing.T, allowed, url string) connector.Discoverer {
	driver, err := file.Kind(allowed).Open(connector.Settings{URL: url})
	require.NoError(t, err)
	return driver.(connector.Discoverer)
}

func discover(t *testing.T, d connector.Discoverer) (names []string, tables map[string]connector.SourceTable) {
	found, err := d.Discover(t.Context())
	require.NoError(t, err)
	tables = map[string]connector.SourceTable{}
	for _, table := range found {
		names, tables[table.String()] = append(names, table.String()), table
	}
	return names, tables
}

func ignore(string, string) {}

func TestAFolderIsAKindOfConnection(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "orders.csv", "id,name\n1,a\n2,b\n")
	connectortest.Basics(t, file.Kind(dir), connector.Settings{URL: dir})
}

func TestAFolderListsEachFileAndPart(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "orders.csv", "day\n03/04/2026\n", "2026/march.json", `[{"n":1}]`, "twin.csv", "n\n", "twin.tsv", "n\n", "broken.xlsx", "PK\x03\x04",
		"feed.zip", zipped(t, "stops.txt", "id\n1\n", "trips.txt", "id\n2\n"), "photo.png", "", "~$lock.xlsx", "", ".git/a.csv", "")
	d := openFolder(t, dir, "file://"+dir)
	names, tables := discover(t, d)
	require.ElementsMatch(t, []string{"orders", "2026.march", "twin.csv", "twin.tsv", "broken", "feed.stops", "feed.trips"}, names)

	rows, err := d.Read(t.Context(), connector.Read{Table: tables["feed.trips"], Warn: ignore})
	require.NoError(t, err)
	require.Equal(t, []string{"2"}, catalogtest.Text(t, rows))
	rows, err = d.Read(t.Context(), connector.Read{Table: tables["orders"], File: &warehouse.FileOptions{DateOrder: "mdy"}, Warn: ignore})
	require.NoError(t, err)
	require.Equal(t, []string{"2026-03-04"}, catalogtest.Text(t, rows))
	_, err = d.Read(t.Context(), connector.Read{Table: tables["broken"], Warn: ignore})
	require.ErrorContains(t, err, "broken.xlsx: the zip or workbook is damaged")
}

func TestASyncRefusesAUTF8FileUnderAnotherEncoding(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "windows.csv", "city\n\xa3\xf3d\x9f\n", "unicode.csv", "city\nŁódź\n")
	d := openFolder(t, dir, dir)
	_, tables := discover(t, d)
	polish := &warehouse.FileOptions{Encoding: "windows-1250"}
	rows, err := d.Read(t.Context(), connector.Read{Table: tables["windows"], File: polish, Warn: ignore})
	require.NoError(t, err)
	require.Equal(t, []string{"Łódź"}, catalogtest.Text(t, rows))
	_, err = d.Read(t.Context(), connector.Read{Table: tables["unicode"], File: polish, Warn: ignore})
	require.ErrorContains(t, err, "unicode.csv: the table's encoding is windows-1250, but this file looks like UTF-8")
}

func TestReadsCannotLeaveTheFolder(t *testing.T) {
	top := t.TempDir()
	allowed := filepath.Join(top, "allowed")
	write(t, top, "secret.csv", "n\n1\n", "allowed/other.csv", "n\n2\n", "allowed/team/own.csv", "n\n3\n", "allowed-not/a.csv", "n\n4\n")
	for link, target := range map[string]string{"team/out.csv": "../../secret.csv", "team/side.csv": "../other.csv", "team/in.csv": "own.csv", "team/up": top, "door": top} {
		require.NoError(t, os.Symlink(target, filepath.Join(allowed, link)))
	}
	for _, url := range []string{"", top, allowed + "-not", allowed + "/..", allowed + "/team/../../allowed-not"} {
		_, err := file.Kind(allowed, "").Open(connector.Settings{URL: url})
		require.ErrorIs(t, err, warehouse.ErrInvalid, url)
	}
	_, err := file.Kind().Open(connector.Settings{URL: allowed})
	require.ErrorContains(t, err, "the operator has not allowed this folder")
	_, err = openFolder(t, allowed, allowed+"/door").Discover(t.Context())
	require.ErrorContains(t, err, "escapes")

	d := openFolder(t, allowed, allowed+"/team")
	names, _ := discover(t, d)
	require.ElementsMatch(t, []string{"own", "in"}, names)
	for _, id := range []string{"out.csv", "side.csv", "up/secret.csv", "../other.csv", filepath.Join(top, "secret.csv")} {
		_, err := d.Read(t.Context(), connector.Read{Table: connector.SourceTable{ID: id}, Warn: ignore})
		require.ErrorContains(t, err, "escapes", id)
	}
}

func TestAFileThatIsWrittenToWhileItIsReadFails(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.csv", "n\n1\n2\n")
	d := openFolder(t, dir, dir)
	_, tables := discover(t, d)
	rows, err := d.Read(t.Context(), connector.Read{Table: tables["a"], Warn: ignore})
	require.NoError(t, err)
	write(t, dir, "a.csv", "n\n3\n4\n5\n")
	_, err = warehouse.ReadAll(t.Context(), rows)
	require.ErrorIs(t, err, warehouse.ErrUnavailable)
	require.ErrorContains(t, err, "changed while it was read")
}
