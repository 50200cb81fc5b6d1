package naming

import "strings"

// SplitRelease splits DATASET@LABEL at its last @, since a dataset's name, as written, may have one too.
func SplitRelease(text string) (dataset, which string) {
	at := strings.LastIndexByte(text, '@')
	if at < 0 {
		return text, ""
	}
	return text[:at], text[at+1:]
}
