package main

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/vintage-data/vintage/internal/format/tabular"
	api "github.com/vintage-data/vintage/server/client"
)

// printList writes a line for each item of a list, or for the first few if most is above zero.
func printList[T any](
	ctx context.Context, c *client, path string, query url.Values, most int, headings string, cells func(T) []string,
) error {
	if err := c.connect(ctx); err != nil {
		return err
	}
	lines := [][]string{strings.Fields(headings)}
	for item, err := range api.List[T](ctx, c.api, path, query) {
		if err != nil {
			return err
		}
		if lines = append(lines, cells(item)); most > 0 && len(lines) > most {
			break
		}
	}
	return c.printColumns(lines)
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
