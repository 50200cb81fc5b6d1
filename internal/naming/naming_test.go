package naming

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/fault"
)

func TestName(t *testing.T) {
	for text, want := range map[string]string{
		"Stop Amenities": "stop_amenities", "2024 sales": "_2024_sales", "select": "select", `a"; --`: "a_____", "_x": "_x", "": "",
		"Größe": "größe", "Gro\u0308ße": "größe", "単価（円）": "単価_円_", "Цена, руб.": "цена__руб_", "ΚΟΣΤΟΣ": "κοστος", "İl": "il",
		"ｶﾅ": "カナ", "２０２４年": "_2024年", "m²": "m2", "٣": "_٣", "कीमत": "कीमत", "🙂": "_",
	} {
		require.Equal(t, want, Name(text), text)
		require.Equal(t, want, Name(want), "the rule changes no name that it made")
	}
}

func TestFormat1Name(t *testing.T) {
	for text, want := range map[string]string{"Größe": "gr__e", "数量": "__", "İl": "il", "2 Años": "_2_a_os", "Stop 1": "stop_1"} {
		require.Equal(t, want, Format1Name(text), text)
	}
}

func TestDeclared(t *testing.T) {
	for _, text := range []string{"", "  ", "a\x00", "\xff", strings.Repeat("x", MaxLength+1), strings.Repeat("売", MaxLength+1)} {
		_, err := Declared("name", text)
		require.ErrorIs(t, err, fault.ErrInvalid, "%q", text)
	}
	_, err := Declared("name", strings.Repeat("売", MaxLength))
	require.NoError(t, err, "the limit counts characters")
}

func TestFitKeepsLongNamesApart(t *testing.T) {
	long := strings.Repeat("売", MaxLength-1)
	a, b := FileName(long+"上", ".csv"), FileName(long+"下", ".csv")
	require.NotEqual(t, a, b)
	require.LessOrEqual(t, len(a), 255)
	require.Regexp(t, `^売{80}_[0-9a-f]{8}\.csv$`, a)
	require.Equal(t, "売上", Fit("売上", 18, 3))
	require.Regexp(t, `^売_[0-9a-f]{8}$`, Fit("売上高", 18, 3))
}

func itself(n Named) Named { return n }

func TestFind(t *testing.T) {
	items := []Named{
		{"growth__", "Growth %"}, {"growth___2", "Growth $"}, {"__", "単価"}, {"___2", "数量"}, {"gr__e", "Größe"},
		{"name", ""}, {"name_2", "Name"}, {"amount", ""}, {"net", "Amount"}, {"fn", "First Name"}, {"unit_price", ""},
		{"x", "X"}, {"x_2", "X"}, {"a_o", "Año fiscal"}, {"数", ""},
	}
	for text, want := range map[string]string{
		"growth___2": "growth___2", "Growth $": "growth___2", "GROWTH %": "growth__", "Growth €": "",
		"数量": "___2", "単価": "__", "在庫": "", "__": "__", "größe": "gr__e", "Grüße": "", "量": "",
		"name": "name", "Name": "name_2", "NAME": "name", "Amount": "amount", "First Name": "fn", "first_name": "fn",
		"Unit Price": "unit_price", "X": "x x_2", "año": "a_o", "": "",
	} {
		var names []string
		for _, at := range Find(items, itself, text) {
			names = append(names, items[at].Name)
		}
		require.Equal(t, want, strings.Join(names, " "), text)
	}
}

func TestADeclarationDoesNotReplaceWhatOnlyHasItsTextForALabel(t *testing.T) {
	items := []Named{{"by_month", "Sales"}, {"__", "Total"}}
	require.Empty(t, FindDeclared(items, itself, Named{Name: "Sales"}))
	require.Equal(t, "__", Kept(items, itself, Named{"合計", "Total"}))
	require.Equal(t, "数量", Kept(items, itself, Named{"数量", "Quantity"}))
}

func assign(previous []Named, headings ...string) (assigned []Named, names string) {
	named := make([]Named, len(headings))
	for i, heading := range headings {
		named[i].Name = heading
	}
	assigned = Assign(named, previous)
	for _, n := range assigned {
		names += " " + n.Name
	}
	return assigned, names[1:]
}

func TestAssign(t *testing.T) {
	growth, _ := assign(nil, "Growth %", "Growth $", "Order ID")
	cased, _ := assign(nil, "Name", "name")
	format1 := []Named{{"__", "単価"}, {"___2", "数量"}}
	for _, c := range []struct {
		previous []Named
		headings []string
		want     string
	}{
		{nil, []string{"A", "a", "a_2", "", "a"}, "a a_3 a_2 column_4 a_4"},
		{growth, []string{"order-id", "Growth $", "Growth %"}, "order_id growth___2 growth__"},
		{growth, []string{"Growth €"}, "growth___3"},
		{growth, []string{"growth___2", "growth__"}, "growth___2 growth__"},
		{cased, []string{"name"}, "name_2"},
		{cased, []string{"name", "name_2"}, "name name_2"},
		{format1, []string{"在庫", "数量", "単価"}, "在庫 ___2 __"},
	} {
		_, names := assign(c.previous, c.headings...)
		require.Equal(t, c.want, names, c.headings)
	}
	again, _ := assign(format1, "__", "___2")
	require.Equal(t, format1, again, "a download that is imported again keeps the labels")
}
