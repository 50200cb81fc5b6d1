package apply

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
)

// Mismatch is one way in which the store differs from a file.
type Mismatch struct {
	// Field is a path such as "retention", "columns[revenue].expr" or "expose[orders].filters". It is
	// empty for the definition as a whole.
	Field string `json:"field,omitempty"`
	// File and Store are the two values, as JSON. One is absent where the field is not set.
	File  json.RawMessage `json:"file,omitempty"`
	Store json.RawMessage `json:"store,omitempty"`
	// Secret says that both are left out, since the field holds a credential or a variable's value.
	Secret bool `json:"secret,omitempty"`
	// State takes the place of the values when the thing is trashed, hidden or deleted in the store.
	// It is active for a table that is still exposed after the file has dropped it.
	State catalog.TableState `json:"state,omitempty"`
	// Hint says what to write in the file, where overwriting would not end the mismatch.
	Hint string `json:"hint,omitempty"`
}

// String describes the mismatch in a sentence.
func (d Mismatch) String() string {
	if d.Hint != "" {
		return d.difference() + ": " + d.Hint
	}
	return d.difference()
}

func (d Mismatch) difference() string {
	subject := cmp.Or(d.Field, "it")
	switch {
	case d.State == catalog.Active:
		return subject + " is exposed in the store, and no longer in the file"
	case d.State != "":
		return fmt.Sprintf("%s is %s in the store", subject, d.State)
	case d.Secret:
		return subject + " differs between the store and the file, and its values are not shown"
	}
	return fmt.Sprintf("%s is %s in the store, and %s in the file", subject,
		cmp.Or(string(d.Store), "not set"), cmp.Or(string(d.File), "not set"))
}

func mismatches(found []section.Mismatch) (list []Mismatch) {
	for _, d := range found {
		list = append(list, Mismatch(d))
	}
	return list
}

// Conflict is a field that both a file and someone else have changed since the last apply, or
// one that might delete data when there is no record of that. The Current of the [catalog.ConflictError]
// that refuses the apply is a []Conflict.
type Conflict struct {
	Section string `json:"section"`
	Name    string `json:"name"`
	Mismatch
}

// conflictIn returns an error that lists every conflict, or nil if there is none.
func conflictIn(entries []*entry) error {
	var conflicts []Conflict
	var lines []string
	for _, e := range entries {
		for _, d := range mismatches(e.Conflicts) {
			conflicts = append(conflicts, Conflict{Section: e.Section, Name: e.Name, Mismatch: d})
			// Below the first field, a mismatch's path has names where the file's has positions.
			field, _, _ := strings.Cut(d.Field, "[")
			lines = append(lines, fmt.Sprintf("%s: %s/%s: %s", e.place(field), e.Section, e.Name, d))
		}
	}
	if conflicts == nil {
		return nil
	}
	return &catalog.ConflictError{Current: conflicts, Message: "the files disagree with what has been set in the store:\n" +
		strings.Join(lines, "\n") + "\nmake the two agree, or apply with overwrite (--overwrite) to make the store match the files"}
}
