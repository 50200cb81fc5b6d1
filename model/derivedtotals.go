package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/grain"
	"github.com/vintage-data/vintage/warehouse"
)

// prove checks the SQL's own totals, and returns the facts of the rows that it built.
func (o derivedOrigin) prove(
	ctx context.Context, job *origin.Job, d approved, tables map[string]table, built warehouse.Stored,
) (facts meta.Facts, err error) {
	meant, err := built.Schema.FindNames(d.Repeats...)
	if err != nil {
		return facts, fault.At("repeats", err)
	}
	probe := &sqlProber{ctx: ctx, wh: o.wh, answers: map[string]probeAnswer{}}
	probe.relations = map[string]warehouse.Relation{grain.Result: built.Relation}
	for _, b := range d.query.With {
		probe.relations[b.Name], probe.relations[grain.WithHidden(b.Name)] = b.Relation, tables[b.Name].facts.Widen(b.Relation)
	}
	rows := o.followRows(job.Table.Name, d.Derived, tables, built.Schema, probe.finds)
	err = failOrWarn(job, rows.proveTotals(meant, discloseTo(ctx, o.core, job.Who, job.Space)))
	if err == nil && job.Limit == 0 {
		facts = rows.facts(meant)
		facts.Subset = (*meta.Subset)(rows.Subset())
	}
	return facts, cmp.Or(probe.err, err)
}

// derivedRows follows the rows of a derived table's inputs through its SQL.
type derivedRows struct {
	*grain.Query
	name    string
	columns warehouse.Schema
}

// followRows reads a derived table's SQL. The tables are by the names that it uses, and the probe is nil before a build.
func (o derivedOrigin) followRows(
	name string, d Derived, tables map[string]table, columns warehouse.Schema, probe grain.Probe,
) derivedRows {
	inputs := map[string]grain.Table{}
	for used, t := range tables {
		input := grain.Table{Name: t.Name, Columns: t.Columns, Key: t.Key, Facts: map[string]grain.Facts{}}
		input.OwnKeys, input.Subset = d.OwnKeys, (*grain.Subset)(t.facts.Subset)
		if len(t.Key) > 0 && t.Origin != OriginRollup {
			input.Keyed = t.ID
		}
		for column, facts := range t.facts.Columns {
			parts := mapped(facts.Parts, func(p meta.Part) grain.Part { return grain.Part(p) })
			input.Facts[column] = grain.Facts{Parts: parts, Own: facts.Own, Total: facts.Total, Flag: facts.Flag}
		}
		inputs[used] = input
	}
	return derivedRows{grain.Read(o.wh.Dialect(), d.SQL, inputs, columns, probe), name, columns}
}

// facts leaves out the columns whose repeats are meant.
func (r derivedRows) facts(meant []string) meta.Facts {
	facts := meta.Facts{Columns: map[string]meta.ColumnFacts{}}
	for i, c := range r.columns {
		if slices.Contains(meant, c.Name) {
			continue
		}
		if found := r.Facts(i); found.Total || found.Flag || len(found.Parts) > 0 {
			column := meta.ColumnFacts{Own: found.Own, Total: found.Total, Flag: found.Flag}
			for _, p := range found.Parts {
				p.In = cmp.Or(p.In, r.name)
				column.Parts = append(column.Parts, meta.Part(p))
			}
			facts.Columns[c.Name] = column
		}
	}
	return facts
}

// proveTotals fails for each aggregate that counts a row twice within a group, unless its columns are meant to.
func (r derivedRows) proveTotals(meant []string, disclose func(meta.Part) meta.Part) error {
	var faults fault.List
	for _, repeat := range r.Repeats(meant) {
		p, subject, column := meta.Part(repeat.Part), repeat.Call, r.columns[len(r.columns)-1].Name
		if len(repeat.Columns) > 0 {
			subject, column = fmt.Sprintf("%s (%s)", repeat.Columns[0], repeat.Call), strings.Join(repeat.Columns, ", ")
		}
		if p.In != "" {
			p = disclose(p)
			p.Cause += " in " + p.In
		}
		problem, advice := fmt.Sprintf("would count a row of %s more than once, because of %s", p.Of, p.Cause), aggregateFirst
		switch {
		case repeat.Unsure:
			problem = fmt.Sprintf("may count a row of %s more than once, because of %s, and that could not be checked", p.Of, p.Cause)
			advice = "make the join and the total in two tables"
		case p.Summary == grain.DistinctCount:
			problem = fmt.Sprintf("would add up a distinct count (%s), whose rows may each count the same value", p.Cause)
			advice = "count over the rows that it summarises"
		case p.Summary != "":
			problem = fmt.Sprintf("would add up or average %s (%s), and that gives a wrong number", p.Summary, p.Cause)
			advice = "compute it from the rows that it summarises"
		case repeat.Subtotals:
			advice = "keep the rows of one level, by the totals' label or by a column that is grouping() of all that is subtotalled"
		case strings.HasPrefix(p.Cause, "a UNION"):
			advice = "leave it out of one branch"
		case repeat.Flag:
			advice = "to count the joined rows write sum(CASE WHEN flag = 1 THEN 1 ELSE 0 END). Otherwise " + aggregateFirst
		case repeat.Mixed:
			advice = mixedAdvice
		}
		faults.Add("", "%s %s: %s, or if that is meant give the table repeats: [%s]", subject, problem, advice, column)
	}
	return faults.Err()
}

// sqlProber runs probes that hold a part of a user's SQL, so it approves each. After an error it finds no row, and keeps the error.
type sqlProber struct {
	ctx       context.Context
	wh        *warehouse.Warehouse
	relations map[string]warehouse.Relation
	answers   map[string]probeAnswer
	err       error
}

type probeAnswer struct{ found, sure bool }

func (p *sqlProber) finds(sql string) (found, sure bool) {
	answer, asked := p.answers[sql]
	if !asked && p.err == nil {
		found, err := p.run(sql + " LIMIT 1")
		answer = probeAnswer{found, !errors.Is(err, fault.ErrInvalid)}
		if p.answers[sql] = answer; answer.sure {
			p.err = err
		}
	}
	return answer.found, answer.sure || p.err != nil
}

func (p *sqlProber) run(sql string) (bool, error) {
	query, found, err := p.wh.Approve(p.ctx, sql, nil)
	if errors.Is(err, fault.ErrTooLarge) {
		return false, fault.Invalid("", "%v", err)
	}
	if err != nil {
		return false, err
	}
	for _, name := range found.Tables {
		relation, bound := p.relations[name]
		if !bound {
			return false, fault.Invalid("", "%s is not among the inputs", name)
		}
		query.With = append(query.With, warehouse.Binding{Name: name, Relation: relation})
	}
	rows, err := p.wh.QueryAll(p.ctx, query)
	return len(rows) > 0, err
}
