package datapackage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage/dialect"
	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
)

// Foreign is a package that another tool wrote. Its descriptor is checked, and its rows are not yet.
type Foreign struct {
	// Resources are those that are tables.
	Resources []*ForeignResource
	// Notes say what is left out.
	Notes []string

	files fs.FS
	// used has the files that an import reads. bytes and documentBytes count them each time that they are named.
	used          map[string]bool
	bytes         int64
	documentBytes int
}

// ForeignResource is a table of a [Foreign] package.
type ForeignResource struct {
	Name, Title, Description string

	stated resourceProperties
	files  fs.FS
	// paths are the parts of the table, in order. There are none if it is inline.
	paths   []string
	inline  []byte
	format  string
	dialect dialect.Dialect
	// schema is nil if there is none.
	schema *tableschema.Schema
}

// resourceProperties is a resource as the descriptor has it.
type resourceProperties struct {
	Name, Title, Description string
	// Version 2 marks a table by its Type, and version 1 by its Profile.
	Type, Profile               string
	Format, MediaType, Encoding string
	Path                        tableschema.Strings
	// URL is what came before version 1.
	URL   string
	Hash  string
	Bytes json.Number
	// Schema and Dialect are objects, or the paths of files that hold them.
	Data, Schema, Dialect json.RawMessage
}

func openForeign(files fs.FS, descriptor []byte) (*Foreign, error) {
	var stated struct{ Resources []json.RawMessage }
	if err := json.Unmarshal(descriptor, &stated); err != nil {
		return nil, unreadable(DescriptorName, jsonFault(err))
	}
	if len(stated.Resources) == 0 || len(stated.Resources) > maxResources {
		return nil, unreadable(DescriptorName, fault.Invalid("resources", "there must be from 1 to %d", maxResources))
	}
	p := &Foreign{files: files, used: map[string]bool{}, documentBytes: len(descriptor)}
	var faults fault.List
	for i, resource := range stated.Resources {
		err := p.add(resource, i)
		if errors.Is(err, fault.ErrTooLarge) {
			return nil, err
		}
		faults.Merge(fault.Index("resources", i), err)
	}
	if len(faults) == 0 && len(p.Resources) == 0 {
		faults.Add("", "no resource is a table: %s", strings.Join(p.Notes, "; "))
	}
	if len(faults) > 0 {
		return nil, unreadable(DescriptorName, faults.Err())
	}
	return p, nil
}

// jsonFault names a property of the wrong type without Go's names.
func jsonFault(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.Invalid(wrong.Field, "cannot be a JSON %s", wrong.Value)
	}
	return err
}

func (p *Foreign) add(properties json.RawMessage, at int) (err error) {
	r := &ForeignResource{files: p.files}
	if err := json.Unmarshal(properties, &r.stated); err != nil {
		return jsonFault(err)
	}
	s := &r.stated
	if len(s.Path) == 0 && s.URL != "" {
		s.Path = []string{s.URL}
	}
	r.Name, r.Title, r.Description = s.Name, s.Title, s.Description
	if len(s.Path) > 0 {
		r.Name = cmp.Or(r.Name, tabular.Stem(s.Path[0]))
	}
	r.Name = cmp.Or(r.Name, fmt.Sprint("resource_", at+1))
	for _, stated := range s.Path {
		if !urlScheme.MatchString(stated) && !isInside(stated) {
			return fault.At("path", errOutside(stated))
		}
	}
	r.format = r.findFormat()
	isTable, err := p.describe(r)
	switch {
	case err != nil:
		return err
	case !isTable:
		p.Notes = append(p.Notes, fmt.Sprintf("left out the resource %s, which is not a table", fault.Quote(r.Name)))
		return nil
	}
	name, err := naming.Declared("name", r.Name)
	if i := slices.IndexFunc(p.Resources, func(other *ForeignResource) bool { return naming.Name(other.Name) == name }); i >= 0 {
		return fault.Invalid("name", "%s and %s would both be the table %s", fault.Quote(p.Resources[i].Name), fault.Quote(r.Name), name)
	}
	p.Resources = append(p.Resources, r)
	return err
}

var listOfRows = regexp.MustCompile(`^\s*\[\s*[\[{]`)

// describe finds a resource's files, schema and dialect, as far as it takes to tell that it is no table.
func (p *Foreign) describe(r *ForeignResource) (isTable bool, _ error) {
	s := r.stated
	if r.format == formatGeoJSON {
		return false, nil
	}
	if err := p.readSchema(r); err != nil {
		return false, err
	}
	declared := r.schema != nil || s.Type == "table" || strings.Contains(s.Profile, "tabular")
	_, known := readable[r.format]
	if !declared && (!known || r.format == formatText) {
		return false, nil
	}
	switch {
	case !readable[r.format]:
		return false, fault.Invalid("format", "%s cannot be read: save the table as CSV, JSON, xlsx or Parquet", fault.Quote(r.format))
	case len(s.Path) == 0 && r.inline == nil:
		return false, fault.Invalid("", "has neither a path nor data")
	}
	for _, stated := range s.Path {
		name, err := p.use(stated)
		if err != nil {
			return false, fault.At("path", err)
		}
		r.paths = append(r.paths, name)
	}
	document, err := p.document(s.Dialect)
	if document != nil {
		r.dialect, err = dialect.Parse(document)
	}
	if err != nil {
		return false, fault.At("dialect", jsonFault(err))
	}
	if declared || r.format != formatJSON || r.dialect.Property != "" {
		return true, r.checkLayout()
	}
	start, err := r.start()
	return listOfRows.Match(start), err
}

func (p *Foreign) readSchema(r *ForeignResource) error {
	document, err := p.document(r.stated.Schema)
	var schema tableschema.Schema
	if document != nil {
		err = jsonFault(json.Unmarshal(document, &schema))
	}
	// Without fields it is a schema of another kind, such as a JSON Schema.
	if err == nil && len(schema.Fields) > 0 {
		r.schema, err = &schema, schema.Check()
	}
	if errors.Is(err, fault.ErrTooLarge) {
		return err
	}
	return fault.At("schema", err)
}

// document returns a property that is an object, or the file that it names. It is nil if there is none.
func (p *Foreign) document(property json.RawMessage) ([]byte, error) {
	if bytes.HasPrefix(property, []byte("{")) || property == nil {
		return property, nil
	}
	var stated string
	if err := json.Unmarshal(property, &stated); err != nil || stated == "" {
		return nil, jsonFault(err)
	}
	name, err := p.use(stated)
	if err != nil {
		return nil, err
	}
	data, err := readDocument(p.files, name, maxDescriptorBytes-p.documentBytes)
	p.documentBytes += len(data)
	return bytes.TrimSpace(data), err
}

var urlScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)

func isInside(stated string) bool {
	name := path.Clean(stated)
	return fs.ValidPath(name) && !strings.Contains(name, `\`) && name != DescriptorName
}

func errOutside(stated string) error {
	return fault.Invalid("", "%s is not the path of a file inside the package, such as data/table.csv", fault.Quote(stated))
}

// use returns the name of the file at a path, and refuses one that is not in the package.
func (p *Foreign) use(stated string) (string, error) {
	name := path.Clean(stated)
	switch {
	case urlScheme.MatchString(stated):
		return "", fault.Invalid("", "%s is a URL, and nothing is fetched: put the file in the package", fault.Quote(stated))
	case !isInside(stated):
		return "", errOutside(stated)
	}
	for part := name; part != "."; part = path.Dir(part) {
		if info, err := fs.Lstat(p.files, part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return "", fault.Invalid("", "%s is a link, which could lead out of the package", fault.Quote(part))
		}
	}
	file, size, err := openFile(p.files, name)
	if err != nil {
		return "", err
	}
	if p.used[name], p.bytes = true, p.bytes+size; p.bytes > MaxBytes {
		err = fault.TooLarge("a package's tables have at most %d GiB", MaxBytes>>30)
	}
	return name, errors.Join(err, file.Close())
}

// TableNames implements [Source].
func (p *Foreign) TableNames() (names []string) {
	for _, r := range p.Resources {
		names = append(names, r.Name)
	}
	return names
}

// Copy implements [Source].
func (p *Foreign) Copy(sink Sink) error {
	return copyFiles(sink, p.files, slices.Sorted(maps.Keys(p.used)))
}
