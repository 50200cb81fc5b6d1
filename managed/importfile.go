package managed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// upload is a file's rows, in the table's columns.
type upload struct {
	// places has the table's column for each of the file's.
	places []int
	lines  []line
	// meanings has what the file says of those, by their names in the table.
	meanings tabular.Meanings
	// written has those that added or changed a record.
	written []writtenLine
	// steps has those and the ones that were skipped, and past is what they are checked against.
	steps []step
	past  *past
	// repeated is set if the same request has been imported before.
	repeated bool
	// faults has the first few that were found, and more counts the rest.
	faults  []lineFault
	more    int
	outcome Imported
}

type line struct {
	number int
	// row still has any spaces around its key.
	row warehouse.Row
	// key is empty if the table has no key, or the line has a fault there.
	key string
	bad bool
	// identity is as [past] describes it, and occurrence counts the earlier lines that have the same.
	identity   string
	occurrence int
}

type writtenLine struct {
	number int
	// before is nil for a new record.
	before, row warehouse.Row
}

type lineFault struct {
	number int
	column string
	err    error
}

func (u *upload) fail(number int, column string, err error) {
	if len(u.faults) < maxFaults {
		u.faults = append(u.faults, lineFault{number, column, err})
	} else {
		u.more++
	}
}

// err lists the faults in the order of their lines.
func (u *upload) err() error {
	slices.SortStableFunc(u.faults, func(a, b lineFault) int { return a.number - b.number })
	var faults fault.List
	for _, f := range u.faults {
		field := "line " + strconv.Itoa(f.number)
		if f.column != "" {
			field += ", column " + f.column
		}
		faults.Add(field, "%v", f.err)
	}
	if u.more > 0 {
		faults.Add("", "and %d more faults", u.more)
	}
	return faults.Err()
}

func (s *session) readFile(ctx context.Context, file *tabular.File, opts ImportOptions) (*upload, error) {
	file.Into, opts.Read.AllText = s.table.Columns, true
	for _, c := range s.columns {
		if c.key || len(c.enum) > 0 {
			file.IntoTrims = append(file.IntoTrims, c.Name)
		}
	}
	table, err := file.Table(ctx, opts.Read, nil)
	if err != nil {
		return nil, err
	}
	if err := tabular.CheckColumns(tabular.Options{Nulls: opts.Read.Nulls}, table.Schema); err != nil {
		return nil, err
	}
	if table.Count > maxImportRows {
		return nil, fault.TooLarge("an import adds at most %d records, and the file has %d rows: split it", maxImportRows, table.Count)
	}
	u := &upload{outcome: Imported{Warnings: table.Guesses}, meanings: tabular.Meanings{}}
	u.places, err = s.matchColumns(table.Schema)
	if err != nil {
		return nil, err
	}
	for i, at := range u.places {
		u.meanings[s.columns[at].Name] = table.Meanings[table.Schema[i].Name]
	}
	size := 0
	for record, err := range table.Records(ctx) {
		if err != nil {
			return nil, err
		}
		l := u.read(s, table.Schema, record)
		u.lines = append(u.lines, l)
		size += l.row.Size()
		if size > maxImportBytes {
			return nil, fault.TooLarge("an import holds at most %d MiB of values: split the file", maxImportBytes>>20)
		}
	}
	u.past = s.newPast(u)
	return u, nil
}

// followUnits returns what the table's files have said of its columns, with this one. It refuses a change.
func (s *session) followUnits(u *upload, opts ImportOptions) (tabular.Meanings, error) {
	earlier := maps.Clone(s.row.Meanings)
	if opts.Forget {
		for name := range u.meanings {
			delete(earlier, name)
		}
	}
	return u.meanings.After(earlier, s.table.Columns.Names(), func(string) string {
		return "convert the file, or if the change is meant for all the records, set forget (--forget)"
	})
}

// matchColumns returns the table's column for each of the file's.
func (s *session) matchColumns(file warehouse.Schema) (places []int, err error) {
	var faults fault.List
	for _, c := range file {
		found, err := s.table.Columns.Find(cmp.Or(c.Label, c.Name))
		at := s.columns.index(found.Name)
		switch {
		case err != nil:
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

// read converts and checks the cells of one line.
func (u *upload) read(s *session, file warehouse.Schema, record tabular.Record) line {
	l, keyed := line{number: record.Line, row: make(warehouse.Row, len(s.columns))}, true
	for i, at := range u.places {
		c := s.columns[at]
		v, err := record.Row[i].Convert(c.Type)
		if bad := slices.IndexFunc(record.Faults, func(f fault.Fault) bool { return f.Field == file[i].Name }); bad >= 0 {
			err = errors.New(record.Faults[bad].Message)
		}
		l.row[at] = c.asDeclared(v)
		if err := cmp.Or(err, s.check(c, l.row[at])); err != nil {
			u.fail(l.number, c.Name, err)
			l.bad, keyed = true, keyed && !c.key
		}
	}
	if keyed {
		l.key = s.keyOf(l.row)
	}
	return l
}
