package console

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A form may hold lists of rows, such as a table's columns. Their inputs are named as the library
// names fields, as in "columns[2].name", and each row has a marker, "columns[2]#".

// Row draws the inputs of one row of a list. Each row must also have the template "arrange".
func (f form) Row(list string, index int) form {
	f.Path, f.Number = fmt.Sprintf("%s[%d]", list, index), index+1
	return f
}

// Arrange is the address of [arrange]. A button that adds a row posts there, named "add", with the
// list's name as its value.
func (f form) Arrange() string { return f.v.Here("do", "arrange") }

// rows lists the paths of the rows that were typed in a list.
func (v *visit) rows(list string) (paths []string) {
	for {
		path := fmt.Sprintf("%s[%d]", list, len(paths))
		if !v.typed.Has(path + "#") {
			return paths
		}
		paths = append(paths, path)
	}
}

// arrange is the action that adds, removes or moves up a row in what was typed. It saves nothing.
func arrange(v *visit) error {
	if list := v.value("add"); list != "" {
		v.typed.Set(fmt.Sprintf("%s[%d]#", list, len(v.rows(list))), "")
		return nil
	}
	path := v.value("remove") + v.value("raise")
	list, _, _ := strings.Cut(path, "[")
	order := v.rows(list)
	switch i := slices.Index(order, path); {
	case i >= 0 && v.typed.Has("remove"):
		order = slices.Delete(order, i, i+1)
	case i > 0:
		order[i-1], order[i] = order[i], order[i-1]
	}
	places := make(map[string]int, len(order))
	for i, path := range order {
		places[path] = i
	}
	moved := url.Values{}
	for name, values := range v.typed {
		row, rest, _ := strings.Cut(name, "]")
		if !strings.HasPrefix(name, list+"[") {
			moved[name] = values
		} else if i, kept := places[row+"]"]; kept {
			moved[list+"["+strconv.Itoa(i)+"]"+rest] = values
		}
	}
	v.typed = moved
	return nil
}
