package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// fileLoad takes one table of a file into the catalog.
type fileLoad struct {
	FileOptions
	queue *Queue
	file  *tabular.File
	// skipped are the file's notes, where this run is to carry them.
	skipped []string

	// These are what check found, and for which revision and version of the table.
	table      *tabular.Table
	remembered warehouse.FileOptions
	seen       seenFiles
	meanings   tabular.Meanings
	checked    [2]int
}

// check reads the file through for a table, which is the zero Table but for its name if it is new.
func (l *fileLoad) check(ctx context.Context, t catalogtype.Table, known warehouse.Schema, definition json.RawMessage) (err error) {
	l.file.Progress = func(rows, total int64) {
		if l.Progress != nil {
			l.Progress(t.Name, rows, total)
		}
	}
	if l.table != nil && l.checked == [2]int{t.Revision, t.Version} {
		return nil
	}
	var earlier struct {
		File warehouse.FileOptions
		Seen seenFiles `json:"file_seen"`
	}
	var previous warehouse.Schema
	var meanings tabular.Meanings
	// Where rows stay, the file must be read as they were, so forgetting only confirms its units.
	afresh := l.Forget && !run.Adds(l.Mode)
	if definition != nil && !afresh {
		if err := json.Unmarshal(definition, &earlier); err != nil {
			return fault.Invalid("", "the table's remembered options cannot be read, so set forget (--forget): %v", err)
		}
		if meanings, previous, err = l.queue.earlierColumns(ctx, t); err != nil {
			return err
		}
	}
	l.remembered, l.checked = tabular.Overlay(tabular.ByName(l.Read, known), earlier.File), [2]int{t.Revision, t.Version}
	l.file.StrictEncoding, l.file.KnownColumns = l.Read.Encoding == "", known
	read := func(opts warehouse.FileOptions) (err error) {
		l.table, err = l.file.Table(ctx, opts, previous)
		return err
	}
	err = read(l.remembered)
	if !afresh {
		err = l.queue.RetryAsGuessed(ctx, t, l.remembered, err, read, func(note string) { l.table.Guesses = append(l.table.Guesses, note) })
	}
	if err != nil {
		return err
	}
	var faults fault.List
	l.seen, err = earlier.Seen.with(l.table, l.FileOptions)
	faults.Merge("", err)
	l.meanings, err = l.table.Meanings.After(meanings, l.table.Schema.Names(), l.unitsAdvice())
	faults.Merge("", err)
	if len(faults) > 0 {
		l.table = nil // The next check must fail too.
	}
	return faults.Err()
}

func (l *fileLoad) fill(ctx context.Context, job *origin.Job) (out origin.Output, err error) {
	if err := l.check(ctx, job.Table, job.KnownColumns, job.Definition); err != nil {
		return out, l.locate(err)
	}
	if err := tabular.CheckColumns(l.Read, l.table.Schema); err != nil {
		return out, err
	}
	if l.Read.Sheet == "" && l.remembered.Sheet == "" {
		warn(job, l.skipped)
	}
	warn(job, l.table.Guesses)
	rows := l.table.Rows()
	defer rows.Close()
	if l.Progress != nil && l.table.Count > 0 {
		l.Progress(job.Table.Name, 0, l.table.Count)
	}
	stored, err := job.Load(ctx, rows)
	if err != nil {
		return out, l.locate(err)
	}
	out = origin.Rows(stored)
	out.Facts.Meanings = l.meanings
	if out.Definition, err = remember(job.Definition, "file", tabular.ByName(l.remembered, l.table.Schema)); err != nil {
		return out, err
	}
	out.Definition, err = remember(out.Definition, "file_seen", l.seen)
	return out, err
}

func warn(job *origin.Job, notes []string) {
	for _, note := range notes {
		job.Warn("%s", note)
	}
}

// remember sets one field of a definition, which may be nil, and keeps its other fields.
func remember[T any](definition json.RawMessage, field string, value T) (_ json.RawMessage, err error) {
	fields := map[string]json.RawMessage{}
	if definition != nil {
		if err := json.Unmarshal(definition, &fields); err != nil {
			return nil, err
		}
	}
	if fields[field], err = json.Marshal(value); err != nil {
		return nil, err
	}
	if string(fields[field]) == "{}" {
		delete(fields, field)
	}
	return json.Marshal(fields)
}

func (l *fileLoad) locate(err error) error {
	if slices.Contains(l.file.Parts(), l.remembered.Sheet) {
		err = InFile(l.remembered.Sheet, err)
	}
	return InFile(l.Name, err)
}

// InFile puts a file's name, which may be empty, before each fault.
func InFile(name string, err error) error {
	if name == "" || err == nil {
		return err
	}
	invalid, ok := errors.AsType[*fault.InvalidError](err)
	if !ok {
		return fmt.Errorf("%s: %w", naming.Storable(name), err)
	}
	var faults fault.List
	for _, f := range invalid.Faults {
		faults.Add("", "%s: %s", naming.Storable(name), f)
	}
	return fault.Because(faults.Err(), err)
}
