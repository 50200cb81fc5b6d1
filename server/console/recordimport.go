package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/warehouse"
)

// recordImport is the page that imports records. It imports only what it has just shown.
type recordImport struct {
	recordVisit
	// Preview is nil until a file has been read without a refusal.
	Preview *catalog.ImportPreview
	// Again is set if Import was pressed, but would have done something other than what was shown.
	Again  bool
	sheets []string
	opts   managed.ImportOptions
}

func (p recordImport) draw() error { return p.show("record-import", p) }

// Inputs is the page's form.
func (p recordImport) Inputs() form { return p.Form("preview", "import") }

// Reading has the options that apply where a declaration gives the types.
func (p recordImport) Reading() readingForm {
	reading := readingForm{form: p.Inputs(), HasTypes: true}
	if len(p.sheets) > 1 {
		reading.Sheets = optionsOf(p.sheets, func(name string) string { return name })
	}
	return reading
}

// Sheet is the one that was read, if the file has several.
func (p recordImport) Sheet() string {
	if len(p.sheets) > 1 {
		return p.opts.Read.Sheet
	}
	return ""
}

func (c *console) previewRecords(v recordVisit) error {
	page, err := c.readRecords(v)
	if err := v.explain(err); err != nil {
		return err
	}
	return page.draw()
}

// readRecords previews the posted file. It leaves out the rows that conflict, which the page shows apart.
func (c *console) readRecords(v recordVisit) (page recordImport, _ error) {
	page.recordVisit = v
	if err := page.findSheets(); err != nil {
		return page, err
	}
	file, err := v.upload()
	if err != nil {
		return page, err
	}
	var faults fault.List
	page.opts = managed.ImportOptions{
		Name: file.Name, Group: v.value("group"), Read: v.readOptions(warehouse.FileOptions{}, &faults), Forget: v.checked("forget"),
	}
	if err := faults.Err(); err != nil {
		return page, err
	}
	preview, err := c.Managed.PreviewImport(v.ctx, v.Who, v.Table.Ref(), file, page.opts)
	if err == nil {
		page.Preview = &preview
	}
	return page, atEncodingInput(err)
}

// findSheets lists the file's sheets, and chooses the first of several unless one of them is chosen.
func (p *recordImport) findSheets() error {
	if p.Groups() == nil {
		return nil // The library refuses, before it reads the file.
	}
	file, err := p.upload()
	if err != nil {
		return err
	}
	spooled, err := tabular.Spool(p.ctx, file.Name, file)
	if err != nil {
		return err
	}
	defer spooled.Close()
	if p.sheets = spooled.Parts(); len(p.sheets) > 0 && !slices.Contains(p.sheets, p.value("sheet")) {
		p.typed.Set("sheet", p.sheets[0])
	}
	return nil
}

// importRecords previews first, since a refused import would be a failed run in the table's health.
func (c *console) importRecords(v recordVisit) error {
	page, err := c.readRecords(v)
	if err == nil && page.Preview.Records.Fingerprint == v.value("expect") {
		return page.commit()
	}
	page.Again = err == nil
	if err := v.explain(err); err != nil {
		return err
	}
	return page.draw()
}

func (p recordImport) commit() error {
	file, err := p.upload()
	if err != nil {
		return err
	}
	p.opts.Expect, p.opts.Conflicts = p.value("expect"), cmp.Or(catalog.OnConflict(p.value("conflicts")), catalog.SkipConflicts)
	counts, err := p.c.Managed.Import(p.ctx, p.Who, p.Table.Ref(), file, p.opts)
	if err != nil {
		if err := p.explain(err); err != nil {
			return err
		}
		return p.draw()
	}
	notice := fmt.Sprintf("%s added, %s updated and %s unchanged.",
		plural(counts.Added, "record"), count(counts.Updated), count(counts.Unchanged))
	if counts.Skipped > 0 {
		notice += " Left out for a conflict: " + plural(counts.Skipped, "row") + "."
	}
	return p.done(nil, p.ListLink(), notice)
}

// changeList is some rows of a preview, for the template "record-changes".
type changeList struct {
	recordImport
	Rows []catalog.LineChange
	// Of counts all the rows of their kind.
	Of    int64
	Title string
}

// Changes makes a changeList.
func (p recordImport) Changes(title string, rows []catalog.LineChange, of int64) changeList {
	return changeList{p, rows, of, title}
}

// importedCell is a value of a row, and the one that it would replace, if that differs.
type importedCell struct {
	Value   warehouse.Value
	Was     *warehouse.Value
	Numeric bool
}

// Cells are those of one row.
func (l changeList) Cells(row catalog.LineChange) []importedCell {
	cells := make([]importedCell, len(row.After))
	for i, value := range row.After {
		cells[i] = importedCell{Value: value, Numeric: numeric(l.Preview.Columns[i].Type)}
		if row.Before != nil && row.Before[i] != value {
			cells[i].Was = &row.Before[i]
		}
	}
	return cells
}
