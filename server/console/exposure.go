package console

import (
	"cmp"
	"errors"
	"reflect"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/warehouse"
)

// exposureEdit is what the form of an exposure starts from.
type exposureEdit struct {
	connector.Exposure
	// Exposed is empty while the table is hidden.
	Exposed string `json:"exposed_as,omitempty"`
}

func (c *console) editExposure(v connectionVisit) error {
	if err := v.Who.CheckScope(); err != nil {
		return err
	}
	table, err := v.sourceTable(v.r.URL.Query())
	if err != nil {
		return err
	}
	// No columns means all of them, so two lists that are merged could show more than either.
	shown := editing(v.visit, exposureEdit{table.Exposure, table.Name}, func(e exposureEdit) exposureEdit {
		e.Exposure = v.typedExposure(e.Exposure, &fault.List{})
		return e
	}, "columns")
	isNew := table.As == ""
	table.Exposure = shown.Exposure
	return v.show("exposure", struct {
		connectionVisit
		Table sourceTable
		// New is set if it was never exposed here.
		New                  bool
		Columns, Comparisons []option
		TypeLines, UnitLines string
		Reading              readingForm
	}{
		v, table, isNew, optionsOf(table.Source.Columns, func(c connector.SourceColumn) string { return c.Name }),
		[]option{{"=", "equal to"}, {"<>", "not equal to"}, {"<", "less than"}, {"<=", "at most"}, {">", "more than"}, {">=", "at least"}},
		columnLines(table.Types), columnLines(table.Units), readingForm{form: v.Form("save", "arrange"), Saved: fileOptions(table.Exposure)},
	})
}

func fileOptions(e connector.Exposure) warehouse.FileOptions {
	return *cmp.Or(e.File, &warehouse.FileOptions{})
}

// saveExposure starts from what is saved, so that what the form does not show stays.
func (c *console) saveExposure(v *visit) error {
	table, err := v.sourceTable(v.r.URL.Query())
	if err != nil {
		return err
	}
	if v.value("exposed") != "" && table.Name == "" {
		return fault.Conflict("%s has been hidden since you opened this form: open it again to expose the table", v.value("exposed"))
	}
	var faults fault.List
	e := v.typedExposure(table.Exposure, &faults)
	e.Revision, e.TableID, e.Private = number(v.value("revision")), v.value("table_id"), v.private(e.Private)
	if e.Revision > 0 {
		// The form showed this revision's columns and filters, so an empty list was emptied on purpose.
		e.Columns, e.Filters = append([]string{}, e.Columns...), append([]warehouse.Filter{}, e.Filters...)
	}
	if err := faults.Err(); err != nil {
		return err
	}
	return v.expose(e, v.Link("connections", v.path("connection")))
}

func (v *visit) typedExposure(e connector.Exposure, faults *fault.List) connector.Exposure {
	if e.As == "" {
		e.As, e.Private = strings.TrimSpace(v.value("as")), v.checked("private")
	}
	e.Columns, e.Filters, e.Types = v.listOver("columns", e.Columns), v.typedRowFilters(), v.columnTypes("types", faults)
	e.MaxRows, e.Schedule = v.wholeNumber("max_rows", faults), strings.TrimSpace(v.value("schedule"))
	e.Cache, e.Retention, e.FreshWithin = v.duration("cache", faults), v.duration("retention", faults), v.duration("fresh_within", faults)
	if v.typed.Has("format") {
		read := v.readOptions(fileOptions(e), faults)
		faults.Merge("", tabular.CheckOptions(read))
		e.File, e.Units = nil, v.columnTexts("units", "UNIT", faults)
		if !reflect.ValueOf(read).IsZero() {
			e.File = &read
		}
	}
	return e
}

func (v *visit) typedRowFilters() (filters []warehouse.Filter) {
	for _, row := range v.rows("filters") {
		filters = append(filters, warehouse.Filter{Column: v.value(row + ".column"), Op: v.value(row + ".op"), Value: v.value(row + ".value")})
	}
	return filters
}

// duration reads a length of time, and an empty input as none.
func (v *visit) duration(name string, faults *fault.List) (d catalog.Duration) {
	faults.Merge(name, d.UnmarshalText([]byte(cmp.Or(strings.TrimSpace(v.value(name)), "0"))))
	return d
}

// withinExposure names each fault's field as the form does, which is for one exposure and not a list.
func withinExposure(err error) error {
	invalid, ok := errors.AsType[*catalog.InvalidError](err)
	if !ok {
		return err
	}
	var faults fault.List
	for _, f := range invalid.Faults {
		faults.Add(strings.TrimPrefix(strings.TrimPrefix(f.Field, "expose[0]"), "."), "%s", f.Message)
	}
	return faults.Err()
}
