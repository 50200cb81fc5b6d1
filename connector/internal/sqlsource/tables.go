package sqlsource

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
)

// Tables gathers what discovery finds.
type Tables struct {
	byName map[connector.TableName]*connector.SourceTable
	order  []*connector.SourceTable
	// lastKey is the foreign key that AddReference last added to.
	lastKey struct {
		table connector.TableName
		name  string
	}
}

// Add records a table, unless it is already known.
func (t *Tables) Add(table connector.SourceTable) {
	if t.byName == nil {
		t.byName = map[connector.TableName]*connector.SourceTable{}
	}
	if !t.Has(table.TableName) {
		t.byName[table.TableName], t.order = &table, append(t.order, &table)
	}
}

// Has tells whether a table was added.
func (t *Tables) Has(name connector.TableName) bool { return t.byName[name] != nil }

// AddColumn adds a table's next column.
func (t *Tables) AddColumn(name connector.TableName, c connector.SourceColumn, inKey bool) {
	table := t.Get(name)
	table.Columns = append(table.Columns, c)
	if inKey {
		table.Key = append(table.Key, c.Name)
	}
}

// Get returns a table to fill in. Changes to one that was never added are discarded.
func (t *Tables) Get(name connector.TableName) *connector.SourceTable {
	return cmp.Or(t.byName[name], &connector.SourceTable{})
}

// AddReference adds the next column of the named foreign key. The collation is that of the column which
// it references, if that can take different bytes for equal.
func (t *Tables) AddReference(from connector.TableName, key, column string, to connector.TableName, references, collation string) {
	table := t.Get(from)
	if len(table.ForeignKeys) == 0 || t.lastKey.table != from || t.lastKey.name != key {
		table.ForeignKeys = append(table.ForeignKeys, connector.ForeignKey{Table: to})
		t.lastKey.table, t.lastKey.name = from, key
	}
	last := &table.ForeignKeys[len(table.ForeignKeys)-1]
	last.Columns, last.References = append(last.Columns, column), append(last.References, references)
	last.Collation = cmp.Or(last.Collation, collation)
}

// MarkOpaque marks each table that takes rows from one which was not discovered, since
// that could be a view of any other.
func (t *Tables) MarkOpaque() {
	for _, table := range t.order {
		for _, name := range slices.Concat(table.Parts, table.Reads) {
			table.Opaque = table.Opaque || len(t.Get(name).Columns) == 0
		}
	}
}

// List returns the tables in order. It leaves out tables with no column that the account can see, such as broken views.
func (t *Tables) List() []connector.SourceTable {
	var list []connector.SourceTable
	for _, table := range t.order {
		if len(table.Columns) > 0 {
			list = append(list, *table)
		}
	}
	return list
}

// NoTable refuses a capture that names a missing table. A hidden table gets the same message.
func NoTable(name string) error {
	return fault.Invalid("", "it reads %s, which is not a table exposed to this space", fault.Quote(name))
}

var typeName = regexp.MustCompile(`^\s*(\w*)[^(]*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?`)

// SplitType takes a type such as "DECIMAL(10,2) unsigned" apart. The name is its first word in lower
// case. A size that is not there is -1, and a scale 0.
func SplitType(native string) (name string, size, scale int) {
	m := typeName.FindStringSubmatch(native)
	size, err := strconv.Atoi(m[2])
	if err != nil {
		size = -1
	}
	scale, _ = strconv.Atoi(m[3])
	return strings.ToLower(m[1]), size, scale
}

var portable = regexp.MustCompile(`^[0-9A-Za-z_ .:/+-]+$`)

// Portable tells whether text needs no escape, and is the same in every character set.
func Portable(text string) bool { return portable.MatchString(text) }
