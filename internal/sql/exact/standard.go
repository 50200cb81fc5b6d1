package exact

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	number "github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/sql/sqltext"
	"github.com/vintage-data/vintage/warehouse"
)

var (
	fractionOfSecond = regexp.MustCompile(`:\d\d\.\d`)

	// ClickHouse's usual way to these loses every digit when the values are large and close together.
	stableForms = map[string]string{
		"stddevpop": "stddevPopStable", "stddev_pop": "stddevPopStable", "stddevsamp": "stddevSampStable", "stddev_samp": "stddevSampStable",
		"varpop": "varPopStable", "var_pop": "varPopStable", "varsamp": "varSampStable", "var_samp": "varSampStable",
		"covarpop": "covarPopStable", "covar_pop": "covarPopStable", "covarsamp": "covarSampStable", "covar_samp": "covarSampStable",
		"corr": "corrStable",
	}
)

// standardize makes the changes that need no types, and can change a type.
func standardize(root *node) {
	root.walk(func(n *node) {
		if n.kind != function || len(n.parts) == 0 {
			return
		}
		base, combinators := splitCombinators(n)
		first, _ := n.parts[0].quotedText()
		target, _ := at(n.parts, 1).quotedText()
		switch {
		case base == "divide" || base == "divideornull" || base == "avgweighted":
			mayBeZero := base == "divide" && n.mayDivideByZero()
			if toFloats(n.parts[:min(2, len(n.parts))]); mayBeZero {
				n.parts[1] = callOf("nullIf", n.parts[1], leaf("0"))
			}
		case slices.Contains(wholeDivisions, base) && n.mayDivideByZero():
			n.parts[1] = callOf("nullIf", n.parts[1], leaf("0"))
		case stableForms[base] != "":
			n.text = stableForms[base] + combinators
			toFloats(n.parts[:len(n.parts)-min(1, strings.Count(combinators, "If"))])
			*n = *callOf("nullIf", new(*n), leaf("inf")) // That is what these give for too few rows.
		case n.window != nil:
			standardWindow(n)
		case base == "multiply":
			foldLiterals(n)
		case base == "plus" || base == "minus" || base == "adddate" || base == "subdate":
			orderInterval(n)
			foldLiterals(n)
		case base == "cast" && (strings.EqualFold(target, "timestamp") || strings.EqualFold(target, "datetime")):
			n.parts[1] = leaf("'DateTime64(6)'")
		case base == "todatetime" && fractionOfSecond.MatchString(first):
			n.text, n.parts = "toDateTime64", slices.Insert(n.parts, 1, leaf("6"))
		case slices.Contains(arrayTotals, base) && len(n.parts) > 1:
			n.parts = []*node{callOf("arrayMap", n.parts...)}
		}
	})
}

var wholeDivisions = strings.Fields("modulo mod positivemodulo intdiv")

func (n *node) mayDivideByZero() bool {
	return len(n.parts) == 2 && (!n.parts[1].isNumber() || strings.Trim(n.parts[1].String(), "-0.") == "")
}

func toFloats(values []*node) {
	for _, value := range values {
		*value = *callOf("toFloat64", new(*value))
	}
}

// foldLiterals computes 0.06 + 0.01 as 0.07, which floats do not.
func foldLiterals(n *node) {
	if len(n.parts) != 2 || strings.HasSuffix(n.name(), "date") || !n.parts[0].bare().isNumber() || !n.parts[1].bare().isNumber() {
		return
	}
	left, right := n.parts[0].bare().String(), n.parts[1].bare().String()
	a, errA := number.NewFromString(strings.TrimSuffix(left, "."))
	b, errB := number.NewFromString(strings.TrimSuffix(right, "."))
	if errA != nil || errB != nil || !strings.Contains(left+right, ".") || strings.Contains(n.String(), " AS ") {
		return
	}
	operations := map[string]func(number.Decimal) number.Decimal{"plus": a.Add, "minus": a.Sub, "multiply": a.Mul}
	if result := operations[n.name()](b); result.Abs().LessThan(number.New(1, 300)) {
		*n = *leaf(strconv.FormatFloat(result.InexactFloat64(), 'f', -1, 64))
		if result.IsInteger() {
			n.text += "."
		}
	}
}

var writtenNumber = regexp.MustCompile(`^\d+(\.\d+)?$`)

// KeepDigits makes a decimal of each number that is written with more digits than ClickHouse would read.
func KeepDigits(sql string) (string, error) {
	tokens, err := sqltext.ClickHouse().Split(sql)
	var kept strings.Builder
	for i := 0; i < len(tokens); i++ {
		written := tokens[i].Text
		for i+1 < len(tokens) && continuesNumber(tokens[i]) && continuesNumber(tokens[i+1]) {
			i++
			written += tokens[i].Text
		}
		whole, fraction, _ := strings.Cut(written, ".")
		negative := strings.HasSuffix(strings.TrimSpace(kept.String()), "-")
		if writtenNumber.MatchString(written) && len(whole+fraction) <= warehouse.MaxDigits && losesDigits(written, negative) {
			written = "CAST('" + written + "' AS Decimal(38, " + strconv.Itoa(len(fraction)) + "))"
		}
		kept.WriteString(written)
	}
	return kept.String(), err
}

func continuesNumber(t sqltext.Token) bool { return t.Kind == sqltext.Word || t.Text == "." }

func losesDigits(written string, negative bool) bool {
	if whole, ok := new(big.Int).SetString(written, 10); ok {
		return !whole.IsUint64() || negative && whole.Uint64() > 1<<63
	}
	value := number.RequireFromString(written)
	return !number.NewFromFloat(value.InexactFloat64()).Equal(value)
}
