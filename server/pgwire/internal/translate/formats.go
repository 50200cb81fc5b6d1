package translate

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
)

// code is a part of the format of to_char and its kin.
type code struct {
	name string
	// A number is a field of extract, with some arithmetic on it. A word has the engines' letter for it in place of those.
	field, arithmetic string
	word              template
	// width is what it is padded to, unless FM comes before it.
	width int
	// reads is the field that to_date and to_timestamp take it for. They refuse a code that has none.
	reads string
}

// codes has each before any that it starts with.
var codes = []code{
	{name: "YYYY", field: "year", width: 4, reads: "year"},
	{name: "YY", field: "year", arithmetic: "% 100", width: 2},
	{name: "IYYY", field: "isoyear", width: 4},
	{name: "Q", field: "quarter"},
	{name: "MONTH", word: template{"%B", "%M"}, width: 9, reads: "month name"},
	{name: "MON", word: template{"%b", "%b"}, reads: "month name"},
	{name: "MM", field: "month", width: 2, reads: "month"},
	{name: "IW", field: "week", width: 2},
	{name: "DAY", word: template{"%A", "%W"}, width: 9, reads: "weekday"},
	{name: "DY", word: template{"%a", "%a"}, reads: "weekday"},
	{name: "DDD", field: "doy", width: 3},
	{name: "DD", field: "day", width: 2, reads: "day"},
	{name: "D", field: "dow", arithmetic: "+ 1"},
	{name: "ID", field: "isodow"},
	{name: "HH24", field: "hour", width: 2, reads: "hour"},
	{name: "HH12", word: template{"%I", "%I"}, width: 2},
	{name: "HH", word: template{"%I", "%I"}, width: 2},
	{name: "AM", word: template{"%p", "%p"}},
	{name: "PM", word: template{"%p", "%p"}},
	{name: "MI", field: "minute", width: 2, reads: "minute"},
	{name: "SS", word: template{"%S", "%S"}, width: 2, reads: "second"},
	{name: "MS", word: template{"%f", "%f"}, width: 3, reads: "fraction"},
	{name: "US", word: template{"%f", "%f"}, width: 6, reads: "fraction"},
}

// piece is a code as a format spells it, or else plain text.
type piece struct {
	code
	text   string
	padded bool
}

// splitFormat refuses every letter that it does not know, since PostgreSQL gives most a meaning.
func splitFormat(format string) (pieces []piece) {
	for rest := format; rest != ""; {
		p := piece{padded: true}
		if strings.HasPrefix(rest, "FM") || strings.HasPrefix(rest, "fm") {
			p.padded, rest = false, rest[2:]
		}
		at := slices.IndexFunc(codes, func(c code) bool {
			return strings.HasPrefix(rest, c.name) || strings.HasPrefix(rest, strings.ToLower(c.name)) ||
				c.isName() && strings.HasPrefix(rest, c.name[:1]+strings.ToLower(c.name[1:]))
		})
		switch plain := plainText.FindString(rest); {
		case at >= 0 && !longerCodes.MatchString(rest):
			p.code, p.text = codes[at], rest[:len(codes[at].name)]
			rest = rest[len(p.text):]
		case plain != "":
			p.text, rest = strings.Trim(plain, `"`), rest[len(plain):]
		default:
			panic(unsupported("the format %s", fault.Quote(format)))
		}
		pieces = append(pieces, p)
	}
	return pieces
}

var (
	plainText = regexp.MustCompile(`^(?:"[^"\\]*"|[^A-Za-z"\\]+)`)
	// longerCodes are those of PostgreSQL that would pass for two of ours.
	longerCodes = regexp.MustCompile(`^(?i:SSSS|IDDD)`)
)

func (c code) isName() bool { return c.reads == "month name" || c.reads == "weekday" }

// writeTime is to_char.
func (t *translator) writeTime(clock expr, format string) expr {
	if format == "" {
		return t.ignoring(clock, null(types.Text))
	}
	return t.once(clock, func(clock expr) expr {
		var parts []expr
		for _, p := range splitFormat(format) {
			parts = append(parts, t.writePiece(clock, p))
		}
		return t.call(both("CASE WHEN $1 IS NOT NULL THEN $2 END"), types.Text, clock, computed(t.list(parts, " || "), types.Text))
	})
}

func (t *translator) writePiece(clock expr, p piece) expr {
	width := integer(int64(p.width))
	if p.name == "" {
		return text(p.text)
	}
	if p.field != "" {
		number := t.call(both("$1 "+p.arithmetic), types.Int8, t.call(fields[p.field], types.Int8, clock))
		if !p.padded || p.width == 0 {
			return t.cast(number, types.Text)
		}
		return t.call(template{"lpad($1, $2, '0')", "leftPad($1, $2, '0')"}, types.Text, t.cast(number, types.Text), width)
	}
	e := t.call(template{"strftime($1, '" + p.word.duck + "')", "formatDateTime($1, '" + p.word.click + "', 'UTC')"}, types.Text, clock)
	switch {
	case p.reads == "fraction":
		return t.call(both("substring($1, 1, $2)"), types.Text, e, width)
	case p.width == 2 && !p.padded:
		return t.call(replaceFirst, types.Text, e, text("^0"), text(""))
	case p.width == 2:
		return e
	case p.width > 0 && p.padded:
		e = t.call(template{"rpad($1, $2, ' ')", "rightPad($1, $2, ' ')"}, types.Text, e, width)
	}
	switch p.text {
	case p.name:
		return t.call(both("upper($1)"), types.Text, e)
	case strings.ToLower(p.name):
		return t.call(both("lower($1)"), types.Text, e)
	}
	return e
}

// layout is a regular expression for the text of a time, and the field that each of its groups holds.
type layout struct {
	pattern string
	groups  []string
}

var isoLayout = layout{
	`^\s*(\d{4})-(\d\d?)-(\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)?)? ?(Z|UTC|[+-](?:0\d|1[0-5])(?::?[0-5]\d)?)?\s*$`,
	[]string{"year", "month", "day", "hour", "minute", "second", "fraction", "zone"},
}

const monthNames = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"

// layoutOf is stricter than PostgreSQL: the text must have every field, and a year of four digits.
func layoutOf(format string) layout {
	l, pieces := layout{pattern: `(?is)^\s*`}, splitFormat(format)
	for i, p := range pieces {
		least := 1
		if p.reads == "year" || i+1 < len(pieces) && pieces[i+1].name != "" {
			least = p.width
		}
		switch {
		case p.name == "":
			for _, r := range p.text {
				l.pattern += map[bool]string{true: string(r), false: `[^\pL\pN]`}[unicode.IsLetter(r) || unicode.IsDigit(r)]
			}
			continue
		case p.reads == "" || slices.ContainsFunc(l.groups, func(seen string) bool { return seen[:3] == p.reads[:3] }):
			panic(unsupported("reading the format %s", fault.Quote(format)))
		case p.reads == "weekday":
			l.pattern += `(sun|mon|tue|wed|thu|fri|sat)[a-z]*`
		case p.reads == "month name":
			l.pattern += `(` + monthNames + `)[a-z]*`
		default:
			l.pattern += `(\d{` + strconv.Itoa(least) + `,` + strconv.Itoa(p.width) + `})`
		}
		l.groups = append(l.groups, p.reads)
	}
	if !slices.Contains(l.groups, "year") {
		panic(unsupported("reading a format without YYYY"))
	}
	l.pattern += `(?:\D.*)?$`
	return l
}

// readFormatted is to_date or to_timestamp.
func (t *translator) readFormatted(e expr, format string, to *types.Type) expr {
	l, problem := layoutOf(format), "invalid value for the format "+fault.Quote(format)
	if e = t.coerce(e, types.Text); e.isNull() {
		return null(to)
	}
	if !e.constant {
		return t.readTime(e, l, to, problem)
	}
	m := regexp.MustCompile(l.pattern).FindStringSubmatch(e.value.String())
	if m == nil {
		panic(fail(sqlstate.InvalidDatetime, "%s: %s", problem, fault.Quote(e.value.String())))
	}
	field := func(name string) string { return append([]string{""}, m[1:]...)[slices.Index(l.groups, name)+1] }
	pair := func(name, absent string) string {
		digits := "0" + cmp.Or(field(name), absent)
		return digits[len(digits)-2:]
	}
	month := "1"
	if named, err := time.Parse("Jan", field("month name")); err == nil {
		month = strconv.Itoa(int(named.Month()))
	}
	return t.parse(field("year")+"-"+pair("month", month)+"-"+pair("day", "1")+" "+
		pair("hour", "0")+":"+pair("minute", "0")+":"+pair("second", "0")+"."+field("fraction")+"0", to)
}

// readTime builds a time from the fields of its text, since each engine's own reading takes forms that PostgreSQL does not.
func (t *translator) readTime(e expr, l layout, to *types.Type, problem string) expr {
	e = t.guard(check{"NOT regexp_matches($1, $2)", sqlstate.InvalidDatetime, problem}, e, text(l.pattern))
	return t.once(e, func(e expr) expr {
		field := func(name, absent string) expr {
			if at := slices.Index(l.groups, name); at >= 0 {
				return t.call(extractGroup, types.Text, e, text(l.pattern), integer(int64(at+1)))
			}
			return text(absent)
		}
		number := func(digits expr) expr {
			return t.call(template{"CAST('0' || $1 AS BIGINT)", "toInt64OrZero($1)"}, types.Int8, digits)
		}
		month := number(field("month", "1"))
		if slices.Contains(l.groups, "month name") {
			p := template{"strpos($2, lower($1)) // 4 + 1", "intDiv(position($2, lower($1)), 4) + 1"}
			month = t.call(p, types.Int8, field("month name", ""), text(monthNames))
		}
		day := t.makeDate(number(field("year", "")), month, number(field("day", "1")))
		if to == types.Date {
			return day
		}
		tenths := t.call(template{"rpad($1, 7, '0')", "rightPad($1, 7, '0')"}, types.Text, field("fraction", ""))
		clock := t.shift(t.cast(day, types.Timestamp), span{micros: t.timeOfDay(
			number(field("hour", "")), number(field("minute", "")), number(field("second", "")),
			t.call(template{"($1 + 5) // 10", "intDiv($1 + 5, 10)"}, types.Int8, number(tenths)),
		)})
		if to != types.Timestamptz || !slices.Contains(l.groups, "zone") {
			return t.cast(clock, to)
		}
		return t.let([]expr{clock, field("zone", "")}, func(x []expr) expr {
			part := func(group int64) expr {
				return t.call(extractGroup, types.Text, x[1], text(`([+-])(..):?(.*)`), integer(group))
			}
			const behind = "CASE WHEN $1 = '-' THEN 60000000 ELSE -60000000 END * ($2 * 60 + $3)"
			offset := t.call(both(behind), types.Int8, part(1), number(part(2)), number(part(3)))
			return t.call(both("CASE WHEN $1 = '' THEN $2 ELSE $3 END"), to, x[1], t.cast(x[0], to), t.shift(x[0], span{micros: offset}))
		})
	})
}

const fieldOutOfRange = "date/time field value out of range"

func (t *translator) makeDate(year, month, day expr) expr {
	year = t.guard(check{"$1 < 1", sqlstate.DatetimeOverflow, fieldOutOfRange}, year)
	return t.call(template{"make_date($1, $2, $3)", "makeDate32($1, $2, $3)"}, types.Date, year, month, day)
}

// timeOfDay counts microseconds. No field is negative.
func (t *translator) timeOfDay(hour, minute, second, micros expr) expr {
	return t.let([]expr{hour, minute, second, micros}, func(x []expr) expr {
		total := t.call(both("(($1 * 60 + $2) * 60 + $3) * 1000000 + $4"), types.Int8, x...)
		return t.guard(check{"$2 > 23 OR $3 > 59 OR $4 > 59", sqlstate.DatetimeOverflow, fieldOutOfRange}, total, x[:3]...)
	})
}

// timeToText is a cast of a time or a timestamp.
func (t *translator) timeToText(e expr) expr {
	written := t.call(template{
		"rtrim(rtrim(strftime($1, '%Y-%m-%d %H:%M:%S.%f'), '0'), '.')",
		`replaceRegexpOne(toString(toDateTime64($1, 6, 'UTC')), '\\.?0*$', '')`,
	}, types.Text, e)
	switch {
	case e.typ == types.Timestamp:
		return written
	case e.typ == types.Time:
		return t.call(both("substring($1, 12)"), types.Text, written)
	case t.Zone == time.UTC:
		return t.call(both("$1 || '+00'"), types.Text, written)
	}
	return t.let([]expr{e, t.cast(e, types.Timestamp)}, func(x []expr) expr {
		ahead := t.difference(x[1], x[0])
		offset := t.timeToText(t.call(fromEpoch, types.Time, t.call(both("abs($1)"), types.Int8, ahead)))
		const sql = "$1 || CASE WHEN $2 < 0 THEN '-' ELSE '+' END || $3"
		return t.call(both(sql), types.Text, t.timeToText(x[1]), ahead, t.call(replaceFirst, types.Text, offset, text("(:00)+$"), text("")))
	})
}
