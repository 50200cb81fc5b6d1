package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
)

const (
	startedInput     = "started_from"
	changedMeanwhile = "Someone has changed this since you opened it, so nothing was saved. " +
		"The form now has their changes and yours. Check it, and save again."
)

// editing returns what an edit form shows. The form carries the revision that it started from, so that the library
// refuses a stale save, and draws {{.Started | input}}. Typed applies its inputs to a value.
//
// After such a refusal the form starts again from what is saved now, with the viewer's own changes made to that,
// and the frame lists the other changes. So saving again keeps both edits. Lists and objects are merged by their
// parts, except for the fields that are named as whole.
func editing[T any](v *visit, saved T, typed func(T) T, whole ...string) T {
	v.started = asJSON(saved)
	if v.did == "" {
		return saved
	}
	var started T
	if json.Unmarshal([]byte(v.value(startedInput)), &started) != nil {
		return typed(saved)
	}
	was, mine := asJSON(started), typed(started)
	if !errors.Is(v.refusal, catalog.ErrConflict) || was == v.started {
		return mine
	}
	m := merger{whole: whole}
	var merged T
	if json.Unmarshal([]byte(asJSON(m.merge("", parsed(was), parsed(asJSON(mine)), parsed(v.started)))), &merged) != nil {
		return mine
	}
	v.did, v.Theirs = "", m.theirs // Its inputs now show the result, and not what was typed.
	v.faults = []catalog.Fault{{Message: changedMeanwhile}}
	return merged
}

// Started is the hidden input of a form that uses [editing].
func (f form) Started() field { return f.Hidden(startedInput, f.v.started) }

// theirChange is a field that someone else changed while a form was open.
type theirChange struct {
	Field, From, To string
	// Clash is set if the viewer changed it too, in another way. The form then has the viewer's value.
	Clash bool
}

// merger makes a three-way merge of parsed JSON, in which nil is a field that is not set.
type merger struct {
	whole  []string
	theirs []theirChange
}

func parsed(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // It has just been encoded.
	return value
}

func nilIfEmpty(value any) any {
	if list, ok := value.([]any); ok && len(list) == 0 {
		return nil
	}
	return value
}

func (m *merger) merge(path string, was, mine, theirs any) any {
	was, mine, theirs = nilIfEmpty(was), nilIfEmpty(mine), nilIfEmpty(theirs)
	if reflect.DeepEqual(was, theirs) {
		return mine
	}
	if !slices.Contains(m.whole, path) {
		if merged, ok := m.mergeObjects(path, was, mine, theirs); ok {
			return merged
		}
		if merged, ok := m.mergeLists(path, was, mine, theirs); ok {
			return merged
		}
	}
	untouched := reflect.DeepEqual(was, mine)
	if path != "revision" && !strings.HasSuffix(path, "_id") {
		m.theirs = append(m.theirs, theirChange{fieldLabel(path), inWords(was), inWords(theirs), !untouched && !reflect.DeepEqual(mine, theirs)})
	}
	if untouched {
		return theirs
	}
	return mine
}

func (m *merger) mergeObjects(path string, was, mine, theirs any) (map[string]any, bool) {
	w, _ := was.(map[string]any)
	a, mineOK := mine.(map[string]any)
	b, theirsOK := theirs.(map[string]any)
	if !mineOK || !theirsOK {
		return nil, false
	}
	merged := maps.Clone(a)
	maps.Copy(merged, b)
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		if merged[key] = m.merge(strings.TrimPrefix(path+"."+key, "."), w[key], a[key], b[key]); merged[key] == nil {
			delete(merged, key)
		}
	}
	return merged, true
}

// keyedList is a list whose items are told apart by their names, or else by their whole values.
type keyedList struct {
	keys  []string
	items map[string]any
	named bool
}

func keyed(value any) (l keyedList, ok bool) {
	items, ok := value.([]any)
	l.items = map[string]any{}
	for _, item := range items {
		key := asJSON(item)
		if object, _ := item.(map[string]any); object["name"] != nil {
			key, l.named = fmt.Sprint(object["name"]), true
		}
		l.keys, l.items[key] = append(l.keys, key), item
	}
	return l, (ok || value == nil) && len(l.items) == len(items)
}

// orderIn lists those of l's keys that the other list has too.
func (l keyedList) orderIn(other keyedList) []string {
	return slices.DeleteFunc(slices.Clone(l.keys), func(key string) bool { return other.items[key] == nil })
}

func (m *merger) mergeLists(path string, was, mine, theirs any) (merged []any, _ bool) {
	w, wasOK := keyed(was)
	a, mineOK := keyed(mine)
	b, theirsOK := keyed(theirs)
	if !wasOK || !mineOK || !theirsOK {
		return nil, false
	}
	items := m
	if !w.named && !b.named {
		if bothReplace(w, a, b) {
			return nil, false
		}
		items = &merger{} // Such a list is shown as one change.
		m.theirs = append(m.theirs, theirChange{Field: fieldLabel(path), From: inWords(was), To: inWords(theirs)})
	} else if from, to := w.orderIn(b), b.orderIn(w); !slices.Equal(from, to) {
		m.theirs = append(m.theirs, theirChange{Field: fieldLabel(path) + " › Order", From: strings.Join(from, ", "), To: strings.Join(to, ", ")})
	}
	order, others := b.keys, a.keys
	if !slices.Equal(w.orderIn(a), a.orderIn(w)) {
		order, others = others, order
	}
	for _, key := range interleave(interleave(order, others), w.keys) {
		if item := items.merge(path+"["+key+"]", w.items[key], a.items[key], b.items[key]); item != nil {
			merged = append(merged, item)
		}
	}
	return merged, true
}

// bothReplace tells whether each side may have edited the same item of a list without names, such as a filter.
// Keeping both results would be what neither meant.
func bothReplace(was, mine, theirs keyedList) bool {
	hasOwn := func(l, other keyedList) bool {
		return slices.ContainsFunc(l.keys, func(key string) bool { return was.items[key] == nil && other.items[key] == nil })
	}
	bothDrop := slices.ContainsFunc(was.keys, func(key string) bool { return mine.items[key] == nil && theirs.items[key] == nil })
	return bothDrop && hasOwn(mine, theirs) && hasOwn(theirs, mine)
}

// interleave adds to order each of the others that it lacks, after the one that it followed.
func interleave(order, others []string) []string {
	order, next := slices.Clone(order), 0
	for _, key := range others {
		if at := slices.Index(order, key); at >= 0 {
			next = at + 1
			continue
		}
		order, next = slices.Insert(order, next, key), next+1
	}
	return order
}

// inWords writes parsed JSON for a person, and nil as empty text.
func inWords(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
	case bool:
		return map[bool]string{true: "Yes", false: "No"}[value]
	case []any:
		for _, item := range value {
			parts = append(parts, inWords(item))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, fieldLabel(key)+": "+inWords(value[key]))
		}
	default:
		return fmt.Sprint(value)
	}
	return strings.Join(parts, "\n")
}
