package tabular

import (
	"cmp"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// A column's name only raises or settles a doubt about its numbers.
var (
	dateName = regexp.MustCompile(`(date|datetime|datum|timestamp|日付|日期)$|(^|_)(dob|born|birthday|deadline|expiry|fecha|дата)$|` +
		`^(day|at|when|created|updated)$|ed_(at|on)$|^date_(of|[a-z]+ed$)`)
	notDateName = regexp.MustCompile(`(to_?|candi|man|up)date$`)
	amountName  = regexp.MustCompile(`(^|_)(price|amount|cost|total|fee|tax|salary|revenue|sale|balance|rate|weight|` +
		`prix|montant|precio|importe|цена|сумма)s?(_|$)|preis|betrag|価格|単価|金額|价格|金额`)
	codeName = regexp.MustCompile(`(^|_)(clause|section|chapter|version|release|code|id|icd\d*|diagnosis)$`)
)

// fractions is what a column has shown of whether the digits after its points count something, as in
// clause 1.10, or are a fraction.
type fractions struct {
	// lines has the first few distinct numbers that have a point, and full says that there were more.
	lines map[string]int
	full  bool
	// These go by the digits after the point. Padded is the longest of those that end in zero.
	shortest, longest, padded measured
}

// measured is an example that was chosen for its size.
type measured struct {
	example
	size int
}

func (f *fractions) add(line int, n *number) {
	const most = 500
	size := len(n.fraction)
	if f.lines == nil {
		f.lines = map[string]int{}
	}
	if f.shortest.size == 0 || size < f.shortest.size {
		f.shortest = measured{example{line, strings.Clone(n.text)}, size}
	}
	if size > f.longest.size {
		f.longest = measured{example{line, strings.Clone(n.text)}, size}
	}
	if size > f.padded.size && n.fraction[size-1] == '0' {
		f.padded = measured{example{line, strings.Clone(n.text)}, size}
	}
	if f.full || f.lines[n.text] > 0 {
		return
	}
	f.lines[strings.Clone(n.text)] = line
	f.full = len(f.lines) == most
}

// counting finds two cells that make sense only as numbering: 1.1 and 1.10, or 3.9 and 3.10. Among
// more numbers than it remembers, any two that could be such a pair will do.
func (f *fractions) counting() (short, long example, found bool) {
	for text, line := range f.lines {
		whole, fraction, _ := strings.Cut(text, ".")
		if !strings.HasSuffix(fraction, "0") || found && long.line < line {
			continue
		}
		others := []string{}
		for rest := fraction; len(rest) > 1 && rest[len(rest)-1] == '0'; rest = rest[:len(rest)-1] {
			others = append(others, rest[:len(rest)-1])
		}
		if fraction == "10" {
			others = append(others, "9")
		}
		for _, other := range others {
			if at := f.lines[whole+"."+other]; at > 0 {
				short, long, found = example{at, whole + "." + other}, example{line, text}, true
				break
			}
		}
	}
	if !found && f.full && f.shortest.size < f.padded.size {
		return f.shortest.example, f.padded.example, true
	}
	return short, long, found
}

// isAmounts tells whether something shows that the numbers are quantities, and not codes or lists.
func (e *evidence) isAmounts(n *numberEvidence) bool {
	if n.traits&(negative|grouped|exponent) != 0 || n.unit != "" {
		return true
	}
	return !codeName.MatchString(e.name) && (n.traits&cents != 0 || amountName.MatchString(e.name))
}

// numbering finds the cells that show a column to be clauses or versions, which a decimal would merge or misorder.
func (c column) numbering() (short, long example, found bool) {
	// A table that has had two decimals is known to hold amounts.
	if c.number != &c.numbers[0] || c.isAmounts(c.number) || c.was.Kind == warehouse.Float || c.was.Scale > 1 {
		return short, long, false
	}
	short, long, found = c.fractions.counting()
	if n := c.number; !found && !c.wasNumbers() && c.fractions.lines != nil && codeName.MatchString(c.name) {
		// Under such a name, 1.1 beside 1.11 must not become 1.10.
		short = cmp.Or(n.unmarked.example, c.fractions.shortest.example)
		return short, c.fractions.longest.example, n.unmarked.count > 0 || c.fractions.shortest.size < c.fractions.longest.size
	}
	return short, long, found
}

// provesComma tells whether a column that reads with a decimal comma cannot be lists, such as "2,3".
func (d *decider) provesComma(e *evidence) bool {
	n := &e.numbers[1]
	switch {
	case e.isAmounts(n) || d.delimiter == ';' && !d.marks[0]:
		return true
	case d.delimiter == ',' || d.delimiter == 0:
		return false
	}
	return n.unmarked.count == 0
}

// likeLists tells whether the column is like "101,102" and 103. Quantities seldom have only three, six or nine digits.
func (e *numberEvidence) likeLists() bool {
	return e.unlikeLists == 0 && 0 < e.grouped.count && e.grouped.count < e.hits
}

// doubtNumbers refuses numbers that may well be something else, in a column whose type nothing else settles.
func (d *decider) doubtNumbers(c column) error {
	n := c.number
	settled := d.DecimalMark != "" || d.marks[1] && !d.marks[0] || c.wasFractional()
	switch {
	case n == &c.numbers[1] && n.marked.count > 0 && !settled && !d.provesComma(c.evidence):
		return fault.Invalid("", `%s, which could be a list or have a decimal comma: set %s to ",", or %s`,
			n.marked.example, option("decimal_mark"), c.typeOption("string"))
	case c.wasNumbers():
	case n.likeLists() && d.DecimalMark == "" && !amountName.MatchString(c.name):
		return fault.Invalid("", "%s, which could be a list or have thousands separators: set %s, or %s",
			n.grouped.example, c.typeOption("string"), c.typeFlag(n.narrowest().String()))
	case n.undated == 0 && n.unlikeSerials == 0 && n.traits&grouped == 0 && dateName.MatchString(c.name) && !notDateName.MatchString(c.name):
		moment := "date"
		if n.needed > 0 {
			moment = "timestamp"
		}
		return fault.Invalid("", "%s, which could be a number or a spreadsheet's date: set %s, or %s",
			n.first, c.typeOption(moment), c.typeFlag(n.narrowest().String()))
	case n.cut.count > 0 && n.needed == 0 && n.short == 0:
		return fault.Invalid("", "%s, which is how a spreadsheet saves a long code without its last digits: "+
			"save the column as text, or to accept the rounded numbers, set %s", n.cut.example, c.typeOption(n.narrowest().String()))
	}
	return nil
}

// shortYears is what a column has shown of dates whose years have two digits.
type shortYears struct {
	// start is the first year that two digits stand for, and a year after limit is in doubt.
	start, limit int
	// ahead is the earliest such year, in each order.
	ahead [len(orderNames)]measured
	// firsts and lasts have a bit for each number that begins, and ends, a date of numbers alone.
	firsts, lasts uint32
	first         examples
}

func newShortYears(centuryStart int) shortYears {
	years := shortYears{start: cmp.Or(centuryStart, 1969), limit: time.Now().Year() + 1}
	if centuryStart != 0 {
		years.limit = centuryStart + 99
	}
	return years
}

func (y *shortYears) add(line int, text string, order dateOrder, year int) {
	if ahead := &y.ahead[order]; year > y.limit && (ahead.size == 0 || year < ahead.size) {
		*ahead = measured{example{line, strings.Clone(text)}, year}
	}
}

// mayLead tells whether dates such as 26/03/24 and 26/03/25 are as likely to begin with their year: they begin
// with recent years, and vary more at the end.
func (y *shortYears) mayLead() bool {
	const months = 1<<13 - 1
	return y.firsts&months == 0 && y.ahead[yearFirst].size == 0 && bits.OnesCount32(y.lasts) > bits.OnesCount32(y.firsts)
}

// doubtCentury refuses a year of two digits that would lie years ahead.
func (c column) doubtCentury(order dateOrder) error {
	ahead := c.years.ahead[order]
	if ahead.size == 0 {
		return nil
	}
	past := strconv.Itoa(ahead.size - 100)
	return fault.Invalid("", "%s, which could be in %s or %d: set %s to the first year that two digits can stand for, such as %s or 2000",
		ahead.example, past, ahead.size, option("century_start"), past)
}
