package proof

import (
	"cmp"
)

// candidate is a stored table, and most often one that p owns.
func (w *walk) candidate(p *person) *table {
	stored := where(w.tables, func(t *table) bool { return t.isStored() && len(w.rows(t)) > 0 && (!t.restricted || w.chance(4)) })
	owned := where(stored, func(t *table) bool { return t.owner == p && !w.chance(4) })
	return cmp.Or(pick(w, owned), pick(w, stored), w.tables[0])
}

// saveDataset makes a dataset, or saves one with a new description and the members' names that it lists.
func (w *walk) saveDataset(name string, member *table) bool {
	d := first(w.datasets, func(d *dataset) bool { return d.name == name })
	isNew, private := d == nil, w.chance(2)
	if isNew {
		d = &dataset{resource: resource{name: name}, owner: member.owner, members: []*table{member}}
		d.add(d.owner.name, "own", nil)
		d.add(everyone, "read", nil)
	}
	var members []string
	for _, t := range d.members {
		members = append(members, w.touch(t).name)
	}
	ok := w.did(d.owner, "PUT "+d.url(), object{
		"name": name, "members": append([]string{}, members...), "private": private,
		"description": w.fresh("text %d"), "license": object{"id": "CC-BY-4.0"}, "creators": list{object{"name": "Finance"}},
	})
	if !ok {
		return false
	}
	if isNew {
		w.datasets = append(w.datasets, d)
	}
	if private && !d.private {
		d.revoke(everyone)
		w.takeBack(d)
	}
	d.private = private
	return true
}

func (w *walk) addMember(by *person, d *dataset) bool {
	t := w.touch(w.candidate(by))
	ok := w.did(by, "POST "+d.url()+"/members", object{"members": list{t.name}})
	if ok {
		d.members = append(where(d.members, func(member *table) bool { return member.name != t.name }), w.table(t.name))
	}
	return ok
}

func (w *walk) removeMember(by *person, d *dataset) bool {
	t := pick(w, d.members)
	ok := t != nil && w.did(by, "DELETE "+d.url()+"/members/"+t.name, nil)
	if ok {
		d.members = where(d.members, func(member *table) bool { return member != t })
	}
	return ok
}

func (w *walk) grantDataset(by *person, d *dataset) bool {
	to, level := w.anyGrant()
	ok := w.did(by, "POST "+d.url()+"/grants", w.grantBody(to, level))
	if ok && d.managedBy(by) {
		d.add(to, level, nil)
	}
	return ok
}

func (w *walk) shareDataset(by *person, d *dataset) bool {
	ok := w.did(by, "POST "+d.url()+"/share-tables", nil)
	if ok {
		w.shareMembers(by, d)
	}
	return ok
}

func (w *walk) shareRelease(by *person, s *snapshot) bool {
	if !w.did(by, "POST "+s.url()+"/share-tables", nil) {
		return false
	}
	for _, t := range s.tables {
		w.sharePins(by, s.dataset, t, s)
	}
	return true
}

func (w *walk) transferDataset(by *person, d *dataset) bool {
	to := w.user()
	ok := w.did(by, "PUT "+d.url()+"/owner", object{"owner": to.name})
	if ok && d.managedBy(by) {
		d.grants = where(d.grants, func(g *grant) bool { return g.level != "own" })
		d.owner = to
		d.add(to.name, "own", nil)
	}
	return ok
}

// shareAndDeleteDataset makes a dataset of its own, since one that has a release cannot be deleted.
func (w *walk) shareAndDeleteDataset() bool {
	t := w.touch(w.candidate(nil))
	d := &dataset{resource: resource{name: w.fresh("scratch%d")}, members: []*table{t}}
	if !w.did(t.owner, "PUT "+d.url(), object{"name": d.name, "members": list{t.name}}) {
		return false
	}
	d.add(t.owner.name, "own", nil)
	d.add(everyone, "read", nil)
	w.grantDataset(t.owner, d)
	w.shareDataset(t.owner, d)
	ok := w.did(t.owner, "DELETE "+d.url(), nil)
	d.grants = nil
	w.takeBack(d)
	return ok
}

func (w *walk) release(by *person, d *dataset) bool {
	r, ok := w.act(by, "POST "+d.url()+"/releases", object{"force": true})
	if !ok {
		return false
	}
	s := &snapshot{number: decode[struct{ Number int }](r).Number, dataset: d}
	s.tables = where(d.members, func(t *table) bool { return !t.deleted })
	for _, t := range s.tables {
		s.pinned = append(s.pinned, w.rows(t)...)
	}
	d.releases = append(d.releases, s)
	return true
}

// releaseNewTable makes a table that nothing else uses, with a dataset and a release of its own.
func (w *walk) releaseNewTable() *snapshot {
	name := w.fresh("once%d")
	if !w.importRows(name) || !w.saveDataset(name, w.table(name)) {
		return nil
	}
	d := w.datasets[len(w.datasets)-1]
	w.release(d.owner, d)
	return pick(w, d.releases)
}

func (w *walk) publish(by *person, s *snapshot) bool {
	r, ok := w.act(by, "POST "+s.url()+"/publish", nil)
	if ok {
		w.addresses[s] = "/published/" + r.at("id")[0]
		s.publish(by)
	}
	return ok
}

func (w *walk) withdraw(by *person, s *snapshot) bool {
	s = cmp.Or(first(s.dataset.releases, func(s *snapshot) bool { return len(s.published) > 0 }), s)
	ok := w.did(by, "POST "+s.url()+"/withdraw", object{"notice": "gone"})
	if ok {
		s.published = nil
	}
	return ok
}

func (w *walk) erase(_ *person, s *snapshot) bool {
	t := pick(w, s.tables)
	ok := w.did(w.admin, "POST "+s.url()+"/tables/"+t.name+"/erase?copies=none", nil)
	if ok {
		others := func(v value) bool { return v.last().table != t }
		s.pinned, s.published = where(s.pinned, others), where(s.published, others)
	}
	return ok
}
