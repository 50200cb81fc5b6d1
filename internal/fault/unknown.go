package fault

import "fmt"

// UnknownName is the cause when a query names a table or a column that is not there.
type UnknownName struct {
	Name string
	// Line and Column count from 1, and Length is that of the name as it is written, all in characters.
	// They are zero if the name was not found in the text.
	Line, Column, Length int
	// Nearest is the name that was probably meant. It is empty if none is near, and is Name if that is
	// a column of another table.
	Nearest string
}

// Error is what follows the name in a message.
func (u *UnknownName) Error() (text string) {
	if u.Line > 0 {
		text = fmt.Sprintf(" (line %d, column %d)", u.Line, u.Column)
	}
	if u.Nearest != "" {
		text += ": the nearest is " + u.Nearest
	}
	return text
}
