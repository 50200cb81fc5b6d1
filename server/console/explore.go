package console

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/warehouse"
)

// exploredRows is how many groups Explore shows. A download has them all.
const exploredRows = 1000

func (c *console) exploreRoutes() {
	c.page(inSpace+"explore", c.listExplorable, nil)
	c.page(inSpace+"explore/{table}", c.explore, actions{"rollup": c.saveAsRollup})
	c.page(inSpace+"explore/{table}/download", c.downloadAnswer, nil)
}

func (c *console) listExplorable(v *visit) error {
	models, err := all(func(page catalog.Paging) (catalog.Page[catalog.Table], error) {
		return c.Catalog.Tables(v.ctx, v.Who, v.Space, catalog.TableFilter{Origin: model.OriginModel}, page)
	})
	if err != nil {
		return err
	}
	return v.show("explore-models", struct {
		*visit
		Models []catalog.Table
	}{v, slices.DeleteFunc(models, func(t catalog.Table) bool { return len(t.Measures) == 0 })})
}

// explorer is a visit to the page that asks questions of one model.
type explorer struct {
	*visit
	question
	// Table has only a name if the viewer can read the model only in a release or a plan.
	Table    catalog.Table
	Choices  model.Choices
	Releases []option
	Answer   *answer
	// Problems say why there is no answer.
	Problems []string
}

func (c *console) openExplorer(v *visit) (e explorer, err error) {
	e = explorer{visit: v, question: readQuestion(v.r.URL.Query())}
	e.Table, err = c.Catalog.Table(v.ctx, v.Who, v.ref("table"))
	if errors.Is(err, catalog.ErrNotFound) && e.Release+e.Plan != "" {
		e.Table, err = catalog.Table{Name: v.path("table")}, nil
	}
	return e, err
}

// match finds what the model offers, and matches the question to it. An address with no question asks for the first measure.
func (e *explorer) match() (_ asked, err error) {
	e.Choices, err = e.c.Models.Choices(e.ctx, e.Who, e.Space, model.Question{Model: e.Table.Name, Release: e.Release, Plan: e.Plan})
	switch {
	case err != nil:
		return asked{}, err
	case len(e.Choices.Measures) == 0:
		return asked{}, fault.Conflict("these rows were built with no measures: add some in the model's editor, and build it")
	case len(e.Measures)+len(e.By)+len(e.Filters) == 0:
		e.Measures = []string{e.Choices.Measures[0].Name}
	}
	return e.of(e.Table.Name, e.Choices.Columns)
}

func (c *console) explore(v *visit) error {
	e, err := c.openExplorer(v)
	if err != nil {
		return err
	}
	if v.r.Method == http.MethodGet && v.r.URL.Query().Encode() != e.params().Encode() {
		return v.goTo(e.address(e.question))
	}
	if e.Releases, err = c.releaseOptions(v, e.Table.Name); err != nil {
		return err
	}
	a, err := e.match()
	if err == nil {
		e.Answer, err = e.answer(a)
	}
	if failure := gate.Classify(err); failure != nil {
		v.status, e.Problems = failure.Status, problemsOf(err, failure.Message)
	} else if err != nil {
		return err
	}
	return v.show("explore", e)
}

// placeInExpression starts a fault in an expression, which the viewer of Explore never sees.
var placeInExpression = regexp.MustCompile(`^at position \d+: `)

func problemsOf(err error, message string) (problems []string) {
	invalid, ok := errors.AsType[*catalog.InvalidError](err)
	if !ok {
		return []string{message}
	}
	for _, f := range invalid.Faults {
		problems = append(problems, placeInExpression.ReplaceAllString(f.Message, ""))
	}
	return problems
}

func (e explorer) measure(q model.Question) (rows warehouse.Reader, rollup string, err error) {
	rows, err = e.request.Read(e.ctx, func() (warehouse.Reader, error) {
		found, err := e.c.Models.Measure(e.ctx, e.Who, e.Space, q)
		rollup = found.Rollup
		return found.Reader, err
	})
	return rows, rollup, err
}

// answer asks with subtotals, so that the total is of the same version as the groups. They come after all the groups, so
// an answer that is cut short has no total.
func (e explorer) answer(a asked) (*answer, error) {
	q := a.Question
	q.Subtotals, q.Limit = true, exploredRows*len(q.By)+1
	rows, rollup, err := e.measure(q)
	if err != nil {
		return nil, err
	}
	found, size := &answer{asked: a, Rollup: rollup}, 0
	for _, column := range rows.Schema()[len(q.By) : len(q.By)+len(q.Measures)] {
		if at := slices.IndexFunc(e.Choices.Measures, func(m catalog.MeasureDescription) bool { return m.Name == column.Name }); at >= 0 {
			column.Label = e.Choices.Measures[at].Label
		}
		found.Figures = append(found.Figures, column)
	}
	for row, err := range warehouse.All(e.ctx, rows) {
		if err != nil {
			return nil, err
		}
		row, leftOut := row[:len(row)-1], int(row[len(row)-1].Int())
		if leftOut == len(q.By) {
			found.Total = row[len(q.By):]
		} else if leftOut == 0 {
			if found.Partial = len(found.Rows) == exploredRows || size > shownBytes; found.Partial {
				break
			}
			found.Rows, size = append(found.Rows, row), size+row.Size()
		}
	}
	return found, nil
}

func (c *console) downloadAnswer(v *visit) error {
	e, err := c.openExplorer(v)
	if err != nil {
		return err
	}
	a, err := e.match()
	if err != nil {
		return err
	}
	rows, _, err := e.measure(a.Question)
	if err != nil {
		return err
	}
	return v.download(e.Table.Name, v.Query("format"), rows)
}

func (c *console) saveAsRollup(v *visit) error {
	e, err := c.openExplorer(v)
	if err != nil || e.Release+e.Plan != "" {
		return cmp.Or(err, errNoForm)
	}
	a, err := e.match()
	if err != nil {
		return err
	}
	def, err := a.rollup(v.value("name")).Definition()
	if err != nil {
		return err
	}
	def.Base = catalog.BaseNew
	saved, err := c.Catalog.Save(v.ctx, v.Who, v.Space, def, catalog.SaveOptions{})
	return v.done(err, v.Link("models", saved.Table.Name), savedNotice(saved)+"\nBuild it to store its rows. It then follows the model.")
}

func (e explorer) address(q question, parts ...any) string {
	return strings.TrimSuffix(e.Link(append([]any{"explore", e.Table.Name}, parts...)...)+"?"+q.params().Encode(), "?")
}

// Download is the address of the whole answer, in a format.
func (e explorer) Download(format string) string {
	return e.address(e.question, "download") + "&format=" + format
}

// heading is that of a column of the answer, with the address that sorts by it.
type heading struct {
	Title, Link, Sorted string
	Numeric             bool
}

// Headings sort a measure with its largest first, and turn the present order round.
func (e explorer) Headings() (headings []heading) {
	add := func(name, title string, isMeasure bool) {
		h, q, descend := heading{Title: title, Numeric: isMeasure}, e.question, isMeasure
		if by := e.Answer.Order[0]; by.Column == name {
			h.Sorted, descend = map[bool]string{false: "ascending", true: "descending"}[by.Descending], !by.Descending
		}
		if q.Sort = name; descend {
			q.Sort = "-" + name
		}
		h.Link = e.address(q)
		headings = append(headings, h)
	}
	for _, g := range e.Answer.Groups {
		add(g.Name, g.Title, false)
	}
	for _, figure := range e.Answer.Figures {
		add(figure.Name, titleOf(figure), true)
	}
	return headings
}

// questionRow is a row of the form, for one grouping or filter. Each list ends in a blank one.
type questionRow struct {
	Number         int
	Choices, Tests selection
	Value          string
}

// selection is for the template "selection". A value that is not among the options is shown too, so that it can be removed.
type selection struct {
	Options []option
	Value   string
}

func selectionOf(value string, choices []option) selection {
	if !slices.ContainsFunc(choices, func(o option) bool { return o.Value == value }) {
		choices = append(slices.Clone(choices), option{value, value})
	}
	return selection{choices, value}
}

// GroupRows are the form's groupings.
func (e explorer) GroupRows() (rows []questionRow) {
	choices := append(options("=None"), groupingOptions(e.Choices.Columns)...)
	for i, by := range append(slices.Clone(e.By), "") {
		rows = append(rows, questionRow{Number: i + 1, Choices: selectionOf(by, choices)})
	}
	return rows
}

// FilterRows are the form's filters.
func (e explorer) FilterRows() (rows []questionRow) {
	choices := options("=None")
	for _, c := range e.Choices.Columns {
		choices = append(choices, option{c.Name, titleOf(c)})
	}
	for i, f := range append(slices.Clone(e.Filters), rowFilter{Test: "is"}) {
		rows = append(rows, questionRow{i + 1, selectionOf(f.Column, choices), selectionOf(f.Test, filterTests), f.Value})
	}
	return rows
}

// RollupName is the one that the form suggests.
func (e explorer) RollupName() string {
	parts := []string{e.Table.Name, "total"}
	for i, g := range e.Answer.Groups {
		parts = append(parts[:2+i], cmp.Or(g.Unit, g.Name))
		parts[1] = "by"
	}
	return strings.Join(parts, "_")
}
