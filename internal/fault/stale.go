package fault

import "fmt"

// Stale reports an edit that was made to another revision than the present one, which current has.
func Stale(name string, present, edited int, current any) error {
	return &ConflictError{
		Field:   "revision",
		Message: fmt.Sprintf("%s is at revision %d, and this edit was made to revision %d: read it again", name, present, edited),
		Current: current,
	}
}
