package version

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/expr"
	"github.com/vintage-data/vintage/warehouse"
)

// Totals gives a table's measures, and then the sums of its columns that add up, at two of its states. Both sources
// are held, and one is nil where the table does not exist. A measure hides a column of its name. A column that adds up on
// only one side is summed on both, with a note, since a join that has come to repeat it is the very thing to notice.
func (m *Manager) Totals(ctx context.Context, before, after *origin.Source) (totals []catalogtype.Total, _ error) {
	var measures []string
	for _, s := range []*origin.Source{after, before} {
		measures = append(measures, m.measuresOf(s)...)
	}
	set := func(s *origin.Source, name string, value warehouse.Value, failure error) {
		at := slices.IndexFunc(totals, func(t catalogtype.Total) bool { return t.Name == name })
		if at < 0 {
			at, totals = len(totals), append(totals, catalogtype.Total{Name: name})
		}
		if !value.IsNull() && value.Type().Kind == warehouse.Float {
			totals[at].Approximate = true
		}
		switch {
		case failure != nil:
			totals[at].Error = failure.Error()
		case value.IsNull():
		case s == after:
			totals[at].After = new(value.String())
		default:
			totals[at].Before = new(value.String())
		}
	}
	for _, s := range []*origin.Source{after, before} {
		query := func(names []string) (warehouse.Query, error) {
			if column, ok := plainSum(s, names[0]); ok && len(names) == 1 {
				return m.sums(s, []string{column}) // Unlike the measure, this goes past 64 bits.
			}
			measurer, _ := origin.As[origin.Measurer](m.origins, s.Row.Origin)
			return measurer.MeasureQuery(s, names)
		}
		if err := m.total(ctx, s, m.measuresOf(s), query, set); err != nil {
			return nil, err
		}
	}
	summed := slices.DeleteFunc(slices.Concat(summable(after), summable(before)), func(name string) bool {
		return slices.Contains(measures, name)
	})
	notes := map[string]string{}
	for _, s := range []*origin.Source{after, before} {
		var columns []string
		for _, c := range numbers(s) {
			if !slices.Contains(summed, c.Name) {
				continue
			}
			if c.Summary == "" {
				columns = append(columns, c.Name)
			}
			notes[c.Name] += noteOn(c, s == after)
		}
		if err := m.total(ctx, s, columns, func(names []string) (warehouse.Query, error) { return m.sums(s, names) }, set); err != nil {
			return nil, err
		}
	}
	for i := range totals {
		totals[i].Note = notes[totals[i].Name]
	}
	return totals, nil
}

// total asks for all the names at once. If that is refused it asks for each, so that one which overflows hides no other.
func (m *Manager) total(
	ctx context.Context, s *origin.Source, names []string,
	query func([]string) (warehouse.Query, error), set func(*origin.Source, string, warehouse.Value, error),
) error {
	if len(names) == 0 {
		return nil
	}
	var rows []warehouse.Row
	q, err := query(names)
	if err == nil {
		rows, err = m.meta.Warehouse.QueryAll(ctx, q)
	}
	if err != nil && (!fault.Refused(err) || ctx.Err() != nil) {
		return err
	}
	for i, name := range names {
		switch {
		case err == nil:
			set(s, name, rows[0][i], nil)
		case len(names) == 1:
			set(s, name, warehouse.Value{}, err)
		default:
			if err := m.total(ctx, s, []string{name}, query, set); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Manager) measuresOf(s *origin.Source) (names []string) {
	if s == nil || s.Stored == nil {
		return nil
	}
	if _, measures := origin.As[origin.Measurer](m.origins, s.Row.Origin); !measures {
		return nil
	}
	for _, measure := range s.Stored.Facts.Measures {
		names = append(names, measure.Name)
	}
	return names
}

// numbers returns a table's columns of numbers, marked with whether they add up.
func numbers(s *origin.Source) warehouse.Schema {
	if s == nil {
		return nil
	}
	columns := slices.Clone(s.Relation.Schema)
	factsOf(s).Mark(columns)
	return slices.DeleteFunc(columns, func(c warehouse.Column) bool {
		return c.Type.Kind != warehouse.Integer && c.Type.Kind != warehouse.Decimal && c.Type.Kind != warehouse.Float
	})
}

// summable lists the columns of numbers, but for identifiers and those whose sum would be a wrong number: where a join
// repeats them, or they are averages or the like.
func summable(s *origin.Source) (names []string) {
	for _, c := range numbers(s) {
		identifies := slices.Contains(keyOf(s), c.Name) || c.Name == "id" || strings.HasSuffix(c.Name, "_id")
		if !identifies && !c.Repeats && c.Summary == "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// noteOn says why a column does not add up after a change, or else before it. It is empty for one that does.
func noteOn(c warehouse.Column, after bool) string {
	switch {
	case c.Summary != "" && after:
		return "it is now " + c.Summary + ", which does not add up"
	case c.Summary != "":
		return "it was " + c.Summary + ", which does not add up"
	case c.Repeats && after:
		return "a join or a union now repeats this column, so the new sum counts values more than once"
	case c.Repeats:
		return "a join or a union repeated this column, so the old sum counted values more than once"
	}
	return ""
}

// plainSum returns the column of which a measure is nothing but the sum, if there is one.
func plainSum(s *origin.Source, name string) (column string, ok bool) {
	for _, measure := range s.Stored.Facts.Measures {
		plain := measure.Aggregate == "sum" && measure.Filter == "" && !measure.Repeats
		if measure.Name == name && plain && slices.Contains(summable(s), measure.Expr) {
			return measure.Expr, true
		}
	}
	return "", false
}

func factsOf(s *origin.Source) meta.Facts {
	if s.Stored != nil {
		return s.Stored.Facts
	}
	return s.Row.Shape.Facts
}

// keyOf is the key of a version, or of a view, which proves it whenever it is read.
func keyOf(s *origin.Source) []string {
	if s.Stored == nil && len(s.Inputs) > 0 {
		return s.Row.KeyColumns
	}
	return s.Version.Key
}

func (m *Manager) sums(s *origin.Source, columns []string) (warehouse.Query, error) {
	q := warehouse.Query{With: []warehouse.Binding{{Name: "t", Relation: s.Relation}}}
	target, items := expr.Target{Dialect: m.meta.Warehouse.Dialect()}, make([]string, len(columns))
	for i, name := range columns {
		column := s.Relation.Schema[s.Relation.Schema.Index(name)]
		value := expr.ColumnOf(expr.Ref{Alias: "t", Column: name}, column.Type)
		if column.Type.Kind == warehouse.Integer {
			value = expr.Fill("CAST(a AS decimal(38,0))", value)
		}
		sum, err := value.Aggregate("sum")
		if err != nil {
			return q, err
		}
		items[i] = sum.SQL(target) + ` AS "#total` + strconv.Itoa(i) + `"`
		q.Schema = append(q.Schema, warehouse.Column{Name: name, Type: sum.Type()})
	}
	q.SQL = "SELECT " + strings.Join(items, ", ") + ` FROM "t"`
	return q, nil
}

// SharedKey is the key by which the rows of two states of a table are matched: one that each side which exists has.
func SharedKey(before, after *origin.Source) []string {
	switch {
	case after == nil:
		return keyOf(before)
	case before == nil, slices.Equal(slices.Sorted(slices.Values(keyOf(before))), slices.Sorted(slices.Values(keyOf(after)))):
		return keyOf(after)
	}
	return nil
}
