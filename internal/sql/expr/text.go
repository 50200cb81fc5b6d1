package expr

import (
	"fmt"
	"strings"
	"unicode"
)

// maxPlace is beyond the end of any text, and within what each engine takes for a position.
const maxPlace = 1 << 30

// Case is changed a character at a time, as DuckDB does it. ClickHouse would look at a letter's
// neighbours, and turn some letters into several.
var lower = template{"lower($1)", "lowerUTF8(replaceAll(replaceAll($1, 'İ', 'i'), 'Σ', 'σ'))"}

// upper makes one exception, which readers of German expect: ß becomes SS.
func upper() template {
	const subscripted = "ᾀᾁᾂᾃᾄᾅᾆᾇᾐᾑᾒᾓᾔᾕᾖᾗᾠᾡᾢᾣᾤᾥᾦᾧᾳῃῳ"
	each := fmt.Sprintf("if(c = 'ß' OR lengthUTF8(upperUTF8(c)) = 1, upperUTF8(c), translateUTF8(c, '%s', '%s'))",
		subscripted, strings.Map(unicode.ToUpper, subscripted))
	byCharacter := "arrayStringConcat(arrayMap(c -> " + each + ", ngrams(ifNull($1, ''), 1)))"
	return template{
		"upper(replace($1, 'ß', 'SS'))",
		"if(lengthUTF8(upperUTF8($1)) != lengthUTF8($1), " + byCharacter + ", upperUTF8($1))",
	}
}

// checkConcat is || and the functions concat and concat_ws, which skip NULL.
func checkConcat(n *node) error {
	n.typ, n.sql = stringType, template{"($1 || $2)", "concat($1, $2)"}
	for i, arg := range n.args {
		n.args[i] = &node{at: arg.at, op: "CAST", args: []*node{arg}, typ: stringType}
		if err := checkCast(n.args[i]); err != nil {
			return err
		}
	}
	switch n.op {
	case "concat":
		n.sql = template{"concat($*)", "arrayStringConcat([$*])"}
	case "concat_ws":
		if _, err := wantConstant(n, 0, stringType, "a separator"); err != nil {
			return err
		}
		n.args = []*node{n.args[0], {at: n.at, op: "list", args: n.args[1:], typ: stringType, sql: both("$*")}}
		n.sql = template{"concat_ws($1, $2)", "arrayStringConcat([$2], $1)"}
	}
	return nil
}

// checkEnd is left and right. A negative count is how many characters to leave out.
func checkEnd(n *node) error {
	if err := signature(n, stringType, stringType, integerType); err != nil {
		return err
	}
	n.sql = template{n.op + "($1, $2)", n.op + "UTF8($1, $2)"}.of(arg1, clamp(n.args[1], arg2, maxPlace))
	return nil
}

func checkSubstring(n *node) error {
	if err := signature(n, stringType, stringType, integerType, integerType); err != nil {
		return err
	}
	start := both("CASE WHEN $1 = 0 THEN 1 ELSE $2 END").of(arg2, clamp(n.args[1], arg2, maxPlace))
	n.sql = template{"substring($1, $2)", "substringUTF8($1, $2)"}.of(arg1, start)
	if len(n.args) == 3 {
		count := both("CASE WHEN $1 < 0 THEN 0 ELSE $2 END").of(kept(n.args[2], arg3), clamp(n.args[2], arg3, maxPlace))
		n.sql = template{"left($1, $2)", "leftUTF8($1, $2)"}.of(n.sql, count)
	}
	return nil
}

func checkSplit(n *node) error {
	separator, err := wantConstant(n, 1, stringType, "a separator")
	if err != nil {
		return err
	}
	if separator.String() == "" {
		return errorAt(n.args[1].at, "the separator cannot be empty")
	}
	if err := signature(n, stringType, stringType, stringType, integerType); err != nil {
		return err
	}
	n.sql = template{
		"split_part($1, $2, $3)",
		"if(isNull($1), NULL, splitByString($2, ifNull($1, ''))[if($3 = 0, " + fmt.Sprint(maxPlace) + ", $3)])",
	}.of(arg1, arg2, clamp(n.args[2], arg3, maxPlace))
	return nil
}

func checkPad(n *node) error {
	length, err := wantConstant(n, 1, integerType, "a length")
	if err != nil {
		return err
	}
	padding, err := wantConstant(n, 2, stringType, "the text to fill with")
	if err != nil {
		return err
	}
	if length.Int() < 0 || length.Int() > 1000 || padding.String() == "" {
		return errorAt(n.at, "%s takes a length from 0 to 1000, and a fill that is not empty", n.op)
	}
	side := map[string]string{"lpad": "left", "rpad": "right"}[n.op]
	n.typ, n.sql = stringType, template{n.op + "($1, %d, $3)", side + "PadUTF8($1, %d, $3)"}.with(length.Int())
	return want(n, 0, stringType)
}
