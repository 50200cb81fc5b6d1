package managed

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/core/run"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on an import, which is one transaction.
const (
	maxImportRows  = 100_000
	maxImportBytes = 256 << 20
	// maxFaults bounds the faults that an error lists.
	maxFaults = 100
)

// kindRecords is the kind of this package's imports. It is stored.
const kindRecords = "records"

// ImportOptions are all optional.
type ImportOptions struct {
	// Name is the file's name. It decides the format where the content does not.
	Name string
	// Read says how to read it. The table gives the types, so Types and AllText are refused.
	Read warehouse.FileOptions
	// Group is that of the new records, and IdempotencyKey is as in [Addition]. A repeated import
	// counts every row as unchanged.
	Group, IdempotencyKey string
	// Conflicts says what becomes of rows that would repeat a record, or undo an edit or a retraction.
	Conflicts catalog.OnConflict
	// Forget takes a file whose units or currencies differ from those of earlier files, and remembers its own.
	Forget bool
	// Expect is the fingerprint from [Tables.PreviewImport]. The import is then a conflict unless it does just that.
	Expect string
}

// Imported counts a file's rows by what became of them.
type Imported struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	// Skipped counts the rows that were left out for a conflict.
	Skipped int `json:"skipped,omitempty"`
	// Warnings say what was guessed about the file.
	Warnings []string `json:"warnings,omitempty"`
}

// Import adds a file's rows as records, all or none. Headings are columns' names or labels. Where
// the table has a key, a row whose key is taken updates that record if it differs, and keeps the
// columns that the file lacks. Records that the file lacks stay. A fault's field is its line and
// column. The import is a run in the table's history. It is [catalog.ErrConflict] if a row would repeat a record or
// undo a change to one, unless [ImportOptions.Conflicts] chooses what to do.
func (m *Tables) Import(ctx context.Context, who access.Principal, ref catalog.Ref, file io.Reader, opts ImportOptions) (Imported, error) {
	s, spooled, err := m.receive(ctx, who, ref, file, opts)
	if err != nil {
		return Imported{}, err
	}
	defer spooled.Close()
	options, err := json.Marshal(opts)
	if err != nil {
		return Imported{}, err
	}
	var outcome Imported
	err = m.core.Imports.Import(ctx, who, load.Import{
		Space: s.table.Space, Tables: []string{s.table.Name}, Kind: kindRecords, Options: options, Save: spooled.Save,
		Make: func(ctx context.Context, attempt origin.Attempt) (err error) {
			outcome, err = m.importFile(ctx, attempt, spooled, opts)
			return err
		},
	})
	return outcome, err
}

// receive checks who may import what, and then spools the file, which the caller closes.
func (m *Tables) receive(
	ctx context.Context, who access.Principal, ref catalog.Ref, file io.Reader, opts ImportOptions,
) (*session, *tabular.File, error) {
	s, err := m.open(ctx, who, ref)
	if err != nil {
		return nil, nil, err
	}
	if len(opts.Read.Types) > 0 || opts.Read.AllText {
		return nil, nil, fault.Invalid("",
			"%s is a managed table, so its declaration gives the types: leave out types and all_text", s.table.Name)
	}
	if _, err := s.groupFor(ctx, opts.Group); err != nil {
		return nil, nil, err
	}
	if err := run.CheckConflicts(opts.Conflicts); err != nil {
		return nil, nil, err
	}
	spooled, err := tabular.Spool(ctx, opts.Name, file)
	return s, spooled, err
}

// resumeImport runs an import from the file and options that it saved.
func (m *Tables) resumeImport(ctx context.Context, attempt origin.Attempt) error {
	var opts ImportOptions
	if err := json.Unmarshal(attempt.Options, &opts); err != nil {
		return err
	}
	spooled, err := tabular.Spool(ctx, opts.Name, attempt.File)
	if err != nil {
		return err
	}
	defer spooled.Close()
	_, err = m.importFile(ctx, attempt, spooled, opts)
	return err
}

func (m *Tables) importFile(ctx context.Context, attempt origin.Attempt, spooled *tabular.File, opts ImportOptions) (Imported, error) {
	who, ref := attempt.Who, catalog.Ref{Space: attempt.Space, Name: attempt.Tables[0]}
	s, err := m.open(ctx, who, ref)
	if err != nil {
		return Imported{}, err
	}
	var outcome Imported
	err = m.core.Runs.Track(ctx, attempt, ref.Name, func(ctx context.Context) (origin.Prepared, error) {
		file, err := s.readFile(ctx, spooled, opts)
		if err != nil {
			return origin.Prepared{}, err
		}
		draft, err := s.draftUpload(ctx, file, opts)
		return origin.Prepared{Warnings: file.outcome.Warnings, Commit: func(ctx context.Context) (err error) {
			outcome, err = s.commitUpload(ctx, draft, file, opts)
			return err
		}}, err
	})
	if err != nil {
		return Imported{}, err
	}
	// A program that exits now would leave the records unseen by outside SQL tools.
	m.provision(ctx, s.table.ID)
	return outcome, nil
}

func (u *upload) request(opts ImportOptions) request {
	if opts.IdempotencyKey == "" {
		return request{}
	}
	digest := digestOf("import", opts.Group, fmt.Sprint(u.places))
	for _, l := range u.lines {
		cells, _ := json.Marshal(l.row) // Values always encode.
		digest = digestOf(digest, string(cells))
	}
	return request{opts.IdempotencyKey, digest}
}

// apply appends the lines to tx, and notes their faults.
func (u *upload) apply(ctx context.Context, tx *logTx, opts ImportOptions) error {
	req := u.request(opts)
	if e, err := tx.findRequest(ctx, req); err != nil || e != nil {
		u.outcome.Unchanged, u.faults, u.more, u.repeated = len(u.lines), nil, 0, true
		return err
	}
	group, err := tx.groupFor(ctx, opts.Group)
	if err != nil {
		return err
	}
	keys := make([]string, len(u.lines))
	for i, line := range u.lines {
		keys[i] = line.key
	}
	if err := tx.loadKeys(ctx, keys...); err != nil {
		return err
	}
	if err := u.past.catchUp(ctx, tx.session); err != nil {
		return err
	}
	first := map[string]int{}
	for _, line := range u.lines {
		head, err := tx.recordFor(line)
		if err != nil {
			u.fail(line.number, tx.table.Key[0], err)
			continue
		}
		record := line.key
		if len(tx.byKey[line.key]) > 1 {
			record = head.RecordID // Each twin can have a line of its own.
		}
		if earlier, seen := first[record]; seen && record != "" {
			u.fail(line.number, tx.table.Key[0], fmt.Errorf("line %d has %s too", earlier, tx.columns.describeKey(line.row)))
			continue
		}
		first[record] = line.number
		if line.bad {
			continue
		}
		if err := u.applyLine(ctx, tx, group, head, line, opts.Conflicts); fault.Refused(err) {
			u.fail(line.number, "", err)
		} else if err != nil {
			return err
		}
	}
	if len(tx.appended) > 0 {
		tx.saveRequest(tx.appended[0], req)
	}
	return nil
}

// applyLine adds a record if none was found, and otherwise updates all of that one but its key.
func (u *upload) applyLine(ctx context.Context, tx *logTx, group string, found *entry, line line, conflicts catalog.OnConflict) error {
	row, head, count := make(warehouse.Row, len(tx.columns)), found, &u.outcome.Updated
	if found == nil {
		head, count = &entry{GroupID: group}, &u.outcome.Added
	}
	copy(row, head.row)
	for _, at := range u.places {
		c := tx.columns[at]
		if c.key && head.row != nil {
			continue
		}
		var err error
		if row[at], err = c.replace(row[at], line.row[at]); err != nil {
			u.fail(line.number, c.Name, err)
			return nil
		}
	}
	if slices.Equal(row, head.row) {
		u.outcome.Unchanged++
		return nil
	}
	record, conflict := u.past.conflict(tx.session, line, found, row)
	u.steps = append(u.steps, step{line.number, record, head.row, row, conflict})
	if conflict != "" && conflicts != catalog.AcceptConflicts {
		u.outcome.Skipped++
		return nil
	}
	if found == nil {
		u.requireColumns(tx.columns, line)
	}
	if err := cmp.Or(tx.requireWriter(ctx, head.GroupID), checkSize(row)); err != nil {
		return err
	}
	*count++
	u.written = append(u.written, writtenLine{line.number, head.row, row})
	e, err := tx.put(ctx, head, row)
	if err == nil {
		e.Imported = true
	}
	return err
}

// requireColumns notes each required column that a new record would lack.
func (u *upload) requireColumns(cs columns, line line) {
	for i, c := range cs {
		if err := c.allows(line.row[i]); err != nil {
			u.fail(line.number, c.Name, fmt.Errorf("%w for a new record, and the file lacks the column", err))
		}
	}
}
