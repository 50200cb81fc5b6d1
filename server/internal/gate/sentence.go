package gate

import (
	"net/http"
	"regexp"
	"strings"
)

// opening matches a first word that cannot be a name. Nothing in a message marks a name, so the words are listed.
var opening = regexp.MustCompile(`^(?:(?:an|the|this|that|these|those|there|it|its|they|their|you|your|no|not|none|nothing|only|each|every|` +
	`some|someone|something|one|all|both|another|more|too|at|in|on|to|for|with|without|if|when|since|cannot|could|must|` +
	`choose|give|ask|saving|promoting) |an? [a-z]|(?:line|row|version|revision|release) \d)`)

// aboutName matches where such a word is a name after all, as in "a is built from b".
var aboutName = regexp.MustCompile(`^(?:an?|all|more|no) (?:is|was|has|uses|reads|would|cannot|and|now) `)

// Sentence writes a message of the library's for a page. It gets a capital, unless it may start with a name.
func Sentence(message string) string {
	if strings.HasPrefix(message, "cursor: is not a cursor") {
		return "This address names a page that the list does not have. Start again from its first page."
	}
	if !opening.MatchString(message) || aboutName.MatchString(message) {
		return message
	}
	return strings.ToUpper(message[:1]) + message[1:]
}

// Title is the heading of an error's page.
func Title(status int) string {
	if status == http.StatusUnprocessableEntity {
		return "That did not work"
	}
	return http.StatusText(status)
}
