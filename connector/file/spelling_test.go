package file_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/duckdb"
)

var generatedFiles = flag.Int("files", 120, "how many generated files to load both ways")

// fileMaker writes small files in the ways that programs and people do.
type fileMaker struct{ *rand.Rand }

func (m fileMaker) oneOf(texts ...string) string { return texts[m.IntN(len(texts))] }

// seldom is the usual text, but for one time in so many.
func (m fileMaker) seldom(times int, usual string, others ...string) string {
	if m.IntN(times) > 0 {
		return usual
	}
	return m.oneOf(others...)
}

func (m fileMaker) digits(count int) (text string) {
	for range count {
		text += m.oneOf("0", "9", strconv.Itoa(m.IntN(10)))
	}
	return text
}

func (m fileMaker) numbers(mark, thousands string) func() string {
	whole, scale := m.IntN(1+m.IntN(24)), m.IntN(1+m.IntN(14))
	separator, exponent := m.seldom(3, "", thousands, thousands, thousands, " ", "'"), m.seldom(8, "", "E+12", "e-7", "E-300")
	return func() string {
		text := m.seldom(6, strconv.Itoa(1+m.IntN(9))+m.digits(m.IntN(whole+1)), "0")
		for at := len(text) - 3; at > 0; at -= 3 {
			text = text[:at] + separator + text[at:]
		}
		if scale > 0 {
			text += m.seldom(8, mark+m.digits(scale), "", mark+m.digits(1))
		}
		odd := []string{"(" + text + ")", "+" + text, text + "-", text + " €", mark + "5", "1" + thousands + "23" + thousands + "456"}
		return m.seldom(80, m.oneOf("", "", "-")+text+exponent, odd...)
	}
}

func (m fileMaker) dates(layout string) func() string {
	clocks := []string{
		m.seldom(2, "", " 15:04", " 15:04:05", " 3:04"),
		m.seldom(4, "", " 15:04", "T15:04:05", " 3:04 PM", " 15:04:05.000", " 15:04Z"),
	}
	return func() string {
		at := time.Unix(m.Int64N(315537897600)-62135596800, 0).UTC()
		return at.Format(m.seldom(80, layout, time.DateOnly, "2/1/2006", "2 Jan 2006", "02.01.06") + m.seldom(4, clocks[0], clocks[1]))
	}
}

func (m fileMaker) column(mark, thousands, layout string) func() string {
	switch m.IntN(6) {
	case 0:
		words := strings.Fields(m.oneOf("true false", "TRUE FALSE", "Yes no", "WAHR FALSCH", "t F true", "oui Non", "1 0 true"))
		return func() string { return m.oneOf(words...) }
	case 1:
		return func() string {
			return m.oneOf("plain", "two words", "é東", "\uFEFFa", " a ", "NULL", "#b", `a\`, `a"b`, "x,;|\t", "a\nb", "a\r\nb", "a\rb")
		}
	case 2, 3:
		return m.dates(layout)
	}
	return m.numbers(mark, thousands)
}

func (m fileMaker) file() (string, warehouse.FileOptions) {
	delimiter, end, quoteAll := m.oneOf(",", ";", ";", "\t", "|"), m.oneOf("\n", "\r\n"), m.IntN(8) == 0
	marks := m.oneOf(".,", ",.")
	layout := m.oneOf("02.01.2006", "2.1.2006", "02/01/2006", "1/2/2006", "01-02-2006",
		"02-01-2006", "2006-01-02", "2006/1/2", "2006.01.02")
	opts := warehouse.FileOptions{DecimalMark: m.seldom(3, "", marks[:1]), Types: map[string]warehouse.Type{}}
	names, columns := make([]string, 1+m.IntN(4)), []func() string{}
	for i := range names {
		names[i], columns = "amount_"+string(rune('a'+i)), append(columns, m.column(marks[:1], marks[1:], layout))
	}
	if m.IntN(4) == 0 {
		types := []warehouse.Type{{Kind: warehouse.Float}, {Kind: warehouse.Decimal, Scale: m.IntN(20)}, {Kind: warehouse.Integer},
			{Kind: warehouse.Date}, {Kind: warehouse.Timestamp}, {Kind: warehouse.Boolean}}
		opts.Types[names[0]] = types[m.IntN(len(types))]
	}
	blank := strings.Repeat(delimiter, len(names)-1) + end
	text := m.oneOf("", "\uFEFF") + m.seldom(4, "", "A títle"+end+end, "sep="+delimiter+end) + strings.Join(names, delimiter) + end
	for range 2 + m.IntN(12) {
		cells := make([]string, len(columns))
		for i, next := range columns {
			cells[i] = m.seldom(15, next(), "")
			if quoteAll && cells[i] != "" || strings.ContainsAny(cells[i], delimiter+"\"\r\n") {
				cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
			}
		}
		text += strings.Join(cells, delimiter) + m.seldom(100, end, "\n", "\r", end+blank)
	}
	return m.seldom(2, text, strings.TrimSuffix(text, end), text+blank, text+end+"Source: the till"+end), opts
}

func TestTheEngineReadsGeneratedFilesAsGoDoes(t *testing.T) {
	wh, err := duckdb.Open(t.Context(), duckdb.Config{})
	require.NoError(t, err)
	defer wh.Close()
	maker, seen := fileMaker{rand.New(rand.NewPCG(2, 8))}, map[string]int{}
	for range *generatedFiles {
		content, opts := maker.file()
		about := fmt.Sprintf("%q with %+v", content, opts)
		table, err := readTable(t, content, opts)
		if err != nil {
			require.True(t, fault.Refused(err), about)
			continue
		}
		described, offered := (&watchedRows{Reader: table.Rows(), anySize: true}).CSV(0)
		if !offered {
			continue
		}
		// This also fails for a file that Go would refuse and the engine would take.
		require.True(t, loadAndCompare(t, wh, table, true, about), "the engine refused %s", about)
		for _, s := range described.Spellings {
			for kind, has := range map[string]bool{
				"comma": s.DecimalComma, "thousands": s.Grouped, "words": s.Words != nil,
				"layout": len(s.Layouts) == 1, "layouts": len(s.Layouts) > 1,
			} {
				if has {
					seen[kind]++
				}
			}
		}
	}
	require.Len(t, seen, 5, seen)
	t.Log(seen)
}
