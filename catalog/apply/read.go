package apply

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Limits on one apply.
const (
	maxBytes = 16 << 20
	// maxNodes counts values after aliases are expanded.
	maxNodes = 2_000_000
)

// entry is one definition in a file.
type entry struct {
	section.Entry
	section *section.Spec
	file    *File
	// path is its place in the file, such as "models[2]".
	path string
	// lines gives the line of each field, by its path within the definition.
	lines map[string]int
	value any
	step  section.Step
}

// at gives the file, line and full path of a field.
func (e *entry) at(field string) string {
	return strings.TrimSuffix(e.place(field)+": "+fault.Path(e.path, field), ": ")
}

const tablesKind = "tables"

// kind is the same for the sections whose names must differ.
func (e *entry) kind() string {
	if e.section.Stage == section.Tables {
		return tablesKind
	}
	return e.Section
}

// place gives the file and line of a field. One that was left out has its parent's line.
func (e *entry) place(field string) string {
	known := field
	for e.lines[known] == 0 && known != "" {
		known = known[:max(strings.LastIndexAny(known, ".["), 0)]
	}
	return fmt.Sprintf("%s:%d", e.file.Name, e.lines[known])
}

// locate says where an error arose, and keeps its kind.
func (e *entry) locate(err error) error {
	invalid, ok := errors.AsType[*fault.InvalidError](err)
	if !ok {
		return fmt.Errorf("%s: %w", e.at(""), err)
	}
	var faults fault.List
	for _, f := range invalid.Faults {
		faults.Add(e.at(f.Field), "%s", f.Message)
	}
	return faults.Err()
}

// report adds a definition's own faults to the list, and returns any other error.
func (e *entry) report(err error, faults *fault.List) error {
	if err == nil {
		return nil
	}
	err = e.locate(err)
	if !errors.Is(err, fault.ErrInvalid) {
		return err
	}
	faults.Merge("", err)
	return nil
}

// reader turns files into entries.
type reader struct {
	sections map[string]*section.Spec
	// skipOthers passes over the sections that are not listed.
	skipOthers bool
	// outline is as in [Outlines].
	outline bool

	env     map[string]string
	budget  int
	entries []*entry
	// names has the name that each folder's files give to their project.
	names  map[string]string
	faults fault.List
}

func (r *reader) read(p Project) error {
	if len(p.Files) == 0 {
		return fault.Invalid("files", "name at least one file")
	}
	r.env, r.budget, r.names = p.Env, maxNodes, map[string]string{}
	size := 0
	for _, file := range p.Files {
		size += len(file.Content)
		if size > maxBytes {
			return fault.TooLarge("one apply takes at most %d MiB of files", maxBytes>>20)
		}
		if extension(file.Name) == ".sql" {
			r.readSQL(&file)
		} else {
			r.readFile(&file)
		}
		if r.budget < 0 {
			return fault.TooLarge("%s: the files hold more than %d values", file.Name, maxNodes)
		}
	}
	return r.faults.Err()
}

func (r *reader) sectionNames() string {
	return strings.Join(slices.Sorted(maps.Keys(r.sections)), ", ")
}

var yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// syntaxError splits the parser's error into its place and its cause.
func syntaxError(file string, err error) (where, cause string) {
	if m := yamlLine.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
		file += ":" + m[1]
	}
	return file, yamlLine.ReplaceAllString(err.Error(), "")
}

func (r *reader) readFile(file *File) {
	documents := yaml.NewDecoder(strings.NewReader(file.Content))
	for count := 0; ; count++ {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			if inFolder := file.Path != "" && !file.Alone; count == 0 && !inFolder && !r.skipOthers {
				r.faults.Add(file.Name, "the file is empty; its sections can be %s", r.sectionNames())
			}
			return
		}
		if err != nil {
			where, cause := syntaxError(file.Name, err)
			if strings.Contains(cause, "expected ','") && strings.Contains(file.Content, "${") {
				cause += `; within [ ] or { }, put quotes around a variable, as in "${NAME}"`
			}
			r.faults.Add(where, "this is not YAML or JSON: %s", cause)
			return
		}
		r.readDocument(file, resolve(document.Content[0]))
	}
}

// The keys at the top of a file that are not sections.
const projectKey, schemaKey = "project", "$schema"

func (r *reader) readDocument(file *File, root *yaml.Node) {
	at := func(n *yaml.Node) string { return fmt.Sprintf("%s:%d", file.Name, n.Line) }
	if root.Kind != yaml.MappingNode {
		if !isNull(root) && !r.skipOthers {
			r.faults.Add(at(root), "expected sections, which can be %s; a file of rows must be listed in files", r.sectionNames())
		}
		return
	}
	for pair := range slices.Chunk(root.Content, 2) {
		key, items := pair[0], resolve(pair[1])
		section, known := r.sections[key.Value]
		switch {
		case !known && r.skipOthers, key.Value == schemaKey, known && section.Ignored:
		case key.Value == projectKey:
			r.readProjectName(file, items)
		case !known:
			r.faults.Add(at(key), "there is no section %s; the sections are %s", fault.Quote(key.Value), r.sectionNames())
		case items.Kind == yaml.SequenceNode:
			for i, item := range items.Content {
				r.readEntry(&entry{section: section, file: file, path: fault.Index(key.Value, i)}, item)
			}
		case !isNull(items):
			r.faults.Add(at(key), "%s must be a list, with a - before each definition", key.Value)
		}
	}
}

func (r *reader) readProjectName(file *File, node *yaml.Node) {
	var written string
	d := decoder{reader: r, entry: &entry{file: file, path: projectKey, lines: map[string]int{}}}
	d.decode(node, reflect.ValueOf(&written).Elem(), "", 0)
	name, err := naming.Declared("", written)
	if other := r.names[file.Folder]; err == nil && other != "" && other != name {
		err = fmt.Errorf("another file names the project %s: apply each project's folder by itself", other)
	}
	if err != nil {
		d.fault("", "%v", err)
	}
	r.names[file.Folder] = name
}

func (r *reader) readEntry(e *entry, node *yaml.Node) {
	value := reflect.New(e.section.Item)
	e.Section, e.Given, e.DataNames, e.lines = e.section.Name, map[string][]string{}, e.file.Data, map[string]int{}
	d := decoder{reader: r, entry: e}
	d.decode(node, value.Elem(), "", 0)
	e.value, e.Name = value.Interface(), fieldsOf(value.Elem())["name"].String()
	e.Declared.Name = e.Name
	if label := fieldsOf(value.Elem())["label"]; label.IsValid() {
		e.Declared.Label = label.String()
	}
	r.entries = append(r.entries, e)
}
