package proof

import "slices"

// openPlan is the latest plan that was left open.
type openPlan struct {
	id string
	proposal
}

func planURL(id string) string { return space + "/plans/" + id }

// downstreamOf lists a table and all that reads it, each after what it reads.
func (w *walk) downstreamOf(t *table) []*table {
	order := []*table{t}
	for i := 0; i < len(order); i++ {
		order = append(order, where(w.tables, func(r *table) bool { return !r.deleted && slices.Contains(r.inputs, order[i].name) })...)
	}
	// A table that is reached twice belongs at its later place.
	slices.Reverse(order)
	var once []*table
	for _, t := range order {
		if !slices.Contains(once, t) {
			once = append(once, t)
		}
	}
	slices.Reverse(once)
	return once
}

// makePlan gives the model what the plan computes as values of its tables that no grant was made for, as those of a
// failed run are. A new table stays outside the space.
func (w *walk) makePlan() bool {
	p := w.anyProposal()
	if len(p.inputs) == 0 {
		return false
	}
	r, ok := w.act(p.by, "POST "+space+"/plans", object{"definitions": list{object{"origin": p.kind, "body": p.body}}})
	if !ok {
		return false
	}
	t := w.table(p.name)
	if t == nil {
		t = &table{resource: resource{name: p.name}, owner: p.by}
		t.add(p.by.name, "own", nil)
		if !p.private {
			t.add(everyone, "read", nil)
		}
		w.inPlans = append(w.inPlans, t)
	}
	saved, current := t.definition, map[*table][]value{}
	t.definition = p.definition
	for _, built := range w.downstreamOf(t) {
		current[built], built.current = built.current, w.compute(built)
		built.stored = slices.Concat(built.stored, built.current)
	}
	t.definition = saved
	for built, values := range current {
		w.touch(built).current = values
	}
	w.plan = openPlan{r.at("id")[0], p}
	return true
}

// promotePlan is most often done by the plan's author. The model takes it for a save and a build by whoever does it.
func (w *walk) promotePlan() bool {
	if w.plan.id == "" || w.chance(2) {
		w.makePlan()
	}
	p := w.plan.proposal
	if p.by == nil {
		return false
	}
	p.by = oneOf(w, p.by, p.by, p.by, w.admin, w.user())
	if !w.did(p.by, "POST "+planURL(w.plan.id)+"/promote", nil) {
		return false
	}
	t := w.saved(p)
	w.settle()
	for _, built := range where(w.downstreamOf(t), (*table).isStored) {
		version := decode[struct{ Version int }](w.ok("GET "+w.touch(built).url(), nil)).Version
		if _, kept := built.versions[version]; !kept && version > 0 {
			built.commit(version, w.compute(built))
		}
	}
	w.plan = openPlan{}
	return true
}

func hasPlan(w *walk, _ *table) bool { return w.plan.id != "" }

// readPlan asks for the report, or for the rows or measures of the planned table or of any other.
func readPlan(w *walk, p *person, t *table) {
	p, name := oneOf(w, p, p, w.plan.by), oneOf(w, t.name, w.plan.name)
	w.ask(p, "GET "+planURL(w.plan.id), nil)
	query(w, p, object{"sql": "SELECT * FROM " + name, "plan": w.plan.id})
	w.ask(p, "POST "+space+"/measure", object{"model": name, "measures": list{"top"}, "by": list{oneOf(w, "v", "w")}, "plan": w.plan.id})
}
