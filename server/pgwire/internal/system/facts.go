package system

import (
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// Seen is what one user can see. Its functions are called only if a query needs them.
type Seen struct {
	User       string
	Settings   map[string]string
	SearchPath []string
	Readable   func(catalog.TableSchema) (bool, error)
	Tables     func() ([]catalog.TableSchema, error)
	Databases  func() ([]string, error)
}

// The rows of the tables of facts.
type (
	relation struct {
		ID, Namespace, Owner, Width, Rows int64
		Name, Kind                        string
		// Visible is set if its name needs no schema.
		Indexed, Visible bool
		Description      *string
	}
	column struct {
		Relation, Number, Type, Modifier int64
		Name                             string
		Required                         bool
		Description                      *string
	}
	// key is a primary or a foreign one. Its columns are numbers, with spaces between.
	key struct {
		ID, Relation, Index, Target                    int64
		Name, Kind, Columns, TargetColumns, Definition string
	}
	dataType struct {
		ID, Size, Element, Array int64
		Name, Title, Category    string
	}
	object struct {
		ID   int64
		Name string
	}
	setting struct{ Name, Value string }
)

type facts struct {
	relations []relation
	columns   []column
	keys      []key
	types     []dataType
	// refused are the tables that the user can see, but not read.
	roles, databases, refused []object
	settings                  []setting

	ids   map[string]int64
	taken map[int64]bool
}

func (f *facts) tables() map[string]func() (warehouse.Reader, error) {
	return map[string]func() (warehouse.Reader, error){
		"relations": rowsOf(f.relations), "columns": rowsOf(f.columns), "keys": rowsOf(f.keys), "types": rowsOf(f.types),
		"roles": rowsOf(f.roles), "databases": rowsOf(f.databases), "settings": rowsOf(f.settings), "refused": rowsOf(f.refused),
	}
}

func rowsOf[T any](structs []T) func() (warehouse.Reader, error) {
	return func() (warehouse.Reader, error) { return warehouse.FromStructs(structs) }
}

// The OIDs that the views in this folder also know.
const (
	catalogSchema, publicSchema, informationSchema = 11, 2200, 13000
	systemOwner                                    = 10
	firstUserID                                    = 16384
)

// fixedIDs are those of PostgreSQL's own tables that clients use as numbers.
var fixedIDs = map[string]int64{"pg_type": 1247, "pg_class": 1259, "pg_database": 1262, "pg_constraint": 2606, "pg_namespace": 2615}

// id gives a thing an OID from a hash, so that it has the same one in the next query.
func (f *facts) id(thing string) int64 {
	if f.ids[thing] == 0 {
		id := firstUserID + int64(crc32.ChecksumIEEE([]byte(thing))>>2)
		for f.taken[id] {
			id++
		}
		f.ids[thing], f.taken[id] = id, true
	}
	return f.ids[thing]
}

func (c *Catalog) gather(needed map[string]warehouse.Schema, seen Seen) (*facts, error) {
	f := &facts{ids: map[string]int64{}, taken: map[int64]bool{}, roles: []object{{systemOwner, "pg_database_owner"}}}
	f.role(seen.User)
	for name, value := range seen.Settings {
		f.settings = append(f.settings, setting{name, value})
	}
	for _, t := range types.All {
		category := strings.ToUpper(string(t.Category))
		f.types = append(f.types, dataType{int64(t.OID), int64(t.Size), oidOf(t.Element), oidOf(t.Array), t.Name, t.Title, category})
	}
	for i, qualified := range slices.Sorted(maps.Keys(c.Relations)) {
		schema, name, _ := strings.Cut(qualified, ".")
		r := relation{ID: 12000 + int64(i), Namespace: informationSchema, Owner: systemOwner, Rows: -1, Name: name, Kind: "v"}
		if schema == "pg_catalog" {
			r.Namespace = catalogSchema
		}
		if id, fixed := fixedIDs[name]; fixed {
			r.ID = id
		}
		f.relations = append(f.relations, r)
	}
	if needed["relations"] != nil || needed["columns"] != nil || needed["keys"] != nil || needed["roles"] != nil || needed["refused"] != nil {
		tables, err := seen.Tables()
		if err != nil {
			return nil, err
		}
		f.addTables(tables)
		for i := 0; needed["refused"] != nil && i < len(tables); i++ {
			if readable, err := seen.Readable(tables[i]); err != nil {
				return nil, err
			} else if !readable {
				f.refused = append(f.refused, object{f.id(tables[i].ID), tables[i].Name})
			}
		}
	}
	for i, r := range f.relations {
		schema := map[int64]string{publicSchema: "public", informationSchema: "information_schema"}[r.Namespace]
		f.relations[i].Visible = r.Namespace == catalogSchema || slices.Contains(seen.SearchPath, schema)
	}
	if needed["databases"] == nil {
		return f, nil
	}
	names, err := seen.Databases()
	for _, name := range names {
		f.databases = append(f.databases, object{f.id("database " + name), name})
	}
	return f, err
}

func oidOf(t *types.Type) int64 {
	if t == nil {
		return 0
	}
	return int64(t.OID)
}

func (f *facts) role(name string) int64 {
	if f.ids["role "+name] == 0 {
		f.roles = append(f.roles, object{f.id("role " + name), name})
	}
	return f.id("role " + name)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (f *facts) addTables(tables []catalog.TableSchema) {
	byName := map[string]catalog.TableSchema{}
	for _, t := range tables {
		byName[t.Name] = t
	}
	for _, t := range tables {
		r := relation{
			ID: f.id(t.ID), Namespace: publicSchema, Owner: f.role(t.Owner), Width: int64(len(t.Columns)), Rows: t.Rows,
			Name: t.Name, Kind: "r", Indexed: len(t.Key) > 0, Description: optional(t.Description),
		}
		if !t.Stored {
			r.Rows = -1
		}
		f.relations = append(f.relations, r)
		f.addColumns(r.ID, t.Columns, t.Key)
		if keyed, err := t.Columns.Select(t.Key...); err == nil && r.Indexed {
			index := relation{ID: f.id(t.ID + " index"), Namespace: publicSchema, Owner: r.Owner, Name: t.Name + "_pkey", Kind: "i"}
			index.Width, index.Rows = int64(len(keyed)), r.Rows
			f.relations = append(f.relations, index)
			f.addColumns(index.ID, keyed, nil)
			f.keys = append(f.keys, key{
				ID: f.id(t.ID + " key"), Relation: r.ID, Index: index.ID, Name: index.Name, Kind: "p",
				Columns: numbers(t.Columns, t.Key), Definition: "PRIMARY KEY (" + quoted(t.Key...) + ")",
			})
		}
		for i, foreign := range t.ForeignKeys {
			target := byName[foreign.Table]
			f.keys = append(f.keys, key{
				ID: f.id(t.ID + " key " + strconv.Itoa(i)), Relation: r.ID, Index: f.id(target.ID + " index"), Target: f.id(target.ID),
				Name: t.Name + "_" + strings.Join(foreign.Columns, "_") + "_fkey", Kind: "f",
				Columns: numbers(t.Columns, foreign.Columns), TargetColumns: numbers(target.Columns, foreign.References),
				Definition: fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s(%s)",
					quoted(foreign.Columns...), quoted(target.Name), quoted(foreign.References...)),
			})
		}
	}
}

func (f *facts) addColumns(of int64, columns warehouse.Schema, required []string) {
	for i, c := range columns {
		shown := types.ColumnOf(c)
		f.columns = append(f.columns, column{
			Relation: of, Number: int64(i + 1), Type: oidOf(shown.Type), Modifier: int64(shown.Modifier),
			Name: c.Name, Required: slices.Contains(required, c.Name), Description: optional(c.Description),
		})
	}
}

func numbers(columns warehouse.Schema, names []string) string {
	positions := make([]string, len(names))
	for i, name := range names {
		positions[i] = strconv.Itoa(columns.Index(name) + 1)
	}
	return strings.Join(positions, " ")
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func quoted(names ...string) string {
	names = slices.Clone(names)
	for i, name := range names {
		if !plainName.MatchString(name) {
			names[i] = warehouse.DuckDB.Quote(name)
		}
	}
	return strings.Join(names, ", ")
}
