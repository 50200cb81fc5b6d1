package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/warehouse"
)

// formats are how templates write values.
var formats = template.FuncMap{
	"link":      link,
	"join":      func(items []string) string { return strings.Join(items, ", ") },
	"lines":     func(items []string) string { return strings.Join(items, "\n") },
	"id":        naming.Name,
	"count":     count,
	"plural":    plural,
	"ago":       ago,
	"took":      took,
	"has":       slices.Contains[[]string],
	"sentence":  sentence,
	"capital":   capital,
	"field":     fieldLabel,
	"state":     stateLabel,
	"tone":      tone,
	"kind":      kindLabel,
	"long":      long,
	"indent":    indent,
	"canceller": canceller,
	"unshared":  unsharedNotice,
	"origin":    originLabel,
	"marks":     marksOf,
	"grid":      func(columns warehouse.Schema, rows []warehouse.Row) grid { return grid{columns, rows} },
	"numeric":   numeric,
	"confirm":   func(action, verb, question string) confirmation { return confirmation{action, verb, question} },
	"empty":     func(title, advice string) emptiness { return emptiness{title, advice} },
}

// grid is for the template "grid".
type grid struct {
	Columns warehouse.Schema
	Rows    []warehouse.Row
}

// confirmation is for the template "confirm": a button that asks before it posts.
type confirmation struct{ Action, Verb, Question string }

// emptiness is for the template "empty": what is missing, and what to do next.
type emptiness struct{ Title, Advice string }

func numeric(t warehouse.Type) bool {
	return t.Kind == warehouse.Integer || t.Kind == warehouse.Float || t.Kind == warehouse.Decimal
}

// count writes a whole number with commas between its thousands.
func count(n any) string {
	text := fmt.Sprint(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// plural writes "1 row" or "2 rows".
func plural(n any, noun string) string {
	if count(n) == "1" {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}

func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < -time.Minute || since > 30*24*time.Hour:
		return t.UTC().Format("2 Jan 2006, 15:04 UTC")
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return strconv.Itoa(int(since.Minutes())) + " min ago"
	case since < 24*time.Hour:
		return plural(int(since.Hours()), "hour") + " ago"
	default:
		return plural(int(since.Hours()/24), "day") + " ago"
	}
}

func took(d catalog.Duration) string {
	if exact := time.Duration(d); exact >= time.Second {
		return exact.Round(time.Second / 10).String()
	}
	return strconv.FormatInt(time.Duration(d).Milliseconds(), 10) + " ms"
}

// sentence writes a message of the library's for a page.
func sentence(message any) string { return gate.Sentence(inPageWords(fmt.Sprint(message))) }

// capital starts one of the console's own words with a capital. It is not for a message, which may start with a name.
func capital(text any) string {
	whole := fmt.Sprint(text)
	first, size := utf8.DecodeRuneInString(whole)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + whole[size:]
}

// stateLabel is the text of a state's badge, spelt as the pages spell it.
func stateLabel(state any) string {
	if state == catalog.Canceled {
		return "Cancelled"
	}
	return capital(state)
}

// long tells whether text needs more than one line of a cell or an input.
func long(text string) bool { return utf8.RuneCountInString(text) > 60 }

// indent lays JSON out, and leaves anything else as it is.
func indent(body json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, body, "", "  ") != nil {
		return string(body)
	}
	return out.String()
}

// tone is the colour of a state's badge.
func tone(state any) string {
	switch fmt.Sprint(state) {
	case "succeeded", "ready", "active", "published", "approved", "current", "exposed", "added", "ok":
		return "good"
	case "failed", "broken", "withdrawn", "erased", "declined", "removed", "retracted", "error", "damaged", "blocked":
		return "bad"
	case "pending", "running", "waiting", "provisioning", "stale", "ahead", "behind",
		"restricted", "changed", "trashed", "outdated", "suspended":
		return "warn"
	}
	return ""
}
