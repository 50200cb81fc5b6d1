package apply

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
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
	file    string
	// path is its place in the file, such as "models[2]".
	path string
	// lines gives the line of each field, by its path within the definition.
	lines map[string]int
	value any
	step  section.Step
}

// at gives the file, line and full path of a field.
func (e *entry) at(field string) string { return e.place(field) + ": " + fault.Path(e.path, field) }

// place gives the file and line of a field. One that was left out has its parent's line.
func (e *entry) place(field string) string {
	known := field
	for e.lines[known] == 0 && known != "" {
		known = known[:max(strings.LastIndexAny(known, ".["), 0)]
	}
	return fmt.Sprintf("%s:%d", e.file, e.lines[known])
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

func (a *Applier) read(req Request) ([]*entry, error) {
	if len(req.Files) == 0 {
		return nil, fault.Invalid("files", "name at least one file")
	}
	r := reader{Applier: a, env: req.Env, budget: maxNodes}
	size := 0
	for _, file := range req.Files {
		size += len(file.Content)
		if size > maxBytes {
			return nil, fault.TooLarge("one apply takes at most %d MiB of files", maxBytes>>20)
		}
		r.readFile(file)
		if r.budget < 0 {
			return nil, fault.TooLarge("%s: the files hold more than %d values", file.Name, maxNodes)
		}
	}
	return r.entries, r.faults.Err()
}

type reader struct {
	*Applier
	env     map[string]string
	budget  int
	entries []*entry
	faults  fault.List
}

var yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (r *reader) readFile(file File) {
	documents := yaml.NewDecoder(strings.NewReader(file.Content))
	for count := 0; ; count++ {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			if count == 0 {
				r.faults.Add(file.Name, "the file is empty; its sections can be %s", r.sectionNames())
			}
			return
		}
		if err != nil {
			where := file.Name
			if m := yamlLine.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
				where += ":" + m[1]
			}
			r.faults.Add(where, "this is not YAML or JSON: %s", yamlLine.ReplaceAllString(err.Error(), ""))
			return
		}
		r.readDocument(file.Name, resolve(document.Content[0]))
	}
}

func (r *reader) readDocument(file string, root *yaml.Node) {
	at := func(n *yaml.Node) string { return fmt.Sprintf("%s:%d", file, n.Line) }
	if root.Kind != yaml.MappingNode {
		if !isNull(root) {
			r.faults.Add(at(root), "expected sections, which can be %s", r.sectionNames())
		}
		return
	}
	for pair := range slices.Chunk(root.Content, 2) {
		key, items := pair[0], resolve(pair[1])
		section, known := r.sections[key.Value]
		switch {
		case !known:
			r.faults.Add(at(key), "there is no section %s; the sections are %s", fault.Quote(key.Value), r.sectionNames())
		case items.Kind == yaml.SequenceNode:
			for i, item := range items.Content {
				r.readEntry(&entry{section: section, file: file, path: fault.Index(key.Value, i), lines: map[string]int{}}, item)
			}
		case !isNull(items):
			r.faults.Add(at(key), "%s must be a list, with a - before each definition", key.Value)
		}
	}
}

func (r *reader) readEntry(e *entry, node *yaml.Node) {
	value := reflect.New(e.section.Item)
	e.Section, e.Given = e.section.Name, map[string][]string{}
	d := decoder{reader: r, entry: e}
	d.decode(node, value.Elem(), "", 0)
	e.value, e.Name = value.Interface(), fieldsOf(value.Elem())["name"].String()
	e.Declared.Name = e.Name
	if label := fieldsOf(value.Elem())["label"]; label.IsValid() {
		e.Declared.Label = label.String()
	}
	r.entries = append(r.entries, e)
}

var variable = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}`)

// Variables lists the ${NAME} variables that the files mention. The caller looks them up in its own
// environment, so that a server's is never read on a client's behalf.
func Variables(files []File) []string {
	var names []string
	for _, file := range files {
		for _, match := range variable.FindAllStringSubmatch(file.Content, -1) {
			names = append(names, match[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
