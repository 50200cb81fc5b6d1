package server

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
)

var jsonFormat = huma.Format{
	Marshal: func(w io.Writer, v any) error {
		if v != nil {
			v = withLists(reflect.ValueOf(v)).Interface()
		}
		return huma.DefaultJSONFormat.Marshal(w, v)
	},
	// Huma first decodes a body untyped, to validate it. Numbers stay as written in that pass, so that
	// one too large for a float gets an error from its own field.
	Unmarshal: func(data []byte, v any) error {
		if _, untyped := v.(*any); !untyped || !json.Valid(data) {
			return json.Unmarshal(data, v)
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		return decoder.Decode(v)
	},
}

// withLists copies v, with an empty list for each nil one, which would be written as null.
func withLists(v reflect.Value) reflect.Value {
	t := v.Type()
	switch {
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		return v
	case t.Kind() == reflect.Pointer && !v.IsNil():
		copied := reflect.New(t.Elem())
		copied.Elem().Set(withLists(v.Elem()))
		return copied
	case t.Kind() == reflect.Slice:
		copied := reflect.MakeSlice(t, v.Len(), v.Len())
		for i := range v.Len() {
			copied.Index(i).Set(withLists(v.Index(i)))
		}
		return copied
	case t.Kind() == reflect.Struct:
		copied := reflect.New(t).Elem()
		copied.Set(v)
		for i := range t.NumField() {
			if field := copied.Field(i); field.CanSet() {
				field.Set(withLists(field))
			}
		}
		return copied
	}
	return v
}
