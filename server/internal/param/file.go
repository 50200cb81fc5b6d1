package param

import (
	"io"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/warehouse"
)

// File is the input of a route whose body is a file.
type File struct {
	content io.Reader
}

// Resolve takes the body as a stream, which huma would otherwise read into memory.
func (in *File) Resolve(ctx huma.Context) []error {
	in.content = gate.From(ctx.Context()).Body(ctx.BodyReader(), ctx.SetReadDeadline)
	return nil
}

// Content returns the file.
func (in *File) Content() io.Reader { return in.content }

// Import is the input of a route that imports a file.
type Import struct {
	InTable
	File
	Filename     string   `query:"filename" doc:"The file's name, for errors and as a hint of its format."`
	Format       string   `query:"format" doc:"csv (also for TSV), json (also for JSON Lines), xlsx or parquet."`
	Sheet        string   `query:"sheet" doc:"One sheet of a workbook, or one entry of a zip."`
	Encoding     string   `query:"encoding" doc:"The encoding of a file that is not UTF-8 and has no byte-order mark, such as windows-1252."`
	Delimiter    string   `query:"delimiter" doc:"One ASCII character, or tab."`
	HeaderRow    int      `query:"header_row" doc:"The line that names the columns, from 1, or -1 if none does."`
	HeaderRows   int      `query:"header_rows" doc:"How many rows the heading has."`
	FooterRows   int      `query:"footer_rows" doc:"How many rows to leave out at the end, or -1 to keep even totals and notes."`
	BlankRows    string   `query:"blank_rows" doc:"skip, or keep to make each a row of NULLs."`
	DateOrder    string   `query:"date_order" doc:"dmy, mdy or ymd."`
	CenturyStart int      `query:"century_start" doc:"The first year that two digits can stand for, such as 1930."`
	DecimalMark  string   `query:"decimal_mark" doc:"A point or a comma."`
	Nulls        []string `query:"nulls,explode" doc:"A text that stands for NULL, or COLUMN=TEXT for one column. Repeat it for more."`
	Trim         bool     `query:"trim" doc:"Remove the spaces around text."`

	Types   []string `query:"types,explode" doc:"COLUMN=TYPE. Repeat it for more."`
	AllText bool     `query:"all_text" doc:"Make a string of every column that is given no type."`
	Forget  bool     `query:"forget" doc:"Start again, without the remembered options and units, or the columns' present types."`
	Key     []string `query:"key" doc:"Columns that must be unique together and never NULL."`
	Mode    string   `query:"mode" doc:"replace (the default), append, or merge by the table's key. It is not remembered."`
	Private bool     `query:"private" doc:"Keep a new table from the rest of its space."`
	Force   bool     `query:"force" doc:"Allow a column in use to be removed or retyped."`

	Conflicts string `query:"conflicts" doc:"skip or accept the rows that an append would repeat, or that would repeat or undo a record."`
}

// HasTableOptions reports whether a parameter is given that does not apply to a managed table.
func (in *Import) HasTableOptions() bool {
	return len(in.Key) > 0 || in.Mode != "" || in.Private || in.Force
}

// Options returns the options of the import.
func (in *Import) Options() (file.Options, error) {
	opts := file.Options{
		Name: in.Filename, Forget: in.Forget,
		Read: warehouse.FileOptions{
			Format: in.Format, Sheet: in.Sheet, Encoding: in.Encoding, Delimiter: in.Delimiter,
			HeaderRow: in.HeaderRow, HeaderRows: in.HeaderRows, FooterRows: in.FooterRows, BlankRows: in.BlankRows,
			DateOrder: in.DateOrder, CenturyStart: in.CenturyStart, DecimalMark: in.DecimalMark, Nulls: in.Nulls, Trim: in.Trim,
			AllText: in.AllText, Types: map[string]warehouse.Type{},
		},
		LoadOptions: catalog.LoadOptions{
			Key: in.Key, Private: in.Private, Force: in.Force, Mode: catalog.LoadMode(in.Mode), Conflicts: catalog.OnConflict(in.Conflicts),
		},
	}
	var faults fault.List
	for _, pair := range in.Types {
		at := strings.LastIndexByte(pair, '=')
		if at < 1 {
			faults.Add("types", "%s is not COLUMN=TYPE", fault.Quote(pair))
			continue
		}
		t, err := warehouse.ParseType(pair[at+1:])
		faults.Merge("types", err)
		opts.Read.Types[pair[:at]] = t
	}
	return opts, faults.Err()
}
