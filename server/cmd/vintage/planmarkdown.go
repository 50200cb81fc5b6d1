package main

import (
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/catalog"
)

// leaveOutRows removes what is not for a repository's readers, who may have no access here: all that can
// quote a row, and the counts and totals of private tables.
func (r *planReport) leaveOutRows() {
	elsewhere := "see it in the console, or with vintage plans show " + r.ID
	for i := range r.Tables {
		t := &r.Tables[i]
		t.Samples = nil
		if t.Error != "" {
			t.Error = "its error can quote rows: " + elsewhere
		}
		if len(t.Warnings) > 0 {
			t.Warnings = []string{count(len(t.Warnings), "warning") + ", which can quote rows: " + elsewhere}
		}
		if t.Private {
			t.Totals, t.NotCompared = nil, "not everyone can read it: "+elsewhere
		}
	}
}

// markdown is the report as a comment on a pull request. Users' text is all in code spans or blocks, where it can
// be no link, mention or markup.
func (r planReport) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "## Plan %s\n\n**%s**\n", code(r.ID), r.verdict())
	if r.page != "" {
		fmt.Fprintf(&b, "\n[Review it in the console](<%s>)\n", r.page)
	}
	if len(r.Tables) > 0 {
		b.WriteString("\n| Table | Change | Rows added | Rows removed | Rows changed |\n|---|---|--:|--:|--:|\n")
	}
	for _, t := range r.Tables {
		counts := fmt.Sprintf("%d | %d | %d", t.Added, t.Removed, t.Changed)
		if t.NotCompared != "" {
			counts = "not shown | | "
		}
		fmt.Fprintf(&b, "| %s | %s | %s |\n", codeCell(t.Table), t.outcome(), counts)
	}
	for _, t := range r.Tables {
		t.writeMarkdown(&b)
	}
	for _, test := range r.FailedTests {
		fmt.Fprintf(&b, "\n### Failed test of %s\n%s", code(test.Table), block(test.Name, test.Problem))
	}
	gap := "\n"
	for _, list := range r.lists() {
		for _, item := range list.items {
			fmt.Fprintf(&b, "%s- %s: %s\n", gap, list.label, code(item))
			gap = ""
		}
	}
	if r.State == catalog.PlanReady && len(r.Conflicts) == 0 {
		fmt.Fprintf(&b, "\nMake it current with %s.\n", code("vintage promote "+r.ID))
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func (t planTable) writeMarkdown(b *strings.Builder) {
	if t.Change == catalog.EffectUnchanged && len(t.Warnings) == 0 {
		return
	}
	fmt.Fprintf(b, "\n### %s\n", code(t.Table))
	b.WriteString(block(t.changes()...))
	if t.Error != "" {
		b.WriteString("\nIt failed:\n" + block(t.Error))
	} else if t.NotCompared != "" {
		b.WriteString("\nIts rows are not shown:\n" + block(t.NotCompared))
	}
	if len(t.Warnings) > 0 {
		b.WriteString("\nWarnings:\n" + block(t.Warnings...))
	}
	if len(t.Totals) > 0 {
		b.WriteString("\n| Total | Before | After | Difference |\n|---|--:|--:|--:|\n")
	}
	for _, total := range t.Totals {
		fmt.Fprintf(b, "| %s | %s | %s | %s |\n", codeCell(total.Name), codeCell(orNone(total.Before)), codeCell(orNone(total.After)),
			codeCell(remarks(total)))
	}
	if len(t.Samples) > 0 {
		fmt.Fprintf(b, "\n<details><summary>Rows that differ</summary>\n%s\n</details>\n", block(t.sampleLines()...))
	}
}

// fence returns a run of backticks that the text does not have.
func fence(text, shortest string) string {
	for strings.Contains(text, shortest) {
		shortest += "`"
	}
	return shortest
}

func code(text string) string {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	ticks := fence(text, "`")
	if ticks != "`" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// codeCell is code in a table, where a bar ends the cell even so.
func codeCell(text string) string { return strings.ReplaceAll(code(text), "|", `\|`) }

func block(lines ...string) string {
	if len(lines) == 0 {
		return ""
	}
	text := strings.Join(lines, "\n")
	ticks := fence(text, "```")
	return "\n" + ticks + "text\n" + text + "\n" + ticks + "\n"
}
