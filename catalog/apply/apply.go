// Package apply makes a catalog match a set of definition files, all at once or not at all.
//
// A file is YAML or JSON. Each key at its top is a section, which lists definitions with the same
// field names as the API and the Go structs. The packages that a host opens supply the sections.
// Applying the same files twice changes nothing, and nothing is ever deleted.
package apply

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/extension"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/section"
)

// File is a definition file. Its name appears in errors.
type File struct {
	Name    string `json:"name"`
	Content string `json:"content"`
}

// Request is one apply.
type Request struct {
	// Space is the default space when empty.
	Space string `json:"-"`
	Files []File `json:"files"`
	// Env has the values of the ${NAME} variables that connections use; see [Variables].
	Env map[string]string `json:"env,omitempty"`
	// DryRun does all the checks, and saves nothing.
	DryRun bool `json:"dry_run,omitempty"`
	// Force allows a column in use to be removed or retyped.
	Force bool `json:"force,omitempty"`
}

// Result is what became of one definition.
type Result struct {
	Section  string         `json:"section"`
	Name     string         `json:"name"`
	Change   catalog.Change `json:"change"`
	Warnings []string       `json:"warnings,omitempty"`
}

// Applier knows some sections. It is safe for concurrent use.
type Applier struct {
	cat      *catalog.Catalog
	sections map[string]*section.Spec
}

// New returns an applier of the given sections.
func New(cat *catalog.Catalog, sections ...Section) *Applier {
	a := &Applier{cat: cat, sections: map[string]*section.Spec{}}
	for _, s := range sections {
		a.sections[section.Open(s).Name] = section.Open(s)
	}
	return a
}

// Apply validates the files and saves them in one transaction. Each fault's field starts with its
// file and line.
func (a *Applier) Apply(ctx context.Context, who access.Principal, req Request) (results []Result, err error) {
	ext := extension.Of(a.cat)
	if req.Space, err = ext.Enter(ctx, who, req.Space); err != nil {
		return nil, err
	}
	entries, err := a.read(req)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.section.Stage, b.section.Stage) })
	var faults fault.List
	for _, e := range entries {
		e.step, err = e.section.Prepare(ctx, who, section.Scope{Space: req.Space, Force: req.Force}, e.value)
		if err := e.report(err, &faults); err != nil {
			return nil, err
		}
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	err = ext.Attempt(ctx, req.Space, req.DryRun, func(ctx context.Context) error {
		for _, stage := range []section.Stage{section.Groups, section.Connections, section.Tables, section.Datasets} {
			if err := a.applyStage(ctx, who, req, stage, entries); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		results = append(results, Result{Section: e.section.Name, Name: e.result.Name, Change: e.result.Change, Warnings: e.result.Warnings})
	}
	return results, nil
}

func (a *Applier) applyStage(ctx context.Context, who access.Principal, req Request, stage section.Stage, all []*entry) error {
	entries := slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return e.section.Stage != stage })
	if stage == section.Tables {
		return a.saveTables(ctx, who, req, entries)
	}
	var faults fault.List
	seen := map[[2]string]bool{}
	for _, e := range entries {
		var err error
		e.result, err = e.step(ctx)
		if key := [2]string{e.section.Name, e.result.Name}; err == nil && seen[key] {
			err = fault.Invalid("name", "%s is defined twice", e.result.Name)
		} else {
			seen[key] = true
		}
		if err := e.report(err, &faults); err != nil {
			return err
		}
	}
	return faults.Err()
}

func (a *Applier) saveTables(ctx context.Context, who access.Principal, req Request, entries []*entry) (err error) {
	defs := make([]catalog.Definition, len(entries))
	for i, e := range entries {
		if defs[i], err = e.section.Define(e.value); err != nil {
			return e.locate(err)
		}
	}
	saved, err := a.cat.SaveAll(ctx, who, req.Space, defs, catalog.SaveOptions{Force: req.Force})
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		var faults fault.List
		for _, f := range invalid.Faults {
			position, field, _ := strings.Cut(strings.TrimPrefix(f.Field, "["), "]")
			if i, err := strconv.Atoi(position); err == nil {
				f.Field = entries[i].at(strings.TrimPrefix(field, "."))
			}
			faults = append(faults, f)
		}
		return faults.Err()
	}
	for i, s := range saved {
		entries[i].result = section.Outcome{Name: s.Table.Name, Change: s.Change, Warnings: s.Warnings}
	}
	return err
}

func (a *Applier) sectionNames() string {
	return strings.Join(slices.Sorted(maps.Keys(a.sections)), ", ")
}
