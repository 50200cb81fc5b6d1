// Package paging is how every list pages: by an opaque cursor that holds the last item's sort key,
// so that a page stays right while items are added and removed.
package paging

import (
	"context"
	"encoding/base64"
	"encoding/json"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
)

// Sizes of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Request asks for one page. The zero Request asks for the first.
type Request struct {
	// Cursor is the NextCursor of the page before.
	Cursor string `json:"cursor,omitempty" query:"cursor" doc:"The next_cursor of the page before."`
	// Limit is 100 when zero, and at most 1000.
	Limit int `json:"limit,omitempty" query:"limit" doc:"100 by default, and at most 1000."`
}

// Page is part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// NextCursor is empty on the last page.
	NextCursor string `json:"next_cursor,omitempty"`
}

// Window is a checked request: the items whose key comes after After.
type Window[K comparable] struct {
	After K
	Limit int
}

// Open checks a request. On the first page, After is start.
func Open[K comparable](r Request, start K) (Window[K], error) {
	w := Window[K]{After: start, Limit: r.Limit}
	if r.Limit < 0 || r.Limit > MaxLimit {
		return w, fault.Invalid("limit", "must be from 1 to %d", MaxLimit)
	}
	if r.Limit == 0 {
		w.Limit = DefaultLimit
	}
	if r.Cursor == "" {
		return w, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(r.Cursor)
	if err == nil {
		err = json.Unmarshal(data, &w.After)
	}
	if text, ok := any(w.After).(string); ok && err == nil {
		err = naming.CheckText("", text, 4096)
	}
	if err != nil {
		return w, fault.Invalid("cursor", "is not a cursor of this list: start again without it")
	}
	return w, nil
}

// Fetch is how many rows to read: one more than a page, to learn whether another follows.
func (w Window[K]) Fetch() int { return w.Limit + 1 }

// Fill makes the page from the rows that were fetched.
func Fill[K comparable, R, T any](w Window[K], rows []R, key func(*R) K, item func(*R) T) Page[T] {
	page := Page[T]{Items: make([]T, min(len(rows), w.Limit))}
	for i := range page.Items {
		page.Items[i] = item(&rows[i])
	}
	if len(rows) > w.Limit {
		page.NextCursor = Cursor(key(&rows[w.Limit-1]))
	}
	return page
}

// Cursor is the one that [Open] reads as key.
func Cursor[K comparable](key K) string {
	data, _ := json.Marshal(key) // Keys are plain data.
	return base64.RawURLEncoding.EncodeToString(data)
}

// Order is the unique column by which a list of rows is sorted and paged.
type Order[R any, K comparable] struct {
	column, after, direction string
	key                      func(*R) K
}

// Ascending sorts by a column, whose value in a row is given by key.
func Ascending[R any, K comparable](column string, key func(*R) K) Order[R, K] {
	return Order[R, K]{column, ">", "ASC", key}
}

// Descending is [Ascending] from the highest value down, which for ids and numbers is newest first.
func Descending[R any, K comparable](column string, key func(*R) K) Order[R, K] {
	return Order[R, K]{column, "<", "DESC", key}
}

// Select reads one page of the rows that match a condition, as [store.Select] takes it.
func Select[R any, K comparable](ctx context.Context, db *store.DB, r Request, by Order[R, K], where string, args ...any) (Page[R], error) {
	w, err := Open(r, *new(K))
	if err != nil {
		return Page[R]{}, err
	}
	matches := bun.SafeQuery("("+where+")", args...)
	if r.Cursor != "" {
		matches = bun.SafeQuery("? AND "+by.column+" "+by.after+" ?", matches, w.After)
	}
	rows, err := store.Select[R](ctx, db, "? ORDER BY "+by.column+" "+by.direction+" LIMIT ?", matches, w.Fetch())
	return Fill(w, rows, by.key, func(row *R) R { return *row }), err
}

// Map turns a page of rows into the page of what a caller is shown.
func Map[R, T any](rows Page[R], item func(*R) T) Page[T] {
	page := Page[T]{Items: make([]T, len(rows.Items)), NextCursor: rows.NextCursor}
	for i := range page.Items {
		page.Items[i] = item(&rows.Items[i])
	}
	return page
}
