// Package merge joins two sets of changes to one definition: a file's and the store's.
//
// It works on decoded JSON, since it serves definitions of every shape. Objects merge by field, and
// lists of named things by name. Any other list is one value, because two edits to a list of filters
// or to a key seldom add up to what either author meant.
package merge

import (
	"maps"
	"reflect"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
)

// Difference is a field with one value in the file and another in the store. A value is nil where
// the field is not set.
type Difference struct {
	// Field is a path such as "columns[revenue].expr".
	Field       string
	File, Store any
}

// ThreeWay returns the store with the changes that the file has made since last. A field that both
// have changed, to different values, is a conflict and keeps the store's value.
func ThreeWay(last, file, store Object) (merged Object, conflicts []Difference) {
	var m merger
	return m.object("", last, file, store), m.conflicts
}

type merger struct{ conflicts []Difference }

func (m *merger) conflict(path string, file, store any) any {
	m.conflicts = append(m.conflicts, Difference{path, plain(file), plain(store)})
	return store
}

func (m *merger) object(path string, last, file, store Object) Object {
	merged := Object{}
	for _, name := range fieldNames(file, store) {
		_, wasGiven := last[name]
		value, given := file[name]
		at := fault.Path(path, name)
		if given && !wasGiven && value == nil && store[name] != nil {
			// The file has begun to say that the field is empty, which is a change too.
			merged[name] = m.conflict(at, nil, store[name])
			continue
		}
		merged[name] = m.field(at, name, last[name], value, store[name])
	}
	return merged
}

func (m *merger) field(path, name string, last, file, store any) any {
	switch {
	case Equal(last, store):
		return file
	case Equal(file, store), reflect.DeepEqual(last, file):
		return store
	}
	if objects, ok := asObjects(name, last, file, store); ok {
		return m.object(path, objects[0], objects[1], objects[2])
	}
	if lists, ok := asNamedLists(name, last, file, store); ok {
		return m.list(path, lists[0], lists[1], lists[2])
	}
	return m.whole(path, last, file, store)
}

// whole merges a value without looking into it.
func (m *merger) whole(path string, last, file, store any) any {
	switch {
	case Equal(last, store):
		return file
	case Equal(file, store), Equal(last, file):
		return store
	}
	return m.conflict(path, file, store)
}

func (m *merger) list(path string, last, file, store namedList) any {
	order := interleave(store, file)
	if reordered(last, file) {
		if reordered(last, store) && reordered(file, store) {
			return m.conflict(path, file.values(), store.values())
		}
		order = interleave(file, store)
	}
	var merged []any
	for _, name := range order {
		at, mergeItem := itemPath(path, name), m.whole
		if last.items[name] != nil && file.items[name] != nil && store.items[name] != nil {
			mergeItem = m.item
		}
		if item := mergeItem(at, last.items[name], file.items[name], store.items[name]); item != nil {
			merged = append(merged, item)
		}
	}
	return merged
}

func (m *merger) item(path string, last, file, store any) any {
	return m.field(path, "", last, file, store)
}

// Mentioned returns the part of the store that the file mentions. As the last of [ThreeWay], it lets
// the file set all that it mentions and leaves the rest.
func Mentioned(file, store Object) Object {
	part := Object{}
	for name, value := range file {
		part[name] = mentioned(name, value, store[name])
	}
	return part
}

func mentioned(name string, file, store any) any {
	if file == nil || store == nil {
		return store
	}
	if objects, ok := asObjects(name, file, store); ok {
		return Mentioned(objects[0], objects[1])
	}
	if lists, ok := asNamedLists(name, file, store); ok {
		var part []any
		for _, item := range lists[1].names {
			if given := lists[0].items[item]; given != nil {
				part = append(part, mentioned("", given, lists[1].items[item]))
			}
		}
		return part
	}
	if onlyAdds(name, file, store) {
		return file
	}
	return store
}

// Diff lists the fields in which the store differs from the file.
func Diff(file, store Object) []Difference { return diff("", "", file, store) }

func diff(path, name string, file, store any) (found []Difference) {
	if Equal(file, store) {
		return nil
	}
	if objects, ok := asObjects(name, file, store); ok {
		for _, field := range fieldNames(objects[0], objects[1]) {
			found = append(found, diff(fault.Path(path, field), field, objects[0][field], objects[1][field])...)
		}
		return found
	}
	lists, ok := asNamedLists(name, file, store)
	if !ok || reordered(lists[0], lists[1]) {
		return []Difference{{path, plain(file), plain(store)}}
	}
	for _, item := range interleave(lists[0], lists[1]) {
		inFile, inStore := lists[0].items[item], lists[1].items[item]
		if inFile == nil || inStore == nil {
			found = append(found, Difference{itemPath(path, item), plain(inFile), plain(inStore)})
			continue
		}
		found = append(found, diff(itemPath(path, item), "", inFile, inStore)...)
	}
	return found
}

func fieldNames(a, b Object) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}
