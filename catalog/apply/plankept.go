package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/plan"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// keptProject is what a plan keeps of a request: its entries as they were decoded, and neither the files' text nor the
// environment, which may hold credentials.
type keptProject struct {
	// Files say only where the project is kept. Names has the name that each of their folders gives to it.
	Files                   []File
	Names                   map[string]string
	Entries                 []keptEntry
	Force, Overwrite, Prune bool
	// Digests has that of each data file's content, by its table's name.
	Digests map[string]string
	// Notes say what the plan leaves out.
	Notes []string
}

type keptEntry struct {
	Section   string
	Declared  naming.Named
	File      File
	Path      string
	Value     json.RawMessage
	Lines     map[string]int
	Given     map[string][]string
	Variables map[string]string
}

func withoutContent(file File) File {
	file.Content = ""
	return file
}

// hasSection tells whether the files have an entry of a section.
func hasSection(files Project, name string) bool {
	entries, err := Entries[struct {
		Name string `json:"name"`
	}](files, name)
	return len(entries) > 0 || err != nil // The files have been read once, so a fault is about an entry's other fields.
}

func leftOutNote(section string) string {
	return "a plan neither tries nor promotes the section " + section + ": if it has changed, apply it first"
}

// keep reads the sections that plans try. The others are not read at all, so their variables need not be set.
func (a *Applier) keep(req Request, files Project) (_ *keptProject, err error) {
	r, leftOut := reader{sections: maps.Clone(a.sections)}, []string{}
	for name, s := range a.sections {
		if !s.Ignored && s.Stage != section.Tables && s.Stage != section.Datasets {
			r.sections[name], leftOut = &section.Spec{Name: name, Ignored: true}, append(leftOut, name)
		}
	}
	if err := r.read(files); err != nil {
		return nil, err
	}
	project := &keptProject{Names: r.names, Force: req.Force, Overwrite: req.Overwrite, Prune: req.Prune, Digests: map[string]string{}}
	for _, name := range slices.Sorted(slices.Values(leftOut)) {
		if hasSection(files, name) {
			project.Notes = append(project.Notes, leftOutNote(name))
		}
	}
	for _, file := range files.Files {
		project.Files = append(project.Files, withoutContent(file))
	}
	for _, e := range r.entries {
		if err := naming.CheckUTF8(e.value); err != nil {
			return nil, e.locate(err)
		}
		value, err := json.Marshal(e.value)
		if err != nil {
			return nil, err
		}
		project.Entries = append(project.Entries,
			keptEntry{e.Section, e.Declared, withoutContent(*e.file), e.path, value, e.lines, e.Given, e.Variables})
	}
	return project, nil
}

// prepareKept does all of an apply that comes before its transaction, and returns the rest.
func (a *Applier) prepareKept(ctx context.Context, scope *section.Scope, project *keptProject) (plan.Save, error) {
	scope.Core, scope.Force, scope.Overwrite = (*core.Catalog)(a.cat).Parts(), project.Force, project.Overwrite
	var entries []*entry
	for _, kept := range project.Entries {
		e := &entry{section: a.sections[kept.Section], file: &kept.File, path: kept.Path, lines: kept.Lines}
		if e.section == nil {
			return nil, fault.Invalid("", "the plan has the section %s, whose package this program has not opened", kept.Section)
		}
		e.Section, e.Name, e.Declared = kept.Section, kept.Declared.Name, kept.Declared
		e.Given, e.Variables, e.DataNames = kept.Given, kept.Variables, kept.File.Data
		e.value = reflect.New(e.section.Item).Interface()
		if err := json.Unmarshal(kept.Value, e.value); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.section.Stage, b.section.Stage) })
	owners, err := a.ownership(scope, Request{Files: project.Files, Prune: project.Prune}, project.Names)
	if err != nil {
		return nil, err
	}
	if err := prepare(ctx, scope, entries); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (plan.Summary, error) {
		pruned, err := commit(ctx, owners, entries)
		summary := plan.Summary{Notes: append(notesOf(entries, pruned), project.Notes...), TableSections: []string{applied.Imports}}
		for name, s := range a.sections {
			if s.Stage == section.Tables {
				summary.TableSections = append(summary.TableSections, name)
			}
		}
		return summary, err
	}, nil
}

// notesOf says what an apply has done, besides changing tables.
func notesOf(entries []*entry, pruned []Result) (notes []string) {
	note := func(section, name, text string) { notes = append(notes, section+"/"+name+": "+text) }
	for _, e := range entries {
		if e.section.Stage != section.Tables && e.Change != catalog.Unchanged {
			note(e.Section, e.Name, "it is "+string(e.Change)+" on promoting")
		}
		for _, drift := range mismatches(e.Drift) {
			note(e.Section, e.Name, drift.String()+", and stays so")
		}
		for _, replaced := range mismatches(e.Replaced) {
			note(e.Section, e.Name, replaced.String()+", which replaces it")
		}
		for _, warning := range e.Warnings {
			note(e.Section, e.Name, warning)
		}
	}
	for _, result := range pruned {
		if result.Change == Deleted {
			note(result.Section, result.Name, "it is deleted on promoting")
		}
		for _, warning := range result.Warnings {
			note(result.Section, result.Name, warning)
		}
	}
	return notes
}
