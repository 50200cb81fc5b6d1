package connector

import (
	"fmt"
	"slices"
	"sync"
)

const maxWarnings = 50

// driverWarnings counts the warnings of one read, up to maxWarnings different ones.
type driverWarnings struct {
	mu   sync.Mutex
	seen []countedWarning
}

type countedWarning struct {
	column, text string
	count        int
}

// add is a [Warn].
func (d *driverWarnings) add(column, text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	at := slices.IndexFunc(d.seen, func(w countedWarning) bool { return w.column == column && w.text == text })
	if at >= 0 {
		d.seen[at].count++
	} else if len(d.seen) < maxWarnings {
		d.seen = append(d.seen, countedWarning{column, text, 1})
	}
}

// report calls warn once for each warning, with its count and without the credentials.
func (d *driverWarnings) report(redact redactor, warn func(format string, args ...any)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.seen {
		line := w.text
		switch {
		case w.column != "" && w.count == 1:
			line = fmt.Sprintf("column %s: %s (1 value)", w.column, line)
		case w.column != "":
			line = fmt.Sprintf("column %s: %s (%d values)", w.column, line, w.count)
		case w.count > 1:
			line = fmt.Sprintf("%s (%d times)", line, w.count)
		}
		warn("%s", redact.text(line))
	}
}
