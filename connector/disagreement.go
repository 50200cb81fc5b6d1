package connector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/internal/core/origin"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/compared"
	"github.com/vintage-data/vintage/warehouse"
)

// A reader's comparisons are checked in two steps. A survey looks among all the rows that the source would send,
// and ordinary data ends it there. If it finds a disagreement, the survey is judged again over just the texts that
// the reader can see, so that no hidden row fails a read or shows in an error.

// disagreement is something that the source compares otherwise than Vintage.
type disagreement struct {
	question
	// text compares with other, which is a constant if the question has an operator.
	text, other string
}

// doubts tells whether any of the questions finds a disagreement, among rows that the reader may not see too.
func (s *session) doubts(ctx context.Context, questions []question) (bool, error) {
	for _, q := range questions {
		if found, err := s.ask(ctx, q, func(string) bool { return true }); found != nil || err != nil {
			return true, err
		}
	}
	return false, nil
}

// confirm fails if a question finds a disagreement among the texts that its reader sees. The views have been bound.
func (c *Connections) confirm(ctx context.Context, lease *origin.Lease, g *group) error {
	return c.use(g.connection, func(s *session) error {
		for _, q := range g.questions() {
			if doubted, err := s.doubts(ctx, []question{q}); err != nil {
				return err
			} else if !doubted {
				continue
			}
			seen, direct := map[string]bool{}, true
			for _, o := range q.operands {
				if err := c.addVisible(ctx, s, o, seen); err != nil {
					return readFailure(o.read.Table.Name, err)
				}
				direct = direct && slices.Contains(lease.Sources, o.named.Source)
			}
			if found, err := s.ask(ctx, q, func(text string) bool { return seen[text] }); err != nil {
				return err
			} else if found != nil {
				return found.failure(direct)
			}
		}
		return nil
	})
}

// addVisible adds the texts that an operand has where its reader sees it: in a view, or else in the live table.
func (c *Connections) addVisible(ctx context.Context, s *session, o operand, seen map[string]bool) (err error) {
	var rows warehouse.Reader
	column := o.Name
	if view := o.named.Source.Relation; o.named.Source != o.read.Source && view.Schema != nil {
		column = o.named.Column
		query := warehouse.Query{SQL: "SELECT DISTINCT " + c.wh.Dialect().Quote(column) + " FROM t"}
		query.With = []warehouse.Binding{{Name: "t", Relation: view}}
		if rows, err = c.wh.Query(ctx, query); err != nil {
			return err
		}
		defer rows.Close()
	} else {
		sc := o.read.relevant()
		request := sc.request(o.read.table, ignoreNote)
		if rows, err = s.Driver.(TableReader).Read(ctx, request); err != nil {
			return sc.hideValue(s.failure(ctx, err))
		}
		defer rows.Close()
		if rows, err = sc.apply(guardedReader{rows, s}, request.Columns); err != nil {
			return err
		}
	}
	at := rows.Schema().Index(column)
	return s.failure(ctx, visitRows(ctx, rows, func(row warehouse.Row) bool {
		if !row[at].IsNull() {
			seen[row[at].String()] = true
		}
		return true
	}))
}

// visitRows calls visit with each row, until that returns false.
func visitRows(ctx context.Context, rows warehouse.Reader, visit func(warehouse.Row) bool) error {
	for {
		batch, err := rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || slices.ContainsFunc(batch, func(row warehouse.Row) bool { return !visit(row) }) {
			return err
		}
	}
}

// ask returns the first disagreement among the texts that count, or nil.
func (s *session) ask(ctx context.Context, q question, counts func(string) bool) (found *disagreement, err error) {
	for _, request := range q.requests() {
		if found, err = s.survey(ctx, request, q.judge(request.Survey), counts); found != nil || err != nil {
			break
		}
	}
	switch first := q.operands[0]; {
	case !fault.Refused(err) || errors.Is(err, fault.ErrTooLarge) || ctx.Err() != nil:
		return found, err
	case len(q.operands) > 1: // The source cannot compare them with one another, as with two collations.
		for _, o := range q.operands {
			if found, err = s.ask(ctx, question{operands: []operand{o}, sorts: q.sorts}, counts); found != nil || err != nil {
				break
			}
		}
		return found, err
	case errors.Is(err, fault.ErrConflict) && (q.op == "=" || q.op == "LIKE"):
		return nil, nil // The column cannot hold the constant, so no value equals it there either.
	default:
		if errors.Is(err, fault.ErrInvalid) {
			err = errors.New("it cannot compare or send the column's values") // Its message may quote a hidden row.
		}
		return nil, fault.Conflict("%s: column %s is compared here, and the source could not be asked whether it agrees (%v): %s",
			first.read.Table.Name, first.Name, err, optOut)
	}
}

func (s *session) survey(ctx context.Context, request Read, next judge, counts func(string) bool) (found *disagreement, err error) {
	rows, err := s.Driver.(TableReader).Read(ctx, request)
	if err != nil {
		return nil, s.failure(ctx, err)
	}
	defer rows.Close()
	err = visitRows(ctx, guardedReader{rows, s}, func(row warehouse.Row) bool {
		if text := row[0].String(); counts(text) {
			found = next(text, row[1:])
		}
		return found == nil
	})
	return found, s.failure(ctx, err)
}

const optOut = "to compare the column byte by byte, give it the type string under types"

// failure quotes the texts only if direct is set. Otherwise the comparison is a view's, whose reader may not see them.
func (d *disagreement) failure(direct bool) error {
	first := d.operands[0]
	text, other, rule := "one value", "another", "type "+first.source.Native
	if direct {
		text, other = fault.Quote(d.text), fault.Quote(d.other)
	} else if d.op != "" {
		other = "a constant"
	}
	if first.source.Comparison == Collated && (!d.sorts || !first.source.OwnOrder) {
		rule = strings.TrimSpace("collation " + first.source.Collation)
	}
	var names []string
	for _, o := range d.operands {
		names = append(names, o.read.Table.Name+"."+o.Name)
	}
	const lowered = "compare what lower or another function makes of the column"
	const cast = "cast the column to a type that has that order, or compare it in a capture"
	claim, remedy := "%s equals %s", "spell them alike, or "+lowered
	switch {
	case d.op == "LIKE":
		claim, remedy = "%s is like %s", "use ILIKE"
	case d.op == compared.Regexp:
		claim, remedy = "%s matches %s without regard to case", "start the expression with (?i), or with (?-i) to heed case"
	case d.op == compared.AnyPattern:
		return fault.Conflict("%s: the source's %s may match a pattern otherwise than Vintage, which can be checked only for a constant "+
			"pattern with no options: write one, use ILIKE, or %s; %s", names[0], rule, lowered, optOut)
	case d.op == "" && !d.sorts && d.text == d.other:
		rule, claim, remedy = "rules", "%s as a number differs from %s as text", "store them alike, or cast the column"
	case d.sorts && first.source.OwnOrder:
		claim, remedy = "%s comes before %s", cast
	case d.sorts:
		claim, remedy = "%s comes before %s", lowered
	case d.op != "" && d.op != "=":
		claim, remedy = "%s "+d.op+" %s has the other answer", lowered
		if first.source.OwnOrder {
			remedy = cast
		}
	}
	return fault.Conflict("%s: under the source's %s, %s, and Vintage compares text byte by byte, so the result would differ: %s; %s",
		strings.Join(slices.Compact(names), " and "), rule, fmt.Sprintf(claim, text, other), remedy, optOut)
}
