package fault

import "errors"

// ErrDamaged is the cause when stored rows are missing. It is also [ErrConflict].
var ErrDamaged = errors.New("damaged")

// Damaged reports rows that the warehouse no longer has.
func Damaged(format string, args ...any) error {
	return kindError{Conflict(format, args...), ErrDamaged}
}
