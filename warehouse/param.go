package warehouse

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/vintage-data/vintage/internal/fault"
)

// Param is a parameter of a query: one value, or a list of them for IN (?). Its zero value is NULL.
type Param struct {
	value  Value
	list   []Value
	isList bool
}

// ParamOf converts what [ValueOf] takes, or a slice of such values. A []byte is one value, and any
// other slice that is nil is an empty list.
func ParamOf(x any) (p Param, err error) {
	if p, ok := x.(Param); ok {
		return p, nil
	}
	slice := reflect.ValueOf(x)
	if slice.Kind() != reflect.Slice || slice.Type().Elem().Kind() == reflect.Uint8 {
		p.value, err = ValueOf(x)
		return p, err
	}
	p = Param{list: make([]Value, slice.Len()), isList: true}
	for i := range p.list {
		if p.list[i], err = ValueOf(slice.Index(i).Interface()); err != nil {
			return Param{}, fault.At(fault.Index("", i), err)
		}
	}
	return p, nil
}

func (p Param) values() []Value {
	if p.isList {
		return p.list
	}
	return []Value{p.value}
}

// typedValue is the JSON of a value whose type JSON lacks.
type typedValue struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

// MarshalJSON writes what [Param.UnmarshalJSON] reads as the same values, of the same types.
func (p Param) MarshalJSON() (_ []byte, err error) {
	items := make([][]byte, len(p.values()))
	for i, v := range p.values() {
		items[i], err = v.MarshalJSON()
		if plain := v.kind() == 0 || v.kind() == Boolean || v.kind() == Integer || v.kind() == String; err == nil && !plain {
			items[i], err = json.Marshal(typedValue{v.Type().String(), items[i]})
		}
		if err != nil {
			return nil, err
		}
	}
	if !p.isList {
		return items[0], nil
	}
	return []byte("[" + string(bytes.Join(items, []byte(","))) + "]"), nil
}

// UnmarshalJSON reads a value as [Value.UnmarshalJSON] does, or one with its type, as in
// {"type": "date", "value": "2026-03-01"}, or an array of either.
func (p *Param) UnmarshalJSON(data []byte) (err error) {
	*p = Param{isList: bytes.HasPrefix(bytes.TrimSpace(data), []byte("["))}
	if !p.isList {
		p.value, err = parseParamValue(data)
		return err
	}
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return fault.Invalid("", "%v", err)
	}
	p.list = make([]Value, len(items))
	for i, item := range items {
		if p.list[i], err = parseParamValue(item); err != nil {
			return fault.At(fault.Index("", i), err)
		}
	}
	return nil
}

func parseParamValue(data []byte) (v Value, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		err = v.UnmarshalJSON(data)
		return v, err
	}
	var typed typedValue
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&typed) != nil || typed.Type == "" || typed.Value == nil {
		return v, fault.Invalid("", `an object is a value with its type, such as {"type": "date", "value": "2026-03-01"}`)
	}
	t, err := ParseType(typed.Type)
	if err != nil {
		return v, err
	}
	return ParseJSON(t, typed.Value)
}
