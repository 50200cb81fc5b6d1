package datapackage_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	columns = warehouse.Schema{
		{Name: "id", Type: warehouse.Type{Kind: warehouse.Integer}},
		{Name: "city", Label: "City", Type: warehouse.Type{Kind: warehouse.String}},
	}
	cities = []warehouse.Row{
		{warehouse.IntValue(1), warehouse.StringValue("Łódź,\r\n\"")},
		{warehouse.IntValue(2), warehouse.StringValue("")},
		{warehouse.IntValue(3), {}},
	}
)

// export returns a function that writes a package of one table.
func export(t *testing.T, format string, key ...string) func(datapackage.Sink) error {
	return func(sink datapackage.Sink) error {
		r := datapackage.Resource{Name: "cities", Digest: "sha256:" + strings.Repeat("0", 64), Schema: datapackage.NewSchema(columns, key)}
		if err := r.Write(t.Context(), sink, format, warehouse.FromRows(columns, cities...)); err != nil {
			return err
		}
		return datapackage.Descriptor{Name: "places", Resources: []datapackage.Resource{r}}.Write(sink)
	}
}

// exported returns the files of a package in CSV.
func exported(t *testing.T, key ...string) fstest.MapFS {
	dir, files := t.TempDir(), fstest.MapFS{}
	require.NoError(t, datapackage.ToFolder(dir, export(t, datapackage.CSV, key...)))
	for _, name := range []string{"cities.csv", datapackage.DescriptorName} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		files[name] = &fstest.MapFile{Data: data}
	}
	return files
}

func readRows(t *testing.T, files fs.FS) (rows []warehouse.Row, _ error) {
	p, err := datapackage.Open(files)
	if err != nil {
		return nil, err
	}
	reader, err := p.Rows(p.Resources[0])
	if err != nil {
		return nil, err
	}
	for row, err := range warehouse.All(t.Context(), reader) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func TestAPackageGivesBackItsRows(t *testing.T) {
	for _, format := range []string{datapackage.CSV, datapackage.Parquet} {
		dir := t.TempDir()
		require.NoError(t, datapackage.ToFolder(dir, export(t, format, "id")))
		var zipped bytes.Buffer
		require.NoError(t, datapackage.ToZip(&zipped, time.Time{}, export(t, format, "id")))
		unzipped, err := datapackage.Unzip(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
		require.NoError(t, err)
		for _, files := range []fs.FS{os.DirFS(dir), unzipped} {
			rows, err := readRows(t, files)
			require.NoError(t, err)
			require.Equal(t, cities, rows, format)
		}
	}
}

func TestTheDescriptorStatesWhatAValidatorChecks(t *testing.T) {
	files := exported(t, "id")
	p, err := datapackage.Open(files)
	require.NoError(t, err)
	r, content := p.Resources[0], files["cities.csv"].Data
	require.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256(content)), r.Hash)
	require.Len(t, content, int(r.Bytes))
	require.Equal(t, columns, r.Schema.Columns())
	require.Equal(t, []string{"id"}, r.Schema.PrimaryKey)

	p, err = datapackage.Open(exported(t, "city"))
	require.NoError(t, err)
	require.Empty(t, p.Resources[0].Schema.PrimaryKey, "the standard forbids a blank in a primary key")
	require.Equal(t, [][]string{{"city"}}, p.Resources[0].Schema.UniqueKeys)
}

func TestADescriptorMayHaveAByteOrderMark(t *testing.T) {
	files := exported(t)
	descriptor := files[datapackage.DescriptorName]
	descriptor.Data = append([]byte("\uFEFF"), descriptor.Data...)
	rows, err := readRows(t, files)
	require.NoError(t, err)
	require.Equal(t, cities, rows)
}

func TestAnAlteredPackageIsRefused(t *testing.T) {
	const descriptor = datapackage.DescriptorName
	for _, c := range []struct{ file, from, to, want string }{
		{descriptor, `"cities.csv"`, `"../cities.csv"`, "path: must be cities.csv"},
		{descriptor, `"cities"`, `"Cities"`, "is not the name of a table"},
		{descriptor, "vintage:digest", "digest", "Vintage did not export this"},
		{descriptor, "vintage:type", "other", "each needs a vintage:type"},
		{descriptor, `"name": "city"`, `"name": "id"`, "the names must differ"},
		{descriptor, "places", "pla\xe7es", "line 3 is not UTF-8"},
		{"cities.csv", "id,city", "city,id", "cities.csv: line 1: the header is not id,city"},
		{"cities.csv", "3,", "x,", "cities.csv: line 5: column id"},
	} {
		files := exported(t)
		files[c.file].Data = bytes.Replace(files[c.file].Data, []byte(c.from), []byte(c.to), 1)
		_, err := readRows(t, files)
		require.ErrorIs(t, err, fault.ErrInvalid, c.want)
		require.ErrorContains(t, err, c.want)
	}
}

func TestAFailedExportLeavesNoPackage(t *testing.T) {
	failure := errors.New("the rows are gone")
	failing := func(sink datapackage.Sink) error { return errors.Join(export(t, datapackage.CSV)(sink), failure) }
	dir := filepath.Join(t.TempDir(), "out")
	require.ErrorIs(t, datapackage.ToFolder(dir, failing), failure)
	require.NoDirExists(t, dir)

	var zipped bytes.Buffer
	require.ErrorIs(t, datapackage.ToZip(&zipped, time.Time{}, failing), failure)
	_, err := datapackage.Unzip(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
	require.ErrorIs(t, err, fault.ErrInvalid)
}

func TestAnExportReplacesNoFile(t *testing.T) {
	dir := t.TempDir()
	own := filepath.Join(dir, "cities.csv")
	require.NoError(t, os.WriteFile(own, []byte("mine"), 0o600))
	require.ErrorIs(t, datapackage.ToFolder(dir, export(t, datapackage.CSV)), fault.ErrConflict)
	content, err := os.ReadFile(own)
	require.NoError(t, err)
	require.Equal(t, "mine", string(content))
}
