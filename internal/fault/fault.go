package fault

import (
	"errors"
	"fmt"
	"syscall"
)

// The kinds, for errors.Is.
var (
	ErrInvalid     = errors.New("invalid")
	ErrNotFound    = errors.New("not found")
	ErrForbidden   = errors.New("forbidden")
	ErrConflict    = errors.New("conflict")
	ErrTooLarge    = errors.New("too large")
	ErrUnavailable = errors.New("unavailable")
)

// kindError gives an error a kind or a cause without adding to its message.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

// Because returns err, with a cause for errors.Is that does not show in the message.
func Because(err, cause error) error { return kindError{err, cause} }

// NotFound reports something that does not exist, or that the caller may not know of.
func NotFound(format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), ErrNotFound}
}

// Forbidden reports something that the caller can see but may not do.
func Forbidden(format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), ErrForbidden}
}

// TooLarge reports input past a stated limit.
func TooLarge(format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), ErrTooLarge}
}

// Unavailable reports a temporary failure, after which the same call is worth repeating.
func Unavailable(format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), ErrUnavailable}
}

// ConflictError is a request that the present state does not allow.
type ConflictError struct {
	// Field is the input that collided, if one did.
	Field   string
	Message string
	// Current is the thing as it now stands, such as a table or a record. It may be nil.
	Current any
}

func (e *ConflictError) Error() string { return e.Message }

// Unwrap gives the kind.
func (e *ConflictError) Unwrap() error { return ErrConflict }

// Conflict reports a conflict that has no state to carry.
func Conflict(format string, args ...any) error {
	return &ConflictError{Message: fmt.Sprintf(format, args...)}
}

// Refused reports whether the request itself caused err, so that repeating it unchanged cannot help.
func Refused(err error) bool {
	for _, kind := range []error{ErrInvalid, ErrNotFound, ErrForbidden, ErrConflict, ErrTooLarge} {
		if errors.Is(err, kind) {
			return true
		}
	}
	return false
}

// Quote shows a user's text in a message, cut to a readable length.
func Quote(text string) string {
	const most = 80
	if start := fmt.Sprintf("%.*s", most, text); len(start) < len(text) {
		return fmt.Sprintf("%q...", start)
	}
	return fmt.Sprintf("%q", text)
}

// ErrDamaged is the cause when stored rows are missing. It is also [ErrConflict].
var ErrDamaged = errors.New("damaged")

// Damaged reports rows that the warehouse no longer has.
func Damaged(format string, args ...any) error {
	return kindError{Conflict(format, args...), ErrDamaged}
}

// Stale reports an edit that was based on an outdated revision. current is the thing as it now stands.
func Stale(name string, present, edited int, current any) error {
	return &ConflictError{
		Field:   "revision",
		Message: fmt.Sprintf("%s is at revision %d, and this edit was made to revision %d: read it again", name, present, edited),
		Current: current,
	}
}

// Disk marks a full-disk error as [ErrUnavailable], and returns any other unchanged.
func Disk(err error) error {
	if !errors.Is(err, ErrUnavailable) && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) {
		return Unavailable("the disk is full, so make room and try again: %w", err)
	}
	return err
}
