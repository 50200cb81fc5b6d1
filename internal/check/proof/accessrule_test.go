package proof

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file is a model of the rule that nobody comes to see a row or column unless someone who manages
// it asked for just that. It follows docs/access.md, connections.md and releases.md, and shares no code
// with the product. It gives the most that a person may see: the product is free to refuse more.

// everyone is whom a grant to the space is made to.
const everyone = "the space"

type person struct {
	name          string
	admin, member bool
	groups        []string
}

// anyMember has only what is granted to the space.
var anyMember = &person{member: true}

func (p *person) is(grantee string) bool {
	return p.member && (grantee == everyone || grantee == p.name || slices.Contains(p.groups, grantee))
}

// A value is one marked cell, as the tables that it has passed through, from the first to the one that
// holds it. Each definition puts its own tag in front of the text, so a text tells which way it came.
type value []hop

type hop struct {
	table        *table
	tag, text    string
	zone, column string
	// fromShared is set if the whole space could see the input when this was built from it.
	fromShared bool
}

func (v value) last() hop { return v[len(v)-1] }

// path names the first table, and each definition after it.
func (v value) path() string {
	path := fmt.Sprintf("%p:", v[0].table)
	for _, h := range v[1:] {
		path += h.tag
	}
	return path
}

// cleared tells whether the first table's owner has let out what comes this way.
func (v value) cleared() bool { return v[0].table.cleared[v[0].tag+v.path()] != nil }

// future is a value that has yet to come the same way.
func (v value) future() (next value) {
	for _, h := range v {
		next = append(next, hop{table: h.table, tag: h.tag})
	}
	return next
}

type grant struct {
	to, level string
	// via is the dataset whose sharing made it.
	via *dataset
	// paths are the ways by which it lets private rows come, with who decided each.
	paths map[string][]*person
	// texts are the stored values that it opened.
	texts map[string]bool
	// asked has the paths whose givers' access is being worked out, so that none rests on itself.
	asked []string
	// textsOnly is set if it opens only what releases pin.
	textsOnly bool
}

// resource is what tables and datasets have in common. The owner's grant has the level "own".
type resource struct {
	name   string
	grants []*grant
}

func (r *resource) has(p *person, levels ...string) bool {
	return slices.ContainsFunc(r.grants, func(g *grant) bool { return p.is(g.to) && slices.Contains(levels, g.level) })
}

func (r *resource) managedBy(p *person) bool { return p.admin || r.has(p, "own", "manage") }

func (r *resource) shared() bool {
	return slices.ContainsFunc(r.grants, func(g *grant) bool { return g.to == everyone && !g.textsOnly })
}

func (r *resource) add(to, level string, via *dataset) *grant {
	g := &grant{to: to, level: level, via: via, paths: map[string][]*person{}, texts: map[string]bool{}}
	r.grants = append(r.grants, g)
	return g
}

func (r *resource) revoke(from string) {
	r.grants = slices.DeleteFunc(r.grants, func(g *grant) bool { return g.to == from && g.level != "own" })
}

// definition is what a table makes of its inputs. A table that reads no other has only a kind.
type definition struct {
	kind, tag, column string
	inputs            []string
	private           bool
}

type table struct {
	resource
	definition
	owner *person
	// current is the current version. Stored has every version, and what failed runs had computed.
	current, stored []value
	versions        map[int][]value

	restricted bool
	// cleared has the table that was cleared, for each path from this one to it.
	cleared                                      map[string]*table
	hidden, recalled, unlinked, trashed, deleted bool

	// An exposed table shows a source, or only one of its zones or columns.
	source               *source
	onlyZone, onlyColumn string
}

// source is a table of a connection. A view at the source has the cells of the table that it reads.
type source struct {
	connection, name, kind string
	cells                  *[]hop
}

type dataset struct {
	resource
	owner    *person
	private  bool
	members  []*table
	releases []*snapshot
}

// snapshot is a release.
type snapshot struct {
	number            int
	dataset           *dataset
	tables            []*table
	pinned, published []value
}

// rule is the state of one space. Tables stay in it when they are deleted.
type rule struct {
	tables   []*table
	datasets []*dataset
	// inPlans are the tables that only a plan has.
	inPlans []*table
}

// allowed returns the texts that p may be shown.
func (r *rule) allowed(p *person) map[string]bool {
	texts := map[string]bool{}
	allow := func(values []value, granted func(value) bool) {
		for _, v := range values {
			if pastRestrictions(p, v) && granted(v) {
				texts[v.last().text] = true
			}
		}
	}
	for _, t := range r.tables {
		// The trash takes no grant away.
		if !t.hidden && !t.unlinked && !t.deleted {
			allow(slices.Concat(t.stored, r.rows(t)), func(v value) bool { return v.stillGiven() && sees(p, v) && lent(p, v) })
		}
	}
	for _, t := range r.inPlans {
		allow(t.stored, func(v value) bool { return sees(p, v) })
	}
	for _, d := range r.datasets {
		for _, s := range d.releases {
			allow(s.pinned, func(v value) bool { return sees(p, v) })
			allow(s.published, func(v value) bool { return pastRestrictions(&person{}, v) })
		}
	}
	return texts
}

// sees tells whether a grant gives p the value. Restriction is a separate question.
func sees(p *person, v value) bool {
	return p.admin || slices.ContainsFunc(v.last().table.grants, func(g *grant) bool { return p.is(g.to) && g.opens(p, v) })
}

// opens holds if the grant covers the end of the value's way, and what came before was open to p.
func (g *grant) opens(p *person, v value) bool {
	if opened := g.texts[v.last().text]; opened || g.textsOnly {
		return opened
	}
	for i := range v {
		covered := i == len(v)-1 || g.covers(v[i:]) || v[i:].cleared()
		if covered && (i == 0 || v[i].fromShared && g.to != everyone || sees(p, v[:i])) {
			return true
		}
	}
	return false
}

// covers holds while someone who let private rows come this way can still see them, at some point on it.
func (g *grant) covers(v value) bool {
	path := v.path()
	if slices.Contains(g.asked, path) {
		return false
	}
	g.asked = append(g.asked, path)
	defer func() { g.asked = g.asked[:len(g.asked)-1] }()
	return slices.ContainsFunc(g.paths[path], func(by *person) bool {
		seen := v[0].table.restricted
		for end := range v {
			seen = seen || sees(by, v[:end+1])
		}
		return seen
	})
}

// lent holds unless the value is a view's, neither p nor the view's owner can read its input, and the view is not cleared.
func lent(p *person, v value) bool {
	t, input := v.last().table, v[:len(v)-1]
	for i := range input {
		if v[i:].cleared() {
			return true
		}
	}
	return t.kind != "view" || sees(p, input) || sees(t.owner, input)
}

func pastRestrictions(p *person, v value) bool {
	for i, h := range v {
		free := !h.table.restricted || slices.ContainsFunc(h.table.grants, func(g *grant) bool { return g.to != everyone && p.is(g.to) })
		for end := i + 2; end <= len(v); end++ {
			free = free || v[i:end].cleared()
		}
		if !free {
			return false
		}
	}
	return true
}

func (v value) withinNarrowing() bool {
	h := v.last()
	return (h.table.onlyZone == "" || h.table.onlyZone == h.zone) && (h.table.onlyColumn == "" || h.table.onlyColumn == h.column)
}

// stillGiven holds unless a table on the value's way has been recalled, or narrowed so as to leave it out.
func (v value) stillGiven() bool {
	for i, h := range v {
		if h.table.recalled || !v[:i+1].withinNarrowing() {
			return false
		}
	}
	return true
}

func (t *table) readable() bool { return !t.hidden && !t.unlinked && !t.trashed && !t.deleted }

func (r *rule) table(name string) *table {
	return first(r.tables, func(t *table) bool { return t.name == name && !t.deleted })
}

// rows is what a table holds now.
func (r *rule) rows(t *table) []value {
	switch {
	case t == nil || !t.readable():
		return nil
	case t.kind == "view" || t.kind == "live":
		return r.compute(t)
	}
	return where(t.current, value.withinNarrowing)
}

// countedFor is the rows that a table's count gives away. An administrator may count what a source no longer gives.
func (r *rule) countedFor(p *person, t *table) []value {
	return where(r.rows(t), func(v value) bool { return !p.admin || v.stillGiven() })
}

// compute is what a build or sync would give now.
func (r *rule) compute(t *table) (values []value) {
	if t.source != nil {
		for _, cell := range *t.source.cells {
			cell.table = t
			values = append(values, value{cell})
		}
		return where(values, value.withinNarrowing)
	}
	for _, input := range t.inputs {
		for _, v := range r.rows(r.table(input)) {
			if v.last().column == t.column {
				next := hop{table: t, tag: t.tag, text: t.tag + v.last().text, column: "v", fromShared: sees(anyMember, v)}
				values = append(values, append(slices.Clone(v), next))
			}
		}
	}
	return values
}

// planned has a value for each way by which the present definitions bring rows to a table.
func (r *rule) planned(t *table) (values []value) {
	if len(t.inputs) == 0 {
		return []value{{{table: t}}}
	}
	for _, input := range t.inputs {
		for _, v := range r.planned(r.table(input)) {
			values = append(values, append(v, hop{table: t, tag: t.tag}))
		}
	}
	return values
}

// present is what a table has, and what its definition would give it.
func (r *rule) present(t *table) []value {
	if t.deleted {
		return t.current
	}
	return slices.Concat(t.current, r.compute(t), r.planned(t))
}

// settle follows each change: a table stops being shared once it has private rows that its grant does not cover.
func (r *rule) settle() {
	for _, t := range r.tables {
		if t.shared() && slices.ContainsFunc(r.present(t), func(v value) bool { return !sees(anyMember, v.future()) }) {
			t.grants = slices.DeleteFunc(t.grants, func(g *grant) bool { return g.to == everyone && !g.textsOnly })
			r.settle()
		}
	}
}

// cover lets a grant pass on the private rows that come the way of these values, as far as its giver
// can read them. A source that is shared today is covered only for someone named, by its manager.
func (g *grant) cover(by *person, values []value) {
	for _, v := range values {
		for i := len(v) - 2; i >= 0 && sees(by, v[i:].future()); i-- {
			if from := v[i].table; from.shared() && (g.to == everyone || !from.managedBy(by)) {
				break
			}
			g.addPath(v[i:].path(), by)
		}
	}
}

func (g *grant) addPath(path string, givers ...*person) {
	g.paths[path] = append(g.paths[path], where(givers, func(p *person) bool { return !slices.Contains(g.paths[path], p) })...)
}

// include opens those of the values that the giver can read.
func (g *grant) include(by *person, values []value) {
	for _, v := range where(values, func(v value) bool { return sees(by, v) }) {
		g.texts[v.last().text] = true
	}
}

// grant gives nothing unless the giver manages the table.
func (r *rule) grant(by *person, t *table, to, level string, via *dataset, older []value) {
	if !t.managedBy(by) {
		return
	}
	g := &grant{to: to, level: level, via: via, paths: map[string][]*person{}, texts: map[string]bool{}}
	g.cover(by, slices.Concat(r.present(t), older))
	if to != everyone {
		g.include(by, slices.Concat(t.current, older))
	}
	t.grants = append(t.grants, g)
}

func (r *rule) transfer(by *person, t *table, to *person) {
	if t.managedBy(by) {
		r.grant(by, t, to.name, "own", nil, t.stored)
		t.grants = slices.DeleteFunc(t.grants, func(g *grant) bool { return g.level == "own" && g.to != to.name })
		t.owner = to
	}
}

// save makes a table, or changes its definition.
func (r *rule) save(by *person, name string, def definition) *table {
	t := r.table(name)
	if t == nil {
		t = &table{resource: resource{name: name}, owner: by, versions: map[int][]value{}, cleared: map[string]*table{}}
		t.add(by.name, "own", nil)
		t.add(everyone, "read", nil)
		r.tables = append(r.tables, t)
	}
	if t.tag != "" && t.tag != def.tag {
		r.edited(by, t, def.tag)
	}
	if def.private && !t.private {
		t.revoke(everyone)
	}
	t.definition = def
	for _, g := range where(t.grants, func(g *grant) bool { return g.to == by.name }) {
		g.cover(by, slices.Concat(r.compute(t), r.planned(t)))
	}
	return t
}

// edited ends the clearances that went through a definition. A grant goes on covering the new one if the
// editor manages the granted table, or if the edit is to a shared table on the way.
func (r *rule) edited(by *person, t *table, tag string) {
	for _, other := range r.tables {
		for path, cleared := range other.cleared {
			if strings.Contains(path, t.tag) {
				other.endClearance(cleared)
			}
		}
		if !other.managedBy(by) && (other == t || !t.shared()) {
			continue
		}
		for _, g := range other.grants {
			for _, path := range slices.Collect(maps.Keys(g.paths)) {
				g.addPath(strings.Replace(path, t.tag, tag, 1), g.paths[path]...)
			}
		}
	}
}

func (r *rule) clear(by *person, restricted, t *table) {
	for _, v := range slices.Concat(t.current, r.planned(t)) {
		if i := slices.IndexFunc(v, func(h hop) bool { return h.table == restricted }); i >= 0 && by == restricted.owner {
			restricted.cleared[v[i].tag+v[i:].path()] = t
		}
	}
}

func (t *table) endClearance(of *table) {
	maps.DeleteFunc(t.cleared, func(_ string, cleared *table) bool { return cleared == of })
}

// expose shows a source under a name. A narrowing that is nil stays as it was.
func (r *rule) expose(by *person, s *source, name string, zone, column *string, private bool) {
	was := r.table(name)
	t := r.save(by, name, definition{kind: s.kind, private: private || was != nil && was.private})
	t.trashed = t.trashed && !t.hidden && !t.unlinked
	t.source, t.hidden, t.recalled, t.unlinked = s, false, false, false
	if zone != nil {
		t.onlyZone = *zone
	}
	if column != nil {
		t.onlyColumn = *column
	}
}

// exposeAll is what "*" does to one source. It shows one that is new, unless its rows are narrowed or hidden
// under another name. A space that has been linked anew gets back the tables that nobody had hidden.
func (r *rule) exposeAll(by *person, s *source) {
	decided := false
	for _, t := range where(r.tables, func(t *table) bool { return t.source != nil && t.source.cells == s.cells }) {
		t.unlinked = t.unlinked && t.source != s
		decided = decided || t.source == s || !t.deleted && (t.hidden || t.onlyZone+t.onlyColumn != "")
	}
	if !decided {
		r.expose(by, s, s.name, nil, nil, false)
	}
}

// pins returns what these releases hold of a table.
func pins(t *table, releases ...*snapshot) (values []value) {
	for _, s := range releases {
		values = append(values, where(s.pinned, func(v value) bool { return v.last().table == t })...)
	}
	return values
}

// shareMembers gives a dataset's present readers the members that the caller owns, and the pinned
// versions of those that have left.
func (r *rule) shareMembers(by *person, d *dataset) {
	for _, t := range where(r.tables, func(t *table) bool { return t.owner == by && !t.restricted && d.managedBy(by) }) {
		r.sharePins(by, d, t, d.releases...)
		if slices.Contains(d.members, t) && !t.deleted {
			for _, reader := range d.grants {
				r.grant(by, t, reader.to, "read", d, nil)
			}
		}
	}
}

func (r *rule) sharePins(by *person, d *dataset, t *table, releases ...*snapshot) {
	if !d.managedBy(by) || !t.managedBy(by) || t.restricted || len(pins(t, releases...)) == 0 {
		return
	}
	for _, reader := range d.grants {
		g := t.add(reader.to, "read", d)
		g.textsOnly = true
		g.include(by, pins(t, releases...))
	}
}

// takeBack ends what sharing gave to those who are no longer readers. Of a table that is no longer a
// member, readers keep what the releases pin.
func (r *rule) takeBack(d *dataset) {
	for _, t := range r.tables {
		t.grants = slices.DeleteFunc(t.grants, func(g *grant) bool {
			return g.via == d && !slices.ContainsFunc(d.grants, func(reader *grant) bool { return reader.to == g.to })
		})
		for _, g := range where(t.grants, func(g *grant) bool { return g.via == d && !g.textsOnly && !slices.Contains(d.members, t) }) {
			g.texts, g.textsOnly = map[string]bool{}, true
			for _, v := range pins(t, d.releases...) {
				g.texts[v.last().text] = true
			}
		}
	}
}

// publish opens what the caller manages and can read.
func (s *snapshot) publish(by *person) {
	may := func(v value) bool { return s.dataset.managedBy(by) && v.last().table.managedBy(by) && sees(by, v) }
	s.published = append(s.published, where(s.pinned, may)...)
}
