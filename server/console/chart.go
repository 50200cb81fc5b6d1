package console

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// A chart draws this much at most, and says what it leaves out.
const (
	maxCharts = 6
	maxBars   = 25
	maxSeries = 6
)

// drawing has a chart for each measure, since measures need not share a unit. Every scale includes zero, nothing is
// stacked, since a measure need not add up, and NULL gets no mark. Positions are percentages, so it fits any width.
type drawing struct {
	Charts []chart
	Notes  []string
}

// chart has either Bars or Series.
type chart struct {
	Title string
	Zero  percent
	Bars  []bar

	Series        []series
	Levels, Times []tick
}

type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

type bar struct {
	Groups      []answerCell
	Value       answerCell
	From, Width percent
}

type series struct {
	Name   answerCell
	Path   string
	Points []point
}

type point struct {
	X, Y   percent
	Title  string
	Radius float64
}

type tick struct {
	At           percent
	Text, Anchor string
	// Spare is set on one that a narrow screen leaves out.
	Spare bool
}

// Drawing is lines if the answer is over time, with at most one other grouping. Otherwise it is bars.
func (a *answer) Drawing() (d drawing) {
	draw, notes := a.barCharts()
	if at := slices.IndexFunc(a.Groups, func(g grouping) bool { return g.Unit != "" }); at >= 0 && len(a.Groups) <= 2 {
		if t := a.timeline(at); t.last.After(t.first) {
			draw, notes = t.chart, t.notes
		}
	}
	for i, figure := range a.Figures {
		if !numeric(figure.Type) {
			continue
		}
		if len(d.Charts) == maxCharts {
			notes = append(notes, fmt.Sprintf("Only the first %d measures are drawn.", maxCharts))
			break
		}
		c := draw(len(a.Groups) + i)
		c.Title = titleOf(figure)
		d.Charts = append(d.Charts, c)
	}
	if len(d.Charts) > 0 {
		d.Notes = notes
	}
	return d
}

// scale is a range that includes zero.
type scale struct{ low, high float64 }

func scaleOf(rows []warehouse.Row, column int) (s scale) {
	for _, row := range rows {
		if size, ok := magnitude(row[column]); ok {
			s.low, s.high = min(s.low, size), max(s.high, size)
		}
	}
	if s.high-s.low < 1e-300 {
		s.high = 1
	}
	return s
}

func (s scale) at(size float64) percent { return percent(100 * (size - s.low) / (s.high - s.low)) }

// rounded widens the scale to round numbers, and marks those from the top down.
func (s scale) rounded() (wide scale, levels []tick) {
	rough := (s.high - s.low) / 4
	step := math.Pow10(int(math.Floor(math.Log10(rough))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	first, last := math.Floor(s.low/step), math.Ceil(s.high/step)
	wide = scale{first * step, last * step}
	for n := first; n <= last; n++ {
		levels = append(levels, tick{At: 100 - wide.at(n*step), Text: brief(n * step)})
	}
	return wide, levels
}

// brief writes a round number, as in 2.5M.
func brief(size float64) string {
	suffixes := []string{"", "k", "M", "B", "T"}
	for math.Abs(size) >= 1000 && math.Abs(size) < 1e15 {
		size, suffixes = size/1000, suffixes[1:]
	}
	return strconv.FormatFloat(size, 'g', 4, 64) + suffixes[0]
}

func (a *answer) barCharts() (draw func(column int) chart, notes []string) {
	if left := len(a.Rows) - maxBars; left > 0 {
		notes = append(notes, fmt.Sprintf("Each chart has the %d rows that are furthest from zero, above or below, and leaves out the other %s.",
			maxBars, count(left)))
	}
	if a.Partial {
		notes = append(notes, "Rows beyond the table's are not drawn, and may be larger.")
	}
	return func(column int) (c chart) {
		rows := largest(a.Rows, column, maxBars)
		s := scaleOf(rows, column)
		c.Zero = s.at(0)
		for _, row := range rows {
			b := bar{Groups: a.Cells(row)[:len(a.Groups)], Value: figureCell(row[column])}
			if size, ok := magnitude(row[column]); ok {
				b.From, b.Width = s.at(min(size, 0)), s.at(max(size, 0))-s.at(min(size, 0))
			}
			c.Bars = append(c.Bars, b)
		}
		return c
	}, notes
}

// largest keeps, in their order, the n rows whose values in a column are furthest from zero. NULL comes last.
func largest(rows []warehouse.Row, column, n int) (kept []warehouse.Row) {
	sizes, positions := make([]float64, len(rows)), make([]int, len(rows))
	for i, row := range rows {
		sizes[i], positions[i] = -1, i
		if size, ok := magnitude(row[column]); ok {
			sizes[i] = math.Abs(size)
		}
	}
	slices.SortStableFunc(positions, func(i, j int) int { return cmp.Compare(sizes[j], sizes[i]) })
	for _, i := range slices.Sorted(slices.Values(positions[:min(len(rows), n)])) {
		kept = append(kept, rows[i])
	}
	return kept
}

// timeline is an answer's rows by series, each in the order of time.
type timeline struct {
	by          grouping
	column      int
	first, last time.Time
	series      []seriesRows
	notes       []string
}

type seriesRows struct {
	name answerCell
	rows []warehouse.Row
	// peak is the greatest size of the first measure.
	peak float64
}

func (a *answer) timeline(column int) timeline {
	t := timeline{by: a.Groups[column], column: column}
	rows := slices.DeleteFunc(slices.Clone(a.Rows), func(row warehouse.Row) bool { return row[column].IsNull() })
	if len(rows) == 0 {
		return t
	}
	if undated := len(a.Rows) - len(rows); undated > 0 {
		t.notes = append(t.notes, "Only the table has the "+plural(undated, "row")+" whose "+t.by.Title+" is null.")
	}
	slices.SortStableFunc(rows, func(x, y warehouse.Row) int { return x[column].Time().Compare(y[column].Time()) })
	t.first, t.last = rows[0][column].Time(), rows[len(rows)-1][column].Time()
	if now := time.Now(); !now.Before(t.last) && now.Before(t.by.after(t.last, 1)) {
		t.notes = append(t.notes, "The last "+t.by.Unit+", "+t.by.period(t.last)+", has not ended yet.")
	}
	positions := map[answerCell]int{}
	for _, row := range rows {
		var name answerCell
		if len(a.Groups) == 2 {
			name = a.Groups[1-column].cell(row[1-column])
		}
		if _, seen := positions[name]; !seen {
			positions[name], t.series = len(t.series), append(t.series, seriesRows{name: name})
		}
		s := &t.series[positions[name]]
		s.rows = append(s.rows, row)
		if size, ok := magnitude(row[len(a.Groups)]); ok {
			s.peak = max(s.peak, math.Abs(size))
		}
	}
	slices.SortStableFunc(t.series, func(x, y seriesRows) int { return cmp.Compare(y.peak, x.peak) })
	if len(t.series) > maxSeries {
		t.notes = append(t.notes, fmt.Sprintf("Of %d values of %s, only the %d with the highest peaks of %s are drawn.",
			len(t.series), a.Groups[1-column].Title, maxSeries, titleOf(a.Figures[0])))
		t.series = t.series[:maxSeries]
	}
	return t
}

func (t timeline) at(when time.Time) percent {
	return 100 * percent(when.Unix()-t.first.Unix()) / percent(t.last.Unix()-t.first.Unix())
}

// chart joins only periods that follow one another, so one with no rows, or with NULL, is a gap.
func (t timeline) chart(column int) (c chart) {
	var drawn []warehouse.Row
	for _, s := range t.series {
		drawn = append(drawn, s.rows...)
	}
	heights, levels := scaleOf(drawn, column).rounded()
	c.Zero, c.Levels, c.Times = 100-heights.at(0), levels, t.ticks()
	radius := 3.0
	if len(drawn) > 60*len(t.series) {
		radius = 1.5
	}
	for _, s := range t.series {
		line, path, due := series{Name: s.name}, new(strings.Builder), time.Time{}
		for _, row := range s.rows {
			size, ok := magnitude(row[column])
			if !ok {
				continue
			}
			when, command := row[t.column].Time(), "M"
			if len(line.Points) > 0 && when.Equal(due) {
				command = "L"
			}
			title := strings.TrimPrefix(s.name.Text+", "+t.by.period(when)+": "+figureCell(row[column]).Text, ", ")
			p := point{t.at(when), 100 - heights.at(size), title, radius}
			fmt.Fprintf(path, "%s%.2f %.2f", command, float64(p.X), float64(p.Y))
			line.Points, due = append(line.Points, p), t.by.after(when, 1)
		}
		line.Path = path.String()
		c.Series = append(c.Series, line)
	}
	return c
}

// ticks name the first and last periods, and evenly spaced ones between them. A narrow screen keeps only a middle one.
func (t timeline) ticks() []tick {
	const most = 5
	ticks := []tick{{At: 0, Text: t.by.period(t.first), Anchor: "start"}, {At: 100, Text: t.by.period(t.last), Anchor: "end"}}
	periods := int(math.Round(float64(100 / t.at(t.by.after(t.first, 1)))))
	step, hasMiddle := (periods+most-1)/most, false
	for n := step; n < periods; n += step {
		when := t.by.after(t.first, n)
		if at := t.at(when); at > 17 && at < 83 {
			middle := !hasMiddle && at > 38 && at < 62
			ticks, hasMiddle = append(ticks, tick{at, t.by.period(when), "middle", !middle}), hasMiddle || middle
		}
	}
	return ticks
}
