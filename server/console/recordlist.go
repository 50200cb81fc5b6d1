package console

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/warehouse"
)

// The address of a list of records holds its question and its page. A record's own pages carry all of that in
// the parameter "list", so that they lead back to the same place.

var filterOperators = []option{
	{string(managed.Is), "is"}, {string(managed.IsNot), "is not"}, {string(managed.Contains), "contains"},
	{string(managed.Below), "is below"}, {string(managed.AtMost), "is at most"},
	{string(managed.Above), "is above"}, {string(managed.AtLeast), "is at least"},
}

type recordList struct {
	recordVisit
	managed.RecordPage
	Asked managed.RecordQuery
	// Listed is false if the list was refused.
	Listed bool
}

func (c *console) listRecords(v recordVisit) error {
	if column := v.Query("column"); column != "" { // The form that adds a filter was sent.
		filter := managed.Filter{Column: column, Operator: managed.Operator(v.Query("operator")), Value: v.Query("value")}
		return v.goTo(v.listWith(func(query url.Values) { query.Add("filter", filter.String()) }))
	}
	page := recordList{recordVisit: v}
	err := page.find()
	if v.Declared != nil || gate.Classify(err) != nil {
		if err := v.explain(err); err != nil {
			return err
		}
	}
	if err == nil && len(page.Items) == 0 && v.Query("cursor") != "" { // Its records have all left this list.
		return v.goTo(v.Here("cursor", page.PreviousCursor))
	}
	page.Listed = err == nil
	return v.show("records", page)
}

func (l *recordList) find() (err error) {
	l.Asked = managed.RecordQuery{
		Search: strings.TrimSpace(l.Query("search")), Sort: l.Query("sort"), Descending: l.Query("descending") != "",
		Retracted: l.Query("retracted") != "", Count: true,
	}
	for _, text := range l.r.URL.Query()["filter"] {
		filter, err := managed.ParseFilter(text)
		if err != nil {
			return err
		}
		l.Asked.Filters = append(l.Asked.Filters, filter)
	}
	if l.Asked.Scans() {
		if err := l.request.AcquireSlot(l.ctx); err != nil {
			return err
		}
	}
	l.RecordPage, err = l.c.Managed.FindRecords(l.ctx, l.Who, l.Table.Ref(), l.Asked, l.paging())
	return err
}

// question has the parameters of the address that choose and order records.
func (v *visit) question() url.Values {
	given, kept := v.r.URL.Query(), url.Values{}
	for _, name := range []string{"retracted", "search", "filter", "sort", "descending"} {
		if given.Get(name) != "" {
			kept[name] = given[name]
		}
	}
	return kept
}

// listWith is the address of the first page of this list, after a change to its question.
func (v recordVisit) listWith(change func(url.Values)) string {
	query := v.question()
	change(query)
	return withQuery(v.Under("records"), query)
}

func withQuery(address string, query url.Values) string {
	return strings.TrimSuffix(address+"?"+query.Encode(), "?")
}

// Kept is the question but for one parameter, for the hidden inputs of a form that sets that.
func (l recordList) Kept(except string) url.Values {
	query := l.question()
	query.Del(except)
	return query
}

// Lists are the current records and the retracted ones.
func (l recordList) Lists() []tab {
	return []tab{
		{Label: "Current", Link: l.Here("retracted", "", "cursor", ""), Current: !l.Asked.Retracted},
		{Label: "Retracted", Link: l.Here("retracted", "true", "cursor", ""), Current: l.Asked.Retracted},
	}
}

// Narrowed tells whether the list has a search or a filter.
func (l recordList) Narrowed() bool { return l.Asked.Search != "" || l.Query("filter") != "" }

// Whole is the address of the list without them.
func (l recordList) Whole() string { return l.Here("search", "", "filter", "", "cursor", "") }

// Count says how many records the list has.
func (l recordList) Count() string {
	switch text := plural(*l.Total, "record"); {
	case !l.Narrowed():
		return text
	case *l.Total == 1:
		return text + " matches"
	default:
		return text + " match"
	}
}

// Operators and ColumnChoices are for the form that adds a filter.
func (recordList) Operators() []option { return filterOperators }

func (l recordList) ColumnChoices() (choices []option) {
	for _, column := range l.Table.Columns {
		choices = append(choices, option{column.Name, l.Label(column.Name)})
	}
	return choices
}

// Filters describes each filter, with the address of the list without it.
func (l recordList) Filters() (described []tab) {
	for i, f := range l.Asked.Filters {
		at := slices.IndexFunc(filterOperators, func(o option) bool { return o.Value == string(f.Operator) })
		described = append(described, tab{
			Label: fmt.Sprint(l.Label(f.Column), " ", filterOperators[at].Label, " ", cmp.Or(f.Value, "empty")),
			Link:  l.listWith(func(query url.Values) { query["filter"] = slices.Delete(query["filter"], i, i+1) }),
		})
	}
	return described
}

// sortHeading is a column's heading, which leads to the next order: ascending, descending, and as added.
type sortHeading struct {
	// Order is for aria-sort, and empty if the list is not sorted by the column.
	Order, Link string
}

// Heading returns that of a column.
func (l recordList) Heading(column warehouse.Column) sortHeading {
	switch {
	case l.Asked.Sort != column.Name:
		return sortHeading{"", l.Here("sort", column.Name, "descending", "", "cursor", "")}
	case !l.Asked.Descending:
		return sortHeading{"ascending", l.Here("descending", "true", "cursor", "")}
	}
	return sortHeading{"descending", l.Here("sort", "", "descending", "", "cursor", "")}
}

// place is the question and page of the list that the viewer is on, or came from.
func (v *visit) place() url.Values {
	if strings.HasSuffix(v.r.Pattern, "/records") {
		query := v.question()
		if cursor := v.Query("cursor"); cursor != "" {
			query.Set("cursor", cursor)
		}
		return query
	}
	query, _ := url.ParseQuery(v.Query("list")) // What cannot be read is left out.
	return query
}

// ListLink is the address of that list.
func (v *visit) ListLink() string {
	return withQuery(v.Link("tables", v.path("table"), "records"), v.place())
}

// recordLink is the address of a page under the table's records, which remembers the list.
func (v *visit) recordLink(query url.Values, parts ...any) string {
	if place := v.place(); len(place) > 0 {
		query.Set("list", place.Encode())
	}
	return withQuery(v.Link(append([]any{"tables", v.path("table"), "records"}, parts...)...), query)
}

// RecordLink is recordLink with no parameters of its own.
func (v *visit) RecordLink(parts ...any) string { return v.recordLink(url.Values{}, parts...) }

// EditFromHistory is the address of a record's form, when that is to lead back to its history.
func (v *visit) EditFromHistory(id string) string {
	return v.recordLink(url.Values{"from": {"history"}}, id, "edit")
}

// Back is where a record's form was opened: its history, or its row of the list.
func (v *visit) Back() string {
	switch id := v.path("record"); {
	case id == "":
		return v.ListLink()
	case v.Query("from") == "history":
		return v.RecordLink(id)
	default:
		return v.ListLink() + "#record-" + url.PathEscape(id)
	}
}
