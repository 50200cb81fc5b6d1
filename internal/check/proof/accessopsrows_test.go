package proof

import (
	"fmt"
	"maps"
	"slices"
)

type runsReply struct {
	Runs []struct {
		Table, State string
		Version      int
	}
}

func (t *table) commit(version int, values []value) {
	t.current, t.versions[version] = values, values
	t.stored = append(t.stored, values...)
}

func (w *walk) importRows(name string) bool {
	by, was, row := w.author(name), w.table(name), w.newRow("north")
	private := w.chance(6) || was == nil && w.chance(2)
	r, ok := w.act(by, fmt.Sprintf("POST %s/tables/%s/import?wait=true&private=%t", space, name, private), csvOf(row))
	if ok {
		t := w.touch(w.save(by, name, definition{kind: "imported", private: private || was != nil && was.private}))
		t.commit(decode[runsReply](r).Runs[0].Version, heldBy(t, row))
	}
	return ok
}

// importDuplicates leaves a failed run, whose error quotes the key.
func (w *walk) importDuplicates(by *person, t *table) bool {
	row := w.newRow("north")
	r, _ := w.act(by, "POST "+t.url()+"/import?wait=true&key=v", csvOf(slices.Concat(row, row)))
	t.stored = append(t.stored, heldBy(t, row)...)
	return marked.Match(r.body)
}

func (w *walk) declare() bool {
	private := w.chance(2)
	ok := w.did(w.admin, "PUT "+space+"/managed/notes", object{
		"name": "notes", "writers": list{"team"}, "private": private,
		"columns": list{
			object{"name": "zone", "type": "string", "key": true}, object{"name": "v", "type": "string"}, object{"name": "w", "type": "string"},
		},
	})
	if ok {
		w.addRecord(w.touch(w.save(w.admin, "notes", definition{kind: "managed", private: private})))
	}
	return ok
}

func (w *walk) addRecord(t *table) bool {
	row := w.newRow(w.fresh("zone%d"))
	ok := w.did(w.admin, "POST "+t.url()+"/records", object{"values": object{"zone": row[0].zone, "v": row[0].text, "w": row[1].text}})
	if ok {
		t.current = slices.Concat(t.current, heldBy(t, row))
		t.stored = t.current
	}
	return ok
}

func (w *walk) build(by *person, t *table) bool {
	r, ok := w.act(by, "POST "+space+"/build?wait=true", object{"tables": list{t.name}, "force": w.chance(3)})
	if !ok {
		return false
	}
	runs := decode[runsReply](r).Runs
	w.history = append(w.history, fmt.Sprint("      ", runs))
	for _, run := range runs {
		switch built := w.touch(w.table(run.Table)); run.State {
		case "succeeded":
			// A run that makes the same rows again keeps the version, and so the way that they came.
			if _, kept := built.versions[run.Version]; !kept {
				built.commit(run.Version, w.compute(built))
			}
		case "failed":
			built.stored = append(built.stored, w.compute(built)...)
		}
	}
	return slices.Contains(r.at("runs.state"), "succeeded")
}

func (w *walk) restoreVersion(by *person, t *table) bool {
	version := pick(w, slices.Sorted(maps.Keys(t.versions)))
	ok := w.did(by, fmt.Sprintf("POST %s/versions/%d/restore?force=true", t.url(), version), nil)
	if ok {
		t.current = t.versions[version]
	}
	return ok
}
