package console

import (
	"regexp"
	"strconv"
	"strings"
)

// controls are the labels of the inputs that the library's messages call by a field's name or a flag.
var controls = map[string]string{
	"as": "Name in this space", "blank_rows": "Blank rows", "century_start": "Century start", "date_order": "Date order",
	"decimal_mark": "Decimal mark", "delimiter": "Delimiter", "encoding": "Encoding", "footer_rows": "Footer rows",
	"forget": "Forget remembered options", "format": "Format", "fresh_within": "Stale after", "header_row": "Header row",
	"header_rows": "Header rows", "key": "Key", "max_rows": "Most rows", "nulls": "Texts that mean no value",
	"retention": "Keep old versions for", "sheet": "Sheet", "trim": "Trim the spaces around text", "types": "Types",
	"cache": "Reuse a read for", "writers": "Groups that may write", "min": "Least value", "max": "Greatest value",
	"expr": "Expression", "sql": "SQL", "reads": "Only reads", "conflicts": "Rows that the table has already", "units": "Units",
}

// phrases are replaced wherever they stand outside quotes. A longer one comes before any that it starts with.
var phrases = strings.NewReplacer(
	"dmy or ymd", "“Day, month, year” or “Year, month, day”", "dmy or mdy", "“Day, month, year” or “Month, day, year”",
	"another with as", "another in “Name in this space”", "another name with as", "another “Name in this space”",
	"with all versions if", "ticking “With private rows in older versions” if",
	"set “Forget", "tick “Forget", "set “Trim", "tick “Trim", "* left out", "Expose all left out", "which * had", "which Expose all had",
)

const (
	quotedText = `"(?:[^"\\]|\\.)*"`
	shellValue = `(?:'[^']*'|\\'|[^\s'()])+`
)

var (
	// mention matches quoted text, which is a user's and stays, or else a word with any verb before it and flags after it.
	mention = regexp.MustCompile(quotedText + `|\b(set |raise |remembered )?(nulls and types|\w+)(?: \((--` + shellValue +
		`(?: ` + shellValue + `)*)\))?`)
	flagValue  = regexp.MustCompile(`--(?:type|null|sheet) (` + shellValue + `)`)
	quotedOrNo = regexp.MustCompile(quotedText + `|[^"]+`)
	// faultPath matches the field that starts a fault. A bare word is more often a table's name, so few count.
	faultPath = regexp.MustCompile(`(?m)(^|: |; )([a-z_]+\[\d+\](?:\.[a-z_]+|\[\d+\])*|sql|query): `)
	// tickedList matches an item of a list that a form has as boxes, where its position means nothing.
	tickedList = regexp.MustCompile(`^(reads|spaces|administers|groups)\[\d+\]$`)
	pathPart   = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)
)

// inPageWords rewrites a message of the library's so that it names a page's controls, and no flag or field's path.
func inPageWords(message string) string {
	message = mention.ReplaceAllStringFunc(message, func(text string) string {
		match := mention.FindStringSubmatch(text)
		verb, field, flags := match[1], match[2], match[3]
		label, known := controls[field]
		switch {
		case verb == "" && flags == "":
			return text
		case field == "nulls and types":
			field = "“" + controls["nulls"] + "” and “" + controls["types"] + "”"
		case known:
			field = "“" + label + "”"
		}
		return verb + field + flagValues(flags)
	})
	return quotedOrNo.ReplaceAllStringFunc(message, func(text string) string {
		if strings.HasPrefix(text, `"`) {
			return text
		}
		return phrases.Replace(faultPath.ReplaceAllStringFunc(text, func(start string) string {
			match := faultPath.FindStringSubmatch(start)
			return match[1] + fieldLabel(match[2]) + ": "
		}))
	})
}

// flagValues gives in brackets what some flags would have someone type.
func flagValues(flags string) string {
	var values []string
	for _, match := range flagValue.FindAllStringSubmatch(flags, -1) {
		values = append(values, strings.NewReplacer(`'\''`, "'", "'", "").Replace(match[1]))
	}
	if values == nil {
		return ""
	}
	return " (" + strings.Join(values, "; ") + ")"
}

// fieldLabel writes a field's path, such as columns[2].max_rows, for a person.
func fieldLabel(path string) string {
	parts := pathPart.FindAllString(tickedList.ReplaceAllString(path, "$1"), -1)
	for i, part := range parts {
		item, isItem := strings.CutPrefix(strings.TrimSuffix(part, "]"), "[")
		if n, err := strconv.Atoi(item); isItem && err == nil {
			parts[i] = strconv.Itoa(n + 1)
		} else if isItem {
			parts[i] = item
		} else if label, known := controls[part]; known {
			parts[i] = label
		} else if strings.Contains(part, " ") { // It quotes a name, as in "column unit_price".
			parts[i] = capital(part)
		} else {
			parts[i] = capital(strings.ReplaceAll(part, "_", " "))
		}
	}
	return strings.Join(parts, " › ")
}
