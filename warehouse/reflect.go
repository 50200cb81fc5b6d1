package warehouse

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
)

// ValueOf converts a Go value of one of the types that [FromStructs] lists. Nil is NULL.
func ValueOf(x any) (Value, error) {
	if x == nil {
		return Value{}, nil
	}
	if _, ok := kindOf(reflect.TypeOf(x)); !ok {
		return Value{}, fault.Invalid("", "a %T cannot be a value", x)
	}
	return valueOf(reflect.ValueOf(x), false)
}

// kindOf gives the kind that holds Go type t. That of a Value is not known until it is seen.
func kindOf(t reflect.Type) (Kind, bool) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t {
	case reflect.TypeFor[Value]():
		return 0, true
	case reflect.TypeFor[time.Time]():
		return Timestamp, true
	case reflect.TypeFor[decimal.Decimal]():
		return Decimal, true
	}
	switch t.Kind() {
	case reflect.Bool:
		return Boolean, true
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64, reflect.Uint8, reflect.Uint16, reflect.Uint32:
		return Integer, true
	case reflect.Uint, reflect.Uint64:
		return Decimal, true
	case reflect.Float32, reflect.Float64:
		return Float, true
	case reflect.String:
		return String, true
	case reflect.Slice:
		return Bytes, t.Elem().Kind() == reflect.Uint8
	}
	return 0, false
}

func valueOf(x reflect.Value, asDate bool) (Value, error) {
	if (x.Kind() == reflect.Pointer || x.Kind() == reflect.Slice) && x.IsNil() {
		return Value{}, nil
	}
	x = reflect.Indirect(x)
	switch typed := x.Interface().(type) {
	case Value:
		return typed, nil
	case decimal.Decimal:
		return DecimalValue(typed)
	case time.Time:
		if asDate {
			return DateValue(typed)
		}
		return TimestampValue(typed)
	}
	switch {
	case x.Kind() == reflect.Bool:
		return BoolValue(x.Bool()), nil
	case x.Kind() == reflect.Uint || x.Kind() == reflect.Uint64:
		return DecimalValue(decimal.NewFromUint64(x.Uint()))
	case x.CanInt():
		return IntValue(x.Int()), nil
	case x.CanUint():
		return IntValue(int64(x.Uint())), nil
	case x.CanFloat():
		return FloatValue(x.Float()), nil
	case x.Kind() == reflect.String:
		return StringValue(x.String()), nil
	}
	return BytesValue(x.Bytes()), nil
}

// assign stores v in a Go value whose type kindOf accepts.
func assign(target reflect.Value, v Value) error {
	kind, _ := kindOf(target.Type())
	nullable := kind == 0 || kind == Bytes || target.Kind() == reflect.Pointer
	switch {
	case v.IsNull() && nullable:
		return nil
	case v.IsNull():
		return errors.New("the value is NULL: make the field a pointer")
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	switch kind {
	case 0:
		target.Set(reflect.ValueOf(v))
		return nil
	case String:
		target.SetString(v.String())
		return nil
	}
	want := Type{Kind: kind}
	if kind == Decimal && !target.CanUint() {
		want.Scale = v.scale()
		if v.kind() == Float {
			shortest, _ := parseNumber(v.String()) // Convert refuses what this cannot read.
			want.Scale = min(max(0, -int(shortest.Exponent())), MaxDigits)
		}
	}
	v, err := v.Convert(want)
	if err != nil {
		return err
	}
	switch {
	case kind == Boolean:
		target.SetBool(v.Bool())
	case kind == Bytes:
		target.SetBytes(v.Bytes())
	case kind == Timestamp:
		target.Set(reflect.ValueOf(v.Time()))
	case kind == Decimal && !target.CanUint():
		target.Set(reflect.ValueOf(v.Decimal()))
	case target.CanInt() && !target.OverflowInt(v.Int()):
		target.SetInt(v.Int())
	case target.CanUint() && v.Decimal().BigInt().IsUint64() && !target.OverflowUint(uint64(v.lo)):
		target.SetUint(uint64(v.lo))
	case target.Kind() == reflect.Float64 || target.CanFloat() && FloatValue(float64(float32(v.Float()))) == v:
		target.SetFloat(v.Float())
	default:
		return fmt.Errorf("%s does not fit a %s", v, target.Type())
	}
	return nil
}
