package sealed

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// fullFile is the size from which a file is left as it is. A smaller one is written again with the
// next rows, so that a log shipped a row at a time does not become a file for each.
const fullFile = 256 << 10

// Table is the files of one table. It is safe for concurrent use. Reading does not wait for writing.
type Table struct {
	Name    warehouse.Name
	folder  *Folder
	writing sync.Mutex
	files   atomic.Int64
	writes  atomic.Int64
}

type header struct {
	// File keeps one file from passing for another.
	File    string           `json:"file"`
	Columns warehouse.Schema `json:"columns"`
}

// Table returns a table that does not exist until [Table.Create].
func (f *Folder) Table(name warehouse.Name) *Table { return &Table{Name: name, folder: f} }

// Exists tells whether the table has been created, and not dropped.
func (t *Table) Exists() bool { return t.files.Load() > 0 }

func (t *Table) fileName(number int64) string {
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), ".", "%2E") }
	return fmt.Sprintf("%s.%s.%d.age", escape(t.Name.Schema), escape(t.Name.Table), number)
}

// tablesOf returns the tables that these files belong to, and ignores any other file.
func (f *Folder) tablesOf(files []string) []*Table {
	tables := map[warehouse.Name]*Table{}
	for _, name := range files {
		parts := strings.Split(name, ".")
		if len(parts) != 4 {
			continue
		}
		schema, _ := url.QueryUnescape(parts[0])
		table, _ := url.QueryUnescape(parts[1])
		number, _ := strconv.ParseInt(parts[2], 10, 32)
		t := f.Table(warehouse.Name{Schema: schema, Table: table})
		if t.fileName(number) != name {
			continue
		}
		if tables[t.Name] == nil {
			tables[t.Name] = t
		}
		t = tables[t.Name]
		t.files.Store(max(t.files.Load(), number+1))
	}
	return slices.Collect(maps.Values(tables))
}

// openFile opens one of the table's files, and returns it, the columns, and the offset of the first frame.
func (t *Table) openFile(number int64) (*file, warehouse.Schema, int64, error) {
	name := t.fileName(number)
	f, err := t.folder.open(name)
	if err != nil {
		return nil, nil, 0, err
	}
	var h header
	line, err := bufio.NewReader(io.NewSectionReader(f, 0, f.Size())).ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &h)
	}
	if err == nil && h.File != name {
		err = fmt.Errorf("it was written as %s", h.File)
	}
	if err != nil {
		return nil, nil, 0, errors.Join(damaged(name, err), f.Close())
	}
	return f, h.Columns, int64(len(line)), nil
}

// Schema reads the columns.
func (t *Table) Schema() (warehouse.Schema, error) {
	f, schema, _, err := t.openFile(0)
	if err != nil {
		return nil, err
	}
	return schema, f.Close()
}

// Create stores a new table with all of the rows, or fails and stores nothing.
func (t *Table) Create(ctx context.Context, rows warehouse.Reader) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.writeFile(ctx, 0, nil, rows)
}

// Append adds all of the rows or none.
func (t *Table) Append(ctx context.Context, rows warehouse.Reader) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	number := t.files.Load() - 1
	if number < 0 {
		return Missing(t.Name)
	}
	last, schema, _, err := t.openFile(number)
	if err != nil {
		return err
	}
	defer last.Close()
	if !slices.EqualFunc(schema, rows.Schema(), func(a, b warehouse.Column) bool { return a.Type == b.Type }) {
		return fault.Invalid("", "the rows do not have the columns of %s", t.Name)
	}
	if last.Size() >= fullFile {
		return t.writeFile(ctx, number+1, nil, rows)
	}
	return t.writeFile(ctx, number, last, rows)
}

// writeFile writes one of the table's files. It keeps every byte of the file that it replaces, so a
// [Position] there stays valid.
func (t *Table) writeFile(ctx context.Context, number int64, replaced *file, rows warehouse.Reader) error {
	name := t.fileName(number)
	err := t.folder.write(name, func(w io.Writer) (err error) {
		if replaced == nil {
			err = json.NewEncoder(w).Encode(header{name, rows.Schema()})
		} else {
			_, err = io.Copy(w, replaced)
		}
		if err != nil {
			return err
		}
		return writeFrame(ctx, w, rows)
	})
	if err == nil {
		t.files.Store(number + 1)
		t.writes.Add(1)
	}
	return err
}

// Drop removes the files from last to first, so a crash leaves a table to drop again.
func (t *Table) Drop() error {
	t.writing.Lock()
	defer t.writing.Unlock()
	for t.Exists() {
		path := filepath.Join(t.folder.path, t.fileName(t.files.Load()-1))
		if err := os.Remove(path); ignore(err, fs.ErrNotExist) != nil {
			return diskFailure(err)
		}
		t.files.Add(-1)
	}
	return nil
}
