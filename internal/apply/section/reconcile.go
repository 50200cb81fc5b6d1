package section

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/apply/merge"
	"github.com/vintage-data/vintage/internal/core/define"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// Subject is one thing as a file and the store have it. Both are in the form that saving gives, so
// that they differ only where someone has changed one.
type Subject[T any] struct {
	File T
	// Stored is nil if the store has no such thing.
	Stored *T
	// State may say that what is stored is in the trash or hidden.
	State catalogtype.TableState
	// ReadOnly says that the caller may not edit it. Their file is then not remembered, since it would
	// make the next apply of an editor's unchanged file look like a change.
	ReadOnly bool
	// Secrets name the fields that are never shown. Those that a variable went into are treated alike.
	Secrets []string
	// Vault encrypts the record if it has such a field. It is nil in a program that can store no secret.
	Vault Vault
	// Part is zero for the entry itself.
	Part Part
}

// Part is a thing that is defined inside an entry, and has a record of its own.
type Part struct {
	Section, Name, Parent string
	// Path is its place in the entry, such as "expose[2]".
	Path string
}

// Field is what a mismatch calls the part.
func (p Part) Field() string {
	if p.Section == "" {
		return ""
	}
	return p.Section + "[" + p.Name + "]"
}

// Vault encrypts text, bound to a place.
type Vault interface {
	Seal(text, place string) (string, error)
	Open(sealed, place string) (string, error)
}

// Plan says what to do with a subject.
type Plan[T any] struct {
	// Gone says that it has been deleted, trashed or hidden, and is to stay so.
	Gone bool
	// Value is what the store should have, and Save is false if it has that already.
	Value T
	Save  bool
	// Restore says that it is in the trash, and is to be taken out first.
	Restore bool
	// Last is what the file said when it was last applied, or nil if that is not known.
	Last *T
}

// Reconcile merges the file's changes since its last apply into what is stored, and remembers the
// file. It adds the drift and the conflicts to the entry's outcome.
func Reconcile[T any](e *Entry, subject Subject[T]) (plan Plan[T], err error) {
	r, err := newReconciler(e, subject)
	if err != nil {
		return plan, err
	}
	plan.Gone = r.staysGone()
	if plan.Gone {
		return plan, nil
	}
	plan.Value, plan.Save = subject.File, true
	plan.Restore = subject.State == catalogtype.Trashed && (e.Overwrite || r.record.Pruned)
	if subject.Stored != nil {
		stored, err := merge.From(subject.Stored)
		if err != nil {
			return plan, err
		}
		merged := r.merge(stored)
		plan.Save = e.Overwrite || r.outOfUse() || !merge.Equal(merged, stored)
		if plan.Value, err = merge.To[T](merged); err != nil {
			return plan, err
		}
	}
	if r.last != nil {
		last, err := merge.To[T](r.last)
		if err != nil {
			return plan, err
		}
		plan.Last = &last
	}
	return plan, r.remember()
}

// Adopt remembers the file without applying it, so that only its later changes reach what is stored.
func Adopt[T any](e *Entry, subject Subject[T]) error {
	r, err := newReconciler(e, subject)
	if err != nil {
		return err
	}
	stored, err := merge.From(subject.Stored)
	if err != nil {
		return err
	}
	e.Drift = append(e.Drift, r.show(merge.Diff(r.file, stored))...)
	return r.remember()
}

type reconciler[T any] struct {
	entry   *Entry
	subject Subject[T]
	record  applied.Record
	// recorded says that an earlier apply left a record. Last is nil even so if that cannot be read.
	recorded   bool
	file, last merge.Object
	// secrets are the fields whose values are neither shown nor stored in the clear.
	secrets []string
}

func newReconciler[T any](e *Entry, subject Subject[T]) (_ *reconciler[T], err error) {
	if err := naming.CheckUTF8(subject.File); err != nil {
		return nil, fault.At(subject.Part.Path, err)
	}
	part := subject.Part
	r := &reconciler[T]{entry: e, subject: subject, secrets: slices.Clone(subject.Secrets)}
	if r.file, err = merge.From(subject.File); err != nil {
		return nil, err
	}
	merge.MarkGiven(r.file, part.Path, e.Given)
	for name := range r.file {
		filled := func(path string) bool { return within(path, fault.Path(part.Path, name)) }
		if slices.ContainsFunc(slices.Collect(maps.Keys(e.Variables)), filled) {
			r.secrets = append(r.secrets, name)
		}
	}
	if part.Section != "" {
		e.Parts = append(e.Parts, part.Name)
	}
	section, name := cmp.Or(part.Section, e.Section), cmp.Or(part.Name, e.Name)
	r.record, r.recorded = e.Records.Get(section, name)
	if !r.recorded || r.record.Parent != "" && r.record.Parent != part.Parent {
		r.record, r.recorded = applied.Record{Space: e.Space, Section: section, Name: name}, false
	}
	r.last = r.readRecord()
	return r, nil
}

// within tells whether path is the field, or something in it.
func within(path, field string) bool {
	return path == field || strings.HasPrefix(path, field+".") || strings.HasPrefix(path, field+"[")
}

// readRecord is nil for a record that was encrypted with a key since lost, so that applying the file
// again, which is how credentials are replaced then, still works.
func (r *reconciler[T]) readRecord() merge.Object {
	text := r.record.Definition
	if r.record.Sealed && r.subject.Vault != nil {
		text, _ = r.subject.Vault.Open(text, r.record.Place())
	}
	last, _ := merge.Parse([]byte(text))
	return last
}

func (r *reconciler[T]) remember() error {
	if r.subject.ReadOnly {
		return nil
	}
	record := r.record
	record.Parent, record.Pruned, record.Variables = r.subject.Part.Parent, false, r.variables()
	record.Sealed = r.subject.Vault != nil && slices.ContainsFunc(r.secrets, func(name string) bool { return r.file[name] != nil })
	text, err := json.Marshal(r.file)
	if err != nil {
		return err
	}
	record.Definition = string(text)
	if record.Sealed {
		if record.Definition, err = r.subject.Vault.Seal(record.Definition, r.record.Place()); err != nil {
			return err
		}
	}
	r.entry.Records.Put(record)
	return nil
}

// variables is [applied.Record.Variables].
func (r *reconciler[T]) variables() string {
	var found []applied.Variable
	var visit func(value any, path, field string)
	visit = func(value any, path, field string) {
		switch value := value.(type) {
		case merge.Object:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				visit(value[name], fault.Path(path, name), fault.Path(field, name))
			}
		case []any:
			for i, item := range value {
				visit(item, fault.Index(path, i), field+"[]")
			}
		default:
			if written, filled := r.entry.Variables[path]; filled && value != nil && !slices.Contains(r.subject.Secrets, field) {
				found = append(found, applied.Variable{Field: field, Digest: r.record.DigestOf(fmt.Sprint(value)), Written: written})
			}
		}
	}
	visit(r.file, r.subject.Part.Path, "")
	text, _ := json.Marshal(found) // Any text can be encoded.
	return string(text)
}

func (r *reconciler[T]) outOfUse() bool {
	return r.subject.State == catalogtype.Trashed || r.subject.State == catalogtype.Hidden
}

// staysGone tells whether the subject was taken out of use after its last apply, and is to stay so.
// A changed file may define a deleted name anew, since the store has nothing there to lose.
func (r *reconciler[T]) staysGone() bool {
	e, unchanged := r.entry, r.last != nil && merge.Equal(r.last, r.file)
	gone := Mismatch{Field: r.subject.Part.Field(), State: r.subject.State}
	if r.subject.Stored == nil {
		gone.State = catalogtype.Deleted
	}
	switch {
	case !r.recorded, r.record.Pruned && r.subject.State != catalogtype.Hidden:
		return false
	case r.subject.Stored != nil && !r.outOfUse(), r.subject.Stored == nil && !unchanged:
		return false
	case e.Overwrite:
		e.Replaced = append(e.Replaced, gone)
		return false
	case unchanged || r.last == nil:
		e.Drift = append(e.Drift, gone)
	default:
		e.Conflicts = append(e.Conflicts, gone)
	}
	return true
}

// merge returns what the store should have.
func (r *reconciler[T]) merge(stored merge.Object) merge.Object {
	e, file, last := r.entry, r.file, r.last
	if last == nil {
		// A field that saving fills in is not one that the file mentions.
		file = maps.Clone(file)
		maps.DeleteFunc(file, func(name string, _ any) bool { return !slices.Contains(e.Given[r.subject.Part.Path], name) })
		last = merge.Mentioned(file, stored)
	}
	merged, conflicts := merge.ThreeWay(last, file, stored)
	if r.last == nil {
		replaced := slices.DeleteFunc(merge.Diff(file, last), func(d merge.Difference) bool { return d.Store == nil })
		e.Replaced = append(e.Replaced, r.show(replaced)...)
		// The store's value may be the newer, and what a shorter one deletes cannot be brought back.
		conflicts = append(conflicts, shortened(e.Core, merged, stored)...)
	}
	if e.Overwrite {
		merged, conflicts = r.overwrite(merged), nil
	}
	e.Drift = append(e.Drift, r.show(merge.Diff(r.file, merged))...)
	e.Conflicts = append(e.Conflicts, r.show(conflicts)...)
	return merged
}

// overwrite returns the file in place of what was merged, and lists what that replaces.
func (r *reconciler[T]) overwrite(merged merge.Object) merge.Object {
	r.entry.Replaced = append(r.entry.Replaced, r.show(merge.Diff(r.file, merged))...)
	return r.file
}

// show leaves out the values of secrets.
func (r *reconciler[T]) show(found []merge.Difference) []Mismatch {
	shown := make([]Mismatch, len(found))
	for i, d := range found {
		shown[i].Field = fault.Path(r.subject.Part.Field(), d.Field)
		shown[i].Secret = slices.ContainsFunc(r.secrets, func(name string) bool { return within(d.Field, name) })
		if !shown[i].Secret {
			shown[i].File, shown[i].Store = encode(d.File), encode(d.Store)
		}
	}
	return shown
}

// Mismatch is package apply's, which documents it.
type Mismatch struct {
	Field       string
	File, Store json.RawMessage
	Secret      bool
	State       catalogtype.TableState
	Hint        string
}

// encode is nil for a field that is not set.
func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	def, _ := define.Encode("", value) // What was decoded from JSON can be encoded.
	return def.Body
}
