package tabular

import "strings"

// booleanWords are pairs of false and true. The first is always taken for booleans, and the last
// only where a column is known to hold them.
var booleanWords = [...]string{
	"false", "true", "no", "yes", "n", "y", "f", "t", "off", "on",
	"falsch", "wahr", "faux", "vrai", "falso", "verdadero", "nein", "ja", "non", "oui", "0", "1",
}

// booleanIndex is the word's place in booleanWords, which is odd for true, or -1.
func booleanIndex(text string) int {
	for i, word := range &booleanWords {
		if len(word) == len(text) && word[0] == text[0]|0x20 && strings.EqualFold(word, text) {
			return i
		}
	}
	return -1
}

// booleanEvidence is what a column has shown of being booleans.
type booleanEvidence struct {
	tally
	// words has a bit for each of booleanWords that was seen.
	words     uint32
	respelled bool
}

func (b *booleanEvidence) add(line int, text string) {
	i := booleanIndex(text)
	b.count(i >= 0, line, text)
	if i >= 0 {
		b.words |= 1 << i
		b.respelled = b.respelled || text != "true" && text != "false"
	}
}

// unambiguous reports whether the words can only be booleans. NO alone may be Norway, and F a sex.
// N beside T and F is a third value.
func (b *booleanEvidence) unambiguous() bool {
	const digits, yes = 3 << (len(booleanWords) - 2), 1 << 3
	const falses = 0x55555555
	const yesOrNo, yOrN, tOrF = 3 << 2, 3 << 4, 3 << 6
	if b.words&tOrF != 0 && b.words&^(3|tOrF) != 0 || b.words&yOrN != 0 && b.words&^(3|yesOrNo|yOrN) != 0 {
		return false
	}
	return b.words&digits == 0 && (b.words&3 != 0 || b.words == yes || b.words&falses&(b.words>>1) != 0)
}
