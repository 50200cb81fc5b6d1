package warehouse

// FileOptions say how a file is read as rows, wherever one is imported or synced. What is left empty
// is worked out from the file.
type FileOptions struct {
	// Format is csv, json, xlsx or parquet. TSV is csv, and JSON Lines is json.
	Format string `json:"format,omitempty"`
	// Sheet picks one sheet of a workbook, or one entry of a zip, or the list of rows in a JSON object.
	Sheet string `json:"sheet,omitempty"`
	// Encoding is a name such as windows-1252 or shift_jis. The default is UTF-8, and a byte-order
	// mark in the file overrides it.
	Encoding string `json:"encoding,omitempty"`
	// Delimiter is one ASCII character, or "tab".
	Delimiter string `json:"delimiter,omitempty"`
	// HeaderRow is the line that names the columns, from 1, or -1 if none does.
	HeaderRow int `json:"header_row,omitempty"`
	// HeaderRows is how many rows the heading has, from that line on. A column's name joins its cells.
	HeaderRows int `json:"header_rows,omitempty"`
	// FooterRows is how many rows to leave out at the end, or -1 to keep even totals and notes.
	FooterRows int `json:"footer_rows,omitempty"`
	// BlankRows is skip, or keep to make each a row of NULLs.
	BlankRows string `json:"blank_rows,omitempty"`
	// DateOrder is dmy, mdy or ymd.
	DateOrder string `json:"date_order,omitempty"`
	// CenturyStart is the first year that two digits can stand for: with 1930, 30 is 1930 and 29 is 2029.
	CenturyStart int `json:"century_start,omitempty"`
	// DecimalMark is "." or ",".
	DecimalMark string `json:"decimal_mark,omitempty"`
	// Nulls are texts that stand for NULL, such as n/a. COLUMN=TEXT is for one column, and *=TEXT is for
	// all of them where the text has an equals sign.
	Nulls []string `json:"nulls,omitempty"`
	// Types gives columns their types, by name.
	Types map[string]Type `json:"types,omitempty"`
	// AllText makes a string of every column that Types leaves out.
	AllText bool `json:"all_text,omitempty"`
	// Trim removes the spaces around text.
	Trim bool `json:"trim,omitempty"`
}
