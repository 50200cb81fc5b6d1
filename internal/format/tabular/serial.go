package tabular

import (
	"math"
	"strconv"
	"time"
)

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
		m := moment{parts: [3]int{smallInt(digits[:4]), smallInt(digits[4:6]), smallInt(digits[6:])}}
		return m.in(yearFirst, 0)
	}
	days, err := strconv.ParseFloat(n.text, 64)
	// A number of four digits or fewer is more likely a year or a mistake than a day before 1928.
	if err != nil || n.whole != 5 {
		return time.Time{}, false
	}
	return fromSerial(days, false)
}
