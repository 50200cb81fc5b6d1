package tabular

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// numberStyle is what a cell's format says that its number is.
type numberStyle struct {
	date, clock bool
	// elapsed is a clock that goes on past 24 hours.
	elapsed bool
	// mask has a 0 for each digit of a code such as 00171 or 012-34.
	mask string
	// literal marks text that is to stay text, as [XLSX] writes it.
	literal bool
}

func (b *workbook) readStyles(location string) error {
	type format struct {
		ID          int    `xml:"numFmtId,attr"`
		Code        string `xml:"formatCode,attr"`
		QuotePrefix string `xml:"quotePrefix,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	if err := b.decode(location, &styles); err != nil {
		return err
	}
	custom := map[int]numberStyle{}
	for _, f := range styles.Custom {
		custom[f.ID] = styleOf(f.Code)
	}
	for _, f := range styles.Cells {
		style, ok := custom[f.ID]
		if id := f.ID; !ok {
			style.clock = 18 <= id && id <= 22 || id == 32 || id == 33 || 45 <= id && id <= 47
			style.elapsed = id == 46
			style.date = id == 22 || !style.clock && (14 <= id && id <= 17 || 27 <= id && id <= 36 || 50 <= id && id <= 58)
		}
		style.literal = f.QuotePrefix == "1"
		b.styles = append(b.styles, style)
	}
	return nil
}

var (
	// formatNoise is what a format shows as it stands, and its colours, conditions and locales.
	formatNoise = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^hms\]][^\]]*\]|\[magenta\]|general|am/pm`)
	codeFormat  = regexp.MustCompile(`^0([- ]?0){1,63}$`)
	// digitPlace is in the format of a number. After seconds, it is their fraction.
	digitPlace     = regexp.MustCompile(`[0#?]`)
	secondFraction = regexp.MustCompile(`(s\]?)[.,]0+`)
)

func styleOf(code string) numberStyle {
	if mask := strings.NewReplacer(`\-`, "-", `"-"`, "-", `\ `, " ").Replace(code); codeFormat.MatchString(mask) {
		return numberStyle{mask: mask}
	}
	code, _, _ = strings.Cut(formatNoise.ReplaceAllString(strings.ToLower(code), ""), ";")
	if digitPlace.MatchString(secondFraction.ReplaceAllString(code, "$1")) {
		return numberStyle{} // Its letters are a unit, as in 0.00 USD.
	}
	elapsed := strings.Contains(code, "[")
	clock := elapsed || strings.ContainsAny(code, "hs")
	return numberStyle{clock: clock, elapsed: elapsed, date: strings.ContainsAny(code, "yd") || !clock && strings.Contains(code, "m")}
}

// hiddenDate is the serial, in 1927, from which a time of day is taken to have a date that is not shown.
const hiddenDate = 10_000

// cell gives a number, and the text that it was stored as, as the sheet means it.
func (style numberStyle) cell(f float64, text string, from1904 bool) cell {
	_, rest := cutDigits(strings.TrimPrefix(text, "-"))
	switch t, dated := fromSerial(f, from1904); {
	case dated && style.date && !style.clock && f == math.Trunc(f):
		return cell{text: t.Format(time.DateOnly)}
	case dated && (style.date || style.clock && !style.elapsed && f >= hiddenDate):
		return cell{text: t.Format(time.RFC3339Nano)}
	case style.clock && math.Abs(f) < 1e6:
		return cell{duration(f), opaque}
	case rest != "":
		// A sheet stores 0.1 as 0.10000000000000001, which is the same float.
		return cell{warehouse.FloatValue(f).String(), numeric}
	case style.mask != "" && text[0] != '-':
		if code := masked(text, style.mask); code != text {
			return cell{code, opaque}
		}
	}
	return cell{text, numeric}
}

func duration(days float64) string {
	millis := int64(math.Round(math.Abs(days) * 86400e3))
	text := fmt.Sprintf("%02d:%02d:%02d.%03d", millis/3600e3, millis/60e3%60, millis/1e3%60, millis%1e3)
	if days < 0 {
		text = "-" + text
	}
	return strings.TrimSuffix(text, ".000")
}

// masked fills a mask from the right. Digits that it has no place for go before it.
func masked(digits, mask string) string {
	code := []byte(mask)
	for i := len(code) - 1; i >= 0 && digits != ""; i-- {
		if last := len(digits) - 1; code[i] == '0' {
			code[i], digits = digits[last], digits[:last]
		}
	}
	return digits + string(code)
}
