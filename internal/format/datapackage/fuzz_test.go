package datapackage_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage"
)

// FuzzForeign holds that another tool's package is refused for a reason, or that every row which passed its checks is read.
func FuzzForeign(f *testing.F) {
	f.Add(`{"path": "t.csv", `+twoFields+`, "dialect": {"delimiter": "::", "escapeChar": "\\", "commentChar": "#", "nullSequence": "-"}}`,
		"#\nn::s\n1::\"a\\\"\"\n-::b\\::\n")
	f.Add(`{"path": ["t.csv", "t.csv"], "encoding": "latin1", "dialect": {"headerRows": [1, 2], "commentRows": [3]}}`,
		"a,\nx,y\n!\n1,\xe9\n")
	f.Add(`{"path": "t.csv", "schema": {"primaryKey": "n", "missingValues": ["?"], "fieldsMatch": "equal", "fields": [
		{"name": "n", "type": "number", "decimalChar": ",", "groupChar": ".", "bareNumber": false, "constraints": {"minimum": 1}},
		{"name": "t", "type": "datetime", "format": "%d/%m/%Y %H:%M%z"}, {"name": "b", "type": "boolean", "trueValues": ["ja"]},
		{"name": "s", "constraints": {"pattern": "a+", "enum": ["aa"], "required": true}}]}}`,
		"n;t;b;s\n€1.234,5;29/02/2024 01:02+0100;ja;aa\n")
	f.Add(`{"path": "t.csv", "format": "json", "dialect": {"property": "rows"}, `+twoFields+`}`, `{"rows": [{"n": 1, "s": [null]}]}`)
	f.Add(`{"name": "inline", "data": [["n", "s"], [1, "a"]], "schema": "t.csv"}`,
		`{"fields": [{"name": "n", "type": "year"}, {"name": "s"}]}`)
	f.Add(`{"path": "../t.csv"}, {"path": "t.csv", "bytes": 1, "hash": "sha256:00"}`, "n\n1\n")
	f.Fuzz(func(t *testing.T, resources, content string) {
		files := foreign(resources, "t.csv", content)
		if _, err := datapackage.Open(files); err == nil {
			return // It is an export of Vintage's own.
		}
		_, err := firstTable(t, files)
		require.True(t, err == nil || fault.Refused(err), err)
	})
}
