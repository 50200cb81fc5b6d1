package tabular

import (
	"regexp"
	"slices"
	"strconv"
)

// cellKind is roughly what a cell holds, which is enough to tell headings, data and notes apart.
type cellKind uint8

const (
	emptyCell   cellKind = iota
	noValueCell          // n/a
	wordCell
	periodCell // 2026 or 202603: a number that is as likely a heading
	numberCell
	percentCell
	dateCell
)

func (k cellKind) isValue() bool { return k >= periodCell }

func (k cellKind) isNumber() bool { return k.isValue() && k != dateCell }

var period = regexp.MustCompile(`^(19\d\d|20\d\d|2100|(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?)$`)

func kindOf(text string) cellKind {
	switch {
	case text == "":
		return emptyCell
	case saysNoValue(text):
		return noValueCell
	case period.MatchString(text):
		return periodCell
	case isDate(text):
		return dateCell
	}
	n, ok := scanNumber(text, '.')
	if !ok {
		n, ok = scanNumber(text, ',')
	}
	switch {
	case !ok || n.traits&productLike != 0:
		return wordCell
	case n.traits&nonFinite != 0:
		return noValueCell
	case n.unit == "%":
		return percentCell
	}
	return numberCell
}

// isValue tells whether a cell looks like data and not like a heading, which a year may be.
func isValue(c cell) bool { return kindOf(c.trimmed()) > periodCell }

// text is a cell without its spaces. It is empty past the row's end.
func (r record) text(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column].trimmed()
}

func (r record) clone() record { return record{r.line, slices.Clone(r.cells)} }

func (r record) size() (bytes int) {
	for _, c := range r.cells {
		bytes += len(c.text)
	}
	return bytes
}

// indent is the number of empty cells that a row begins with.
func indent(row record) int {
	return slices.IndexFunc(row.cells, func(c cell) bool { return c.trimmed() != "" })
}

func filled(row record) (count int) {
	for _, c := range row.cells {
		if c.trimmed() != "" {
			count++
		}
	}
	return count
}

// columnKinds is what each column mostly holds.
type columnKinds []cellKind

func (k columnKinds) at(column int) cellKind {
	if column >= len(k) {
		return emptyCell
	}
	return k[column]
}

// kindsOf passes over rows that are labelled as totals or notes, whose words may stand among numbers.
func kindsOf(rows []record) columnKinds {
	var counts [][dateCell + 1]int
	for _, row := range rows {
		lead := indent(row)
		for i := range row.cells {
			if i == len(counts) {
				counts = append(counts, [dateCell + 1]int{})
			}
			text := row.text(i)
			kind := kindOf(text)
			if i != lead || kind != wordCell || counts[i][wordCell] > 0 || labelOf(text) == noLabel && filled(row) > 1 {
				counts[i][kind]++
			}
		}
	}
	kinds := make(columnKinds, len(counts))
	for i, n := range counts {
		switch numbers := n[periodCell] + n[numberCell] + n[percentCell]; {
		case numbers+n[dateCell]+n[wordCell] == 0:
		case numbers+n[dateCell] <= n[wordCell]:
			kinds[i] = wordCell
		case n[dateCell] > numbers:
			kinds[i] = dateCell
		case n[periodCell] == numbers:
			kinds[i] = periodCell
		case n[percentCell] > n[numberCell]:
			kinds[i] = percentCell
		default:
			kinds[i] = numberCell
		}
	}
	return kinds
}

// likeness is how a row compares with the rows below it.
type likeness struct {
	// words counts the words above values, and unlike the values above values of another kind, or in a series.
	words, unlike int
	// alike is the first value that is of its column's kind.
	alike string
}

func likenessOf(row record, below []record, kinds columnKinds) (l likeness) {
	for i := range row.cells {
		switch own, under := kindOf(row.text(i)), kinds.at(i); {
		case own == wordCell && under.isValue():
			l.words++
		case !own.isValue():
		case own == under || own == numberCell && under == periodCell || len(below) == 0 && own != periodCell:
			if l.alike == "" {
				l.alike = row.text(i)
			}
		case under.isValue():
			l.unlike++
		}
	}
	if l.alike != "" && len(below) > 0 && seriesIn(row) > seriesIn(below[0]) {
		l.alike, l.unlike = "", l.unlike+1
	}
	return l
}

// seriesIn grades a row's numbers as headings: 3 if they count up, 2 for any equal steps, 1 for a long rise, else 0.
func seriesIn(row record) int {
	var numbers []float64
	for i := range row.cells {
		if f, err := strconv.ParseFloat(row.text(i), 64); err == nil {
			numbers = append(numbers, f)
		}
	}
	if len(numbers) < 3 {
		return 0
	}
	step, even := numbers[1]-numbers[0], true
	for i := 1; i < len(numbers); i++ {
		rise := numbers[i] - numbers[i-1]
		if !(rise > 0) {
			return 0
		}
		even = even && 0.999*step < rise && rise < 1.001*step
	}
	switch {
	case even && step == 1:
		return 3
	case even:
		return 2
	case len(numbers) >= 6:
		return 1
	}
	return 0
}
