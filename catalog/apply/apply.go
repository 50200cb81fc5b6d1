// Package apply saves what a project's files define, all at once or not at all.
//
// A file is YAML or JSON. Each key at its top is a section, which lists definitions with the same
// field names as the API and the Go structs. The packages that a host opens supply the sections. A .sql
// file is one derived table. A [Reader] gathers the files of a folder into a [Project].
//
// The catalog remembers what was last applied, and an apply changes only what the files have changed
// since. So an unchanged file changes nothing, what was set in another way stays and is reported as
// drift, and a field that both have changed is a conflict. Nothing is taken away without [Request.Prune].
package apply

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/recall"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// maxAttempts bounds how often an apply starts, if a connection or an imported table keeps changing while it is read.
const maxAttempts = 3

// Request gives the files to apply, and the options for that.
type Request struct {
	// Space is the default space when empty.
	Space string `json:"-"`
	// Files, Env and Data are those of a [Project].
	Files []File            `json:"files"`
	Env   map[string]string `json:"env,omitempty"`
	Data  fs.FS             `json:"-"`
	// Tester runs the section "tests" in a plan. Without one, the plan says that they were not run.
	Tester Tester `json:"-"`
	// Prune takes away what this project once defined and no longer does, unless that is in use.
	Prune bool `json:"prune,omitempty"`
	// DryRun does all the checks, and saves nothing.
	DryRun bool `json:"dry_run,omitempty"`
	// Force allows a column in use to be removed or retyped.
	Force bool `json:"force,omitempty"`
	// Overwrite makes the store match the files, whatever has been changed there since.
	Overwrite bool `json:"overwrite,omitempty"`
	// ChangeShared allows a change to a connection that other spaces use.
	ChangeShared bool `json:"change_shared,omitempty"`
}

// Result is what became of one definition.
type Result struct {
	Section  string         `json:"section"`
	Name     string         `json:"name"`
	Change   catalog.Change `json:"change"`
	Warnings []string       `json:"warnings,omitempty"`
	// Unshared names the tables that this stopped sharing with the space.
	Unshared []string `json:"unshared,omitempty"`
	// Drift is where the store still differs from the file, because of a change made in another way.
	Drift []Mismatch `json:"drift,omitempty"`
	// Replaced is what the store had, and the file has now replaced: with [Request.Overwrite], or for
	// want of a record of an earlier apply.
	Replaced []Mismatch `json:"replaced,omitempty"`
}

// Applier knows some sections. It is safe for concurrent use.
type Applier struct {
	cat      *catalog.Catalog
	sections map[string]*section.Spec
}

// New returns an applier of the given sections, and of "files", "consumers" and "alerts". It passes over "tests".
func New(cat *catalog.Catalog, sections ...Section) *Applier {
	a := &Applier{cat: cat, sections: map[string]*section.Spec{}}
	files := section.NamedAsTables(section.Custom(filesSection, section.Tables, prepareFile))
	own := []Section{files, consumerSection(), alertSection(), Ignored[any]("tests")}
	for _, s := range append(own, sections...) {
		a.sections[section.Open(s).Name] = section.Open(s)
	}
	return a
}

// Apply saves in one transaction what the files have changed since they were last applied. Each
// fault's field starts with its file and line. If someone else has changed one of the same fields, the
// error is a [catalog.ConflictError] that lists each [Conflict].
func (a *Applier) Apply(ctx context.Context, who access.Principal, req Request) (results []Result, err error) {
	parts := (*core.Catalog)(a.cat).Parts()
	scope := &section.Scope{
		Core: parts, Who: who, Data: req.Data, Force: req.Force, Overwrite: req.Overwrite, ChangeShared: req.ChangeShared,
	}
	defer scope.Release()
	if scope.Space, err = parts.Access.Enter(ctx, who, req.Space); err != nil {
		return nil, err
	}
	files := reader{sections: a.sections}
	if err := files.read(Project{Files: req.Files, Env: req.Env}); err != nil {
		return nil, err
	}
	entries := files.entries
	owners, err := a.ownership(scope, req, files.names)
	if err != nil {
		return nil, err
	}
	ctx = recall.With(ctx)
	var pruned []Result
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.section.Stage, b.section.Stage) })
	for range maxAttempts {
		scope.Release()
		if err := prepare(ctx, scope, entries); err != nil {
			return nil, err
		}
		err = parts.Meta.Attempt(ctx, scope.Space, req.DryRun, func(ctx context.Context) (err error) {
			pruned, err = commit(ctx, owners, entries)
			return err
		})
		if !errors.Is(err, section.ErrChanged) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		// An exposed table that was dropped is no drift once it is pruned.
		e.Drift = slices.DeleteFunc(e.Drift, func(d section.Mismatch) bool {
			return slices.ContainsFunc(pruned, func(r Result) bool {
				return r.Change == Trashed && d.Field == section.Part{Section: r.Section, Name: r.Name}.Field()
			})
		})
		results = append(results, Result{
			Section: e.Section, Name: e.Name, Change: e.Change, Warnings: e.Warnings, Unshared: e.Unshared,
			Drift: mismatches(e.Drift), Replaced: mismatches(e.Replaced),
		})
	}
	return append(results, pruned...), nil
}

// prepare does the slow work, such as reaching a source or asking the engine about SQL, before the space is locked.
func prepare(ctx context.Context, scope *section.Scope, entries []*entry) (err error) {
	if scope.Records, err = applied.Load(ctx, scope.Core.Meta.DB, scope.Space); err != nil {
		return err
	}
	type identity struct {
		kind, name string
	}
	seen := map[identity]bool{}
	var faults fault.List
	for _, e := range entries {
		e.Scope = scope
		if e.section.NameOf != nil {
			e.Name, err = e.section.NameOf(ctx, &e.Entry)
			if err := e.report(err, &faults); err != nil {
				return err
			}
		}
		id := identity{e.kind(), e.Name}
		if seen[id] && e.Name != "" {
			faults.Add(e.at("name"), "%s is defined twice", e.Name)
			continue
		}
		e.Outcome, seen[id] = section.Outcome{}, true
		e.step, err = e.section.Prepare(ctx, &e.Entry, e.value)
		if err := e.report(err, &faults); err != nil {
			return err
		}
	}
	if len(faults) > 0 {
		return faults.Err()
	}
	err = describeAhead(ctx, scope, entries)
	for _, e := range entries {
		e.Outcome = section.Outcome{Change: catalog.Unchanged}
	}
	return err
}

// commit saves and prunes under the space's lock, and then stores what the files said.
func commit(ctx context.Context, owners *ownership, entries []*entry) (pruned []Result, err error) {
	if err := save(ctx, owners.Scope, entries); err != nil {
		return nil, err
	}
	if pruned, err = owners.update(ctx, entries); err != nil {
		return nil, err
	}
	return pruned, owners.Records.Save(ctx)
}

// save merges each entry with what is stored, stage by stage.
func save(ctx context.Context, scope *section.Scope, entries []*entry) (err error) {
	parts := scope.Core
	// The space may have been deleted while the lock was awaited.
	if _, err := parts.Access.Enter(ctx, scope.Who, scope.Space); err != nil {
		return err
	}
	if scope.Records, err = applied.Load(ctx, parts.Meta.DB, scope.Space); err != nil {
		return err
	}
	for _, stage := range []section.Stage{section.Groups, section.Connections, section.Tables, section.Datasets} {
		if err = applyStage(ctx, scope, stage, entries); err != nil {
			break
		}
	}
	if err == nil {
		err = followImports(ctx, scope, entries)
	}
	// A conflict stops no stage, so that all are listed at once. It may be the cause of a later fault.
	return cmp.Or(conflictIn(entries), err)
}

func applyStage(ctx context.Context, scope *section.Scope, stage section.Stage, all []*entry) error {
	entries := slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return e.section.Stage != stage })
	var faults fault.List
	for _, e := range entries {
		if err := e.report(e.step(ctx), &faults); err != nil {
			return err
		}
	}
	if len(faults) == 0 && stage == section.Tables {
		return saveTables(ctx, scope, entries)
	}
	return faults.Err()
}
