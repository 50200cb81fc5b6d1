package connector

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// These find passwords even in a URL that does not parse.
var (
	userPassword  = regexp.MustCompile(`^(?:[^/:@]*://)?[^:/]*:(.+)@`)
	namedPassword = regexp.MustCompile(`(?i)(?:password|pwd|secret|token|key)\s*=\s*'?([^&;\s']+)`)
)

// redactor is the texts that no error may show, longest first.
type redactor []string

func newRedactor(secret credentials) redactor {
	texts := []string{secret.Secret}
	for _, match := range append(namedPassword.FindAllStringSubmatch(secret.URL, -1), userPassword.FindStringSubmatch(secret.URL)) {
		if match != nil {
			plain, _ := url.PathUnescape(match[1]) // It is empty if there is no such form.
			texts = append(texts, secret.URL, match[1], plain)
		}
	}
	texts = append(texts, url.QueryEscape(secret.Secret))
	slices.SortFunc(texts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func (r redactor) text(text string) string {
	for _, secret := range r {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return text
}

// redactedError has the kind of the error that it replaces, and no way back to it.
type redactedError struct {
	message string
	kind    error
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.kind }

// error takes the credentials out of a driver's error.
func (r redactor) error(err error) error {
	if err == nil || r.text(err.Error()) == err.Error() {
		return err
	}
	if invalid, ok := errors.AsType[*fault.InvalidError](err); ok {
		var faults fault.List
		for _, f := range invalid.Faults {
			faults.Add(f.Field, "%s", r.text(f.Message))
		}
		return faults.Err()
	}
	redacted := redactedError{message: r.text(err.Error())}
	for _, kind := range []error{
		context.Canceled, context.DeadlineExceeded,
		fault.ErrUnavailable, fault.ErrTooLarge, fault.ErrConflict, fault.ErrForbidden, fault.ErrNotFound, fault.ErrInvalid,
	} {
		if errors.Is(err, kind) {
			redacted.kind = kind
		}
	}
	return redacted
}
