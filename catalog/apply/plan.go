package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/plan"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/applied"
)

const kindProject = "project"

// Plan builds what applying the files would change, and all that is downstream of it, beside the current tables.
// Nothing current changes. A build, check or test that fails is no error: the plan is then [catalog.PlanFailed].
//
// A plan leaves out groups and connections, which reach beyond the space and may hold credentials: apply those first.
func (a *Applier) Plan(ctx context.Context, who access.Principal, req Request) (catalog.Plan, error) {
	if req.DryRun {
		return catalog.Plan{}, fault.Invalid("dry_run", "a plan saves nothing anyway: leave this out")
	}
	if req.Prune {
		return catalog.Plan{}, fault.Invalid("prune", "a plan takes nothing away: apply with prune once it is promoted")
	}
	files := reader{sections: a.sections}
	if err := files.read(Project{Files: req.Files, Env: req.Env}); err != nil {
		return catalog.Plan{}, err
	}
	project, err := keepProject(req, &files)
	if err != nil {
		return catalog.Plan{}, err
	}
	change := plan.Change{Kind: kindProject}
	if _, err := (*core.Catalog)(a.cat).Parts().Access.Enter(ctx, who, req.Space); err != nil {
		return catalog.Plan{}, err
	}
	if change.FailedTests, project.Untested, err = runTests(ctx, req); err != nil {
		return catalog.Plan{}, err
	}
	change.Prepare = func(ctx context.Context, space string, stage plan.Stager) (plan.Save, json.RawMessage, error) {
		scope := &section.Scope{Who: who, Space: space, Data: req.Data, Plan: &section.Planning{Stage: stage, Digests: project.Digests}}
		save, err := a.prepareKept(ctx, scope, project)
		if err != nil {
			return nil, nil, err
		}
		request, err := json.Marshal(project)
		return save, request, err
	}
	return (*core.Catalog)(a.cat).Parts().Plans.Make(ctx, who, req.Space, change)
}

// Tester runs a project's unit tests, and returns those that fail. Package unittest makes one.
type Tester func(context.Context, Project) ([]catalog.FailedTest, error)

// runTests also tells whether the project has tests that nothing can run.
func runTests(ctx context.Context, req Request) (failed []catalog.FailedTest, untested bool, err error) {
	project := Project{Files: req.Files, Env: req.Env, Data: req.Data}
	if req.Tester != nil {
		failed, err = req.Tester(ctx, project)
		return failed, false, err
	}
	// The files have been read once, so a fault here is one of a test's other fields.
	tests, err := Entries[struct {
		Name string `json:"name"`
	}](project, "tests")
	return nil, len(tests) > 0 || err != nil, nil
}

// Promote is [catalog.Catalog.Promote] for any plan. That of a project leaves the store as applying and building the
// project would, so it needs an applier with the sections that made it.
func (a *Applier) Promote(ctx context.Context, who access.Principal, space, id string) (catalog.Plan, error) {
	replay := func(ctx context.Context, space string, request json.RawMessage, stage plan.Stager) (plan.Save, error) {
		var project keptProject
		if err := json.Unmarshal(request, &project); err != nil {
			return nil, err
		}
		scope := &section.Scope{Who: who, Space: space, Plan: &section.Planning{Stage: stage, Digests: project.Digests}}
		return a.prepareKept(ctx, scope, &project)
	}
	return (*core.Catalog)(a.cat).Parts().Plans.Promote(ctx, who, space, id, replay)
}

// keptProject is what a plan keeps of a request: its entries as they were decoded, and neither the files' text nor the
// environment, which may hold credentials.
type keptProject struct {
	Entries          []keptEntry
	Force, Overwrite bool
	Untested         bool
	// Names has the name that each folder gives to its project.
	Names map[string]string
	// Digests has that of each data file's content, by its table's name.
	Digests map[string]string
}

type keptEntry struct {
	Section  string
	Declared naming.Named
	File     File
	Path     string
	// The rest is left out of an entry that plans do not try.
	Value     json.RawMessage
	Lines     map[string]int
	Given     map[string][]string
	Variables map[string]string
}

// tried tells whether plans include a section.
func tried(s *section.Spec) bool { return s.Stage == section.Tables || s.Stage == section.Datasets }

func keepProject(req Request, files *reader) (_ *keptProject, err error) {
	project := &keptProject{Force: req.Force, Overwrite: req.Overwrite, Names: files.names, Digests: map[string]string{}}
	for _, e := range files.entries {
		kept := keptEntry{Section: e.Section, Declared: e.Declared, Path: e.path}
		kept.File = File{Name: e.file.Name, Folder: e.file.Folder, Path: e.file.Path, Alone: e.file.Alone, Data: e.file.Data}
		if tried(e.section) {
			kept.Lines, kept.Given, kept.Variables = e.lines, e.Given, e.Variables
			if err := naming.CheckUTF8(e.value); err != nil {
				return nil, e.locate(err)
			}
			if kept.Value, err = json.Marshal(e.value); err != nil {
				return nil, err
			}
		}
		project.Entries = append(project.Entries, kept)
	}
	return project, nil
}

// prepareKept does all of an apply that comes before its transaction, and returns the rest.
func (a *Applier) prepareKept(ctx context.Context, scope *section.Scope, project *keptProject) (plan.Save, error) {
	scope.Core, scope.Force, scope.Overwrite = (*core.Catalog)(a.cat).Parts(), project.Force, project.Overwrite
	var entries []*entry
	var leftOut []string
	var files []File
	for _, kept := range project.Entries {
		e := &entry{section: a.sections[kept.Section], file: &kept.File, path: kept.Path, lines: kept.Lines}
		if e.section == nil {
			return nil, fault.Invalid("", "the plan has the section %s, whose package this program has not opened", kept.Section)
		}
		files = append(files, kept.File)
		if !tried(e.section) {
			leftOut = append(leftOut, kept.Section+"/"+kept.Declared.Name)
			continue
		}
		e.Section, e.Name, e.Declared = kept.Section, kept.Declared.Name, kept.Declared
		e.Given, e.Variables, e.DataNames = kept.Given, kept.Variables, kept.File.Data
		e.value = reflect.New(e.section.Item).Interface()
		if err := json.Unmarshal(kept.Value, e.value); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return int(a.section.Stage - b.section.Stage) })
	owners, err := a.ownership(scope, Request{Files: files}, project.Names)
	if err != nil {
		return nil, err
	}
	if err := prepare(ctx, scope, entries); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (plan.Summary, error) {
		_, err := commit(ctx, owners, entries)
		summary := a.summarize(entries, leftOut)
		if project.Untested {
			summary.Notes = append(summary.Notes, "the project's tests were not run, since this program has no scratch store for them")
		}
		return summary, err
	}, nil
}

// summarize says what an apply has done, besides changing tables.
func (a *Applier) summarize(entries []*entry, leftOut []string) plan.Summary {
	summary := plan.Summary{TableSections: []string{applied.Imports}}
	for name, s := range a.sections {
		if s.Stage == section.Tables {
			summary.TableSections = append(summary.TableSections, name)
		}
	}
	for _, e := range entries {
		note := func(format string, args ...any) {
			summary.Notes = append(summary.Notes, e.Section+"/"+e.Name+": "+fmt.Sprintf(format, args...))
		}
		if e.section.Stage != section.Tables && e.Change != catalog.Unchanged {
			note("it is %s on promoting", e.Change)
		}
		for _, drift := range mismatches(e.Drift) {
			note("%s, which stays so", drift)
		}
		for _, replaced := range mismatches(e.Replaced) {
			note("%s, which replaces that", replaced)
		}
		for _, warning := range e.Warnings {
			if e.Section != filesSection { // Those may quote rows, and so are shown with their table.
				note("%s", warning)
			}
		}
	}
	if len(leftOut) > 0 {
		summary.Notes = append(summary.Notes,
			"a plan neither tries nor promotes these, so apply them first if they have changed: "+strings.Join(leftOut, ", "))
	}
	return summary
}
