package apply

import (
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/vintage-data/vintage/internal/apply/section"
)

// Project is a set of definition files, with all that they refer to. A [Reader] makes one from folders and files.
// It travels to a server as JSON, followed by its [Project.DataFiles].
type Project struct {
	Files []File `json:"files"`
	// Env has the values of the files' variables. No other environment is read.
	Env map[string]string `json:"env,omitempty"`
	// Data has the files that the section "files" imports. No other file is read.
	Data fs.FS `json:"-"`
}

// File is a definition file. One whose name ends in .sql is a derived table, and any other is YAML or JSON.
type File struct {
	// Name appears in errors.
	Name    string `json:"name"`
	Content string `json:"content"`
	// Folder says where the project is kept, and Path is the file's place in it. They are never opened: they
	// tell pruning which definitions came from here.
	Folder string `json:"folder,omitempty"`
	Path   string `json:"path,omitempty"`
	// Alone says that the file was given by itself, so the rest of its folder may be missing.
	Alone bool `json:"alone,omitempty"`
	// Data gives the name in [Project.Data] of each path that the file imports. A path that it lacks is its own name.
	Data map[string]string `json:"data,omitempty"`
}

// Request returns the request that applies the project to the default space, with no option set.
func (p Project) Request() Request { return Request{Files: p.Files, Env: p.Env, Data: p.Data} }

// DataFiles lists the names in Data that a [Reader] found the files to import.
func (p Project) DataFiles() []string {
	var names []string
	for _, file := range p.Files {
		names = slices.AppendSeq(names, maps.Values(file.Data))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Entry is one item of a section.
type Entry[T any] struct {
	Value T
	entry *entry
}

// At gives the file, line and full path of one of the entry's fields, such as "given.orders[0]", for an error.
func (e Entry[T]) At(field string) string { return e.entry.at(field) }

// Entries reads one section of a project, with its variables expanded, and needs no store. The section "derived"
// includes the .sql files. Fields go by T's JSON names. A string takes any single value as it is written, and
// null leaves a pointer nil.
func Entries[T any](p Project, name string) ([]Entry[T], error) {
	return readSection[T](p, name, false)
}

// Outlines is [Entries] for a T that has a name and only some of the other fields. It passes over the rest, and
// leaves a variable that is not set as it is written.
func Outlines[T any](p Project, name string) ([]Entry[T], error) {
	return readSection[T](p, name, true)
}

func readSection[T any](p Project, name string, outline bool) ([]Entry[T], error) {
	r := reader{sections: map[string]*section.Spec{name: {Name: name, Item: reflect.TypeFor[T]()}}, skipOthers: true, outline: outline}
	if err := r.read(p); err != nil {
		return nil, err
	}
	entries := make([]Entry[T], len(r.entries))
	for i, e := range r.entries {
		entries[i] = Entry[T]{*e.value.(*T), e}
	}
	return entries, nil
}
