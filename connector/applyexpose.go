package connector

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/applied"
	"github.com/vintage-data/vintage/warehouse"
)

// exposeList applies the expose list of one connection in a file.
//
// Each table is merged and remembered by its name in the space. "*" exposes the source's tables once,
// when it first appears, and from then on stands for those tables, so a table that the source gains
// later stays hidden.
type exposeList struct {
	*Connections
	entry      *section.Entry
	connection *connectionRow
	// tables are all that the connection has or had in the space. Known are those not deleted, by name.
	tables []exposedTable
	known  map[string]exposedTable
	// named are the tables that the list names.
	named map[string]bool
	// replacements are merged definitions of known tables, and additions are entries for other tables.
	replacements []replacement
	additions    []exposeRequest
}

// wildcardOf names the record that says that a connection's "*" has been applied. It is also the parent
// of the records of the tables that "*" stands for.
func wildcardOf(e *section.Entry) string { return e.Name + "/" + AllTables }

// exposureRecords lists what earlier applies recorded of a connection's tables.
func exposureRecords(e *section.Entry) []applied.Record {
	return slices.Concat(e.Records.Parts(applied.Exposures, e.Name), e.Records.Parts(applied.Exposures, wildcardOf(e)))
}

// forgetExposures drops the records of a deleted connection's tables, when one of its name is created.
func forgetExposures(e *section.Entry) {
	for _, record := range exposureRecords(e) {
		e.Records.Forget(record.Section, record.Name)
	}
	e.Records.Forget(applied.Exposures, wildcardOf(e))
}

func (c *Connections) applyExposures(ctx context.Context, e *section.Entry, connection *connectionRow, file []Exposure) error {
	l := &exposeList{Connections: c, entry: e, connection: connection, named: map[string]bool{}}
	if err := l.readKnown(ctx); err != nil {
		return err
	}
	var faults fault.List
	wildcard := slices.IndexFunc(file, func(x Exposure) bool { return x.Table == AllTables })
	for i, exposure := range file {
		if i == wildcard {
			continue
		}
		err := l.mergeNamed(ctx, exposure, fault.Index("expose", i))
		if err != nil && !errors.Is(err, catalog.ErrInvalid) {
			return err
		}
		faults.Merge("", err)
	}
	if len(faults) > 0 {
		return faults.Err()
	}
	if wildcard >= 0 {
		return l.applyWildcard(ctx, file[wildcard], fault.Index("expose", wildcard))
	}
	if e.Overwrite {
		e.Records.Forget(applied.Exposures, wildcardOf(e))
	}
	if err := l.save(ctx); err != nil {
		return err
	}
	return l.handleDropped(ctx)
}

func (l *exposeList) readKnown(ctx context.Context) (err error) {
	l.tables, err = l.exposedTables(ctx, l.connection.ID, l.entry.Space)
	l.known = map[string]exposedTable{}
	for _, t := range l.tables {
		if !t.deleted() {
			l.known[t.Name] = t
		}
	}
	return err
}

// nameFor returns the name of the exposed table that text means, or else the name that a new one would get.
func (l *exposeList) nameFor(text string) string {
	if at := slices.IndexFunc(l.tables, func(t exposedTable) bool { return !t.deleted() && t.answersTo(text) }); at >= 0 {
		return l.tables[at].Name
	}
	return naming.Name(text)
}

// nameOf returns the name that an exposure has or would get in the space, and its source's identity.
// That is empty if the source has no such table now.
func (l *exposeList) nameOf(ctx context.Context, file Exposure) (name, identity string, err error) {
	source, err := l.sourceNamed(ctx, l.connection, file.Table)
	if err != nil && !fault.Refused(err) {
		return "", "", err
	}
	if err == nil {
		name, identity = l.nameFor(source.Described.Name), source.Source
	}
	if file.As != "" {
		return l.nameFor(file.As), identity, nil
	}
	if _, taken := l.known[name]; taken {
		return name, identity, nil
	}
	// A table that is exposed already keeps its name, even if the source has renamed or dropped it.
	others := slices.DeleteFunc(slices.Clone(l.tables), func(t exposedTable) bool {
		return t.deleted() || t.Source != identity && (identity != "" || t.def.Table != file.Table)
	})
	if len(others) > 1 {
		return "", "", severalNames(file.Table, others)
	}
	if len(others) == 1 {
		return others[0].Name, identity, nil
	}
	return name, identity, err
}

func (l *exposeList) mergeNamed(ctx context.Context, file Exposure, path string) error {
	if file.Table == AllTables {
		return fault.Invalid(fault.Path(path, "table"), "* is listed twice")
	}
	name, source, err := l.nameOf(ctx, file)
	if err != nil {
		return fault.At(path, err)
	}
	if l.named[name] {
		return fault.At(path, nameUsedTwice(name))
	}
	l.named[name] = true
	subject := l.subject(name, l.entry.Name, path, file)
	known, exists := l.known[name]
	if exists && known.Source == source {
		subject.Stored.Table = file.Table // A table has several spellings.
	}
	plan, err := l.reconcile(subject)
	switch {
	case err != nil || plan.Gone:
		return err
	case !exists:
		l.additions = append(l.additions, exposeRequest{file, path})
		return nil
	case !plan.Save:
		// It has been asked for by name now, even if "*" exposed it.
		return l.db.Save(ctx, &exposureRow{TableID: known.TableID}, "wildcard")
	}
	if plan.Restore {
		if _, err := l.cat.Restore(ctx, l.entry.Who, catalog.Ref{Space: l.entry.Space, Name: name}); err != nil {
			return err
		}
		l.entry.Change = catalog.Updated
	}
	l.replace(known, plan.Value, false, path)
	return nil
}

func (l *exposeList) subject(name, parent, path string, file Exposure) section.Subject[Exposure] {
	subject := section.Subject[Exposure]{
		File: file, Vault: l.recordVault(),
		Part: section.Part{Section: applied.Exposures, Name: name, Parent: parent, Path: path},
	}
	if known, exists := l.known[name]; exists {
		subject.Stored, subject.State = &known.def.Exposure, known.table.State
		subject.Stored.As = file.As
	}
	return subject
}

// handleDropped reports as drift the tables that an earlier apply exposed and the list no longer has.
// Another file may have them now, so it hides them only when overwriting.
func (l *exposeList) handleDropped(ctx context.Context) error {
	e := l.entry
	for _, record := range exposureRecords(e) {
		dropped := inState(record.Name, catalog.Active)
		switch {
		case l.named[record.Name]:
		case l.known[record.Name].table.State != catalog.Active:
			// Its record stays, which keeps it withdrawn even if another file names it.
		case e.Overwrite:
			if _, err := l.Hide(ctx, e.Who, e.Space, l.connection.Name, record.Name); err != nil {
				return err
			}
			e.Records.Forget(record.Section, record.Name)
			e.Change, e.Replaced = catalog.Updated, append(e.Replaced, dropped)
		default:
			e.Drift = append(e.Drift, dropped)
		}
	}
	return nil
}

func inState(table string, state catalog.TableState) section.Mismatch {
	return section.Mismatch{Field: section.Part{Section: applied.Exposures, Name: table}.Field(), State: state}
}

// replacement is the merged definition of a known table. Path is its entry's place in the file.
type replacement struct {
	def      exposed
	wildcard bool
	path     string
}

// replace queues the merged definition of a known table.
func (l *exposeList) replace(known exposedTable, merged Exposure, wildcard bool, path string) {
	def := exposed{Name: cmp.Or(merged.As, known.def.Name), Connection: l.connection.Name, Exposure: merged}
	def.As = ""
	// The merge has already kept the narrowing that stays, so an empty list here means no narrowing.
	def.Columns = keptList(append([]string{}, merged.Columns...), known.def.Columns)
	def.Filters = keptList(append([]warehouse.Filter{}, merged.Filters...), known.def.Filters)
	l.replacements = append(l.replacements, replacement{def, wildcard, path})
}

// save stores the replacements, and then exposes the additions.
func (l *exposeList) save(ctx context.Context) error {
	e := l.entry
	if len(l.replacements)+len(l.additions) == 0 {
		return nil
	}
	if _, err := l.linked(ctx, e.Space, l.connection.Name); fault.Refused(err) {
		return fault.Invalid("spaces", "must list %s, to expose tables there", e.Space)
	}
	replaced, err := l.saveReplacements(ctx)
	if err != nil {
		return err
	}
	// Even with no additions, this hides what a replacement has made it unsafe for "*" to show.
	done, err := l.exposeInSpace(ctx, e.Who, e.Space, l.connection.Name, l.additions, e.Force)
	if err != nil {
		return err
	}
	changed := len(done.Hidden) > 0
	for _, table := range slices.Concat(replaced, done.Tables) {
		changed = changed || table.Change != catalog.Unchanged
		e.Warnings = append(e.Warnings, table.Warnings...)
		e.Unshared = append(e.Unshared, table.Unshared...)
	}
	e.Warnings = append(e.Warnings, done.Notes()...)
	if changed && e.Change == catalog.Unchanged {
		e.Change = catalog.Updated
	}
	return nil
}

// saveReplacements saves each definition exactly as it was merged. Exposing it would fill in its gaps.
func (l *exposeList) saveReplacements(ctx context.Context) ([]catalog.Saved, error) {
	e := l.entry
	x := &exposing{Connections: l.Connections, who: e.Who, space: e.Space, connection: l.connection, force: e.Force, known: l.tables}
	var faults fault.List
	for _, r := range l.replacements {
		err := x.save(ctx, r.def, r.wildcard)
		if err != nil && !errors.Is(err, catalog.ErrInvalid) {
			return nil, err
		}
		faults.Merge(r.path, err)
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return x.finish(ctx)
}
