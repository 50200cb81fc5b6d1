package connector

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// reconcile is [section.Reconcile] for an exposure, whose narrowing widens only in so many words. A
// list that the file leaves out stays, even when overwriting. With no record of the last apply, a list
// that would widen the table is a conflict, since the store's may be the newer.
func (l *exposeList) reconcile(subject section.Subject[Exposure]) (plan section.Plan[Exposure], err error) {
	if subject.Stored == nil {
		return section.Reconcile(l.entry, subject)
	}
	e, file, current := l.entry, subject.File, *subject.Stored
	if subject, err = l.withoutKept(subject); err != nil {
		return plan, err
	}
	if plan, err = section.Reconcile(e, subject); err != nil || plan.Gone {
		return plan, err
	}
	plan.Value.copyKept(file, current, current)
	e.Drift = append(e.Drift, l.keptLists(subject, file, current)...)
	if plan.Last != nil || e.Overwrite {
		return plan, nil
	}
	if showsMoreColumns(plan.Value, current) {
		e.Conflicts, plan.Save = append(e.Conflicts, l.mismatch(subject, "columns", file.Columns, current.Columns)), false
	}
	if len(stored(nil).untested(plan.Value, current)) > 0 && file.Filters != nil {
		e.Conflicts, plan.Save = append(e.Conflicts, l.mismatch(subject, "filters", file.Filters, current.Filters)), false
	}
	return plan, nil
}

// withoutKept takes what is kept out of the merge. Both sides get what the file last said of it, so that
// this stays on record, and a later [] is a change to the file's own list and no conflict.
func (l *exposeList) withoutKept(subject section.Subject[Exposure]) (section.Subject[Exposure], error) {
	trial := subject
	trial.ReadOnly, trial.State = true, catalog.Active
	scratch := *l.entry
	scratch.Outcome = section.Outcome{}
	plan, err := section.Reconcile(&scratch, trial)
	var last Exposure
	if plan.Last != nil {
		last = *plan.Last
	}
	file, current := subject.File, *subject.Stored
	subject.Stored = new(current)
	subject.File.copyKept(file, current, last)
	subject.Stored.copyKept(file, current, last)
	// A variable may have gone into what the file last said.
	if record, _ := l.entry.Records.Get(subject.Part.Section, subject.Part.Name); record.Sealed {
		subject.Secrets = keptFields(file, current)
	}
	return subject, err
}

// keptFields names those that stay as current has them, since the file leaves them out. Types and a
// file's options decide which rows pass, so they stay with the filters.
func keptFields(file, current Exposure) (names []string) {
	filters := file.Filters == nil && len(current.Filters) > 0
	for name, kept := range map[string]bool{
		"columns": file.Columns == nil, "filters": file.Filters == nil,
		"types": filters && file.Types == nil, "file": filters && file.File == nil,
	} {
		if kept {
			names = append(names, name)
		}
	}
	return names
}

// copyKept sets the [keptFields] to those of from.
func (e *Exposure) copyKept(file, current, from Exposure) {
	for _, name := range keptFields(file, current) {
		switch name {
		case "columns":
			e.Columns = from.Columns
		case "filters":
			e.Filters = from.Filters
		case "types":
			e.Types = from.Types
		case "file":
			e.File = from.File
		}
	}
}

// keptLists is the drift of the lists that the table has and the file leaves out.
func (l *exposeList) keptLists(subject section.Subject[Exposure], file, current Exposure) (drift []section.Mismatch) {
	if file.Columns == nil && len(current.Columns) > 0 {
		d := l.mismatch(subject, "columns", nil, current.Columns)
		d.Hint = "to show every column, write columns: []"
		drift = append(drift, d)
	}
	if file.Filters == nil && len(current.Filters) > 0 {
		d := l.mismatch(subject, "filters", nil, current.Filters)
		d.Hint = "to show every row, write filters: []"
		drift = append(drift, d)
	}
	return drift
}

func (l *exposeList) mismatch(subject section.Subject[Exposure], name string, file, current any) section.Mismatch {
	d := section.Mismatch{Field: fault.Path(subject.Part.Field(), name)}
	filled := func(path string) bool { return strings.HasPrefix(path, fault.Path(subject.Part.Path, name)) }
	if d.Secret = slices.Contains(subject.Secrets, name) || slices.ContainsFunc(l.entry.Variables, filled); d.Secret {
		return d
	}
	encode := func(list any) json.RawMessage {
		def, _ := catalog.Define("", list) // Names and filters are only text.
		return def.Body
	}
	if d.Store = encode(current); file != nil {
		d.File = encode(file)
	}
	return d
}

func showsMoreColumns(e, than Exposure) bool {
	unlisted := func(column string) bool {
		return !slices.ContainsFunc(than.Columns, func(other string) bool { return naming.Name(other) == naming.Name(column) })
	}
	return len(than.Columns) > 0 && (len(e.Columns) == 0 || slices.ContainsFunc(e.Columns, unlisted))
}
