// Package paging is how every list pages: by an opaque cursor that holds the last item's sort key,
// so that a page stays right while items are added and removed.
package paging

import (
	"encoding/base64"
	"encoding/json"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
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
		data, _ := json.Marshal(key(&rows[w.Limit-1])) // Keys are plain data.
		page.NextCursor = base64.RawURLEncoding.EncodeToString(data)
	}
	return page
}

// Newest comes after every id, so that a list from newest to oldest starts at the top.
const Newest = "~"
