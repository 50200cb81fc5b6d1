package console

import (
	"cmp"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
)

// These bound a form, apart from its file.
const (
	maxFormBytes  = 10 << 20
	maxFormValues = 50_000
)

// readForm reads a posted form, and finds its file if it has one.
func (v *visit) readForm() error {
	v.typed = url.Values{}
	if strings.HasPrefix(v.r.Header.Get("Content-Type"), "multipart/") {
		return v.readMultipart()
	}
	body, err := io.ReadAll(http.MaxBytesReader(v.w, v.r.Body, maxFormBytes))
	// Package url stops at 10,000 values, and the form of a table with the most columns has more.
	for pairs := range slices.Chunk(strings.SplitN(string(body), "&", maxFormValues), 1000) {
		values, parseErr := url.ParseQuery(strings.Join(pairs, "&"))
		for name, more := range values {
			v.typed[name] = append(v.typed[name], more...)
		}
		err = cmp.Or(err, parseErr)
	}
	if err != nil {
		v.typed = url.Values{}
		return fault.Invalid("", "the form could not be read: %v", err)
	}
	return v.recallFile()
}

// readMultipart reads a form that may have one file.
func (v *visit) readMultipart() error {
	parts, err := v.r.MultipartReader()
	for left := int64(maxFormBytes); err == nil; {
		var part *multipart.Part
		if part, err = parts.NextPart(); err != nil {
			break
		}
		if part.FileName() != "" && v.file == nil {
			if err := v.keepFile(part); err != nil {
				return err
			}
			continue
		}
		var value []byte
		value, err = io.ReadAll(http.MaxBytesReader(v.w, part, left))
		v.typed.Add(part.FormName(), string(value))
		if left -= int64(len(value) + len(part.FormName()) + 1); left < 0 {
			err = &http.MaxBytesError{Limit: maxFormBytes}
		}
	}
	if err != io.EOF { //nolint:errorlint // A form that is cut short gives an error that wraps this one.
		return fault.Invalid("", "the form could not be read: %v", err)
	}
	return v.recallFile()
}

// value is what was typed in an input. Browsers send each line break as CRLF.
func (v *visit) value(name string) string {
	return strings.ReplaceAll(v.typed.Get(name), "\r\n", "\n")
}

// checked tells whether a checkbox was ticked.
func (v *visit) checked(name string) bool { return v.typed.Has(name) }

// list reads an input that holds items between commas.
func (v *visit) list(name string) []string { return v.listOver(name, nil) }

// listOver is [visit.list], but keeps whole a saved item that holds a comma and is still there.
func (v *visit) listOver(name string, saved []string) (items []string) {
	for rest := strings.TrimSpace(v.value(name)); rest != ""; {
		item, _, _ := strings.Cut(rest, ",")
		if at := slices.IndexFunc(saved, func(s string) bool { return strings.Contains(s, ",") && strings.HasPrefix(rest+",", s+",") }); at >= 0 {
			item = saved[at]
		}
		rest = strings.TrimSpace(strings.TrimPrefix(rest[len(item):], ","))
		if item := strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// explain keeps an error of a known kind, for the page to show beside the inputs at fault. It
// returns any other error.
func (v *visit) explain(err error) error {
	failure := gate.Classify(err)
	if failure == nil {
		return err
	}
	failure.SetRetryAfter(v.w.Header().Set)
	v.refusal, v.status = err, failure.Status
	v.faults = []catalog.Fault{{Message: failure.Message}}
	if invalid, ok := errors.AsType[*catalog.InvalidError](err); ok {
		v.faults = slices.Clone(invalid.Faults)
	} else if conflict, ok := errors.AsType[*catalog.ConflictError](err); ok {
		v.faults[0].Field = conflict.Field
	}
	for i, f := range v.faults {
		v.faults[i].Message = inPageWords(f.Message)
	}
	return nil
}

// Refused reports whether the posted form was refused.
func (v *visit) Refused() bool { return v.refusal != nil }

// Faults returns the faults that are not shown beside an input.
func (v *visit) Faults() []catalog.Fault { return v.faults }
