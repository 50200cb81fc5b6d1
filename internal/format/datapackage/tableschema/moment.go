package tableschema

import (
	"regexp"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
)

// directives has the layouts of package time that read what a directive of strptime does.
var directives = map[byte][]string{
	'Y': {"2006"}, 'y': {"06"}, 'm': {"1"}, 'b': {"Jan"}, 'B': {"January"}, 'd': {"2"}, 'e': {"2"}, 'j': {"002"},
	'a': {"Mon"}, 'A': {"Monday"}, 'H': {"15"}, 'I': {"3"}, 'M': {"4"}, 'S': {"5"}, 'p': {"PM", "pm"},
	'z': {"Z0700", "Z07:00"}, 'Z': {"UTC", "GMT"}, '%': {"%"},
}

// shorthands are written out. A layout's seconds take any fraction after them.
var shorthands = strings.NewReplacer("%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%S.%f", "%S", "%S,%f", "%S", "YYYY", "%Y", "MM", "%m", "DD", "%d")

// layoutsOf translates a pattern of strptime.
func layoutsOf(format string) ([]string, error) {
	pattern := shorthands.Replace(strings.TrimPrefix(format, "fmt:"))
	layouts := []string{""}
	for i := 0; i < len(pattern); i++ {
		next := []string{pattern[i : i+1]}
		if pattern[i] == '%' && i+1 < len(pattern) {
			i++
			next = directives[pattern[i]]
		} else if '0' <= pattern[i] && pattern[i] <= '9' {
			next = nil // A layout would take it for a directive.
		}
		if layouts = product(layouts, next); len(layouts) == 0 || len(layouts) > 8 || len(pattern) > 100 {
			return nil, fault.Invalid("format", "%s cannot be read: use the directives %%Y %%y %%m %%b %%B %%d %%j %%a %%A "+
				"%%H %%I %%p %%M %%S %%S.%%f %%z %%Z, and no digits", fault.Quote(format))
		}
	}
	return layouts, nil
}

func product(starts, ends []string) (all []string) {
	for _, start := range starts {
		for _, end := range ends {
			all = append(all, start+end)
		}
	}
	return all
}

var (
	isoClocks = product([]string{"15:04:05", "15:04"}, []string{"", "Z07:00", "Z0700", "Z07"})
	anyClocks = append([]string{"3:04:05 PM", "3:04 PM", "3:04:05 pm", "3:04 pm"}, isoClocks...)
	anyTimes  = append([]string{""}, product([]string{"T", " "}, anyClocks)...)

	// The format "any" has these. Only the other values of a column can tell day first from month first.
	anyDates = product([]string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006",
	}, anyTimes)
	dayFirst   = product([]string{"2/1/2006", "2-1-2006", "2.1.2006"}, anyTimes)
	monthFirst = product([]string{"1/2/2006", "1-2-2006", "1.2.2006"}, anyTimes)

	// tooFine finds the digits that package time would silently drop.
	tooFine = regexp.MustCompile(`[.,]\d{9}0*[1-9]`)
)

func parseAny(layouts []string, text string) (t time.Time, ok bool) {
	for _, layout := range layouts {
		// In a layout, _ would be part of the day after it.
		t, err := time.ParseInLocation(strings.ReplaceAll(layout, "_", " "), strings.ReplaceAll(text, "_", " "), time.UTC)
		if err == nil {
			return t, !tooFine.MatchString(text)
		}
	}
	return t, false
}

// dateOrder has the orders that a column's dates have proved.
type dateOrder struct{ dayFirst, monthFirst bool }

// parse reads a date in the format "any", and notes the order that it proves.
func (o *dateOrder) parse(text string) (time.Time, error) {
	if t, ok := parseAny(anyDates, text); ok {
		return t, nil
	}
	asDay, isDay := parseAny(dayFirst, text)
	asMonth, isMonth := parseAny(monthFirst, text)
	o.dayFirst, o.monthFirst = o.dayFirst || isDay && !isMonth, o.monthFirst || isMonth && !isDay
	switch {
	case !isDay && !isMonth:
		return asDay, errMisfit
	case isDay && isMonth && !asDay.Equal(asMonth) && o.dayFirst == o.monthFirst:
		const message = "%s could have its day or its month first: give the field a format such as %%d/%%m/%%Y"
		return asDay, fault.Invalid("", message, fault.Quote(text))
	case isDay && (!isMonth || o.dayFirst):
		return asDay, nil
	}
	return asMonth, nil
}

func (f Field) momentSpeller(order *dateOrder) (speller, error) {
	layouts, err := f.layouts()
	if err != nil {
		return nil, err
	}
	return func(text string) (string, error) {
		if f.Format == "any" && f.Type != "time" {
			t, err := order.parse(text)
			return f.moment(t), err
		}
		t, ok := parseAny(layouts, text)
		switch {
		case !ok:
			return "", errMisfit
		case strings.Contains(f.Format, "%y") && t.Year() > time.Now().Year()+maxYearsAhead:
			return "", fault.Invalid("", "%s could be in %d or %d: write the year in full", fault.Quote(text), t.Year()-100, t.Year())
		case f.Type == "time" && !strings.Contains(f.Format, "%"):
			return text, nil
		}
		return f.moment(t), nil
	}, nil
}

// maxYearsAhead is how far ahead a year of two digits may be, before it could as well be a century earlier.
const maxYearsAhead = 1

func (f Field) layouts() ([]string, error) {
	switch {
	case f.Format != "" && f.Format != "default" && f.Format != "any":
		layouts, err := layoutsOf(f.Format)
		if err == nil && f.Type != "time" && !strings.Contains(layouts[0], "06") {
			err = fault.Invalid("format", "%s has no year, such as %%Y", fault.Quote(f.Format))
		}
		return layouts, err
	case f.Type == "date":
		return []string{time.DateOnly}, nil
	case f.Type == "datetime":
		return append(product([]string{"2006-01-02T", "2006-01-02 "}, isoClocks), time.DateOnly), nil
	case f.Format == "any":
		return anyClocks, nil
	}
	return isoClocks, nil
}

// moment writes t for the field's type. A date that has a time of day keeps it, and is then refused.
func (f Field) moment(t time.Time) string {
	const clock = "15:04:05.999999999"
	switch {
	case f.Type == "time" && strings.Contains(f.Format, "%z"):
		return t.Format(clock + "Z07:00")
	case f.Type == "time":
		return t.Format(clock)
	case f.Type == "date" && t.Format(clock) == "00:00:00":
		return t.Format(time.DateOnly)
	}
	return t.Format(time.RFC3339Nano)
}
