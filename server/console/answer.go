package console

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// answer is what Explore shows. Each row has the groupings and then the measures.
type answer struct {
	asked
	// Figures are the measures' columns.
	Figures warehouse.Schema
	Rows    []warehouse.Row
	// Total has the measures over all the rows. It is nil if the answer is Partial.
	Total   warehouse.Row
	Partial bool
	Rollup  string
}

// answerCell is a value as people read it. Exact is set if Text is rounded.
type answerCell struct {
	Text, Exact string
	// Absent is set for NULL and for empty text, whose Text is a word for them.
	Absent, Numeric bool
}

// Cells writes a row.
func (a *answer) Cells(row warehouse.Row) (cells []answerCell) {
	for i, g := range a.Groups {
		cells = append(cells, g.cell(row[i]))
	}
	return append(cells, a.FigureCells(row[len(a.Groups):])...)
}

// FigureCells writes the values of measures.
func (*answer) FigureCells(values warehouse.Row) (cells []answerCell) {
	for _, value := range values {
		cells = append(cells, figureCell(value))
	}
	return cells
}

func plainCell(value warehouse.Value) answerCell {
	switch {
	case value.IsNull():
		return answerCell{Text: "null", Absent: true}
	case value.String() == "":
		return answerCell{Text: "empty", Absent: true}
	}
	return answerCell{Text: value.String()}
}

func (g grouping) cell(value warehouse.Value) answerCell {
	if g.Unit == "" || value.IsNull() {
		return plainCell(value)
	}
	return answerCell{Text: g.period(value.Time())}
}

// period names the one that starts at a time.
func (g grouping) period(start time.Time) string {
	if g.Unit == "quarter" {
		return fmt.Sprintf("%d Q%d", start.Year(), (start.Month()+2)/3)
	}
	return start.Format(map[string]string{
		"year": "2006", "month": "Jan 2006", "week": time.DateOnly, "day": time.DateOnly, "hour": "2006-01-02 15:04",
	}[g.Unit])
}

// after is the start of the period that comes n later.
func (g grouping) after(start time.Time, n int) time.Time {
	if g.Unit == "hour" {
		return start.AddDate(0, 0, n/24).Add(time.Duration(n%24) * time.Hour)
	}
	months, days := map[string]int{"year": 12, "quarter": 3, "month": 1}, map[string]int{"week": 7, "day": 1}
	return start.AddDate(0, n*months[g.Unit], n*days[g.Unit])
}

func figureCell(value warehouse.Value) answerCell {
	if numeric(value.Type()) {
		return numberCell(value.String(), value.Type().Kind == warehouse.Float)
	}
	cell := plainCell(value)
	cell.Numeric = true
	return cell
}

// numberCell keeps every digit of an integer or a decimal. A float that it rounds is marked as such.
func numberCell(text string, float bool) answerCell {
	cell, mark := answerCell{Text: text, Numeric: true}, ""
	if !plainNumber.MatchString(text) {
		return cell
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if size, _ := strconv.ParseFloat(text, 64); float && len(fraction) > 2 {
		const digits = 4
		if decimals := max(2, digits-1-int(math.Floor(math.Log10(math.Abs(size))))); size != 0 && len(fraction) > decimals {
			mark, cell.Exact = "≈ ", text
			whole, fraction, _ = strings.Cut(strconv.FormatFloat(size, 'f', decimals, 64), ".")
		}
	} else if float {
		fraction = (fraction + "00")[:2] // The points of a column then line up.
	}
	cell.Text = mark + strings.TrimSuffix(count(whole)+"."+fraction, ".")
	return cell
}

// magnitude is a number's size on a chart. NULL has none, nor has a float that is not finite or is too near to that.
func magnitude(value warehouse.Value) (_ float64, ok bool) {
	size, err := strconv.ParseFloat(value.String(), 64)
	return size, numeric(value.Type()) && err == nil && math.Abs(size) < 1e300
}
