package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Fault is one thing wrong with an input.
type Fault struct {
	// Field is the path to it, such as "columns[2].expr". It is empty for the input as a whole.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (f Fault) String() string {
	if f.Field == "" {
		return f.Message
	}
	return f.Field + ": " + f.Message
}

// InvalidError lists every fault found in an input.
type InvalidError struct {
	Faults []Fault
}

func (e *InvalidError) Error() string {
	lines := make([]string, len(e.Faults))
	for i, f := range e.Faults {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// Unwrap gives the kind.
func (e *InvalidError) Unwrap() error { return ErrInvalid }

// Invalid reports a single fault.
func Invalid(field, format string, args ...any) error {
	return &InvalidError{[]Fault{{field, fmt.Sprintf(format, args...)}}}
}

// List gathers faults, so that all are reported at once.
type List []Fault

// Add records a fault.
func (l *List) Add(field, format string, args ...any) {
	*l = append(*l, Fault{field, fmt.Sprintf(format, args...)})
}

// Merge records err, which may be nil, as faults at or below field.
func (l *List) Merge(field string, err error) {
	if err == nil {
		return
	}
	invalid, ok := errors.AsType[*InvalidError](err)
	if !ok {
		*l = append(*l, Fault{field, err.Error()})
		return
	}
	for _, f := range invalid.Faults {
		*l = append(*l, Fault{Path(field, f.Field), f.Message})
	}
}

// Err is nil for an empty list, and otherwise an *InvalidError.
func (l *List) Err() error {
	if len(*l) == 0 {
		return nil
	}
	return &InvalidError{*l}
}

// At moves the faults of an invalid error below field. Other errors pass unchanged.
func At(field string, err error) error {
	if !errors.Is(err, ErrInvalid) {
		return err
	}
	var l List
	l.Merge(field, err)
	if unknown, ok := errors.AsType[*UnknownName](err); ok {
		return Because(l.Err(), unknown)
	}
	return l.Err()
}

// Path joins two parts of a field's path, either of which may be empty.
func Path(parent, child string) string {
	if parent == "" || child == "" || child[0] == '[' {
		return parent + child
	}
	return parent + "." + child
}

// Index is the path of a list's item, such as "columns[2]".
func Index(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }
