package tabular

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// span adds up consecutive rows, to tell whether another row is their total. Floats are close enough,
// since no value is made from them.
type span struct {
	rows    int
	columns []columnSum
	// labelled counts the rows in it that are labelled as totals, but were not found to be.
	labelled int
}

type columnSum struct {
	// marks are the sums with a decimal point, and with a decimal comma.
	marks  [2]sum
	filled int
	// text is that of every filled cell, unless varied is set.
	text   string
	varied bool
}

type sum struct {
	count, nonZero     int
	total, least, most float64
	// slack is how far the total can be off because the numbers were rounded for display.
	slack float64
}

// sumOf is the sum of one cell, and its text as a plain number. The count is zero if it is no number.
func sumOf(c cell, mark int) (sum, string) {
	if c.form == numeric {
		mark = 0
	}
	n, ok := scanQuantity(c.trimmed(), ".,"[mark])
	if !ok || n.traits&(nonFinite|coded) != 0 {
		return sum{}, ""
	}
	f, err := strconv.ParseFloat(n.text, 64)
	if err != nil {
		return sum{}, ""
	}
	s := sum{count: 1, total: f, least: f, most: f, slack: math.Pow10(-n.scale) / 2}
	if f != 0 {
		s.nonZero = 1
	}
	return s, n.text
}

var hoursAndMinutes = regexp.MustCompile(`^(\d{1,6}):([0-5]\d)(?::([0-5]\d))?$`)

// scanQuantity also reads what is stored as text but can be added up: 30 kg, or 1:30 as seconds.
func scanQuantity(text string, mark byte) (number, bool) {
	if n, ok := scanNumber(text, mark); ok {
		return n, true
	}
	if m := hoursAndMinutes.FindStringSubmatch(text); m != nil {
		return number{text: strconv.Itoa(smallInt(m[1])*3600 + smallInt(m[2])*60 + smallInt(m[3]))}, true
	}
	if at := strings.LastIndexByte(text, ' '); at > 0 && unitWords[fold(text[at+1:])] {
		return scanNumber(text[:at], mark)
	}
	return number{}, false
}

func (s *sum) merge(o sum) {
	switch {
	case s.count == 0:
		*s = o
	case o.count > 0:
		*s = sum{s.count + o.count, s.nonZero + o.nonZero, s.total + o.total, min(s.least, o.least), max(s.most, o.most), s.slack + o.slack}
	}
}

func (c *columnSum) numbers() int { return max(c.marks[0].count, c.marks[1].count) }

func (c *columnSum) merge(o columnSum) {
	if o.filled == 0 {
		return
	}
	c.marks[0].merge(o.marks[0])
	c.marks[1].merge(o.marks[1])
	c.varied = c.varied || o.varied || c.filled > 0 && c.text != o.text
	c.filled, c.text = c.filled+o.filled, o.text
}

func (s *span) merge(o span) {
	s.rows, s.labelled = s.rows+o.rows, s.labelled+o.labelled
	s.columns = append(s.columns, make([]columnSum, max(0, len(o.columns)-len(s.columns)))...)
	for i, c := range o.columns {
		s.columns[i].merge(c)
	}
}

// set makes the span that of one row.
func (s *span) set(row record, kinds columnKinds) {
	*s = span{rows: 1, columns: s.columns[:0]}
	for i, c := range row.cells {
		one := columnSum{text: c.trimmed()}
		one.filled = min(len(one.text), 1)
		if kind := kinds.at(i); one.filled > 0 && kind != dateCell && (kind != wordCell || isDigit(one.text[0])) {
			one.marks[0], _ = sumOf(c, 0)
			one.marks[1] = one.marks[0]
			if strings.ContainsAny(one.text, ".,．，") {
				one.marks[1], _ = sumOf(c, 1)
			}
		}
		s.columns = append(s.columns, one)
	}
}

// reachedBy tells whether every number of a row is at least the sum of its column, or some are and one stands out.
func (s *span) reachedBy(row record) bool {
	f := s.compare(row, -1)
	return f.reached > 0 && (f.reached == f.numbers || f.outsized > 0)
}

// fit is how a row compares with the sums of a span.
type fit struct {
	rows int
	// numbers counts the row's numbers. Each is a sum, within its column's range as an average is, or a stray.
	numbers, sums, within, strays int
	// digits counts the significant digits in which the sums agree.
	digits int
	// telling counts those of them that no simple ratio explains, and longest is the most in one sum. Parts is the latest sum's.
	telling, longest, parts int
	// inSeries says that the row is labelled as the others are, by a date, a code or the next number.
	inSeries bool
	// largest is the largest of the sums.
	largest float64
	// These count the numbers that are close to the sum, half of it, no less than it, or the mean.
	near, halves, reached, means int
	// These count the numbers that are above every one in their column, and above twice that.
	larger, outsized int
	// details counts the other cells that tell the row from the rest, and missing those it lacks and the rest have.
	details, missing int
}

// beyondChance tells whether the sums alone, with no label, agree too well to be data.
func (f fit) beyondChance() bool {
	if f.inSeries {
		return false
	}
	if f.sums < f.numbers {
		return f.rows > 1 && f.longest >= 4 && f.rows+f.longest >= 7
	}
	return f.rows > 1 && f.telling >= 3 && f.rows+f.telling >= 6 || f.rows >= 6 && f.telling >= 2
}

// compare takes the numbers after the label for sums, as those before it are such as an id or a year. If there
// are none after it, it takes those before.
func (s *span) compare(row record, label int) fit {
	f, zeros, numbered := fit{rows: s.rows}, 0, false
	labelLast := !slices.ContainsFunc(s.columns[min(label+1, len(s.columns)):], func(c columnSum) bool { return c.numbers() > 0 })
	for i, column := range s.columns {
		text := row.text(i)
		_, point := scanQuantity(text, '.')
		_, comma := scanQuantity(text, ',')
		countsUp := column.marks[0].least == 1 && column.marks[0].most == float64(s.rows) && text == strconv.Itoa(s.rows+1)
		numbers := column.numbers()
		numbered = numbered || i == 0 && countsUp
		switch kind := kindOf(text); {
		case i == label && text != "" || column.filled == 0:
		case kind <= noValueCell:
			if column.filled == s.rows && (numbers < column.filled || i <= label) {
				f.missing++
			}
		case (point || comma) && numbers > 0 && (i > label || labelLast && !countsUp):
			if f.addNumber(row.cells[i], column, numbers) {
				zeros++
			}
		case (column.varied || text != column.text) && labelOf(text) < partLabel:
			f.details++
			f.inSeries = f.inSeries || inSeries(column.text, text)
		}
	}
	f.inSeries = f.inSeries || numbered && f.details == 0 && f.missing == 0
	if f.numbers == 0 {
		f.numbers, f.sums = zeros, zeros
	}
	return f
}

// addNumber tries each decimal mark that reads the most of the column's numbers. It passes over a zero
// below zeros, which shows nothing, and says so.
func (f *fit) addNumber(c cell, column columnSum, numbers int) (zero bool) {
	var own, above sum
	var text string
	for mark, s := range column.marks {
		one, plain := sumOf(c, mark)
		if s.count == numbers && one.count > 0 && (own.count == 0 || one.agrees(s) && !own.agrees(above)) {
			own, above, text = one, s, plain
		}
	}
	if own.count > 0 && own.nonZero+above.nonZero == 0 {
		return true
	}
	value, off := own.total, math.Abs(own.total-above.total)
	count := func(n *int, holds bool) {
		if holds && own.count > 0 {
			*n++
		}
	}
	f.numbers++
	count(&f.reached, math.Abs(value) >= 0.99*math.Abs(above.total))
	switch {
	case own.count > 0 && own.agrees(above):
		f.sums, f.largest = f.sums+1, max(f.largest, math.Abs(value))
		digits := agreeingDigits(own, above, text, f.rows)
		f.digits += digits
		f.addTelling(digits, above.parts())
		return false
	case own.count > 0 && above.least <= value && value <= above.most:
		f.within++
	default:
		f.strays++
	}
	count(&f.near, f.rows > 1 && value > above.most && off <= max(own.slack+above.slack, 0.02*math.Abs(value)))
	count(&f.halves, f.rows > 3 && value >= above.most && math.Abs(2*value-above.total) <= 1e-3*math.Abs(value))
	count(&f.means, f.rows > 1 && math.Abs(value*float64(above.count)-above.total) <= own.slack*float64(above.count))
	count(&f.larger, value > above.most || above.least < 0)
	count(&f.outsized, f.rows > 3 && above.least >= 0 && value > 2*above.most)
	return false
}

// addTelling counts a sum's digits as evidence. 19.99 + 39.98 shows no more than 1 + 2, and a column
// in proportion to the one before shows nothing new.
func (f *fit) addTelling(digits, parts int) {
	const few = 20
	switch {
	case parts == 0:
	case parts <= few || parts == f.parts:
		digits = 0
	default:
		digits = min(digits, 2)
	}
	f.telling, f.longest, f.parts = f.telling+digits, max(f.longest, digits), parts
}

// parts is the fewest equal parts of the total of which its least and greatest numbers are both multiples. It is
// one for numbers that are all equal, and zero if it would be 100 or more.
func (s sum) parts() int {
	if s.least == s.most {
		return 1
	}
	isWhole := func(x float64) bool { return math.Abs(x-math.Round(x)) < 1e-9 }
	for n := 1.0; n < 100; n++ {
		if isWhole(n*s.least/s.total) && isWhole(n*s.most/s.total) {
			return int(n)
		}
	}
	return 0
}

// agreeingDigits tells how unlikely it is that a number is a sum by chance. Digits that were rounded do not
// count, nor do those that merely repeat the largest of the numbers above.
func agreeingDigits(own, above sum, text string, rows int) int {
	digits := len(significant(text))
	if rows == 1 {
		return digits
	}
	off := max(math.Abs(own.total-above.total), 1e-11*math.Abs(own.total))
	rest := min(math.Abs(above.total-above.most), math.Abs(above.total-above.least))
	if rest <= 2*off {
		return 0
	}
	return max(0, min(digits, int(math.Log10(rest/max(10*off, 2*own.slack)))+2))
}

func (s sum) equals(o sum) bool {
	return math.Abs(s.total-o.total) <= 1e-11*max(math.Abs(s.total), math.Abs(o.least), math.Abs(o.most))
}

// agrees allows for rounding, as in 33% + 33% + 33% = 100%, but by no more than a hundredth.
func (s sum) agrees(o sum) bool {
	return s.equals(o) || math.Abs(s.total-o.total) <= min(s.slack+o.slack, 0.0101*math.Abs(s.total))
}
