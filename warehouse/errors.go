package warehouse

import "github.com/vintage-data/vintage/internal/fault"

// The kinds of error that a driver reports, by wrapping one. They are the catalog's errors of the
// same names.
var (
	ErrInvalid     = fault.ErrInvalid
	ErrNotFound    = fault.ErrNotFound
	ErrConflict    = fault.ErrConflict
	ErrTooLarge    = fault.ErrTooLarge
	ErrUnavailable = fault.ErrUnavailable
)
