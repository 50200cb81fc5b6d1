package unittest

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// These have just the fields of other packages' sections that say something of columns.
type (
	fileOutline struct {
		Name  string   `json:"name"`
		Label string   `json:"label"`
		Path  string   `json:"path"`
		Key   []string `json:"key"`
		warehouse.FileOptions
	}
	managedOutline struct {
		Name    string `json:"name"`
		Label   string `json:"label"`
		Columns []struct {
			Name  string `json:"name"`
			Label string `json:"label"`
			Type  string `json:"type"`
			Scale int    `json:"scale"`
			Key   bool   `json:"key"`
		} `json:"columns"`
	}
	captureOutline struct {
		Name  string                    `json:"name"`
		Label string                    `json:"label"`
		Types map[string]warehouse.Type `json:"types"`
	}
	connectionOutline struct {
		Name   string `json:"name"`
		Expose []struct {
			Table   string                    `json:"table"`
			As      string                    `json:"as"`
			Label   string                    `json:"label"`
			Columns []string                  `json:"columns"`
			Types   map[string]warehouse.Type `json:"types"`
		} `json:"expose"`
	}
)

// readSources adds the tables whose rows come from outside.
func (p *project) readSources(files apply.Project) {
	for _, file := range files.Files {
		for _, e := range entries(p, apply.Outlines[fileOutline], apply.Project{Files: []apply.File{file}, Env: files.Env}, "files") {
			t := p.add(e.Value.Name, e.Value.Label, e.At)
			t.file = &dataFile{e.Value, files.Data, cmp.Or(file.Data[e.Value.Path], path.Clean(e.Value.Path))}
		}
	}
	for _, e := range entries(p, apply.Outlines[managedOutline], files, "managed") {
		p.addManaged(e)
	}
	for _, e := range entries(p, apply.Outlines[captureOutline], files, "captures") {
		p.add(e.Value.Name, e.Value.Label, e.At).known = declaredColumns(nil, e.Value.Types)
	}
	for _, e := range entries(p, apply.Outlines[connectionOutline], files, "connections") {
		for _, exposed := range e.Value.Expose {
			if name := cmp.Or(exposed.As, exposed.Table[strings.LastIndex(exposed.Table, ".")+1:]); !strings.Contains(name, "*") {
				p.add(name, exposed.Label, e.At).known = declaredColumns(exposed.Columns, exposed.Types)
			}
		}
	}
}

func (p *project) addManaged(e apply.Entry[managedOutline]) {
	t := p.add(e.Value.Name, e.Value.Label, e.At)
	t.complete, t.declared = true, true
	for i, c := range e.Value.Columns {
		kind, err := warehouse.ParseType(c.Type)
		switch strings.ToLower(strings.TrimSpace(c.Type)) {
		case "enum":
			kind = warehouse.Type{Kind: warehouse.String}
		case "decimal":
			kind = warehouse.Type{Kind: warehouse.Decimal, Scale: min(max(c.Scale, 0), warehouse.MaxDigits)}
		default:
			p.faults.Merge(e.At(fault.Index("columns", i)+".type"), err)
		}
		t.columns = append(t.columns, newColumn(c.Name, c.Label, kind))
		if c.Key {
			t.key = append(t.key, t.columns[i].Name)
		}
	}
}

// declaredColumns is what a list of all the columns, which may be empty, and the types of some tell.
func declaredColumns(names []string, types map[string]warehouse.Type) known {
	k := known{complete: len(names) > 0, declared: true}
	for _, name := range names {
		k.columns = append(k.columns, newColumn(name, "", warehouse.Type{}))
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if at, err := k.find(name); err == nil {
			k.columns[at].Type = types[name]
		}
	}
	return k
}

// find returns the position of the column that text means. Unless the columns are complete, it adds one if there is none.
func (k *known) find(text string) (int, error) {
	found, err := k.columns.Find(text)
	if err == nil {
		return k.columns.Index(found.Name), nil
	}
	added := newColumn(text, "", warehouse.Type{})
	if k.complete || added.Name == "" || k.columns.Index(added.Name) >= 0 {
		return 0, err
	}
	k.columns = append(k.columns, added)
	return len(k.columns) - 1, nil
}

// dataFile is a file of the project that a table is imported from.
type dataFile struct {
	fileOutline
	data fs.FS
	name string
}

// readColumns finds the columns of a table that is imported, as an import would. It reads the file once.
func (t *table) readColumns(ctx context.Context) error {
	if t.file == nil {
		return nil
	}
	columns, err := t.file.columns(ctx)
	if err != nil {
		return locate(fault.At("path", err), t.at)
	}
	key, err := columns.FindNames(t.file.Key...)
	if err != nil {
		return locate(fault.At("key", err), t.at)
	}
	t.known, t.file = known{columns: columns, complete: true, key: key}, nil
	return nil
}

func (f *dataFile) columns(ctx context.Context) (warehouse.Schema, error) {
	if f.data == nil {
		return nil, fault.Invalid("", "%s did not come with the definitions: send the project's data too", fault.Quote(f.Path))
	}
	if err := tabular.CheckOptions(f.FileOptions); err != nil {
		return nil, err
	}
	content, err := f.data.Open(f.name)
	if err != nil {
		return nil, fault.Invalid("", "%v", err)
	}
	defer content.Close()
	file, err := tabular.Spool(ctx, f.Path, content)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	found, err := file.Table(ctx, f.FileOptions, nil)
	if err != nil {
		return nil, err
	}
	return found.Schema, nil
}
