package catalog

import (
	"github.com/vintage-data/vintage/internal/fault"
)

// The kinds of error that every package returns, for [errors.Is].
var (
	// ErrInvalid is bad input. See [InvalidError].
	ErrInvalid = fault.ErrInvalid
	// ErrNotFound is something that does not exist, or that the caller may not see.
	ErrNotFound = fault.ErrNotFound
	// ErrForbidden is something that the caller can see but may not do.
	ErrForbidden = fault.ErrForbidden
	// ErrConflict is a request that the present state does not allow. See [ConflictError].
	ErrConflict = fault.ErrConflict
	// ErrTooLarge is past a stated limit of size or time.
	ErrTooLarge = fault.ErrTooLarge
	// ErrUnavailable is a failure that may pass.
	ErrUnavailable = fault.ErrUnavailable
)

type (
	// InvalidError has Faults, a [Fault] for each thing wrong with the input.
	InvalidError = fault.InvalidError
	// Fault has a Message, and the path of its Field, such as "columns[2].expr".
	Fault = fault.Fault
	// ConflictError has a Message, the Field that collided if one did, and as Current the thing as
	// it now stands if there is one.
	ConflictError = fault.ConflictError
)
