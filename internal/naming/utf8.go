package naming

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
)

// CheckUTF8 refuses a value that holds invalid UTF-8 anywhere, which package json would silently replace.
func CheckUTF8(value any) error {
	var faults fault.List
	checkUTF8(reflect.ValueOf(value), "", &faults)
	return faults.Err()
}

func checkUTF8(v reflect.Value, path string, faults *fault.List) {
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			faults.Add(path, "is not valid UTF-8")
		}
	case reflect.Pointer, reflect.Interface:
		checkUTF8(v.Elem(), path, faults)
	case reflect.Slice, reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return
		}
		for i := range v.Len() {
			checkUTF8(v.Index(i), fault.Index(path, i), faults)
		}
	case reflect.Map:
		for key, item := range v.Seq2() {
			checkUTF8(key, path, faults)
			checkUTF8(item, fault.Path(path, Storable(fmt.Sprint(key))), faults)
		}
	case reflect.Struct:
		for field, item := range v.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && name != "-" {
				checkUTF8(item, fault.Path(path, cmp.Or(name, field.Name)), faults)
			}
		}
	}
}
