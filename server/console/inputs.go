package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
)

// form draws inputs. Each is named for the library's field, so that a fault finds it.
type form struct {
	// Action is the address to post to.
	Action string
	// Posted is set if this is the form that was just sent. Its inputs then keep what was typed.
	Posted bool
	// Path is that of a row's inputs, such as "columns[2]", and Number counts rows from 1. See [form.Row].
	Path   string
	Number int
	v      *visit
}

// Form returns the form that posts to an action. Others are any further actions that its buttons post to.
func (v *visit) Form(action string, others ...string) form {
	return form{Action: v.Here("do", action), Posted: v.did == action || slices.Contains(others, v.did), v: v}
}

// Filter is a form that sets the parameters of the page's address.
func (v *visit) Filter() form { return form{Action: v.r.URL.EscapedPath(), v: v} }

// field is one labelled input, for the template function "input".
type field struct {
	ID, Type, Name, Label, Value string
	Hint, Placeholder, Class     string
	Required, Checked, Quiet     bool
	Foreign                      bool
	Options                      []option
	Errors                       []string
	// Kept is the name of a file that has been uploaded already.
	Kept string
}

// option is one choice of a select, or one suggestion for a text input.
type option struct{ Value, Label string }

// options reads choices that are each "value" or "value=Label". They must not be users' text.
func options(choices ...string) (list []option) {
	for _, choice := range choices {
		value, label, _ := strings.Cut(choice, "=")
		list = append(list, option{value, cmp.Or(label, value)})
	}
	return list
}

// optionsOf makes a choice of each item, by its name.
func optionsOf[T any](items []T, name func(T) string) (list []option) {
	for _, item := range items {
		list = append(list, option{name(item), name(item)})
	}
	return list
}

// Input returns a field. Its kind is an HTML input type, "textarea" or "code".
func (f form) Input(kind, name, label string, value any) field {
	f.v.inputs++
	in := field{ID: fmt.Sprint("input-", f.v.inputs), Type: kind, Label: label, Value: fmt.Sprint(value)}
	if f.Path != "" {
		name = strings.TrimSuffix(f.Path+"."+name, ".")
		in.Label, in.Quiet = fmt.Sprint(label, " ", f.Number), true
	}
	in.Name = name
	if !f.Posted {
		return in
	}
	if f.v.typed.Has(name) && kind != "password" {
		in.Value = f.v.value(name)
	}
	if kind == "hidden" {
		return in
	}
	f.v.faults = slices.DeleteFunc(f.v.faults, func(fault catalog.Fault) bool {
		rest, mine := strings.CutPrefix(fault.Field, name)
		mine = mine && (rest == "" || rest[0] == '.' || rest[0] == '[')
		if mine {
			in.Errors = append(in.Errors, fault.Message)
		}
		return mine
	})
	return in
}

// Text is an input for one line.
func (f form) Text(name, label string, value any) field { return f.Input("text", name, label, value) }

// Hidden keeps, through a refusal, the value that the form was first drawn with.
func (f form) Hidden(name string, value any) field { return f.Input("hidden", name, "", value) }

// Select is a choice of one. A value that is not among the options is added, so that none is lost.
func (f form) Select(name, label string, value any, choices []option) field {
	in := f.Input("select", name, label, value)
	in.Options = choices
	if in.Value != "" && !slices.ContainsFunc(choices, func(o option) bool { return o.Value == in.Value }) {
		in.Options = append(slices.Clone(choices), option{in.Value, in.Value})
	}
	return in
}

// FreshWithin is the input for how long a stored table may go without being brought up to date.
func (f form) FreshWithin(value catalog.Duration) field {
	in := f.Text("fresh_within", controls["fresh_within"], "")
	if in.Value == "" && value != 0 && !f.Posted {
		in.Value = value.String()
	}
	in.Hint = "Such as 26h, without being brought up to date. Leave it empty for never."
	return in
}

// Check is a checkbox.
func (f form) Check(name, label string, checked bool) field {
	in := f.Input("checkbox", name, label, "true")
	in.Checked = checked && !f.Posted || f.Posted && f.v.checked(in.Name)
	return in
}
