package clickhouse

import (
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// conform wraps s so that it yields exactly the columns of its schema, or fails. ClickHouse's own
// casts wrap or ignore what does not fit.
func conform(s warehouse.Statement) string {
	columns, aliases := make([]string, len(s.Schema)), make([]string, len(s.Schema))
	for i, c := range s.Schema {
		aliases[i] = "c" + strconv.Itoa(i)
		source := "q." + aliases[i]
		if c.Type.Kind == warehouse.Bytes {
			source = "concat(" + source + ", '')" // A cast would cut a FixedString's final zeros.
		}
		value := "CAST(" + source + " AS " + dialect.TypeName(c.Type) + ")"
		// Times are always checked, since the client library would wrap them.
		timed := c.Type.Kind == warehouse.Date || c.Type.Kind == warehouse.Timestamp
		if bad, shown := misfit(source, value, c.Type); bad != "" && (timed || !s.Exact) {
			// The message of throwIf is a constant. That of a failed cast shows the value.
			value = fmt.Sprintf("if(toUInt8(if(ifNull(%s, 0), concat('misfit %d ', ifNull(%s, ''), ';'), '0')) = 0, %s, NULL)", bad, i, shown, value)
		}
		columns[i] = value + " AS v" + strconv.Itoa(i)
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (SELECT * FROM (\n" + s.SQL + "\n)) AS q(" + strings.Join(aliases, ", ") + ")"
}

// misfit writes the test for a source value that t cannot hold, and how to show such a value.
func misfit(source, cast string, t warehouse.Type) (bad, shown string) {
	outside := func(sql string, first, last int64) string {
		return fmt.Sprintf("%[1]s < %[2]d OR %[1]s > %[3]d", sql, first, last)
	}
	shown = "toString(" + source + ")"
	switch t.Kind {
	case warehouse.Integer:
		return outside(source, math.MinInt64, math.MaxInt64), shown
	case warehouse.Decimal:
		zeros := strings.Repeat("0", warehouse.MaxDigits-t.Scale)
		return fmt.Sprintf("abs(toDecimal256(%s, %d)) >= toDecimal256('1%s', %[2]d)", source, t.Scale, zeros), shown
	case warehouse.String:
		return "NOT isValidUTF8(" + cast + ")", "hex(substring(" + cast + ", 1, 60))"
	case warehouse.Date:
		const day = 24 * 60 * 60
		return outside("toInt32("+cast+")", dates.First.Unix()/day, dates.Last.Unix()/day), "toString(toInt32(" + cast + "))"
	case warehouse.Timestamp:
		micros := "toUnixTimestamp64Micro(" + cast + ")"
		return outside(micros, timestamps.First.UnixMicro(), timestamps.Last.UnixMicro()), "toString(" + micros + ")"
	}
	return "", ""
}

var misfitMessage = regexp.MustCompile(`'misfit (\d+) ([^;']*);'`)

// explainMisfit rewords the failures that conform and exactly arrange, and returns any other as it is.
func explainMisfit(err error, schema warehouse.Schema) error {
	m := misfitMessage.FindStringSubmatch(err.Error())
	if m == nil {
		return explainOverflow(err)
	}
	i, _ := strconv.Atoi(m[1])
	if i >= len(schema) {
		return err
	}
	c, shown := schema[i], m[2]
	outside := func(value string, r warehouse.Range) error {
		return fault.Invalid("", "column %s: %s is outside what this warehouse can hold, which is %s to %s",
			c.Name, value, r.First.Format(time.DateOnly), r.Last.Format(time.DateOnly))
	}
	switch n, _ := strconv.ParseInt(shown, 10, 64); c.Type.Kind {
	case warehouse.String:
		start, _ := hex.DecodeString(shown)
		return fault.Invalid("", "column %s: the text that starts %q is not valid UTF-8; for bytes, cast it to BLOB", c.Name, start)
	case warehouse.Date:
		return outside(time.Unix(0, 0).UTC().AddDate(0, 0, int(n)).Format(time.DateOnly), dates)
	case warehouse.Timestamp:
		return outside(time.UnixMicro(n).UTC().Format(time.RFC3339Nano), timestamps)
	}
	return fault.Invalid("", "column %s: %s does not fit the type %s", c.Name, shown, c.Type)
}
