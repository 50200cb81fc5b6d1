package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/warehouse"
)

// planReport is a [catalog.Plan] with the cells of its samples left as the server wrote them.
type planReport struct {
	catalog.Plan
	Tables []planTable `json:"tables"`
	// page is its address in the console, if that of a server is known.
	page string
}

type planTable struct {
	catalog.PlanTable
	Samples []rowDiff `json:"samples"`
}

// failure gives the first cause of a plan that failed.
func (r planReport) failure() string {
	for _, t := range r.Tables {
		if t.Error != "" {
			return "the plan failed at " + t.Table + ": " + t.Error
		}
	}
	if len(r.FailedTests) > 0 {
		return fmt.Sprintf("the plan failed at the test %q", r.FailedTests[0].Name)
	}
	return "the plan failed"
}

// verdict ends a report.
func (r planReport) verdict() string {
	switch {
	case r.State == catalog.PlanFailed:
		return "The plan failed, and cannot be promoted."
	case len(r.Conflicts) > 0:
		return "The plan is out of date, so plan again."
	case r.State != catalog.PlanReady:
		return "The plan is " + string(r.State) + "."
	case len(r.Tables) == 0:
		return "The plan changes no table that you can see."
	}
	return "The plan is ready."
}

func (t planTable) outcome() string {
	if t.Error != "" {
		return "failed"
	}
	return string(t.Change)
}

func (t planTable) rows() string {
	if t.NotCompared != "" {
		return "rows not compared: " + t.NotCompared
	}
	return fmt.Sprintf("%s added, %d removed, %d changed", count(t.Added, "row"), t.Removed, t.Changed)
}

// changes describes how the definition and the columns differ. All of a new table's definition is in its file.
func (t planTable) changes() (lines []string) {
	value := func(text json.RawMessage) string {
		if len(text) == 0 {
			return "not set"
		}
		return showCell(text)
	}
	for _, d := range t.Definition {
		switch edits := lineDiff(d); {
		case t.Change == catalog.EffectAdded:
		case string(d.From) == string(d.To):
			lines = append(lines, d.Field+": a variable in it has another value")
		case edits != nil:
			lines = append(append(lines, d.Field+":"), edits...)
		default:
			lines = append(lines, fmt.Sprintf("%s: %s -> %s", d.Field, value(d.From), value(d.To)))
		}
	}
	for _, column := range t.Columns {
		switch {
		case column.From == warehouse.Type{}:
			lines = append(lines, fmt.Sprintf("column %s added, as %s", column.Name, column.To))
		case column.To == warehouse.Type{}:
			lines = append(lines, fmt.Sprintf("column %s removed", column.Name))
		default:
			lines = append(lines, fmt.Sprintf("column %s changed from %s to %s", column.Name, column.From, column.To))
		}
	}
	if t.Unshared {
		lines = append(lines, "it stops being shared with the space")
	}
	if t.Outdated {
		lines = append(lines, "it is outdated: part of the difference comes from inputs or a definition that changed since it was built")
	}
	return lines
}

// lineDiff shows how a text of several lines has changed. It is nil for any other difference.
func lineDiff(d catalog.Difference) (lines []string) {
	var from, to string
	if json.Unmarshal(d.From, &from) != nil || json.Unmarshal(d.To, &to) != nil || !strings.Contains(from+to, "\n") {
		return nil
	}
	unified := udiff.Unified("", "", strings.TrimSuffix(from, "\n")+"\n", strings.TrimSuffix(to, "\n")+"\n")
	_, hunks, _ := strings.Cut(unified, "+++ \n")
	for line := range strings.Lines(hunks) {
		lines = append(lines, "  "+strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
	return lines
}

func (t planTable) sampleLines() (lines []string) {
	shown := int64(0)
	for _, row := range t.Samples {
		lines, shown = append(lines, row.String()), shown+row.Count
	}
	if more := t.Added + t.Removed + t.Changed - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

func (c console) printIndented(label, text string) {
	c.printf("  %s%s", label, strings.ReplaceAll(text, "\n", "\n  "+strings.Repeat(" ", len(label))))
}

func (c console) printPlan(r planReport) {
	c.printf("plan %s", r.ID)
	for _, t := range r.Tables {
		reused := ""
		if t.Reused {
			reused = " (from an earlier plan)"
		}
		c.printf("\n%s  %s  %s%s", t.Table, t.outcome(), t.rows(), reused)
		for _, line := range t.changes() {
			c.printIndented("", line)
		}
		if t.Error != "" {
			c.printIndented("error: ", t.Error)
		}
		for _, warning := range t.Warnings {
			c.printIndented("warning: ", warning)
		}
		c.printTotals(t.Totals)
		for _, line := range t.sampleLines() {
			c.printIndented("", line)
		}
	}
	for _, test := range r.FailedTests {
		c.printf("\ntest %q of %s failed", test.Name, test.Table)
		c.printIndented("", test.Problem)
	}
	c.printf("")
	for _, list := range r.lists() {
		for _, item := range list.items {
			c.printf("%s: %s", list.label, item)
		}
	}
	if r.page != "" {
		c.printf("Review it at %s", r.page)
	}
	c.printf("%s", r.verdict())
	if r.State == catalog.PlanReady && len(r.Conflicts) == 0 {
		c.printf("Make it current with: vintage promote %s", r.ID)
	}
}

type labelled struct {
	label string
	items []string
}

func (r planReport) lists() []labelled {
	return []labelled{{"dataset affected", r.Datasets}, {"consumer affected", r.Consumers}, {"note", r.Notes}, {"conflict", r.Conflicts}}
}
