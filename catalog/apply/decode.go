package apply

import (
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vintage-data/vintage/internal/fault"
)

// maxDepth also ends an alias that refers to itself.
const maxDepth = 32

// decoder fills a Go value from YAML by its JSON field names. A scalar is read as its field's type
// from the text as written, so 007 stays "007" and 1.10 stays "1.10".
type decoder struct {
	*reader
	entry *entry
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (d decoder) fault(path, format string, args ...any) {
	const most = 200
	if len(d.faults) < most {
		d.faults.Add(d.entry.at(path), format, args...)
	}
}

func (d decoder) decode(n *yaml.Node, v reflect.Value, path string, depth int) {
	d.budget--
	if d.budget < 0 {
		return
	}
	if d.entry.lines[path] == 0 {
		d.entry.lines[path] = n.Line
	}
	n = resolve(n)
	if isNull(n) {
		return
	}
	if v.Kind() == reflect.Pointer {
		// An empty variable leaves a number or a flag unset, and not zero.
		text, err := (&expansion{env: d.env}).expand(n.Value)
		if err == nil && text == "" && n.Value != "" && v.Type().Elem().Kind() != reflect.String {
			return
		}
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	_, text := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := v.Kind(); {
	case text || kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice:
		d.scalar(n, v, path)
	case kind == reflect.Slice && n.Kind == yaml.SequenceNode:
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			d.decode(item, v.Index(i), fault.Index(path, i), depth+1)
		}
	case kind == reflect.Slice:
		d.fault(path, "must be a list")
	default:
		d.mapping(n, v, path, depth)
	}
}

func (d decoder) mapping(n *yaml.Node, v reflect.Value, path string, depth int) {
	if n.Kind != yaml.MappingNode || depth > maxDepth {
		d.fault(path, "must be a set of fields, such as {name: ...}")
		return
	}
	pairs := slices.Collect(slices.Chunk(n.Content, 2))
	// Merged fields come first, so that the mapping's own replace them.
	for _, pair := range pairs {
		if pair[0].ShortTag() == "!!merge" {
			d.decode(pair[1], v, path, depth+1)
		}
	}
	fields, seen := fieldsOf(v), map[string]bool{}
	for _, pair := range pairs {
		name := pair[0].Value
		child := fault.Path(path, name)
		d.entry.lines[child] = pair[0].Line
		switch field, known := fields[name]; {
		case pair[0].ShortTag() == "!!merge":
		case seen[name]:
			d.fault(child, "is given twice")
		case v.Kind() == reflect.Map:
			if v.IsNil() {
				v.Set(reflect.MakeMap(v.Type()))
			}
			item := reflect.New(v.Type().Elem()).Elem()
			d.decode(pair[1], item, child, depth+1)
			v.SetMapIndex(reflect.ValueOf(name).Convert(v.Type().Key()), item)
		case known:
			d.decode(pair[1], field, child, depth+1)
		case !d.outline:
			d.fault(child, "unknown field; the fields here are %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		seen[name] = true
		if pair[0].ShortTag() != "!!merge" {
			d.entry.Given[path] = append(d.entry.Given[path], name)
		}
	}
}

// fieldsOf gives a struct's fields by their JSON names.
func fieldsOf(v reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	if v.Kind() != reflect.Struct {
		return fields
	}
	for name, field := range namedFields(v.Type()) {
		fields[name] = v.FieldByIndex(field.Index)
	}
	return fields
}

// namedFields gives the fields of a struct that a file can have, by their JSON names.
func namedFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.IsExported() && name != "" && name != "-" {
			fields[name] = f
		}
	}
	// A save carries these, but they are no part of a definition.
	delete(fields, "revision")
	delete(fields, "table_id")
	delete(fields, "connection_id")
	return fields
}

func (d decoder) scalar(n *yaml.Node, v reflect.Value, path string) {
	if n.Kind != yaml.ScalarNode {
		d.fault(path, "must be a single value; put quotes around text that has : or { or [ in it")
		return
	}
	x := expansion{env: d.env, code: codePath.MatchString(path)}
	text, err := x.expand(n.Value)
	if err != nil && d.outline {
		text = n.Value
	} else if err != nil {
		d.fault(path, "%v", err)
		return
	}
	if target, ok := v.Addr().Interface().(*Scalar); ok {
		target.Quoted = n.Style != 0 && n.ShortTag() == "!!str" && text == n.Value
	}
	if x.used {
		d.entry.NoteVariable(path, x.written)
	}
	// These messages quote the text as written, since a variable's value may be a secret.
	switch target, parses := v.Addr().Interface().(encoding.TextUnmarshaler); {
	case text == "" && n.Value != "": // An empty variable leaves the field unset.
	case parses:
		if err := target.UnmarshalText([]byte(text)); err != nil && x.used {
			d.fault(path, "%s", strings.ReplaceAll(err.Error(), fault.Quote(text), "the value of "+fault.Quote(n.Value)))
		} else if err != nil {
			d.fault(path, "%v", err)
		}
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		v.SetBool(slices.Contains([]string{"true", "yes"}, strings.ToLower(text)))
		if !v.Bool() && !slices.Contains([]string{"false", "no"}, strings.ToLower(text)) {
			d.fault(path, "must be true or false, not %s", fault.Quote(n.Value))
		}
	case v.CanInt():
		number, err := strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(number)
		if err != nil {
			d.fault(path, "must be a whole number, not %s", fault.Quote(n.Value))
		}
	default:
		d.fault(path, "cannot be given in a file")
	}
}
