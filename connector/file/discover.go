package file

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
)

const (
	// maxEntries bounds the files and folders that a discovery looks at.
	maxEntries = 20_000
	// partSeparator comes between a file's path and its sheet in a table's ID. No path has it.
	partSeparator = "//"
)

// Discover lists tables without their columns, which are known only once a file is read.
func (f folder) Discover(ctx context.Context) ([]connector.SourceTable, error) {
	root, err := f.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var tables []connector.SourceTable
	entries := 0
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && name == ".":
			return fault.Unavailable("the folder cannot be listed: %w", withoutPath(err))
		case entries > maxEntries:
			return fault.TooLarge("a connection's folder holds at most %d files and folders", maxEntries)
		case entry.IsDir() && name != "." && (err != nil || isPrivate(entry.Name())):
			return fs.SkipDir
		case !entry.IsDir() && !isPrivate(entry.Name()) && tabular.Readable(name):
			tables = append(tables, tablesOf(ctx, root, name)...)
		}
		return nil
	})
	return recordLinks(root, qualifyDuplicates(tables)), err
}

// isPrivate is true of a hidden file, a spreadsheet's lock, and a name that is not UTF-8.
func isPrivate(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || !utf8.ValidString(name)
}

// tablesOf names a table for its file, with the folder as its schema. Where a file has several,
// the file is the schema.
func tablesOf(ctx context.Context, root *os.Root, name string) []connector.SourceTable {
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	dir, _ := path.Split(name)
	whole := connector.SourceTable{ID: name}
	whole.Schema, whole.Name = strings.TrimSuffix(dir, "/"), tabular.Stem(name)
	var parts []string
	if tabular.HasParts(name) {
		// A damaged file is still listed, and says what is wrong when it is read.
		if s, err := openSource(ctx, root, name); err == nil {
			parts = s.Parts()
			_ = s.Close() // It was only read.
		}
	}
	if len(parts) < 2 {
		return []connector.SourceTable{whole}
	}
	tables := make([]connector.SourceTable, len(parts))
	for i, part := range parts {
		tables[i].ID = name + partSeparator + part
		tables[i].TableName = connector.TableName{Schema: dir + whole.Name, Name: tabular.Stem(part)}
	}
	return tables
}

// qualifyDuplicates names tables in full where their short names are the same.
func qualifyDuplicates(tables []connector.SourceTable) []connector.SourceTable {
	uses := map[string]int{}
	for _, t := range tables {
		uses[t.String()]++
	}
	for i, t := range tables {
		switch name, part, _ := strings.Cut(t.ID, partSeparator); {
		case uses[t.String()] == 1:
		case part == "":
			tables[i].Name = path.Base(name)
		default:
			tables[i].TableName = connector.TableName{Schema: name, Name: part}
		}
	}
	return tables
}

// recordLinks finds each table whose file is a link to an earlier table's, and records that table in its Parts.
func recordLinks(root *os.Root, tables []connector.SourceTable) []connector.SourceTable {
	// Only files that look alike are compared.
	type look struct {
		size, modified int64
		part           string
	}
	alike := map[look][]int{}
	files := make([]fs.FileInfo, len(tables))
	for i := range tables {
		name, part, _ := strings.Cut(tables[i].ID, partSeparator)
		file, err := root.Stat(name)
		if err != nil {
			continue
		}
		files[i] = file
		key := look{file.Size(), file.ModTime().UnixNano(), part}
		if at := slices.IndexFunc(alike[key], func(other int) bool { return os.SameFile(file, files[other]) }); at >= 0 {
			first := &tables[alike[key][at]]
			tables[i].Parts = append(tables[i].Parts, first.TableName)
			continue
		}
		alike[key] = append(alike[key], i)
	}
	return tables
}
