package managed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// Limits on an import, which is one transaction.
const (
	maxImportRows  = 100_000
	maxImportBytes = 256 << 20
	// maxFaults bounds those that are listed.
	maxFaults = 100
)

// ReadOptions say how to read a file, as they do in package file. The table gives the types.
type ReadOptions = tabular.Options

// ImportOptions are all optional.
type ImportOptions struct {
	// Name is the file's, which settles what its content does not.
	Name string
	Read ReadOptions
	// Group is that of the new records, and IdempotencyKey is as in [Addition]. A repeated import
	// counts every row as unchanged.
	Group, IdempotencyKey string
}

// Imported counts a file's rows by what became of them.
type Imported struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	// Warnings say what was guessed about the file.
	Warnings []string `json:"warnings,omitempty"`
}

// Import adds a file's rows as records, all or none. Headings are columns' names or labels. Where
// the table has a key, a row whose key is taken updates that record if it differs, and keeps the
// columns that the file lacks. Records that the file lacks stay. A fault's field is its line and
// column.
func (m *Tables) Import(ctx context.Context, who access.Principal, ref catalog.Ref, content io.Reader, opts ImportOptions) (Imported, error) {
	s, err := m.open(ctx, who, ref)
	if err != nil {
		return Imported{}, err
	}
	if _, err := s.groupFor(ctx, opts.Group); err != nil {
		return Imported{}, err
	}
	file, err := s.readFile(ctx, content, opts)
	if err != nil {
		return Imported{}, err
	}
	// It has a transaction of its own, so that a fault in any row undoes the others.
	err = m.ext.Update(ctx, ref.Space, func(ctx context.Context) error {
		now, err := m.open(ctx, who, ref)
		if err != nil {
			return err
		}
		if now.table.ID != s.table.ID || now.table.Revision != s.table.Revision {
			return fault.Conflict("the declaration of %s changed while the file was read: try again", s.table.Name)
		}
		return file.apply(ctx, newLedger(now), opts)
	})
	if err != nil {
		return Imported{}, err
	}
	// A program that exits now would leave the records unseen by outside SQL tools.
	m.provision(ctx, s.table.ID)
	return file.outcome, nil
}

// upload is a file's rows, in the table's columns.
type upload struct {
	// places has the table's column for each of the file's.
	places  []int
	lines   []line
	faults  fault.List
	more    int
	outcome Imported
}

type line struct {
	number int
	row    warehouse.Row
	// keyDigest is empty if the table has no key, or the line has a fault there.
	keyDigest string
	bad       bool
}

func (u *upload) fail(number int, column string, err error) {
	field := "line " + strconv.Itoa(number)
	if column != "" {
		field += ", column " + column
	}
	if len(u.faults) < maxFaults {
		u.faults.Add(field, "%v", err)
	} else {
		u.more++
	}
}

func (s *session) readFile(ctx context.Context, content io.Reader, opts ImportOptions) (_ *upload, err error) {
	file, err := tabular.Spool(ctx, opts.Name, content)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	headings := s.columns.headings()
	opts.Read.Types, opts.Read.AllText = make(map[string]warehouse.Type, len(headings)), true
	for heading, at := range headings {
		opts.Read.Types[heading] = s.columns[at].Type
	}
	table, err := file.Table(ctx, opts.Read, nil)
	if err != nil {
		return nil, err
	}
	if table.Count > maxImportRows {
		return nil, fault.TooLarge("an import adds at most %d records, and the file has %d rows: split it", maxImportRows, table.Count)
	}
	u := &upload{outcome: Imported{Warnings: table.Guesses}}
	if u.places, err = s.place(table.Schema, headings); err != nil {
		return nil, err
	}
	size := 0
	for record, err := range table.Records(ctx) {
		if err != nil {
			return nil, err
		}
		l := u.read(s, table.Schema, record)
		if u.lines, size = append(u.lines, l), size+l.row.Size(); size > maxImportBytes {
			return nil, fault.TooLarge("an import holds at most %d MiB of values: split the file", maxImportBytes>>20)
		}
	}
	return u, nil
}

// headings finds a column by its name, or else by a label that no other has.
func (cs columns) headings() map[string]int {
	headings, count := map[string]int{}, map[string]int{}
	for _, c := range cs {
		count[naming.Name(c.Label)]++
	}
	for i, c := range cs {
		if label := naming.Name(c.Label); label != "" && count[label] == 1 {
			headings[label] = i
		}
	}
	for i, c := range cs {
		headings[c.Name] = i
	}
	return headings
}

func (s *session) place(file warehouse.Schema, headings map[string]int) (places []int, err error) {
	var faults fault.List
	for _, c := range file {
		at, known := headings[c.Name]
		switch {
		case !known:
			faults.Add("column "+c.Name, "%s has no such column, only %s", s.table.Name, strings.Join(s.table.Columns.Names(), ", "))
			continue
		case slices.Contains(places, at):
			faults.Add("column "+c.Name, "is a second column for %s", s.columns[at].Name)
		}
		places = append(places, at)
	}
	for i, c := range s.columns {
		// With a key, rows may only update records that have the other required values already.
		if (c.key || c.required && len(s.table.Key) == 0) && !slices.Contains(places, i) {
			faults.Add("column "+c.Name, "is required, and the file lacks it")
		}
	}
	return places, faults.Err()
}

// read checks the cells that a line has.
func (u *upload) read(s *session, file warehouse.Schema, record tabular.Record) line {
	l, keyed := line{number: record.Line, row: make(warehouse.Row, len(s.columns))}, true
	for i, at := range u.places {
		c := s.columns[at]
		v, err := record.Row[i].Convert(c.Type)
		if bad := slices.IndexFunc(record.Faults, func(f fault.Fault) bool { return f.Field == file[i].Name }); bad >= 0 {
			err = errors.New(record.Faults[bad].Message)
		}
		if l.row[at], err = v, cmp.Or(err, s.check(c, v)); err != nil {
			u.fail(l.number, c.Name, err)
			l.bad, keyed = true, keyed && !c.key
		}
	}
	if keyed {
		l.keyDigest = s.columns.digest(l.row)
	}
	return l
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

func (u *upload) apply(ctx context.Context, l *ledger, opts ImportOptions) error {
	req := u.request(opts)
	if e, err := l.earlier(ctx, req); err != nil || e != nil {
		u.outcome.Unchanged = len(u.lines)
		return err
	}
	group, err := l.groupFor(ctx, opts.Group)
	if err != nil {
		return err
	}
	digests := make([]string, len(u.lines))
	for i, line := range u.lines {
		digests[i] = line.keyDigest
	}
	if err := l.lookUp(ctx, digests...); err != nil {
		return err
	}
	first := map[string]int{}
	for _, line := range u.lines {
		if earlier, seen := first[line.keyDigest]; seen && line.keyDigest != "" {
			u.fail(line.number, l.table.Key[0], fmt.Errorf("line %d has %s too", earlier, l.columns.describeKey(line.row)))
			continue
		}
		if first[line.keyDigest] = line.number; line.bad {
			continue
		}
		if err := u.applyLine(ctx, l, group, line); fault.Refused(err) {
			u.fail(line.number, "", err)
		} else if err != nil {
			return err
		}
	}
	if u.more > 0 {
		u.faults.Add("", "and %d more faults", u.more)
	}
	if len(u.faults) > 0 {
		return u.faults.Err()
	}
	if len(l.appended) > 0 {
		l.remember(l.appended[0], req)
	}
	return l.flush(ctx)
}

func (u *upload) applyLine(ctx context.Context, l *ledger, group string, line line) (err error) {
	head, row, count := l.holders[line.keyDigest], line.row, &u.outcome.Updated
	if head == nil {
		head, count = &entry{GroupID: group}, &u.outcome.Added
		for i, c := range l.columns {
			if err := c.allows(row[i]); err != nil {
				u.fail(line.number, c.Name, fmt.Errorf("%w for a new record, and the file lacks the column", err))
			}
		}
	} else {
		if row, err = decodeRow(head, l.table.Columns); err != nil {
			return err
		}
		same := true
		for _, at := range u.places {
			row[at], same = line.row[at], same && row[at] == line.row[at]
		}
		if same {
			u.outcome.Unchanged++
			return nil
		}
	}
	if err := cmp.Or(l.requireWriter(ctx, head.GroupID), checkSize(row)); err != nil {
		return err
	}
	*count++
	_, err = l.put(ctx, head, row)
	return err
}
