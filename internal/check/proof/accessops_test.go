package proof

import (
	"slices"
)

// An operation makes random requests, tells the model of those that succeed, and reports whether it did
// what its name says. The model decides for itself whether the caller had the right to open anything.
type operation struct {
	name string
	// weight is how often it is chosen.
	weight int
	do     func(w *walk) bool
}

// opening gives each walk something to work on.
var opening = []string{
	"import", "import", "expose", "expose", "declare a managed table", "define", "define", "define", "save a dataset",
	"publish a table whose rows have changed",
}

var operations = []operation{
	{"import", 5, func(w *walk) bool { return w.importRows(oneOf(w, "pay", "costs")) }},
	{"import a file that is refused", 1, onTable(ofKind("imported"), (*walk).importDuplicates)},
	{"declare a managed table", 1, (*walk).declare},
	{"add a record", 1, onTable(ofKind("managed"), func(w *walk, _ *person, t *table) bool { return w.addRecord(t) })},
	{"change a source", 2, func(w *walk) bool {
		w.addSourceRow(pick(w, w.sources[:3]), oneOf(w, "north", "south"))
		return true
	}},

	{"expose", 6, (*walk).exposeOne},
	{"expose all", 2, (*walk).exposeEverything},
	{"hide", 2, onTable(func(t *table) bool { return t.source != nil && !t.hidden && !t.unlinked }, (*walk).hide)},
	{"unlink a connection and link it again", 1, (*walk).relink},

	{"define", 10, defineBy((*walk).saveByRoute)},
	{"define in a draft", 1, defineBy((*walk).saveByDraft)},
	{"define in a file", 2, defineBy((*walk).saveByFile)},
	{"make a plan", 4, (*walk).makePlan},
	{"promote a plan", 3, (*walk).promotePlan},
	{"expose in a file", 2, (*walk).exposeByFile},
	{"apply a file again", 4, func(w *walk) bool { return w.applyAgain(false) }},
	{"overwrite with a file", 1, func(w *walk) bool { return w.applyAgain(true) }},
	{"preview a draft", 1, onTable((*table).readable, (*walk).previewDraft)},
	{"describe", 1, onTable((*table).readable, func(w *walk, by *person, t *table) bool {
		return w.did(by, "PATCH "+t.url(), object{"description": w.fresh("text %d")})
	})},
	{"restore a revision", 2, onTable((*table).defined, (*walk).restoreRevision)},
	{"build", 8, onTable((*table).isBuilt, (*walk).build)},
	{"restore a version", 2, onTable(func(t *table) bool { return len(t.versions) > 1 }, (*walk).restoreVersion)},
	{"disable and enable", 1, onTable((*table).readable, func(w *walk, by *person, t *table) bool {
		return w.did(by, "POST "+t.url()+"/disable", nil) && w.did(by, "POST "+t.url()+"/enable", nil)
	})},
	{"trash", 1, onTable((*table).readable, func(w *walk, by *person, t *table) bool {
		return w.sets(&t.trashed, true, by, "POST "+t.url()+"/trash")
	})},
	{"take out of the trash", 3, onTable(func(t *table) bool { return t.trashed }, func(w *walk, by *person, t *table) bool {
		return w.sets(&t.trashed, false, by, "POST "+t.url()+"/restore")
	})},
	{"delete", 2, onTable(anyTable, func(w *walk, by *person, t *table) bool { return w.sets(&t.deleted, true, by, "DELETE "+t.url()) })},

	{"grant", 10, onTable(anyTable, (*walk).grantTable)},
	{"grant a deleted table", 1, (*walk).grantDeleted},
	{"revoke", 3, onTable(anyTable, func(w *walk, by *person, t *table) bool {
		return w.revoke(by, t.url(), &t.resource, pick(w, t.grants).to)
	})},
	{"make private", 4, onTable((*table).shared, func(w *walk, by *person, t *table) bool {
		return w.revoke(by, t.url(), &t.resource, everyone)
	})},
	{"approve a request", 1, onTable(anyTable, (*walk).approveRequest)},
	{"transfer", 1, onTable(anyTable, (*walk).transferTable)},
	{"restrict", 2, onTable(anyTable, func(w *walk, by *person, t *table) bool {
		return w.sets(&t.restricted, true, by, "POST "+t.url()+"/restrict")
	})},
	{"end a restriction", 2, onTable(func(t *table) bool { return t.restricted }, func(w *walk, by *person, t *table) bool {
		return w.sets(&t.restricted, false, by, "POST "+t.url()+"/unrestrict")
	})},
	{"clear", 2, onTable((*table).defined, (*walk).addClearance)},
	{"end a clearance", 1, onTable((*table).defined, (*walk).endClearance)},
	{"change someone's account", 1, (*walk).changeAccount},
	{"reuse a group's name", 1, (*walk).reuseGroupName},

	{"save a dataset", 2, func(w *walk) bool { return w.saveDataset(oneOf(w, "report", "archive"), w.candidate(w.user())) }},
	{"add a member", 2, onDataset((*walk).addMember)},
	{"remove a member", 1, onDataset((*walk).removeMember)},
	{"grant a dataset", 3, onDataset((*walk).grantDataset)},
	{"revoke a dataset", 2, onDataset(func(w *walk, by *person, d *dataset) bool {
		return w.revoke(by, d.url(), &d.resource, pick(w, d.grants).to)
	})},
	{"share a dataset's tables", 3, onDataset((*walk).shareDataset)},
	{"share a release's tables", 2, onRelease((*walk).shareRelease)},
	{"share in a dry run", 1, onDataset(func(w *walk, by *person, d *dataset) bool {
		return w.did(by, "POST "+d.url()+"/share-tables?dry_run=true", nil)
	})},
	{"transfer a dataset", 1, onDataset((*walk).transferDataset)},
	{"delete a dataset", 1, (*walk).shareAndDeleteDataset},
	{"release", 4, onDataset((*walk).release)},
	{"publish", 1, onRelease((*walk).publish)},
	{"publish a table whose rows have changed", 0, func(w *walk) bool {
		s := w.releaseNewTable()
		return s != nil && w.importRows(s.tables[0].name) && w.publish(s.dataset.owner, s)
	}},
	{"withdraw", 2, onRelease((*walk).withdraw)},
	{"erase", 1, onRelease((*walk).erase)},
}

func anyTable(*table) bool { return true }

func ofKind(kind string) func(*table) bool { return func(t *table) bool { return t.kind == kind } }

// onTable makes an operation on a random table that suits it.
func onTable(suits func(*table) bool, do func(*walk, *person, *table) bool) func(*walk) bool {
	return func(w *walk) bool {
		t := pick(w, where(w.tables, func(t *table) bool { return !t.deleted && suits(t) }))
		return t != nil && do(w, w.actor(&w.touch(t).resource), t)
	}
}

// onDataset makes an operation on a random dataset.
func onDataset(do func(*walk, *person, *dataset) bool) func(*walk) bool {
	return func(w *walk) bool {
		d := pick(w, w.datasets)
		if d == nil {
			return false
		}
		w.touched = slices.Clone(d.members)
		for _, s := range d.releases {
			w.touched = append(w.touched, s.tables...)
		}
		defer w.takeBack(d)
		return do(w, w.actor(&d.resource), d)
	}
}

func onRelease(do func(*walk, *person, *snapshot) bool) func(*walk) bool {
	return onDataset(func(w *walk, by *person, d *dataset) bool {
		return len(d.releases) > 0 && do(w, by, pick(w, d.releases))
	})
}

func (w *walk) touch(t *table) *table {
	w.touched = append(w.touched, t)
	return t
}

// actor is most often someone who may change the resource, and sometimes anyone at all.
func (w *walk) actor(r *resource) *person {
	able := where(w.people, func(p *person) bool { return r.has(p, "own", "manage") || r.has(p, "edit") && w.chance(3) })
	switch {
	case w.chance(10):
		return pick(w, w.people)
	case len(able) == 0 || w.chance(5):
		return w.admin
	}
	return pick(w, able)
}

// user is anyone with an account but the administrator.
func (w *walk) user() *person {
	return pick(w, where(w.people, func(p *person) bool { return p.name != "" && !p.admin && (p.member || w.chance(4)) }))
}

// author is who saves a table: an actor on it if it exists.
func (w *walk) author(name string) *person {
	if t := w.table(name); t != nil {
		return w.actor(&t.resource)
	}
	return oneOf(w, w.people[1], w.people[1], w.user(), w.user(), w.admin)
}

// sets changes a flag of the model if the request succeeds.
func (w *walk) sets(flag *bool, to bool, by *person, request string) bool {
	ok := w.did(by, request, nil)
	if ok {
		*flag = to
	}
	return ok
}
