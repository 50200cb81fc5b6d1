package tabular

import (
	"math"
	"regexp"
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
	layout layout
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
	m.traits, m.layout = m.traits|respelled, otherLayout
	return m, ok
}

var eastAsianDate = regexp.MustCompile(`^(\d{4})[年년] ?(\d+)[月월] ?(\d+)[日일]`)

func scanASCIIDateTime(text string) (m moment, ok bool) {
	rest, ok := m.cutNumericDate(text)
	if !ok {
		m = moment{traits: respelled, layout: otherLayout}
		rest, ok = m.cutNamedDate(text)
	}
	if ok && rest != "" {
		ok = m.readClock(rest)
	} else {
		m.layout |= toTheDay
	}
	return m, ok
}

func (m *moment) cutNumericDate(text string) (rest string, ok bool) {
	a, rest := cutDigits(text)
	if a == "" || rest == "" {
		return "", false
	}
	separator := rest[0]
	switch separator {
	case '-':
		m.layout = withDashes
	case '/':
		m.layout = withSlashes
	case '.':
		m.layout = withPoints
	default:
		return "", false
	}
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
		m.layout |= yearLeads
		return rest, c != "" && len(c) <= 2 && (separator != '.' || padded)
	}
	m.open, m.layout = true, m.layout|yearEnds
	if separator == '.' {
		m.traits |= dotted
	}
	if len(c) == 2 {
		m.traits, m.layout = m.traits|shortYear, otherLayout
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
	switch {
	case rest != "" || text[0] != ' ' || !isDigit(text[1]):
		m.layout = otherLayout
	case ok:
		m.layout |= toTheSecond
	default:
		m.layout |= toTheMinute
	}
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

// date returns the parts, and whether there is such a day when they are read in that order. A year of two
// digits is one of the hundred from centuryStart.
func (m *moment) date(order dateOrder, centuryStart int) (year, month, day int, exists bool) {
	year, month, day = m.parts[0], m.parts[1], m.parts[2]
	switch {
	case m.open && order == dayFirst:
		day, year = year, day
	case m.open && order == monthFirst:
		month, day, year = year, month, day
	case m.open && m.traits&shortYear == 0:
		return 0, 0, 0, false
	}
	if m.traits&shortYear != 0 {
		year = centuryStart + (year+100-centuryStart%100)%100
	}
	exists = year >= 1 && 1 <= month && month <= 12 && day >= 1
	if exists && (day > 28 || year == 1 || year >= 9999) {
		// The month may be too short, or an offset may lead out of the years that can be stored.
		date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
		exists = date.Day() == day && (1 < year && year < 9999 || date.Add(m.clock).Year() == year)
	}
	return year, month, day, exists
}

// in returns the instant, if the [moment.date] exists.
func (m *moment) in(order dateOrder, centuryStart int) (time.Time, bool) {
	year, month, day, exists := m.date(order, centuryStart)
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Add(m.clock), exists
}
