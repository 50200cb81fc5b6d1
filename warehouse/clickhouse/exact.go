package clickhouse

import (
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	engine "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/exact"
	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

// usersSQL holds the settings that package exact writes for. They apply to a statement that has a user's SQL in it.
var usersSQL = engine.Settings{
	"cast_keep_nullable":          1,
	"prefer_column_name_to_alias": 1,
	// These rewrites make IN of several comparisons, which cuts the constants to the column's type.
	"optimize_min_equality_disjunction_chain_length":   math.MaxInt32,
	"optimize_min_inequality_conjunction_chain_length": math.MaxInt32,
}

// canonical writes approved SQL, whose tree is root, in the form that package exact reads.
func (d *driver) canonical(ctx context.Context, s warehouse.Statement, root *querytree.Node) (string, error) {
	for _, name := range querytree.Applied(root) {
		if exact.Rewrites(name) {
			return "", fault.Invalid("", "APPLY %s cannot be checked for a wrong value: write APPLY (x -> %[1]s(x))", name)
		}
	}
	var sql string
	params := []warehouse.Value{warehouse.StringValue(s.SQL)}
	if err := d.each(ctx, "SELECT formatQuerySingleLine({p1:String})", params, func() {}, &sql); err != nil {
		return "", err
	}
	sql, err := exact.AsCalls(sql)
	if err != nil {
		return "", fault.Invalid("", "%v", err)
	}
	again, err := d.parse(ctx, sql, s.Params)
	if err != nil {
		return "", err
	}
	if !again.Equal(root) {
		return "", fault.Invalid("", "the query cannot be checked, since ClickHouse prints it with another meaning: write it more plainly")
	}
	return sql, nil
}

// exactly rewrites the user's SQL in s, if it has any, so that no value wraps or is cut.
func (d *driver) exactly(ctx context.Context, s warehouse.Statement) (warehouse.Statement, error) {
	user, err := exact.Read(s.SQL, s.CastsText)
	if user == nil {
		return s, err
	}
	calls, err := d.probe(ctx, user, s.Params)
	if errors.Is(err, fault.ErrInvalid) && user.HasFractions() {
		// ClickHouse has no common type for a decimal and a float.
		if user, err = exact.ReadInFloats(s.SQL, s.CastsText); err == nil {
			calls, err = d.probe(ctx, user, s.Params)
		}
	}
	if err != nil {
		return s, err
	}
	s.SQL, err = user.Exact(calls)
	return s, err
}

// probe asks for the types of the calls in a user's SQL.
func (d *driver) probe(ctx context.Context, user *exact.Statement, params []warehouse.Value) (map[int][]querytree.Call, error) {
	probe := user.Probe()
	if probe == "" {
		return nil, nil //nolint:nilnil // It has no such call.
	}
	root, err := d.resolve(ctx, probe, params)
	if err != nil {
		return nil, err
	}
	if name := querytree.RepeatedInUnion(root); name != "" {
		return nil, fault.Invalid("", "the first SELECT of a UNION has two columns named %s: give one an alias", fault.Quote(name))
	}
	if err := querytree.CheckCorrelated(root); err != nil {
		return nil, fault.Invalid("", "%v", err)
	}
	calls := querytree.Calls(root)
	if user.FloatQuantiles(calls) {
		return d.probe(ctx, user, params)
	}
	return calls, nil
}

// resolve returns a SELECT's tree with its types.
func (d *driver) resolve(ctx context.Context, sql string, params []warehouse.Value) (*querytree.Node, error) {
	sql = "SELECT * FROM (\n" + sql + "\n)"
	root, err := d.explainAs(ctx, sampling, "passes = 1", sql, params)
	if errors.Is(err, fault.ErrInvalid) {
		// The sample's values may be to blame, as with a count of zero for a divisor.
		root, err = d.explainAs(ctx, probing, "passes = 1", sql, params)
	}
	return root, explainOverflow(err)
}

// Describe takes the types from the user's SQL as it will run, and the names from that SQL as it was written.
func (d *driver) Describe(ctx context.Context, s warehouse.Statement) (warehouse.Schema, error) {
	user, err := exact.Read(s.SQL, s.CastsText)
	if err != nil {
		return nil, err
	}
	if user == nil {
		return d.describe(ctx, s)
	}
	typed := s
	typed.SQL = user.Typed()
	schema, err := d.describe(ctx, typed)
	if errors.Is(err, fault.ErrInvalid) || err == nil && user.HasQuantiles() {
		// ClickHouse cannot describe a choice between decimals of different scales until it is rewritten. A quantile can change its type.
		if rewritten, failed := d.exactly(ctx, s); failed == nil {
			typed = rewritten
			schema, err = d.describe(ctx, typed)
		}
	}
	if err != nil {
		return nil, explainOverflow(err)
	}
	if user.MayMix() {
		root, err := d.resolve(ctx, typed.SQL, s.Params)
		if err != nil {
			return nil, err
		}
		if err := exact.CheckScales(root); err != nil {
			return nil, err
		}
	}
	names := schema.Names()
	if typed.SQL != s.SQL && slices.ContainsFunc(names, func(name string) bool { return strings.ContainsAny(name, "(.") }) {
		// Some SQL has types only once it is rewritten, and then keeps the names of that form.
		if written, err := d.describe(ctx, s); err == nil {
			names = written.Names()
		} else if !errors.Is(err, fault.ErrInvalid) {
			return nil, err
		}
	}
	for i, name := range user.ShortNames(names) {
		schema[i].Name = name
	}
	return schema, nil
}

var (
	failedNarrowing = regexp.MustCompile(`cannot be safely converted into type (\w+)|(Decimal (?:convert|math) overflow|Convert overflow)`)
	failedConstant  = regexp.MustCompile(`'refused <([^>']*)`)
	failedCheck     = regexp.MustCompile(`(?i)function.*\b` + exact.Unchecked + `\b`)
)

// explainOverflow rewords the failures that package exact arranges, and returns any other as it is.
func explainOverflow(err error) error {
	if !errors.Is(err, fault.ErrInvalid) {
		return err
	}
	if m := failedConstant.FindStringSubmatch(err.Error()); m != nil {
		return fault.Invalid("", "%s", m[1])
	}
	switch m := failedNarrowing.FindStringSubmatch(err.Error()); {
	case m != nil && m[1] != "":
		return fault.Invalid("", "overflow: a sum, a cast or another result does not fit %s: cast to Decimal(38, 0) first", m[1])
	case m != nil:
		return fault.Invalid("", "overflow: a sum, a cast or another result has more digits than its type: cast to a wider type first")
	case failedCheck.MatchString(err.Error()):
		return fault.Invalid("", "an expression could not be checked for overflow: spell it the same in SELECT and GROUP BY, "+
			"and remove any window or WITH that is not used")
	}
	return err
}
