package naming

import (
	"cmp"
	"slices"
	"strconv"
)

// Assign names things that arrive together, such as a file's columns. Each heading's Name is its text, and
// an empty one is named for its position.
//
// A heading that was among the previous ones keeps its name, wherever it now stands. Any other gets the
// rule's name, with _2, _3 and so on if that is taken, now or among the previous ones.
func Assign(headings, previous []Named) []Named {
	a := assignment{slices.Clone(headings), previous, make([]*Named, len(headings)), map[string]bool{}}
	for i := range a.headings {
		a.headings[i].Name = cmp.Or(Storable(headings[i].Name), "column_"+strconv.Itoa(i+1))
	}
	if len(previous) > 0 {
		a.recognize()
	}
	var names []string
	for _, p := range previous {
		names = append(names, p.Name)
	}
	for i, h := range a.headings {
		if a.kept[i] == nil {
			names = append(names, fresh(h.Name))
		}
	}
	names = Distinct(names)[len(previous):]

	assigned := make([]Named, len(headings))
	for i, h := range a.headings {
		if a.kept[i] != nil {
			assigned[i] = *a.kept[i]
		} else {
			assigned[i].Name, names = names[0], names[1:]
		}
		// A heading that is only the name leaves the label as it was.
		assigned[i].Label = cmp.Or(h.Label, Label(h.Name, assigned[i].Name), assigned[i].Label)
	}
	return assigned
}

// fresh is the name for a new heading. One that is a name already is not cut, so naming twice changes nothing.
func fresh(heading string) string {
	if name, err := Declared("", heading); err == nil && name == heading {
		return name
	}
	return Stem(Name(heading))
}

// assignment pairs headings with the previous ones.
type assignment struct {
	headings, previous []Named
	kept               []*Named
	used               map[string]bool
}

func (a *assignment) recognize() {
	name := func(n Named) string { return n.Name }
	for i, h := range a.headings {
		relabelled := func(p Named) bool { return p.Label == h.Label && !a.used[p.Name] && made(p.Name, h.Name) }
		if at := slices.IndexFunc(a.previous, relabelled); h.Label != "" && at >= 0 {
			a.keep(i, at)
		}
	}
	if a.headedByNames() {
		a.pair(name, name, false)
	}
	a.pair(name, Named.Written, false)
	a.pair(name, name, false)
	a.pair(func(h Named) string { return spelling(h.Name) }, func(p Named) string { return spelling(p.Written()) }, true)
	a.pair(func(h Named) string { return Name(h.Name) }, func(p Named) string {
		if p.Label == "" || p.Label == p.Written() {
			return ""
		}
		return p.Name // Its label was given for display, so its heading is not known.
	}, true)
}

// headedByNames tells whether the headings are the names themselves, as in a file that Vintage wrote.
func (a *assignment) headedByNames() bool {
	names, texts := groups(a.previous, func(p Named) string { return p.Name }), groups(a.previous, Named.Written)
	return !slices.ContainsFunc(a.headings, func(h Named) bool { return names[h.Name] == nil }) &&
		slices.ContainsFunc(a.headings, func(h Named) bool { return texts[h.Name] == nil })
}

// pair matches the headings and previous ones that have equal keys. Several with one key are matched
// in order, unless onlyUnique is set.
func (a *assignment) pair(headingKey, previousKey func(Named) string, onlyUnique bool) {
	headings, previous := groups(a.headings, headingKey), groups(a.previous, previousKey)
	for i, h := range a.headings {
		key := headingKey(h)
		if a.kept[i] != nil || onlyUnique && len(headings[key])+len(previous[key]) != 2 {
			continue
		}
		if at := slices.IndexFunc(previous[key], func(p int) bool { return !a.used[a.previous[p].Name] }); at >= 0 {
			a.keep(i, previous[key][at])
		}
	}
}

func (a *assignment) keep(heading, previous int) {
	a.kept[heading], a.used[a.previous[previous].Name] = &a.previous[previous], true
}

func groups(items []Named, key func(Named) string) map[string][]int {
	byKey := make(map[string][]int, len(items))
	for i, item := range items {
		byKey[key(item)] = append(byKey[key(item)], i)
	}
	return byKey
}
