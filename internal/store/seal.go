package store

import (
	"cmp"
	"reflect"

	"github.com/vintage-data/vintage/internal/crypt"
)

// Quoting is a row with text that may quote a table's values, such as an error. With a key,
// [DB.Insert] and [DB.Save] seal that text, and [Query] opens it. SQL sees only whether it is empty.
type Quoting interface {
	// Requote replaces each such text, and writes through no slice or pointer that the row shares.
	// The place must name the row.
	Requote(change func(text, place string) string)
}

// SealWith sets the key, before the database is used.
func (d *DB) SealWith(key *crypt.Key) { d.key = key }

// sealed returns what to write for a row or a slice of rows, given by pointer, which it leaves alone.
func (d *DB) sealed(rows any) any {
	if d.key == nil {
		return rows
	}
	original := reflect.ValueOf(rows).Elem()
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	if row, ok := copied.Interface().(Quoting); ok {
		row.Requote(d.key.SealText)
		return row
	}
	if original.Kind() != reflect.Slice || !reflect.PointerTo(original.Type().Elem()).Implements(reflect.TypeFor[Quoting]()) {
		return rows
	}
	copied.Elem().Set(reflect.MakeSlice(original.Type(), original.Len(), original.Len()))
	reflect.Copy(copied.Elem(), original)
	for i := range original.Len() {
		copied.Elem().Index(i).Addr().Interface().(Quoting).Requote(d.key.SealText)
	}
	return copied.Interface()
}

func unseal[T any](d *DB, rows []T) (failure error) {
	if _, quoting := any((*T)(nil)).(Quoting); !quoting || d.key == nil {
		return nil
	}
	for i := range rows {
		any(&rows[i]).(Quoting).Requote(func(sealed, place string) string {
			text, err := d.key.OpenText(sealed, place)
			failure = cmp.Or(failure, err)
			return text
		})
	}
	return failure
}
