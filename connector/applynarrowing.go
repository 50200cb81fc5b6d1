package connector

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// reconcile is [section.Reconcile] for an exposure, which only an explicit list can widen. A list that
// the file leaves out is kept, even when overwriting. With no record of the last apply, a list that
// would widen the table is a conflict, since the stored one may be newer.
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
	if len(storedColumns(nil).untested(plan.Value, current)) > 0 && file.Filters != nil {
		e.Conflicts, plan.Save = append(e.Conflicts, l.mismatch(subject, "filters", file.Filters, current.Filters)), false
	}
	return plan, nil
}

// withoutKept takes the kept fields out of the merge, by giving both sides the values that the file last
// had. Those values then stay on record, so a later [] is a change to the file's list and no conflict.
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
	kept := subject.File.copyKept(file, current, last)
	subject.Stored.copyKept(file, current, last)
	// The last values may have come from a variable.
	if record, _ := l.entry.Records.Get(subject.Part.Section, subject.Part.Name); record.Sealed {
		subject.Secrets = kept
	}
	return subject, err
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
	d.Secret = slices.Contains(subject.Secrets, name) || slices.ContainsFunc(slices.Collect(maps.Keys(l.entry.Variables)), filled)
	if d.Secret {
		return d
	}
	encode := func(list any) json.RawMessage {
		def, _ := catalog.Define("", list) // Names and filters are only text.
		return def.Body
	}
	d.Store = encode(current)
	if file != nil {
		d.File = encode(file)
	}
	return d
}

func showsMoreColumns(e, than Exposure) bool {
	unlisted := func(column string) bool {
		return !slices.ContainsFunc(than.Columns, func(other string) bool { return naming.Same(other, column) })
	}
	return len(than.Columns) > 0 && (len(e.Columns) == 0 || slices.ContainsFunc(e.Columns, unlisted))
}
