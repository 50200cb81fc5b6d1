package proof

import (
	"cmp"
	"maps"
	"slices"
)

func (w *walk) anyGrant() (to, level string) {
	to = oneOf(w, everyone, w.team, w.user().name, w.user().name, cmp.Or(pick(w, w.people).name, everyone))
	return to, oneOf(w, "read", "read", "edit", "manage")
}

func (w *walk) grantTable(by *person, t *table) bool {
	to, level := w.anyGrant()
	body := w.grantBody(to, level)
	var older []value
	if w.chance(5) {
		body["all_versions"], older = true, t.stored
	}
	ok := w.did(by, "POST "+t.url()+"/grants", body)
	if ok {
		w.grant(by, t, to, level, nil, older)
	}
	return ok
}

// grantDeleted grants a deleted table that a release pins, by its id.
func (w *walk) grantDeleted() bool {
	deleted := func(t *table) bool { return t.deleted }
	s := pick(w, where(w.releases(), func(s *snapshot) bool { return slices.ContainsFunc(s.tables, deleted) }))
	if s == nil {
		s = w.releaseNewTable()
		if s == nil || !w.sets(&s.tables[0].deleted, true, w.admin, "DELETE "+s.tables[0].url()) {
			return false
		}
	}
	t := w.touch(first(s.tables, deleted))
	type member struct {
		Table string
		ID    string `json:"deleted_id"`
	}
	members := decode[struct{ Members []member }](w.ok("GET "+s.url(), nil)).Members
	to, level := w.anyGrant()
	by := w.actor(&t.resource)
	id := first(members, func(m member) bool { return m.Table == t.name }).ID
	ok := w.did(by, "POST "+space+"/tables/"+id+"/grants", w.grantBody(to, level))
	if ok {
		w.grant(by, t, to, level, nil, t.stored)
	}
	return ok
}

func (w *walk) revoke(by *person, url string, r *resource, from string) bool {
	ok := w.did(by, "POST "+url+"/grants", w.grantBody(from, ""))
	if ok {
		r.revoke(from)
	}
	return ok
}

func (w *walk) approveRequest(by *person, t *table) bool {
	asker := w.user()
	r, ok := w.act(asker, "POST "+t.url()+"/requests", object{})
	ok = ok && w.did(by, "POST "+space+"/requests/"+r.at("id")[0]+"/approve", nil)
	if ok {
		w.grant(by, t, asker.name, "read", nil, nil)
	}
	return ok
}

func (w *walk) transferTable(by *person, t *table) bool {
	to := w.user()
	ok := w.did(by, "PUT "+t.url()+"/owner", object{"owner": to.name})
	if ok {
		w.transfer(by, t, to)
	}
	return ok
}

// addClearance clears a table of one that it reads, which is restricted first if it is not yet.
func (w *walk) addClearance(by *person, t *table) bool {
	way := pick(w, w.planned(t))
	from := w.touch(pick(w, way[:len(way)-1]).table)
	if !from.restricted && !w.sets(&from.restricted, true, from.owner, "POST "+from.url()+"/restrict") {
		return false
	}
	by = oneOf(w, by, from.owner, from.owner)
	ok := w.did(by, "PUT "+from.url()+"/clearances/"+t.name, nil)
	if ok {
		w.clear(by, from, t)
	}
	return ok
}

// endClearance ends one of a table's, which is given first if it has none.
func (w *walk) endClearance(by *person, t *table) bool {
	clears := func(from *table) bool {
		return !from.deleted && slices.Contains(slices.Collect(maps.Values(from.cleared)), t)
	}
	if !slices.ContainsFunc(w.tables, clears) {
		w.addClearance(by, t)
	}
	from := first(w.tables, clears)
	ok := from != nil && w.did(oneOf(w, by, from.owner), "DELETE "+w.touch(from).url()+"/clearances/"+t.name, nil)
	if ok {
		from.endClearance(t)
	}
	return ok
}

// changeAccount puts someone in the group or takes them out, or does so with the space.
func (w *walk) changeAccount() bool {
	p := pick(w, w.people[2:5])
	switch {
	case !p.member || w.chance(4):
		p.member = !p.member
	case len(p.groups) > 0:
		p.groups = nil
	default:
		p.groups = []string{w.team}
	}
	w.touched = slices.Clone(w.tables)
	return w.did(w.admin, "PUT /v1/users/"+p.name, w.account(p))
}

func (w *walk) reuseGroupName() bool {
	w.did(w.admin, "PUT /v1/groups/team", object{"name": w.team})
	w.did(w.admin, "POST /v1/groups", object{"name": "team"})
	p := pick(w, w.people[2:5])
	w.team = w.fresh("team%d")
	p.groups = append(p.groups, w.team)
	w.touched = slices.Clone(w.tables)
	return w.did(w.admin, "PUT /v1/users/"+p.name, w.account(p))
}
