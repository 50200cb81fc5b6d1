package tabular

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/naming"
)

// dateOrder is the order of the parts of a date that is all numbers.
type dateOrder uint8

const (
	dayFirst dateOrder = iota
	monthFirst
	yearFirst
)

var orderNames = [...]string{"dmy", "mdy", "ymd"}

// moment is a cell read as a date, perhaps with a time.
type moment struct {
	// parts are year, month and day, or as written if the order is ambiguous.
	parts  [3]int
	open   bool
	traits traits
	// clock is the time since midnight UTC, so an offset can make it negative.
	clock time.Duration
}

// scanDateTime reads the usual spellings of dates and timestamps. It does not allocate for ASCII.
func scanDateTime(text string) (m moment, ok bool) {
	if len(text) < len("1/2/34") || len(text) > 96 {
		return m, false
	}
	if m, ok = scanASCIIDateTime(text); ok || naming.IsASCII(text) {
		return m, ok
	}
	m, ok = scanASCIIDateTime(eastAsianDate.ReplaceAllString(asciiDigits(text), "$1-$2-$3"))
	m.traits |= respelled
	return m, ok
}

var eastAsianDate = regexp.MustCompile(`^(\d{4})[年년] ?(\d+)[月월] ?(\d+)[日일]`)

func scanASCIIDateTime(text string) (m moment, ok bool) {
	rest, ok := m.cutNumericDate(text)
	if !ok {
		m = moment{traits: respelled}
		rest, ok = m.cutNamedDate(text)
	}
	if ok && rest != "" {
		ok = m.readClock(rest)
	}
	return m, ok
}

func (m *moment) cutNumericDate(text string) (rest string, ok bool) {
	a, rest := cutDigits(text)
	if a == "" || rest == "" || rest[0] != '-' && rest[0] != '/' && rest[0] != '.' {
		return "", false
	}
	separator := rest[0]
	b, rest := cutDigits(rest[1:])
	if b == "" || len(b) > 2 || rest == "" || rest[0] != separator {
		return "", false
	}
	c, rest := cutDigits(rest[1:])
	m.parts = [3]int{smallInt(a), smallInt(b), smallInt(c)}
	padded := len(a) != 1 && len(b) == 2 && len(c) != 1
	if separator != '-' || !padded || len(a) != 4 {
		m.traits |= respelled
	}
	// 2024.1.2 and 1.2.10 are versions, and 10-11-12 is as likely a code.
	if len(a) == 4 {
		return rest, c != "" && len(c) <= 2 && (separator != '.' || padded)
	}
	m.open = true
	if separator == '.' {
		m.traits |= dotted
	}
	if len(c) == 2 {
		m.traits |= shortYear
		return rest, len(a) <= 2 && (separator == '/' || separator == '.' && padded)
	}
	return rest, len(a) <= 2 && len(c) == 4
}

// cutNamedDate reads 31 Jan 2026, 31-Jan-26 and January 31st, 2026, after any day of the week.
func (m *moment) cutNamedDate(text string) (rest string, ok bool) {
	word, rest := cutLetters(text)
	if indexOfName(word, 7, func(i int) string { return time.Weekday(i).String() }) >= 0 {
		text = strings.TrimLeft(rest, ", ")
		word, rest = cutLetters(text)
	}
	var day string
	if word == "" {
		day, rest = cutDay(text)
		word, rest = cutLetters(strings.TrimLeft(rest, " -./"))
	} else {
		day, rest = cutDay(strings.TrimLeft(rest, " -./"))
	}
	if day == "" || len(day) > 2 {
		return "", false
	}
	month := 1 + indexOfName(word, 12, func(i int) string { return time.Month(i + 1).String() })
	year, rest := cutDigits(strings.TrimLeft(rest, " -./,"))
	m.parts = [3]int{smallInt(year), month, smallInt(day)}
	if len(year) == 2 {
		m.traits |= shortYear
	}
	return rest, month > 0 && (len(year) == 2 || len(year) == 4)
}

func cutDay(text string) (day, rest string) {
	day, rest = cutDigits(text)
	if suffix, after := cutLetters(rest); suffix == "st" || suffix == "nd" || suffix == "rd" || suffix == "th" {
		return day, after
	}
	return day, rest
}

func cutLetters(text string) (word, rest string) {
	i := 0
	for i < len(text) && (text[i]|0x20)-'a' < 26 {
		i++
	}
	return text[:i], text[i:]
}

// indexOfName finds a word of three letters or more among the beginnings of some names.
func indexOfName(word string, count int, name func(int) string) int {
	for i := range count {
		if full := name(i); 3 <= len(word) && len(word) <= len(full) && strings.EqualFold(word, full[:len(word)]) {
			return i
		}
	}
	return -1
}

// readClock reads all that follows a date: a time, AM or PM, and an offset.
func (m *moment) readClock(text string) bool {
	rest := strings.TrimLeft(text, "Tt, ")
	hours, rest := cutDigits(rest)
	minutes, rest, ok := cutSixtieths(rest)
	if !ok || hours == "" || len(hours) > 2 {
		return false
	}
	seconds, rest, ok := cutSixtieths(rest)
	// All but the plainest form is left to this package, and not to an engine.
	if !ok || len(hours) != 2 || text[0] != 'T' && text[0] != ' ' || !isDigit(text[1]) {
		m.traits |= respelled
	}
	micros := 0
	if ok && rest != "" && (rest[0] == '.' || rest[0] == ',') {
		if rest[0] == ',' {
			m.traits |= respelled
		}
		var fraction string
		fraction, rest = cutDigits(rest[1:])
		if fraction == "" || len(strings.TrimRight(fraction, "0")) > 6 {
			return false
		}
		fraction = fraction[:min(6, len(fraction))]
		micros = smallInt(fraction) * int(math.Pow10(6-len(fraction)))
	}
	if rest != "" && rest != "Z" {
		m.traits |= respelled
	}
	hour, rest, ok := cutHalfDay(smallInt(hours), strings.TrimLeft(rest, " \u202f"))
	offset, known := readOffset(strings.TrimLeft(rest, " "))
	m.clock = time.Duration(((hour*60+minutes-offset)*60+seconds)*1e6+micros) * time.Microsecond
	m.traits |= timed
	if m.clock != 0 {
		m.traits |= offMidnight
	}
	return ok && known
}

// cutSixtieths reads a colon and two digits, and otherwise leaves the text as it is.
func cutSixtieths(text string) (n int, rest string, ok bool) {
	if len(text) < 3 || text[0] != ':' || text[1]-'0' > 5 || !isDigit(text[2]) {
		return 0, text, false
	}
	return smallInt(text[1:3]), text[3:], true
}

func cutHalfDay(hour int, text string) (_ int, rest string, ok bool) {
	switch word, rest := cutLetters(text); {
	case strings.EqualFold(word, "am"):
		return hour % 12, rest, 1 <= hour && hour <= 12
	case strings.EqualFold(word, "pm"):
		return hour%12 + 12, rest, 1 <= hour && hour <= 12
	}
	return hour, text, hour < 24
}

// readOffset returns minutes east of UTC. A zone's abbreviation is refused, as many are shared.
func readOffset(text string) (minutes int, ok bool) {
	text = strings.TrimPrefix(strings.TrimPrefix(text, "UTC"), "GMT")
	if text == "" || text == "Z" || text == "z" {
		return 0, true
	}
	digits, rest := cutDigits(text[1:])
	switch len(digits) {
	case 2:
		minutes, rest, _ = cutSixtieths(rest)
	case 4:
		minutes = smallInt(digits[2:])
	default:
		return 0, false
	}
	ok = rest == "" && minutes < 60 && smallInt(digits[:2]) < 24
	minutes += smallInt(digits[:2]) * 60
	if text[0] == '-' {
		return -minutes, ok
	}
	return minutes, ok && text[0] == '+'
}

// in returns the instant, if the date exists when it is read in that order. A year of two digits is
// one of the hundred from centuryStart.
func (m moment) in(order dateOrder, centuryStart int) (time.Time, bool) {
	year, month, day := m.parts[0], m.parts[1], m.parts[2]
	switch {
	case m.open && order == dayFirst:
		day, year = year, day
	case m.open && order == monthFirst:
		month, day, year = year, month, day
	case m.open && m.traits&shortYear == 0:
		return time.Time{}, false
	}
	if m.traits&shortYear != 0 {
		year = centuryStart + (year+100-centuryStart%100)%100
	}
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return time.Time{}, false
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	instant := date.Add(m.clock)
	return instant, (day <= 28 || date.Day() == day) && (1 < year && year < 9999 || instant.Year() == year)
}

// The serials of two years' first days.
const (
	serialOf1970  = 25569
	serialOf10000 = 2958466
)

// fromSerial reads a spreadsheet's count of days, to the millisecond, which is all that it holds.
func fromSerial(days float64, from1904 bool) (time.Time, bool) {
	switch {
	case from1904 && days >= 0:
		days += 1462
	case days < 1 || 60 <= days && days < 61: // Spreadsheets count a 29 February 1900.
		return time.Time{}, false
	case days < 60:
		days++
	}
	return time.UnixMilli(int64(math.Round((days - serialOf1970) * 86400e3))).UTC(), days < serialOf10000
}

// dateNumber reads a number that stands for a date: a spreadsheet's serial, or 20260131.
func dateNumber(n number) (time.Time, bool) {
	if n.unit != "" {
		return time.Time{}, false
	}
	if digits, rest := cutDigits(n.text); len(digits) == 8 && rest == "" {
		return moment{parts: [3]int{smallInt(digits[:4]), smallInt(digits[4:6]), smallInt(digits[6:])}}.in(yearFirst, 0)
	}
	days, err := strconv.ParseFloat(n.text, 64)
	// A number of four digits or fewer is more likely a year or a mistake than a day before 1928.
	if err != nil || n.whole != 5 {
		return time.Time{}, false
	}
	return fromSerial(days, false)
}
