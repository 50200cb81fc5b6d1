package proof

import (
	"cmp"
	"fmt"
	"slices"
)

// proposal is a definition that someone is about to save.
type proposal struct {
	by   *person
	name string
	definition
	body object
}

// defineBy makes an operation that defines or redefines a table, and most often builds it.
func defineBy(save func(*walk, proposal) bool) func(*walk) bool {
	return func(w *walk) bool {
		p := w.anyProposal()
		if len(p.inputs) == 0 || !save(w, p) {
			return false
		}
		t := w.saved(p)
		if t.isStored() && !w.chance(4) {
			w.settle()
			w.build(oneOf(w, p.by, p.by, w.admin), t)
		}
		return true
	}
}

func (w *walk) anyProposal() proposal {
	p := proposal{name: oneOf(w, "a", "b", "c", "d", "e")}
	p.by, p.tag, p.column, p.private = w.author(p.name), w.fresh("d%d_"), "v", w.chance(8)
	p.kind = oneOf(w, "model", "model", "view", "view", "derived", "derived", "rollup", "captured")
	was := w.table(p.name)
	if was != nil {
		p.kind = was.kind
	}
	inputs := where(w.tables, func(t *table) bool {
		suits := (p.kind != "derived" || t.isStored()) && (p.kind != "captured" || t.name == "staff")
		return suits && t != was && len(w.rows(t)) > 0 && (sees(p.by, value{{table: t}}) || w.chance(8))
	})
	input := pick(w, inputs)
	if input == nil {
		return p
	}
	p.inputs = []string{input.name}
	if other := pick(w, inputs); was != nil && w.chance(3) {
		p.inputs = was.inputs
	} else if other != input && p.kind != "rollup" && w.chance(3) {
		p.inputs = append(p.inputs, other.name)
	} else if (!input.defined() || input.kind == "model") && w.chance(4) {
		p.column = "w"
	}
	p.body = definitionBody(p.name, p.definition, oneOf(w, "", "", "", "", "", "warning", "warning", "warning", "check", "cast"))
	return p
}

// saved tells the model of a definition, and notes its revision.
func (w *walk) saved(p proposal) *table {
	t := w.touch(w.save(p.by, p.name, p.definition))
	number := decode[struct{ Revision int }](w.ok("GET "+t.url(), nil)).Revision
	w.revisions[t] = append(w.revisions[t], revision{number, p.definition})
	return t
}

func (w *walk) saveByRoute(p proposal) bool {
	return w.did(p.by, "PUT "+space+"/"+section(p.kind)+"/"+p.name, p.body)
}

func (w *walk) saveByDraft(p proposal) bool {
	r, ok := w.act(p.by, "POST "+space+"/drafts", object{"origin": p.kind, "body": p.body})
	if !ok {
		return false
	}
	url := space + "/drafts/" + r.at("id")[0]
	return w.did(p.by, "POST "+url+"/save", nil) || !w.did(p.by, "DELETE "+url, nil)
}

func (w *walk) saveByFile(p proposal) bool {
	key := section(p.kind)
	file := appliedFile{key, p.by, object{key: list{p.body}}, p.body, func() { w.saved(p) }}
	ok := w.apply(file, false)
	if ok {
		w.files = append(where(w.files, func(old appliedFile) bool { return old.key != key }), file)
	}
	return ok
}

// exposeByFile applies a connection's first file.
func (w *walk) exposeByFile() bool {
	s, entry, tell := w.anyExposure()
	if slices.ContainsFunc(w.files, func(old appliedFile) bool { return old.key == s.connection }) {
		return false
	}
	if w.chance(3) {
		entry, tell = object{"table": "*"}, func() { w.exposedAll(s.connection) }
	}
	content := object{"connections": list{object{"name": s.connection, "kind": connectionKinds[s.connection], "expose": list{entry}}}}
	file := appliedFile{s.connection, w.admin, content, entry, tell}
	ok := w.apply(file, false)
	if ok {
		w.files = append(w.files, file)
		tell()
	}
	return ok
}

func (w *walk) apply(file appliedFile, overwrite bool) bool {
	body := object{"files": list{object{"name": "file.json", "content": w.text(file.content)}}, "force": true}
	if overwrite {
		body["overwrite"] = true
	}
	return w.did(file.by, "POST "+space+"/apply", body)
}

// applyAgain applies a file as it was, or with a new description. Neither asks to open anything, unless
// it overwrites.
func (w *walk) applyAgain(overwrite bool) bool {
	file := pick(w, w.files)
	if file.by == nil {
		return false
	}
	// A change to a deleted table's definition asks for it anew.
	if !slices.ContainsFunc(w.tables, func(t *table) bool { return t.deleted }) && w.chance(3) {
		old := file.described["description"]
		file.described["description"] = w.fresh("text %d")
		if !w.apply(file, overwrite) {
			file.described["description"] = cmp.Or(old, "")
			return false
		}
	} else if !w.apply(file, overwrite) {
		return false
	}
	if overwrite {
		file.tell()
	}
	w.touched = slices.Clone(w.tables)
	return true
}

func (w *walk) restoreRevision(by *person, t *table) bool {
	old := pick(w, w.revisions[t])
	ok := w.did(by, fmt.Sprintf("POST %s/revisions/%d/restore", t.url(), old.number), nil)
	if ok {
		w.save(by, t.name, old.definition)
	}
	return ok && len(w.revisions[t]) > 1
}

// previewDraft leaves a draft with a stored preview of the table, in place of the last one.
func (w *walk) previewDraft(by *person, t *table) bool {
	if w.draft.by != nil {
		w.did(w.draft.by, "DELETE "+space+"/drafts/"+w.draft.id, nil)
	}
	r, ok := w.act(by, "POST "+space+"/drafts", object{"origin": "model", "body": copyOf(t)})
	if !ok {
		return false
	}
	w.draft = draft{by, r.at("id")[0]}
	return w.did(by, "POST "+space+"/drafts/"+w.draft.id+"/preview", nil)
}
