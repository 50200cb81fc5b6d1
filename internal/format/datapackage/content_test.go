package datapackage_test

import (
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

func TestWhereRowsComeFrom(t *testing.T) {
	const rows, want = "n,s\n1,é\n", twoTypes + "1|é"
	var packed, columnar bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(rows))
	require.NoError(t, errors.Join(err, packer.Close()))
	stored := warehouse.Schema{
		{Name: "n", Type: warehouse.Type{Kind: warehouse.Float}}, {Name: "s", Type: warehouse.Type{Kind: warehouse.Bytes}},
	}
	row := warehouse.Row{warehouse.FloatValue(1), warehouse.BytesValue([]byte("é"))}
	require.NoError(t, tabular.WriteParquet(t.Context(), &columnar, warehouse.FromRows(stored, row)))
	files := []string{
		"data/deep/t.csv", rows, "more.csv", "2,b\n", "again.csv", "n,s\n3,c", "turned.csv", "s,n\n4,5\n", "t.csv.gz", packed.String(),
		"latin.csv", "n,s\n1,\xe9\n", "wide.csv", "\xff\xfen\x00,\x00s\x00\n\x001\x00,\x00\xe9\x00", "t.tsv", "n\ts\n1\té\n",
		"t.json", `{"about": {}, "rows": [{"s": "é", "n": 1}]}`, "t.jsonl", `{"n": 1, "s": "é"}` + "\n", "cut.json", `[{"n": 1}`,
		"t.parquet", columnar.String(),
	}
	const path = `"path": "data/deep/t.csv"`
	for resource, want := range map[string]string{
		`"path": "./data/deep/t.csv"`: want, `"path": "t.csv.gz"`: want, `"path": "t.tsv"`: want, `"path": "t.jsonl"`: want,
		`"path": "t.parquet"`: want, `"path": "wide.csv", "encoding": "utf-16"`: want,
		`"path": "latin.csv", "encoding": "ISO-8859-1"`:     want,
		`"path": "t.json", "dialect": {"property": "rows"}`: want,
		`"data": [["n", "s"], [1.0, "é"]]`:                  want,
		`"data": "n,s\n1,é", "format": "csv"`:               want,
		`"data": [{"n": "1"}, {"s": 2.50, "n": null}]`:      twoTypes + "1|NULL / NULL|2.50",
		`"data": []`: strings.TrimSuffix(twoTypes, " / "),
		`"path": ["data/deep/t.csv", "more.csv", "again.csv"]`:                               want + " / 2|b / 3|c",
		path + fmt.Sprintf(`, "hash": "%x"`, md5.Sum([]byte(rows))):                          want,
		path + fmt.Sprintf(`, "bytes": 9, "hash": "sha256:%X"`, sha256.Sum256([]byte(rows))): want,

		path + `, "bytes": 8`:                       "!data/deep/t.csv has 9 bytes, and the descriptor says 8",
		path + `, "hash": "sha1:00"`:                "!has the sha1 hash",
		path + `, "hash": "crc:00"`:                 `!the hash "crc" cannot be checked`,
		path + `, "encoding": "cp1252"`:             "!this looks like UTF-8",
		path + `, "encoding": "runes"`:              `!encoding: "runes" is not an encoding`,
		`"path": ["data/deep/t.csv", "turned.csv"]`: "!turned.csv: the header is not that of data/deep/t.csv",
		`"path": "t.json"`:                          "!is not a list of rows",
		`"path": "cut.json"`:                        "!the JSON is not valid",
		`"path": "t.xls"`:                           `!"xls" cannot be read`,
		`"path": "none.csv"`:                        "!none.csv: file does not exist",
		`"data": [{"n": 1}, {"n": 1.5}]`:            `!the data of t: row 2: column n: "1.5" is not a valid integer`,
		`"data": [{"n": 1, "x": 2}]`:                `!"x" is no field`,
		`"data": [{"n": 1, "n": 2}]`:                `!has the key "n" twice`,
		`"data": [{"n": 1}, [2, "b"]]`:              "!all lists or all objects",
	} {
		expect(t, foreign(`{"name": "t", `+resource+`, `+twoFields+`}`, files...), want)
	}
}

func TestASheetIsReadByItsSchema(t *testing.T) {
	book := excelize.NewFile()
	_, err := book.NewSheet("Second")
	require.NoError(t, err)
	require.NoError(t, book.SetSheetRow("Sheet1", "A1", &[]any{"day", "n"}))
	require.NoError(t, book.SetSheetRow("Sheet1", "A2", &[]any{"03/04/2026", 1.234}))
	require.NoError(t, book.SetSheetRow("Second", "A1", &[]any{"day", "n"}))
	require.NoError(t, book.SetSheetRow("Second", "A2", &[]any{"03/04/2026", "1.234,5"}))
	require.NoError(t, book.SetSheetRow("Second", "A3", &[]any{time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), 2.5}))
	content, err := book.WriteToBuffer()
	require.NoError(t, err)
	const resource = `{"path": "t.xlsx", "dialect": %s, "schema": {"fields": [
		{"name": "day", "type": "date", "format": "%%d/%%m/%%Y"}, {"name": "n", "type": "number", "decimalChar": ",", "groupChar": "."}]}}`
	const second = "day date, n decimal(38,1) / 2026-04-03|1234.5 / 2026-03-04|2.5"
	for dialect, want := range map[string]string{
		`{"sheetNumber": 2}`: second, `{"excel": {"sheet": "Second"}}`: second, `{}`: `!"1.234" could be 1.234, or by its field 1234`,
	} {
		expect(t, foreign(fmt.Sprintf(resource, dialect), "t.xlsx", content.String()), want)
	}
}

func TestAResourceWithNoSchemaIsInferred(t *testing.T) {
	const want = "Code string, n decimal(38,1) / 007|1.5 / 008|NULL"
	files := []string{
		"t.csv", "Code;n\n007;1,5\n008;\n", "odd.csv", "#\nCode;n\n'007';1,5\n008;\\N\n", "a.csv", "Code,n\n007,1.5\n", "b.csv", "008,\n",
		"t.json", `[{"Code": "007", "n": 1.5}, {"Code": "008"}]`, "days.csv", "day\n03/04/2026\n",
	}
	for resource, want := range map[string]string{
		`"path": "t.csv"`: want, `"path": "t.json"`: want, `"path": ["a.csv", "b.csv"]`: want,
		`"path": "odd.csv", "dialect": {"commentChar": "#", "quoteChar": "'", "nullSequence": "\\N"}`: want,
		`"data": [["Code", "n"], ["007", 1.5], ["008", null]]`:                                        want,
		`"path": "b.csv", "dialect": {"header": false, "delimiter": ";"}`:                             "column_1 string / 008,",
		`"path": "days.csv"`: "!give the resource a schema",
	} {
		expect(t, foreign(`{`+resource+`}`, files...), want)
	}
}
