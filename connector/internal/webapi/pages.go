package webapi

import (
	"errors"
	"io"

	"github.com/vintage-data/vintage/internal/fault"
)

// Pages returns a function that yields a list's items, and then io.EOF. Fetch gets the page at a
// cursor, which is empty for the first; its items are nil only if the reply has no list.
//
// Only a page with no next cursor is the last. A short or empty one is not.
func Pages[T any](fetch func(cursor string) (items []T, next string, err error)) func() (T, error) {
	var (
		items  []T
		cursor string
		failed error
	)
	used := map[string]bool{}
	return func() (item T, _ error) {
		for len(items) == 0 && failed == nil {
			switch {
			case used[cursor] && cursor == "":
				failed = io.EOF
			case used[cursor]:
				failed = Incomplete("the service's pages go round in a circle")
			default:
				used[cursor] = true
				items, cursor, failed = fetch(cursor)
				if failed == nil && items == nil {
					failed = Incomplete("a page from the service has no list in it")
				}
			}
		}
		if failed != nil {
			return item, failed
		}
		item, items = items[0], items[1:]
		return item, nil
	}
}

// All collects what next yields.
func All[T any](next func() (T, error)) ([]T, error) {
	var all []T
	for {
		item, err := next()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
}

// Incomplete reports a sign that a read has missed something.
func Incomplete(format string, args ...any) error {
	return fault.Unavailable(format+", so the read may be incomplete and nothing of it is kept", args...)
}
