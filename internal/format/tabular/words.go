package tabular

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/vintage-data/vintage/internal/naming"
)

// This file has the words by which people mark the rows that are not data. A word alone never
// leaves a row out: the row's place, shape or arithmetic must agree.

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(fold(words)) {
		set[strings.ReplaceAll(word, "_", " ")], set[strings.ReplaceAll(word, "_", "")] = true, true
	}
	return set
}

var (
	// totalWords can also be a name or a category.
	totalWords = wordSet(`total sum all overall totale totaal totalt summa suma soma somme som gesamt insgesamt zusammen ensemble
		razem ogółem celkem spolu összesen yhteensä kokku i_alt toplam ukupno skupaj jumlah tổng всего усього всього общо σύνολο σ ∑
		計 计 総数 总数 全体 계 전체 รวม कुल`)
	sureTotalWords = wordSet(`totals grand_total overall_total sum_total summe gesamtsumme gesamtergebnis gesamtbetrag endsumme totaux
		total_général total_general total_geral totales totali totale_complessivo eindtotaal totalsumma genel_toplam tổng_cộng
		итого итог общий_итог разом 合計 総計 総合計 合计 总计 總計 합계 총계 المجموع الإجمالي סה"כ`)
	subtotalWords = wordSet(`subtotal subtotals sub-total sub_total zwischensumme sous-total subtotale subtotaal delsumma ara_toplam
		подытог промежуточный_итог 小計 小计 소계`)
	// partWords can stand before or after the name of what is added up.
	partWords = wordSet(`total tot totale totaal totalt sum gesamt ergebnis razem celkem toplam сумма योग`)
	// measureWords are what is commonly added up. After a total's word, they show that the label is no name.
	measureWords = wordSet(`sales revenue revenues income earnings profit amount value price cost costs expenses expenditure spend spending
		budget balance due paid payable payments tax vat net gross assets liabilities equity quantity qty number orders items population
		staff employees regions countries areas ages products categories departments stores shops accounts year month all for the incl excl`)
	firmWords = wordSet(`sa s.a se ag plc inc ltd llc gmbh bv nv corp co group energies`)

	summaryWords = wordSet(`average averages avg mean median min minimum max maximum count durchschnitt mittelwert anzahl moyenne
		promedio media média gemiddelde среднее 平均 平均值 件数 평균`)
	noteWords = wordSet(`source sources data_source note notes footnote footnotes nb n.b remarks legend disclaimer copyright generated
		generated_on generated_at generated_by exported exported_on exported_by printed printed_on prepared_by updated last_updated
		end end_of_report end_of_file eof trailer rows records row_count quelle quellen hinweis anmerkung anmerkungen stand
		fuente fonte nota notas remarque bron källa kilde źródło источник примечание 注 注記 備考 出典 出所 資料 资料来源 来源 备注 출처`)

	unitWords = wordSet(`% ‰ $ € £ ¥ ° # unit units einheit unité unidad 単位 单位 ед. usd eur gbp jpy chf cny cad aud
		sek nok dkk inr rub keur teur kusd meur musd 000 '000 000s thousand thousands million millions mio mio. tsd.
		percent pct count pcs pieces stk stk. stück persons people mm cm m km μm nm in ft mi m2 m3 km2 ha l ml g mg μg
		kg t kt lb lbs oz tonnes tons s ms sec min h hr hrs hours d days weeks months yr years °c °f degc degf deg
		degrees c f k pa hpa kpa mpa bar mbar psi n kn j kj mj kcal w kw mw gw wh kwh mwh gwh v mv kv a ma hz khz mhz
		db rpm ppm ppb mol mmol mph kph knots kb mb gb yyyy-mm-dd dd/mm/yyyy mm/dd/yyyy dd.mm.yyyy hh:mm hh:mm:ss utc
		円 千円 万円 百万円 元 万元 人 個 个 件 台 歳 원 명 руб руб. шт шт. кг`)

	noteMark = regexp.MustCompile(`^([*†‡※©#]|[¹²³⁴]|\(?\[?[0-9a-z]{1,2}[)\]] |\(\d+ rows?( affected)?\)$|\d+ (rows?|records?)\b)`)
)

// fold is text as the sets of words have it: in lower case, and without the accents that capitals often lack.
func fold(text string) string {
	if naming.IsASCII(text) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text)))
}

// labelKind is what a cell's words say of its row.
type labelKind uint8

const (
	noLabel       labelKind = iota
	summaryLabel            // Average
	emptyLabel              // numbers, with nothing before them
	partLabel               // North total, which may also be a firm or a film
	totalLabel              // Total, which may also be a firm or a category
	sureLabel               // Grand total
	subtotalLabel           // Subtotal
)

func labelOf(text string) labelKind {
	if text == "" || len(text) > 100 || !mayBeLabel(text) {
		return noLabel
	}
	text = fold(text)
	words := labelWords(text)
	if len(words) == 0 {
		return noLabel
	}
	phrase, first, last := strings.Join(words, " "), words[0], words[len(words)-1]
	closedUp := strings.Join(words, "") // 合　計 is often spaced out.
	switch {
	case subtotalWords[phrase] || subtotalWords[closedUp] || subtotalWords[first] || subtotalWords[last]:
		return subtotalLabel
	case sureTotalWords[phrase] || sureTotalWords[closedUp] || totalWords[phrase] && strings.HasSuffix(text, ":"):
		return sureLabel
	case totalWords[phrase]:
		return totalLabel
	case summaryWords[phrase]:
		return summaryLabel
	case firmWords[strings.TrimSuffix(last, ".")]:
	case saysTotal(first) || saysTotal(last) || first == "all":
		return partLabel
	}
	return noLabel
}

func labelWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(":*=()[]【】,", r) })
}

// mayBeName tells whether a label only begins with a total's word, as Total Recall does. The rest of Total sales, or
// of a label that goes on with a heading, a unit or a year, says what is added up.
func mayBeName(label string, headings []string) bool {
	words, headed := labelWords(fold(label)), labelWords(strings.ReplaceAll(fold(strings.Join(headings, " ")), "_", " "))
	if len(words) < 2 || sureTotalWords[words[0]] || saysTotal(words[len(words)-1]) || strings.HasSuffix(label, ":") {
		return false
	}
	return slices.ContainsFunc(words[1:], func(word string) bool {
		isHeading := func(h string) bool { return strings.TrimSuffix(h, "s") == strings.TrimSuffix(word, "s") }
		isYear := len(word) >= 4 && isDigit(word[0])
		return !measureWords[strings.TrimSuffix(word, ".")] && !unitWords[word] && !isYear && !slices.ContainsFunc(headed, isHeading)
	})
}

// inSeries tells whether two labels are different members of one series: dates, codes such as A1 and A2, or successive letters.
func inSeries(a, b string) bool {
	if a == b || a == "" || b == "" {
		return false
	}
	if len(a) == 1 && len(b) == 1 {
		return isLetter(a[0]) && a[0]+1 == b[0]
	}
	const digits = "0123456789"
	stem := strings.TrimRight(a, digits)
	isCode := stem != a && stem != b && stem == strings.TrimRight(b, digits) && strings.ContainsFunc(stem, unicode.IsLetter)
	return isCode || kindOf(a) == dateCell && kindOf(b) == dateCell
}

// saysTotal tells whether a word at either end of a label may mean a total. It may have a footnote's number.
func saysTotal(word string) bool {
	word = strings.TrimRight(word, "0123456789.†‡")
	if first, size := utf8.DecodeRuneInString(word); unicode.Is(unicode.Han, first) && sureTotalWords[word[:min(len(word), 2*size)]] {
		return true // No space follows it, as in 合計金額.
	}
	return partWords[word] || sureTotalWords[word] || totalWords[word] && !naming.IsASCII(word) ||
		strings.HasSuffix(word, "計") || strings.HasSuffix(word, "计")
}

// labelStarts has the first word of each label in ASCII, by its length and its first letter.
var labelStarts = func() (starts [32][26][]string) {
	for _, set := range []map[string]bool{totalWords, sureTotalWords, subtotalWords, partWords, summaryWords} {
		for phrase := range set {
			if word, _ := cutLetters(phrase); word != "" {
				like := &starts[len(word)][word[0]-'a']
				*like = append(*like, word)
			}
		}
	}
	return starts
}()

// mayBeLabel rules out most text in ASCII without allocating, since every cell of a large table may be asked about.
func mayBeLabel(text string) bool {
	if isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return false
	}
	if !naming.IsASCII(text) {
		return true
	}
	start, end := 0, len(text)
	for start < end && !isLetter(text[start]) {
		start++
	}
	for start < end && !isLetter(text[end-1]) {
		end--
	}
	afterFirst, atLast := start, end
	for afterFirst < end && isLetter(text[afterFirst]) {
		afterFirst++
	}
	for atLast > afterFirst && isLetter(text[atLast-1]) {
		atLast--
	}
	return startsLabel(text[start:afterFirst]) || startsLabel(text[atLast:end])
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// startsLabel takes a word of ASCII letters.
func startsLabel(word string) bool {
	if word == "" || len(word) >= len(labelStarts) {
		return false
	}
	last := len(word) - 1
	for _, start := range labelStarts[len(word)][(word[0]|0x20)-'a'] {
		if start[last] == word[last]|0x20 && strings.EqualFold(start, word) {
			return true
		}
	}
	return false
}

// namesNote tells whether text begins as "Source: the census" or "(3 rows)" do.
func namesNote(text string) bool {
	text = fold(text[:min(len(text), 100)])
	word, _, hasColon := strings.Cut(text, ":")
	word = strings.TrimRight(word, "0123456789 ")
	return hasColon && (noteWords[word] || labelOf(word) >= partLabel) || strings.HasPrefix(text, "(") && strings.Contains(text, " row")
}

// marksNote tells whether text begins as a note may, though a value may too.
func marksNote(text string) bool {
	words := strings.Fields(fold(text[:min(len(text), 100)]))
	for n := 1; n <= min(len(words), 3); n++ {
		if noteWords[strings.Trim(strings.Join(words[:n], " "), "-.:()")] {
			return true
		}
	}
	return namesNote(text) || noteMark.MatchString(text)
}

// marksExtra tells whether text could make its row pass for a total or a note.
func marksExtra(text string) bool {
	return labelOf(text) >= partLabel || strings.ContainsAny(text, ":：") && namesNote(text)
}

// saysNoValue tells whether text is a marker such as n/a, and not also a unit or the name of an axis.
func saysNoValue(text string) bool {
	return len(text) < 40 && !strings.ContainsFunc(text, unicode.IsDigit) && isUsualMarker(text) && !isUnit(text) && fold(text) != "x"
}

// isUnit tells whether text is a unit such as kg, (EUR), in % or m/s.
func isUnit(text string) bool {
	parts := strings.FieldsFunc(fold(text), func(r rune) bool { return strings.ContainsRune("()[]/^ ", r) })
	if len(parts) > 1 && isUsualMarker(text) {
		return false // N/A is not newtons per ampere.
	}
	known := func(part string) bool { return unitWords[part] || part == "per" }
	return unitWords[fold(text)] || len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !known(part) })
}

func inBrackets(text string) bool {
	text = fold(text)
	return strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") || strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]")
}
