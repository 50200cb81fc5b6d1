package tabular_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/vintage-data/vintage/warehouse"
)

const (
	firstObject  = `{"code":"0171","name":"Zo\u00eb","amount":1234.5,"day":"2026-03-25","paid":true}`
	secondObject = `{"paid": false, "day": "2026-03-04", "amount": -9.9e-1, "code": "007"}`
)

func TestJSONInEachShape(t *testing.T) {
	array := "[\r\n  " + firstObject + ",\r\n  " + secondObject + "\r\n]\r\n"
	for _, content := range []string{
		array, "\uFEFF" + array, gzipped(t, array), encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), array),
		firstObject + "\n\n" + secondObject, zipped(t, "rows.jsonl.gz", gzipped(t, firstObject+secondObject)),
	} {
		mustRead(t, "", content, options{}).is(t, result{cleanColumns, cleanRows, "exponents"})
	}
}

func TestJSONValues(t *testing.T) {
	for content, want := range map[string]result{
		`[{"a":9007199254740995},{},{"b":""}]`:    {"a integer, b string", "9007199254740995,\n,\n,\"\"\n", ""},
		`{"a":[1, {"b": "]\""}],"c":{"d": 1.10}}`: {"a string, c string", `"[1,{""b"":""]\""""}]","{""d"":1.10}"` + "\n", ""},
		`[{"zip":"12345"}]`:                       {"zip string", "12345\n", "stores its numbers as text"},
		`[{"price":"0.99"}]`:                      {"price decimal(38,2)", "0.99\n", "that the file stores as text"},
		`[{"a":1.234},{"a":"x"}]`:                 {"a string", "1.234\nx\n", "among its numbers"},
		`{"data":[{"a":1}]}`:                      {"a integer", "1\n", `read the rows of the list in "data"`},
	} {
		mustRead(t, "", content, options{}).is(t, want)
	}
}

func TestRowsInsideAJSONObject(t *testing.T) {
	const page = `{"count":2,"items":[{"a":1},{"a":2}]}`
	_, err := read(t, "", page, options{}, nil)
	require.ErrorContains(t, err, "set sheet (--sheet items); for one row, set types (--type items=string)")
	mustRead(t, "", page, options{Sheet: "items"}).is(t, result{"a integer", "1\n2\n", `the list in "items"`})

	oneRow := result{"count integer, items string", `2,"[{""a"":1},{""a"":2}]"` + "\n", ""}
	mustRead(t, "", page, options{Types: types(t, "items", "string")}).is(t, oneRow)
	mustRead(t, "a.jsonl", page, options{}).is(t, oneRow)
	got, err := read(t, "", page, options{}, warehouse.Schema{{Name: "items", Type: typeNamed(t, "string")}})
	require.NoError(t, err)
	got.is(t, oneRow)
}

func TestJSONKeepsTheColumnsOfTheTableBefore(t *testing.T) {
	previous := warehouse.Schema{{Name: "a", Type: typeNamed(t, "integer")}, {Name: "b", Type: typeNamed(t, "string")}}
	for content, rows := range map[string]string{`[{"b":"x","a":1}]`: "1,x\n", `[]`: ""} {
		got, err := read(t, "", content, options{}, previous)
		require.NoError(t, err)
		got.is(t, result{"a integer, b string", rows, ""})
	}
}

func TestJSONAcrossBlocks(t *testing.T) {
	content := "[" + strings.Repeat(`{"a":"\\\"}"},`+"\r\n", 40_000)
	require.Equal(t, strings.Repeat(`"\""}"`+"\n", 40_000)+"\n", mustRead(t, "", content+"{}]", options{}).rows)
	_, err := read(t, "", content+`{"a":}]`, options{}, nil)
	require.ErrorContains(t, err, "line 40001: this is not valid JSON")
}

func TestBrokenJSONIsRefusedWithItsLine(t *testing.T) {
	for content, message := range map[string]string{
		" ":                              "the file is empty",
		"[]":                             "its columns are unknown",
		"[{\"a\":1},\n{\"a\":2}":         "line 2: the array is never closed",
		"[{\"a\":1},\n{\"a\":":           "line 2: this is not valid JSON",
		"[{\"a\":1}\n{\"a\":2}]":         "line 2: a comma is missing",
		"[{\"a\":1},\n]":                 "line 2: a comma follows the last object",
		"[{\"a\":1}]\n[{\"a\":2}]":       "line 2: text follows the end of the array",
		"{\"a\":1}\n{\"a\":\nNaN}":       "line 3: this is not valid JSON",
		"{\"a\":\"x}\n{\"a\":1}":         "line 1: this is not valid JSON",
		"{\"a\":1}\n{\"a\":1,\"a\":2}":   `line 2: an object has the key "a" twice`,
		"{\"a\":1}\n{\"a\":\"\\ud83d\"}": "half of a character's escape",
		"[[1,2]]":                        "line 1: each row must be a JSON object",
		"// rows\n[]":                    "line 1: JSON does not allow comments",
	} {
		_, err := read(t, "rows.JSON", content, options{}, nil)
		require.ErrorIs(t, err, warehouse.ErrInvalid, content)
		require.ErrorContains(t, err, message)
	}
}
