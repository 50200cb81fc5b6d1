package apply

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
)

// jsonSchema has the keywords that describing a file takes.
type jsonSchema struct {
	Schema      string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Examples    []string               `json:"examples,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	// Others is false, or the schema of a map's values.
	Others any `json:"additionalProperties,omitempty"`
}

// Schema returns the JSON Schema of a definition file, for editors. It is made from the structs that the files
// are read into, and does not use the catalog.
func (a *Applier) Schema() []byte {
	root := jsonSchema{
		Schema: "http://json-schema.org/draft-07/schema#", Title: "Vintage definition file",
		Type: []string{"object", "null"}, Others: false,
		Properties: map[string]*jsonSchema{
			schemaKey:  {Type: []string{"string"}},
			projectKey: {Type: []string{"string"}, Description: "The project's name, by which pruning knows it in any folder."},
		},
	}
	for name, spec := range a.sections {
		root.Properties[name] = schemaOf(reflect.SliceOf(spec.Item), 0)
	}
	text, _ := json.MarshalIndent(root, "", "  ") // It holds only text.
	return append(text, '\n')
}

// schemaOf allows what the decoder reads: null anywhere, any single value for text, and a variable for any single value.
func schemaOf(t reflect.Type, depth int) *jsonSchema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	const variable = `|\$\{`
	switch kind := t.Kind(); {
	case depth > maxDepth:
		return &jsonSchema{}
	case kind == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonSchema{Type: []string{"string", "number", "boolean", "null"}}
	case kind == reflect.Bool:
		return &jsonSchema{Type: []string{"boolean", "string", "null"}, Pattern: `^(true|false|yes|no)$` + variable}
	case reflect.Zero(t).CanInt():
		return &jsonSchema{Type: []string{"integer", "string", "null"}, Pattern: `^-?[0-9]+$` + variable}
	case kind == reflect.Slice:
		return &jsonSchema{Type: []string{"array", "null"}, Items: schemaOf(t.Elem(), depth+1)}
	case kind == reflect.Map:
		return &jsonSchema{Type: []string{"object", "null"}, Others: schemaOf(t.Elem(), depth+1)}
	case kind != reflect.Struct:
		return &jsonSchema{}
	}
	object := &jsonSchema{Type: []string{"object", "null"}, Properties: map[string]*jsonSchema{}, Others: false}
	for name, field := range namedFields(t) {
		property := schemaOf(field.Type, depth+1)
		property.Description = field.Tag.Get("doc")
		if values := field.Tag.Get("enum"); values != "" {
			property.Examples = strings.Split(values, ",")
		}
		object.Properties[name] = property
		if field.Tag.Get("json") == "name" {
			object.Required = []string{name}
		}
	}
	return object
}
