package tabular

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
	"golang.org/x/text/width"

	"github.com/vintage-data/vintage/internal/naming"
)

const (
	percent = "%"
	spaces  = " \u00a0\u202f\u2009"
	signs   = "-+()−–"
)

// currencyWords are the currencies that have no symbol of their own, and the most traded ISO codes.
// Other codes, such as TOP and PHP, are as often words.
var currencyWords = strings.Fields(`円 元 원 kr kr. Kr Kr. zł Kč Ft lei Fr. Rs Rs. Rp RM руб руб. грн грн. лв лв. TL RMB
	USD EUR GBP JPY CNY CHF CAD AUD NZD SEK NOK DKK PLN CZK HUF INR BRL MXN ZAR KRW SGD HKD RUB`)

// mayBeAmount rules out text in ASCII that has nothing around its digits, since a unit stands at either end.
func mayBeAmount(text string) bool {
	body := strings.TrimPrefix(text, "-")
	return body == "" || !isDigit(body[0]) || !isDigit(body[len(body)-1]) || !naming.IsASCII(body)
}

// scanAmount reads what [number.scanDigits] does not: money, a percentage, or digits other than ASCII's.
func scanAmount(text string, mark byte) (number, bool) {
	text = asciiDigits(text)
	start, end := strings.IndexAny(text, "0123456789"), 1+strings.LastIndexAny(text, "0123456789")
	if start < 0 {
		return accountingZero(text)
	}
	// The point of "$.99" is a decimal mark, and that of "Rs.99" is not.
	if before, ok := strings.CutSuffix(text[:start], string(mark)); ok && !endsInLetter(before) {
		start--
	}
	opening, prefix := cutUnit(text[:start])
	closing, suffix := cutUnit(text[end:])
	unit := prefix + suffix
	if prefix != "" && suffix != "" || unit != "" && suffix != percent && !isCurrency(unit) {
		return number{}, false
	}
	var n number
	if !n.scanDigits(opening+text[start:end]+closing, mark) || unit != "" && n.traits&exponent != 0 {
		return number{}, false
	}
	n.unit, n.traits = unit, n.traits|respelled
	switch {
	case unit == percent:
		n.divideByHundred()
	case unit == "€":
		n.unit = "EUR"
	case endsInLetter(unit) && naming.IsASCII(unit):
		if joined := prefix != "" && !strings.ContainsAny(text[:start], spaces); joined || !slices.Contains(currencyWords, unit) {
			n.traits |= productLike
		}
	}
	return n, true
}

// accountingZero reads a currency and a dash, which is how a spreadsheet's accounting format shows zero.
func accountingZero(text string) (number, bool) {
	sign, unit := cutUnit(text)
	if sign != "-" || endsInLetter(unit) || !isCurrency(unit) {
		return number{}, false
	}
	return scanAmount("0"+unit, '.')
}

// cutUnit splits what stands on one side of the digits into signs, and the rest. It drops spaces.
func cutUnit(side string) (sign, unit string) {
	unit = strings.Trim(side, spaces+signs)
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(spaces, r) {
			return -1
		}
		return r
	}, strings.Replace(side, unit, "", 1)), unit
}

func endsInLetter(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return unicode.IsLetter(last)
}

// isCurrency accepts a symbol such as $ or US$, a word such as kr, and an ISO code in capitals.
func isCurrency(unit string) bool {
	if unit != strings.ToUpper(unit) || slices.Contains(currencyWords, unit) {
		return slices.Contains(currencyWords, unit)
	}
	country, rest := cutLetters(unit)
	if symbol, size := utf8.DecodeRuneInString(rest); size == len(rest) && unicode.Is(unicode.Sc, symbol) {
		return len(country) <= 3
	}
	_, err := currency.ParseISO(unit)
	return err == nil
}

func (n *number) divideByHundred() {
	digits, minus := strings.CutPrefix(n.text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	whole = "00" + whole
	whole, fraction = strings.TrimLeft(whole[:len(whole)-2], "0"), whole[len(whole)-2:]+fraction
	n.measure(whole, fraction, 0)
	n.text = spell(minus, whole, fraction, "")
}

// asciiDigits rewrites full-width characters, and the digits and marks of the Arabic, Persian, Devanagari,
// Bengali and Thai scripts.
func asciiDigits(text string) string {
	if naming.IsASCII(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		for _, zero := range "٠۰०০๐" {
			if zero <= r && r <= zero+9 {
				return '0' + r - zero
			}
		}
		switch r {
		case '٫':
			return '.'
		case '٬':
			return '\''
		case '٪':
			return '%'
		}
		return r
	}, width.Fold.String(text))
}
