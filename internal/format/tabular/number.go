package tabular

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// traits are what stands out in the way that a value is written.
type traits uint32

const (
	coded      traits = 1 << iota // like 0171 or 12E3, which are more often codes than numbers
	grouped                       // with thousands separators
	spaced                        // those being plain spaces or points, as in telephone numbers
	marked                        // with a decimal mark
	accounting                    // negative, as (5) or 5-
	exponent                      // like 1.5e3
	nonFinite                     // NaN or an infinity
	respelled                     // in a way that needs rewriting, beyond a decimal comma or the other mark between thousands
	plus                          // with a plus sign, as in telephone numbers
	negative
	cents       // with a fraction that counts nothing, like .05 or .99
	productLike // with a currency that could be a word or the start of a code, like TOP 10 or CAD101
	timed       // a date with a time of day
	offMidnight
	shortYear
	dotted // a date like 31.01.2026
)

// number is a cell read as one.
type number struct {
	// text is as package warehouse parses it.
	text   string
	traits traits
	// whole and scale count the digits on each side of the point; needed is scale without trailing zeros.
	whole, scale, needed int
	// fraction is the digits after the mark, and unit is a currency or a percent sign.
	fraction, unit string
}

const groupSeparators = ",.' ’\u00a0\u202f\u2009"

// scanNumber reads a number, money or a percentage whose decimal mark is mark.
func scanNumber(text string, mark byte) (n number, ok bool) {
	ok = n.scan(text, mark)
	return n, ok
}

// scan is [scanNumber] in place, which saves copying for each cell of a file. The number must be zero.
func (n *number) scan(text string, mark byte) (ok bool) {
	const longest = 400
	switch {
	case len(text) > longest:
		return false
	case n.scanDigits(text, mark):
		return true
	case mayBeAmount(text):
		*n, ok = scanAmount(text, mark)
		return ok
	}
	*n = number{}
	return false
}

// scanDigits reads a number that has no unit. It allocates only if the text must be rewritten.
func (n *number) scanDigits(text string, mark byte) bool {
	body, minus := n.cutSign(text)
	if body == "" {
		return false
	}
	if !isDigit(body[0]) && body[0] != mark {
		return n.scanNonFinite(text)
	}
	whole, rest, ok := n.cutWhole(body, mark)
	fraction := ""
	if rest != "" && rest[0] == mark {
		fraction, rest = cutDigits(rest[1:])
		ok = ok && fraction != ""
		n.traits |= marked
		if whole == "" {
			n.traits |= respelled
		}
	}
	shift := 0
	if ok && rest != "" {
		shift, ok = n.readExponent(rest)
	}
	if !ok {
		return false
	}
	if len(whole) > 1 && whole[0] == '0' {
		n.traits |= coded | respelled
	}
	n.measure(whole, fraction, shift)
	if minus {
		n.traits |= negative
	}
	if len(fraction) > 1 && fraction[0] == '0' || fraction == "99" || fraction == "95" {
		n.traits |= cents
	}
	n.text, n.fraction = text, fraction
	if n.traits&(respelled|grouped) != 0 || fraction != "" && mark != '.' {
		n.text = spell(minus, whole, fraction, rest)
	}
	return true
}

func (n *number) cutSign(text string) (body string, minus bool) {
	switch last := len(text) - 1; {
	case last < 1 || isDigit(text[0]) && isDigit(text[last]):
	case text[0] == '-':
		return text[1:], true
	case text[0] == '+':
		n.traits = plus | respelled
		return text[1:], false
	case text[0] == '(' && text[last] == ')':
		n.traits = accounting | respelled
		return text[1:last], true
	case text[last] == '-':
		n.traits = accounting | respelled
		return text[:last], true
	case strings.HasPrefix(text, "−") || strings.HasPrefix(text, "–"): // A minus sign and a dash are equally long.
		n.traits = respelled
		return text[len("−"):], true
	}
	return text, false
}

// cutWhole returns the digits before the mark. Groups have three, or two in the Indian manner.
func (n *number) cutWhole(body string, mark byte) (whole, rest string, ok bool) {
	whole, rest = cutDigits(body)
	if rest == "" || rest[0] == mark {
		return whole, rest, true
	}
	r, size := utf8.DecodeRuneInString(rest)
	if !strings.ContainsRune(groupSeparators, r) {
		return whole, rest, true
	}
	if len(whole) > 3 || whole[0] == '0' {
		return "", "", false
	}
	separator, group := rest[:size], ""
	for strings.HasPrefix(rest, separator) {
		group, rest = cutDigits(rest[size:])
		if len(group) != 3 && (len(group) != 2 || r != ',') {
			return "", "", false
		}
	}
	if len(group) != 3 {
		return "", "", false
	}
	n.traits |= grouped
	if r != '.' && r != ',' {
		n.traits |= respelled
	}
	if r == ' ' || r == '.' {
		n.traits |= spaced
	}
	return strings.ReplaceAll(body[:len(body)-len(rest)], separator, ""), rest, true
}

func (n *number) readExponent(text string) (shift int, ok bool) {
	if text[0]|0x20 != 'e' || len(text) < 2 || len(text) > 5 {
		return 0, false
	}
	shift, err := strconv.Atoi(text[1:])
	n.traits |= exponent
	if n.traits&marked == 0 && isDigit(text[1]) {
		n.traits |= coded
	}
	return shift, err == nil
}

func (n *number) measure(whole, fraction string, shift int) {
	n.scale = max(0, len(fraction)-shift)
	n.whole, n.needed = len(whole), len(fraction)
	for n.whole > 0 && whole[len(whole)-n.whole] == '0' {
		n.whole--
	}
	for n.needed > 0 && fraction[n.needed-1] == '0' {
		n.needed--
	}
	if shift == 0 {
		return
	}
	if n.needed == 0 {
		n.needed = len(strings.TrimRight(whole, "0")) - len(whole)
	}
	n.whole, n.needed = max(0, n.whole+shift), max(0, n.needed-shift)
}

func spell(minus bool, whole, fraction, exponent string) string {
	if whole == "" {
		whole = "0"
	}
	if minus {
		whole = "-" + whole
	}
	if fraction == "" {
		return whole + exponent
	}
	return whole + "." + fraction + exponent
}

func (n *number) scanNonFinite(text string) bool {
	for _, word := range [...]string{"NaN", "Infinity", "-Infinity", "inf", "-inf", "+inf"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			*n = number{text: word, traits: nonFinite | respelled}
			return true
		}
	}
	return false
}

// fitsFloat tells whether a float gives back every digit.
func (n *number) fitsFloat() bool {
	return n.traits&nonFinite != 0 || n.traits&exponent == 0 && n.whole+n.needed <= 15 || n.survivesFloat()
}

func (n *number) survivesFloat() bool {
	f, err := strconv.ParseFloat(n.text, 64)
	digits := significant(n.text)
	return err == nil && (digits == significant(strconv.FormatFloat(f, 'e', -1, 64)) ||
		f != 0 && digits == significant(strconv.FormatFloat(math.Abs(f), 'e', len(digits)-1, 64)))
}

func significant(text string) string {
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		text = text[:i]
	}
	return strings.Trim(strings.Replace(text, ".", "", 1), "-0")
}

// fitsInteger tells whether the part before the point fits 64 bits.
func (n *number) fitsInteger() bool {
	if n.whole != 19 {
		return n.whole < 19
	}
	whole, _, _ := strings.Cut(n.text, ".")
	_, err := strconv.ParseInt(whole, 10, 64)
	return err == nil && n.traits&exponent == 0
}

func isDigit(b byte) bool { return b-'0' <= 9 }

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

// smallInt reads a few digits.
func smallInt(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
