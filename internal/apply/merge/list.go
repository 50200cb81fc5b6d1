package merge

import (
	"cmp"
	"slices"

	"github.com/vintage-data/vintage/internal/naming"
)

// namedList is a list in which each item has a name of its own.
type namedList struct {
	names []string
	items map[string]any
}

func (l namedList) values() (values []any) {
	for _, name := range l.names {
		values = append(values, l.items[name])
	}
	return values
}

func itemPath(list, name string) string { return list + "[" + name + "]" }

// nameOf returns what an item of the named field is called, or nothing.
func nameOf(field string, item any) string {
	object, _ := item.(Object)
	name, _ := object["name"].(string)
	switch field {
	case "members", "spaces":
		name, _ = item.(string)
	case "sources":
		alias, _ := object["alias"].(string)
		table, _ := object["table"].(string)
		name = cmp.Or(alias, table)
	}
	if name == "" {
		return ""
	}
	return naming.Name(name)
}

// asNamedLists succeeds if the values of the named field merge item by item.
func asNamedLists(field string, values ...any) ([]namedList, bool) {
	lists := make([]namedList, len(values))
	for i, value := range values {
		items, ok := value.([]any)
		if !ok && value != nil {
			return nil, false
		}
		list := namedList{items: map[string]any{}}
		for _, item := range items {
			name := nameOf(field, item)
			if name == "" || list.items[name] != nil {
				return nil, false
			}
			list.names, list.items[name] = append(list.names, name), item
		}
		lists[i] = list
	}
	return lists, true
}

// reordered tells whether the items that two lists share come in different orders.
func reordered(a, b namedList) bool {
	shared := func(list, other namedList) []string {
		return slices.DeleteFunc(slices.Clone(list.names), func(name string) bool { return other.items[name] == nil })
	}
	return !slices.Equal(shared(a, b), shared(b, a))
}

// interleave returns the names of both lists in the order of the first. A name that only the second
// has follows the one that it follows there.
func interleave(first, second namedList) []string {
	following, previous := map[string][]string{}, ""
	for _, name := range second.names {
		if first.items[name] != nil {
			previous = name
		} else {
			following[previous] = append(following[previous], name)
		}
	}
	names := following[""]
	for _, name := range first.names {
		names = append(append(names, name), following[name]...)
	}
	return names
}

// onlyAdds tells whether the store has all of the file's items, in a list whose items stand alone.
func onlyAdds(field string, file, store any) bool {
	if !slices.Contains([]string{"filters", "checks", "keywords", "writers", "links"}, field) {
		return false
	}
	given, _ := file.([]any)
	stored, _ := store.([]any)
	// Each search starts where the last ended, so long lists cost one pass.
	for _, item := range given {
		at := slices.IndexFunc(stored, func(other any) bool { return Equal(item, other) })
		if at < 0 {
			return false
		}
		stored = stored[at+1:]
	}
	return true
}
