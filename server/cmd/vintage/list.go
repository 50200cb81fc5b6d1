package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/format/tabular"
)

// maxPage is the longest page that the API gives.
const maxPage = 1000

// printList writes a line for each item of a list, or for the first few if most is above zero.
func printList[T any](ctx context.Context, c *client, path string, query url.Values, most int, headings string, cells func(T) []string) error {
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
		if cursor, left = page.NextCursor, left-len(page.Items); cursor == "" || most > 0 && left <= 0 {
			return c.printColumns(lines)
		}
	}
}

// printColumns aligns cells, which may hold users' text.
func (c console) printColumns(lines [][]string) error {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, cells := range lines {
		for _, cell := range cells {
			fmt.Fprint(w, tabular.Printable(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	err := w.Flush()
	for line := range strings.Lines(aligned.String()) {
		c.printf("%s", strings.TrimRight(line, " \n"))
	}
	return err
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// mark is the word if it applies.
func mark(applies bool, word string) string {
	if applies {
		return word
	}
	return ""
}
