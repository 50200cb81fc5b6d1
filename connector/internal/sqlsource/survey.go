package sqlsource

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/connector"
)

// Answered lists the tests for which a read's reader has a column each, after its own.
func Answered(r connector.Read) []connector.Test {
	switch {
	case r.Survey == nil:
		return r.Tests
	case r.Survey.Tests != nil || r.Survey.Sorted && r.Survey.Within == nil:
		return r.Survey.Tests
	}
	return make([]connector.Test, 1) // The number that equal texts, or those of a group, share.
}

// surveySQL writes a [connector.Survey]. A value keeps its collation through the subqueries, so the source's own
// rules apply to it, and its bytes stand beside it so that DISTINCT merges no two spellings.
func (d Dialect) surveySQL(r connector.Read) string {
	survey, column := r.Survey, r.Columns[0]
	branches, text, untyped := []string{d.surveyed(r)}, d.Select("t.vintage_value", column), column.Untyped
	for _, other := range survey.Others {
		branches = append(branches, d.surveyed(other))
		untyped = untyped || other.Columns[0].Untyped
		if other.Columns[0].Native != column.Native && d.Comparer.Text != nil {
			text = d.Comparer.Text("t.vintage_bytes")
		}
	}
	texts := "(SELECT DISTINCT * FROM (" + strings.Join(branches, " UNION ALL ") + ") AS t) AS t"
	selected := "SELECT " + text + " AS vintage_1"
	if survey.Tests != nil {
		for _, t := range survey.Tests {
			selected += ", CASE WHEN " + d.Comparer.Compare("t.vintage_value", t) + " THEN 1 ELSE 0 END"
		}
		return selected + " FROM " + texts
	}
	var keys string
	for i := range survey.Within {
		keys += "t." + within(i) + ", "
	}
	if survey.Sorted && keys != "" {
		selected += ", dense_rank() OVER (ORDER BY " + strings.TrimSuffix(keys, ", ") + ")"
	}
	keys += "t.vintage_value"
	if !survey.Sorted {
		selected += ", dense_rank() OVER (ORDER BY " + keys + ")"
		doubtful := "count(*) OVER (PARTITION BY " + keys + ") > 1"
		if untyped {
			class := d.Comparer.Class("t.vintage_value")
			doubtful += " OR min(" + class + ") OVER () <> max(" + class + ") OVER ()"
		}
		texts = "(SELECT t.*, CASE WHEN " + doubtful + " THEN 1 ELSE 0 END AS vintage_doubt FROM " + texts + ") AS t WHERE t.vintage_doubt = 1"
	}
	return selected + " FROM " + texts + " ORDER BY " + keys + ", t.vintage_bytes"
}

func within(index int) string { return "vintage_within_" + strconv.Itoa(index+1) }

// surveyed selects what a survey needs of one table.
func (d Dialect) surveyed(r connector.Read) string {
	survey := r.Survey
	ref, bytes := "t."+d.Quote(r.Columns[0].Name), d.Comparer.Bytes
	if bytes == nil {
		bytes = d.Select
	}
	columns := ref + " AS vintage_value, " + bytes(ref, r.Columns[0]) + " AS vintage_bytes"
	for i, c := range survey.Within {
		columns += ", t." + d.Quote(c.Name) + " AS " + within(i)
	}
	_, conditions := d.Comparer.Tests(r.Tests, d.Quote, "t")
	conditions = slices.Concat(conditions, d.conditions(Statement{Filters: r.Filters, Matches: r.Matches}), []string{ref + " IS NOT NULL"})
	if _, options := d.Comparer.Tests(survey.Tests, d.Quote, "t"); len(options) > 0 {
		conditions = append(conditions, "("+strings.Join(options, " OR ")+")")
	}
	return "SELECT " + columns + " FROM " + Qualify(r.Table.TableName, d.Quote) + " AS t WHERE " + strings.Join(conditions, " AND ")
}
