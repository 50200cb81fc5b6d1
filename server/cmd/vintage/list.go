package main

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/format/tabular"
)

// maxPage is the longest page that the API gives.
const maxPage = 1000

// printList writes a line for each item of a list, or for the first few if most is above zero.
func printList[T any](
	ctx context.Context, c *client, path string, query url.Values, most int, headings string, cells func(T) []string,
) error {
	lines := [][]string{strings.Fields(headings)}
	for cursor, left := "", most; ; {
		limit := maxPage
		if most > 0 {
			limit = min(limit, left)
		}
		paging := url.Values{"limit": {strconv.Itoa(limit)}, "cursor": {cursor}}
		page, err := call[catalog.Page[T]](ctx, c, http.MethodGet, path+"?"+paging.Encode()+"&"+query.Encode(), nil)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			lines = append(lines, cells(item))
		}
		cursor, left = page.NextCursor, left-len(page.Items)
		if cursor == "" || most > 0 && left <= 0 {
			return c.printColumns(lines)
		}
	}
}

// printColumns aligns cells, which may hold users' text.
func (c console) printColumns(lines [][]string) error {
	widths := map[int]int{}
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], runewidth.StringWidth(tabular.Printable(cell)))
		}
	}
	for _, cells := range lines {
		var line strings.Builder
		for i, cell := range cells {
			line.WriteString(runewidth.FillRight(tabular.Printable(cell), widths[i]+2))
		}
		c.printf("%s", strings.TrimRight(line.String(), " "))
	}
	return nil
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// mark returns the word if it applies, and otherwise nothing.
func mark(applies bool, word string) string {
	if applies {
		return word
	}
	return ""
}
