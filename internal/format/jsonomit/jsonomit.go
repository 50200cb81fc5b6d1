// Package jsonomit leaves withheld fields out of JSON, where any number in their place would mislead.
package jsonomit

import "encoding/json"

// Marshal encodes a struct, without the named fields if omit is set.
func Marshal[T any](value T, omit bool, names ...string) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil || !omit {
		return data, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	for _, name := range names {
		delete(fields, name)
	}
	return json.Marshal(fields)
}
