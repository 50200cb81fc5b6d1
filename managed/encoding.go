package managed

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// This file is the stored form of values. Whatever holds or reveals a value in the catalog database
// is encrypted or hashed with the catalog's key, if it has one.

// maxKeyBytes bounds a key that is stored as its own text.
const maxKeyBytes = 64

var errUnreadable = errors.New("cannot be read")

// place ties sealed content to its entry, so that it cannot be moved to another.
func (e *entry) place() string {
	return "record " + e.TableID + " " + e.RecordID + " " + strconv.Itoa(e.Revision)
}

// encodeRow is an entry's content before it is sealed: a JSON object with the exact text of each
// value that is not NULL, by column name.
func encodeRow(cs columns, row warehouse.Row) []byte {
	texts := make(map[string]string, len(row))
	for i, v := range row {
		if !v.IsNull() {
			texts[cs[i].Name] = v.String()
		}
	}
	content, _ := json.Marshal(texts) // Strings always encode.
	return content
}

// decodeRow sets an entry's row to its values in the given columns. A column that the entry lacks is NULL.
func (m *Tables) decodeRow(e *entry, schema warehouse.Schema) error {
	var texts map[string]string
	content, err := m.key.Open(e.Content, e.place())
	if err == nil {
		err = json.Unmarshal(content, &texts)
	}
	e.row = make(warehouse.Row, len(schema))
	for i, c := range schema {
		if text, ok := texts[c.Name]; ok && err == nil {
			e.row[i], err = warehouse.Parse(c.Type, text)
		}
	}
	if err != nil {
		// The cause is not wrapped, since it would then look like a fault of the request.
		return fmt.Errorf("revision %d of record %s %w: %s", e.Revision, e.RecordID, errUnreadable, err.Error())
	}
	return nil
}

// keyText encodes a row's key, whatever the columns' order and the spaces around each value. No two other keys have
// one text. It is empty for a table with no key. A short key is not hashed, so that keys in sequence share index pages.
func (cs columns) keyText(row warehouse.Row) string {
	var parts []string
	for _, name := range slices.Sorted(slices.Values(cs.key())) {
		v := row[cs.index(name)]
		if v.Type().Kind == warehouse.Float && v.Float() == 0 {
			v = warehouse.FloatValue(0) // SQL takes -0 for 0.
		}
		parts = append(parts, trim(v.String()))
	}
	text := joinParts(parts)
	if len(text) > maxKeyBytes || strings.ContainsRune(text, 0) {
		return "#" + digestOf(parts...)
	}
	return text
}

// storedKey is keyText as it is stored, which is unique across all tables.
func (m *Tables) storedKey(tableID string, cs columns, row warehouse.Row) string {
	text := cs.keyText(row)
	if text == "" {
		return ""
	}
	return tableID + m.key.Digest(text, recordKeyPlace+tableID)
}

func (s *session) keyOf(row warehouse.Row) string { return s.storedKey(s.table.ID, s.columns, row) }

// storedRequest is a request as it is stored. It hashes the idempotency key too, since callers often make it from a value.
func (s *session) storedRequest(r request) request {
	return request{s.key.Digest(r.key, requestKeyPlace+s.table.ID), s.key.Digest(r.digest, requestPlace+s.table.ID)}
}

// Requote implements [store.Quoting], since the warehouse may quote a value in its error.
func (r *tableRow) Requote(change func(text, place string) string) {
	r.Failure = change(r.Failure, "shipping failure "+r.TableID)
}

// joinParts puts each part after its length, so that no two lists give one text.
func joinParts(parts []string) string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(strconv.Itoa(len(part)) + ":" + part)
	}
	return text.String()
}

func digestOf(parts ...string) string {
	sum := sha256.Sum256([]byte(joinParts(parts)))
	return hex.EncodeToString(sum[:])
}
