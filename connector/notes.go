package connector

import (
	"fmt"
	"sync"
)

// notes counts a driver's warnings.
type notes struct {
	mu     sync.Mutex
	order  [][2]string
	counts map[[2]string]int
}

func (n *notes) warn(column, text string) {
	const most = 50
	n.mu.Lock()
	defer n.mu.Unlock()
	note := [2]string{column, text}
	if n.counts[note] == 0 {
		if len(n.order) == most {
			return
		}
		if n.order = append(n.order, note); n.counts == nil {
			n.counts = map[[2]string]int{}
		}
	}
	n.counts[note]++
}

func (n *notes) lines(redact redactor) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	var lines []string
	for _, note := range n.order {
		line, count := note[1], n.counts[note]
		switch {
		case note[0] != "" && count == 1:
			line = fmt.Sprintf("column %s: %s (1 value)", note[0], line)
		case note[0] != "":
			line = fmt.Sprintf("column %s: %s (%d values)", note[0], line, count)
		case count > 1:
			line = fmt.Sprintf("%s (%d times)", line, count)
		}
		lines = append(lines, redact.text(line))
	}
	return lines
}
