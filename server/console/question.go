package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/warehouse"
)

// question is what Explore asks, as its address holds it.
type question struct {
	Release, Plan string
	Measures      []string
	// By are columns, each with a unit of time if it has one, as in "day:month".
	By      []string
	Filters []rowFilter
	// Sort names a column of the answer, after a minus sign if it descends.
	Sort string
}

// rowFilter is a test of one column. Its value is only ever text.
type rowFilter struct{ Column, Test, Value string }

var (
	filterTests = options("is", "is-not=is not", "contains", "from=is at least", "to=is at most", "above=is more than",
		"below=is less than", "null=is null", "not-null=is not null")
	comparisons = map[string]string{"is": "=", "is-not": "IS DISTINCT FROM", "from": ">=", "to": "<=", "above": ">", "below": "<"}
	timeUnits   = []string{"year", "quarter", "month", "week", "day", "hour"}
	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
)

// readQuestion leaves out the form's blank rows.
func readQuestion(params url.Values) question {
	distinct := func(name string) (values []string) {
		for _, value := range params[name] {
			if value != "" && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		return values
	}
	q := question{Release: params.Get("release"), Plan: params.Get("plan"), Measures: distinct("measure"), By: distinct("by")}
	q.Sort = params.Get("sort")
	tests, values := params["test"], params["value"]
	for i, column := range params["column"] {
		f := rowFilter{Column: column}
		if i < len(tests) && i < len(values) {
			f.Test, f.Value = tests[i], values[i]
		}
		if strings.HasSuffix(f.Test, "null") {
			f.Value = ""
		} else if f.Value == "" && f.Test != "" {
			continue
		}
		if column != "" {
			q.Filters = append(q.Filters, f)
		}
	}
	return q
}

func (q question) params() url.Values {
	params := url.Values{"measure": q.Measures, "by": q.By}
	for name, value := range map[string]string{"release": q.Release, "plan": q.Plan, "sort": q.Sort} {
		if value != "" {
			params.Set(name, value)
		}
	}
	for _, f := range q.Filters {
		params.Add("column", f.Column)
		params.Add("test", f.Test)
		params.Add("value", f.Value)
	}
	return params
}

// grouping is one dimension of an answer.
type grouping struct {
	Name, Title, Expr string
	// Unit is set if its values are periods of time.
	Unit string
	Type warehouse.Type
}

func temporal(t warehouse.Type) bool {
	return t.Kind == warehouse.Date || t.Kind == warehouse.Timestamp
}

func titleOf(c warehouse.Column) string { return cmp.Or(c.Label, c.Name) }

// groupingOptions are the values that [question.By] can have.
func groupingOptions(columns warehouse.Schema) (choices []option) {
	for _, c := range columns {
		if !temporal(c.Type) {
			choices = append(choices, option{c.Name, titleOf(c)})
			continue
		}
		for _, unit := range timeUnits {
			if unit != "hour" || c.Type.Kind == warehouse.Timestamp {
				choices = append(choices, option{c.Name + ":" + unit, titleOf(c) + " (" + unit + ")"})
			}
		}
	}
	return choices
}

// groupings gives each dimension a name that no measure has, so that a rollup can have both.
func (q question) groupings(columns warehouse.Schema) (groups []grouping, _ error) {
	taken := slices.Clone(q.Measures)
	for _, by := range q.By {
		name, unit, _ := strings.Cut(by, ":")
		column, err := columns.Find(name)
		if err != nil {
			return nil, err
		}
		g := grouping{Name: column.Name, Title: titleOf(column), Expr: nameInExpression(column.Name), Unit: unit, Type: column.Type}
		switch {
		case column.Type.Kind == warehouse.Date && cmp.Or(unit, "day") == "day":
			g.Unit = "day"
		case temporal(column.Type) && slices.Contains(timeUnits, unit):
			g.Name, g.Title, g.Expr = g.Name+"_"+unit, g.Title+" ("+unit+")", "date_trunc('"+unit+"', "+g.Expr+")"
		case unit != "":
			return nil, fault.Invalid("", "%s cannot be grouped by %s", g.Title, fault.Quote(unit))
		}
		for slices.Contains(taken, g.Name) {
			g.Name += "_group"
		}
		groups, taken = append(groups, g), append(taken, g.Name)
	}
	return groups, nil
}

// conditions writes the filters as expressions, and in words. Several values that one column "is" are alternatives.
func (q question) conditions(columns warehouse.Schema) (conditions, words []string, _ error) {
	alternatives := map[string]int{}
	for _, f := range q.Filters {
		column, err := columns.Find(f.Column)
		if err != nil {
			return nil, nil, err
		}
		test := slices.IndexFunc(filterTests, func(o option) bool { return o.Value == f.Test })
		if test < 0 {
			return nil, nil, fault.Invalid("", "the filter on %s has no test", titleOf(column))
		}
		condition, err := f.condition(column)
		if err != nil {
			return nil, nil, fault.Invalid("", "the filter on %s needs %v, and has %s", titleOf(column), err, fault.Quote(f.Value))
		}
		value := ""
		if f.Value != "" {
			value = " “" + f.Value + "”"
		}
		if at, seen := alternatives[column.Name]; seen && f.Test == "is" {
			conditions[at], words[at] = conditions[at]+" OR "+condition, words[at]+" or"+value
			continue
		}
		if f.Test == "is" {
			alternatives[column.Name] = len(conditions)
		}
		conditions, words = append(conditions, condition), append(words, titleOf(column)+" "+filterTests[test].Label+value)
	}
	return conditions, words, nil
}

// condition fails with what the value should have been.
func (f rowFilter) condition(column warehouse.Column) (string, error) {
	name, value := nameInExpression(column.Name), strings.TrimSpace(f.Value)
	quoted := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	_, notADay := time.Parse(time.DateOnly, value)
	switch kind := column.Type.Kind; {
	case f.Test == "null":
		return name + " IS NULL", nil
	case f.Test == "not-null":
		return name + " IS NOT NULL", nil
	case f.Test == "contains" && kind != warehouse.String:
		return "", errors.New("another test, since only text contains anything")
	case f.Test == "contains":
		return "contains(lower(" + name + "), lower(" + quoted(f.Value) + "))", nil
	case numeric(column.Type) && !plainNumber.MatchString(value):
		return "", errors.New("a number such as 1234.5")
	case kind == warehouse.Boolean && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false"):
		return "", errors.New("true or false")
	case kind == warehouse.Date && notADay != nil:
		return "", errors.New("a date such as 2026-03-31")
	case kind == warehouse.Timestamp && notADay == nil: // A day stands for the whole of it.
		name, value = "CAST("+name+" AS date)", "DATE "+quoted(value)
	case temporal(column.Type):
		value = strings.ToUpper(kind.String()) + " " + quoted(value)
	case kind == warehouse.String || kind == warehouse.Bytes:
		value = quoted(f.Value)
	}
	return name + " " + comparisons[f.Test] + " " + value, nil
}

// order is the one that was chosen. By default time and numbers go upwards, and other groups have the largest first.
func (q question) order(groups []grouping) []warehouse.Sort {
	name, descending := strings.CutPrefix(q.Sort, "-")
	switch at := slices.IndexFunc(groups, func(g grouping) bool { return g.Unit != "" }); {
	case slices.Contains(q.Measures, name) || slices.ContainsFunc(groups, func(g grouping) bool { return g.Name == name }):
		return []warehouse.Sort{{Column: name, Descending: descending}}
	case at >= 0:
		return []warehouse.Sort{{Column: groups[at].Name}}
	case len(groups) > 0 && numeric(groups[0].Type):
		return []warehouse.Sort{{Column: groups[0].Name}}
	}
	return []warehouse.Sort{{Column: q.Measures[0], Descending: true}}
}

// asked is a question that has been matched to a model's columns.
type asked struct {
	model.Question
	Groups []grouping
	// Conditions are the filters in words.
	Conditions []string
}

func (q question) of(table string, columns warehouse.Schema) (a asked, err error) {
	if len(q.Measures) == 0 {
		return a, fault.Invalid("", "tick at least one measure")
	}
	a.Question = model.Question{Model: table, Measures: q.Measures, Release: q.Release, Plan: q.Plan}
	if a.Groups, err = q.groupings(columns); err != nil {
		return a, err
	}
	for _, g := range a.Groups {
		a.By = append(a.By, fmt.Sprintf(`%s AS "%s"`, g.Expr, g.Name))
	}
	a.Order = q.order(a.Groups)
	a.Where, a.Conditions, err = q.conditions(columns)
	return a, err
}

// rollup stores the answer, and is built again whenever the model is.
func (a asked) rollup(name string) model.Rollup {
	r := model.Rollup{Name: name, Model: a.Model, Filters: a.Where, Schedule: "inputs"}
	for _, g := range a.Groups {
		r.Dimensions = append(r.Dimensions, model.Column{Name: g.Name, Expr: g.Expr})
	}
	for _, measure := range a.Measures {
		r.Measures = append(r.Measures, model.Column{Name: measure})
	}
	return r
}
