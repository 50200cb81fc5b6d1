package merge

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/vintage-data/vintage/internal/fault"
)

// Object is a decoded JSON object. A field whose value is nil was given as empty. It equals one that
// is absent, but a file that has it mentions the field.
type Object = map[string]any

// Parse decodes a JSON object, and keeps its numbers exact.
func Parse(data []byte) (object Object, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&object)
	return object, err
}

// From returns a struct as JSON has it, without its empty fields.
func From(value any) (Object, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	object, err := Parse(data)
	object, _ = plain(object).(Object)
	if object == nil {
		object = Object{}
	}
	return object, err
}

// To returns an object as a struct.
func To[T any](object Object) (value T, err error) {
	data, err := json.Marshal(plain(object))
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// MarkGiven adds, as empty, each field that a file gave and that value lacks. Given lists the fields
// of each object by its path, such as "columns[2]", and path is value's own.
func MarkGiven(value any, path string, given map[string][]string) {
	switch value := value.(type) {
	case Object:
		for _, name := range given[path] {
			if _, present := value[name]; !present {
				value[name] = nil
			}
			MarkGiven(value[name], fault.Path(path, name), given)
		}
	case []any:
		for i, item := range value {
			MarkGiven(item, fault.Index(path, i), given)
		}
	}
}

// Equal takes an empty field for an absent one.
func Equal(a, b any) bool { return reflect.DeepEqual(plain(a), plain(b)) }

// plain copies a value without its empty fields, and is nil for one that is empty itself.
func plain(value any) any {
	switch value := value.(type) {
	case Object:
		object := Object{}
		for name, field := range value {
			field = plain(field)
			if field != nil {
				object[name] = field
			}
		}
		if len(object) == 0 {
			return nil
		}
		return object
	case []any:
		if len(value) == 0 {
			return nil
		}
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = plain(item)
		}
		return list
	}
	return value
}

// asObjects succeeds if the values of the named field merge by their own fields.
func asObjects(field string, values ...any) ([]Object, bool) {
	// A license's id, name and address must all be of the same license.
	if field == "license" {
		return nil, false
	}
	objects := make([]Object, len(values))
	for i, value := range values {
		object, ok := value.(Object)
		if !ok && value != nil {
			return nil, false
		}
		objects[i] = object
	}
	return objects, true
}
