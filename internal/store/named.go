package store

import (
	"context"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// NamedRow is a row with a column "name". Its label, if any, is the text that the name was made from.
type NamedRow[T any] interface {
	*T
	Named() naming.Named
}

// FindNamed returns the row that text means, among those that match the condition, or nil.
func FindNamed[T any, R NamedRow[T]](ctx context.Context, d *DB, text, where string, args ...any) (*T, error) {
	found, _, err := findNamed[T, R](ctx, d, naming.Named{Name: text}, where, args)
	return found, err
}

// FindDeclared is [FindNamed] for something that is being saved. It also returns the name to save it under.
// It refuses a new one if other text has already taken its name.
func FindDeclared[T any, R NamedRow[T]](
	ctx context.Context, d *DB, declared naming.Named, where string, args ...any,
) (row *T, name string, _ error) {
	found, candidates, err := findNamed[T, R](ctx, d, declared, where, args)
	if found != nil {
		return found, R(found).Named().Name, nil
	}
	name = naming.Name(declared.Name)
	for i := range candidates {
		if R(&candidates[i]).Named().Name == name {
			return nil, name, &fault.ConflictError{Field: "name", Message: fault.Quote(declared.Name) + " gives the name " + name +
				", which is taken: choose a name that differs in a letter or digit"}
		}
	}
	return nil, name, err
}

func findNamed[T any, R NamedRow[T]](
	ctx context.Context, d *DB, declared naming.Named, where string, args []any,
) (found *T, candidates []T, _ error) {
	args = append([]any{naming.Name(declared.Name), naming.Format1Name(declared.Name)}, args...)
	candidates, err := Select[T](ctx, d, "name IN (?, ?) AND "+where, args...)
	at := naming.FindDeclared(candidates, func(row T) naming.Named { return R(&row).Named() }, declared)
	if err != nil || len(at) != 1 {
		return nil, candidates, err
	}
	return &candidates[at[0]], candidates, nil
}
