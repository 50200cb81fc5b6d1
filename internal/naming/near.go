package naming

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Near returns the names that text could be a mistake for, the nearest first. Such a name differs in a few
// letters, or one of the two is part of the other.
func Near(names []string, text string) (near []string) {
	typed, distances := Name(text), map[string]int{}
	length := utf8.RuneCountInString(typed)
	for _, name := range names {
		if _, seen := distances[name]; seen {
			continue
		}
		distance, shorter := levenshtein.ComputeDistance(typed, name), min(length, utf8.RuneCountInString(name))
		distances[name] = distance
		partOf := shorter >= 3 && (strings.Contains(name, typed) || strings.Contains(typed, name))
		if partOf || distance < length && distance <= max(2, length/2) {
			near = append(near, name)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return distances[a] - distances[b] })
	return near
}
