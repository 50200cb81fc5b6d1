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

func (c *console) editExposure(v connectionVisit) error {
	table, err := v.sourceTable(v.r.URL.Query())
	if err != nil {
		return err
	}
	if v.did != "" {
		table.Filters = v.typedRowFilters()
	}
	return v.show("exposure", struct {
		connectionVisit
		Table                sourceTable
		Columns, Comparisons []option
		TypeLines            string
		Reading              readingForm
	}{
		v, table, optionsOf(table.Source.Columns, func(c connector.SourceColumn) string { return c.Name }),
		[]option{{"=", "equal to"}, {"<>", "not equal to"}, {"<", "less than"}, {"<=", "at most"}, {">", "more than"}, {">=", "at least"}},
		typeLines(table.Types), readingForm{v.Form("save", "arrange"), fileOptions(table.Exposure)},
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
	e := table.Exposure
	e.Revision, e.TableID = number(v.value("revision")), v.value("table_id")
	if e.As == "" {
		e.As, e.Private = strings.TrimSpace(v.value("as")), v.checked("private")
	}
	e.Columns, e.Filters, e.Types = v.listOver("columns", e.Columns), v.typedRowFilters(), v.columnTypes("types", &faults)
	if e.Revision > 0 {
		// The form showed this revision's columns and filters, so an empty list was emptied on purpose.
		e.Columns, e.Filters = append([]string{}, e.Columns...), append([]warehouse.Filter{}, e.Filters...)
	}
	e.MaxRows, e.Schedule = v.wholeNumber("max_rows", &faults), strings.TrimSpace(v.value("schedule"))
	e.Cache, e.Retention = v.duration("cache", &faults), v.duration("retention", &faults)
	if v.typed.Has("format") {
		read := v.readOptions(fileOptions(e), &faults)
		faults.Merge("", tabular.CheckOptions(read))
		e.File = nil
		if !reflect.ValueOf(read).IsZero() {
			e.File = &read
		}
	}
	if err := faults.Err(); err != nil {
		return err
	}
	return v.expose(e, v.Link("connections", v.path("connection")))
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
