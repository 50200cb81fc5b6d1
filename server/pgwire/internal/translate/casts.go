package translate

import (
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// widening orders the types of a category: where two meet, the later wins.
var widening = []*types.Type{
	types.Int2, types.Int4, types.Int8, types.OID, types.Regclass, types.Regtype, types.Regnamespace,
	types.Numeric, types.Float4, types.Float8,
	types.Date, types.Timestamp, types.Timestamptz,
	types.Char, types.Name, types.Bpchar, types.Varchar, types.Text, types.Regproc,
}

func isInteger(typ *types.Type) bool { return typ.Kind == warehouse.Integer && typ.Category == 'N' }
func isString(typ *types.Type) bool  { return typ.Category == 'S' }

// isObjectName tells whether a type is an OID that is shown as a name.
func isObjectName(typ *types.Type) bool {
	return typ == types.Regclass || typ == types.Regtype || typ == types.Regnamespace
}

// untyped tells whether an expression takes the type that its place asks for. Drivers send many values as text.
func untyped(e expr) bool { return e.typ == types.Unknown || e.constant && isString(e.typ) }

// settle makes text of a constant that nothing has given a type.
func (t *translator) settle(e expr) expr {
	if e.typ == types.Unknown {
		return t.cast(e, types.Text).named(e.name)
	}
	return e
}

// converts tells whether PostgreSQL would convert e unasked.
func converts(e expr, to *types.Type) bool {
	if e.typ == to || untyped(e) || e.typ.Element != nil && to.Element != nil && converts(expr{typ: e.typ.Element}, to.Element) {
		return true
	}
	from, wanted := slices.Index(widening, e.typ), slices.Index(widening, to)
	return e.typ.Category == to.Category && from >= 0 && (from < wanted || isString(to) || isInteger(e.typ))
}

func (t *translator) coerce(e expr, to *types.Type) expr {
	if !converts(e, to) {
		panic(fail(sqlstate.TypeMismatch, "a value of type %s is needed here, and not one of type %s", to.Title, e.typ.Title))
	}
	return t.cast(e, to)
}

// commonType returns nil if there is none.
func commonType(items []expr) (common *types.Type) {
	for _, e := range items {
		if !untyped(e) && (common == nil || slices.Index(widening, e.typ) > slices.Index(widening, common)) {
			common = e.typ
		}
	}
	if common == nil {
		common = types.Text
	}
	if slices.ContainsFunc(items, func(e expr) bool { return !converts(e, common) }) {
		return nil
	}
	return common
}

// unify converts expressions to one type, and numerics to one scale.
func (t *translator) unify(items ...expr) []expr {
	common := commonType(items)
	if common == nil {
		other := items[slices.IndexFunc(items, func(e expr) bool { return e.typ != items[0].typ })]
		panic(fail(sqlstate.TypeMismatch, "types %s and %s cannot be matched", items[0].typ.Title, other.typ.Title))
	}
	unified, scale, rounded, floated := make([]expr, len(items)), 0, false, common == types.Float8 && floatedTogether(items...)
	for i, e := range items {
		unified[i] = t.near(t.cast(e, common))
		unified[i].floated = floated
		scale, rounded = max(scale, unified[i].scale), rounded || e.rounded
	}
	for i := 0; common == types.Numeric && i < len(unified); i++ {
		unified[i] = t.rescale(unified[i], scale)
		unified[i].rounded = rounded
	}
	return unified
}

// branches is unify for values that become one column, for which ClickHouse needs the very same type.
func (t *translator) branches(items []expr) []expr {
	items = t.unify(items...)
	for i := 0; t.onClickHouse() && i < len(items); i++ {
		items[i] = t.widen(items[i])
	}
	return items
}

// widen has the engine hold an integer in 64 bits, with a sign.
func (t *translator) widen(e expr) expr {
	if !isInteger(e.typ) {
		return e
	}
	return t.castInEngine(e, e)
}

func (t *translator) castInEngine(e, to expr) expr {
	return t.call(both("CAST($1 AS "+t.engineType(to)+")"), nil, e).like(to)
}

func typeNamed(name *tree.TypeName) *types.Type {
	typ := types.ByName(last(name.Names).Text())
	if typ == nil {
		panic(fail(sqlstate.UndefinedObject, "type %s is not supported", fault.Quote(last(name.Names).Text())))
	}
	if name.ArrayBounds != nil {
		return arrayOf(typ)
	}
	return typ
}

// castAsWritten also applies what follows the type's name in brackets.
func (t *translator) castAsWritten(e expr, name *tree.TypeName) expr {
	to := typeNamed(name)
	var sizes []int
	for _, written := range name.Typmods.Texts() {
		size, err := strconv.Atoi(written)
		if err != nil || size < 0 {
			panic(unsupported("the type %s(%s)", to.Title, written))
		}
		sizes = append(sizes, size)
	}
	switch {
	case sizes == nil && to == types.Numeric && e.floated:
		return e
	case sizes == nil || to.Kind == warehouse.Timestamp && sizes[0] >= 6:
		e = t.cast(e, to)
		e.floated = false
		return e
	case to.Category == 'D':
		return t.roundTime(t.cast(e, to), sizes[0])
	case to == types.Numeric:
		return t.toPrecision(e, sizes[0], append(sizes, 0)[1])
	case to == types.Varchar:
		return t.call(both("substring($1, 1, $2)"), to, t.cast(e, to), integer(int64(sizes[0])))
	case to == types.Interval && len(sizes) == 1 && e.constant:
		return t.intervalOfField(e, sizes[0])
	}
	panic(unsupported("the type %s with a size", to.Title))
}

func (t *translator) cast(e expr, to *types.Type) expr {
	from := e.typ
	switch {
	case from == to:
		return e
	case e.isNull():
		if e.param != 0 && from == types.Unknown && t.ParamTypes[e.param-1] == nil {
			t.ParamTypes[e.param-1] = to
		}
		return nullResult(to, e.param, isFloat(e))
	case untyped(e):
		return t.parse(e.value.String(), to)
	case e.items != nil && to.Element != nil:
		return t.castItems(e.items, to)
	case isString(to):
		e = t.toText(e)
	case isString(from) && isObjectName(to):
		return t.lookUp(e, to)
	case isString(from):
		return t.fromText(e, to)
	case from.Category == 'N' && to.Category == 'N':
		return t.castNumber(e, to)
	case from.Category == 'D' && to.Category == 'D', from.Kind == warehouse.Timestamp && to == types.Time:
		return t.castTime(e, to)
	case from == types.Bool && isInteger(to):
		e = t.castInEngine(e, expr{typ: to})
	case isInteger(from) && to == types.Bool:
		e = t.compare("<>", e, integer(0))
	case from.Element == nil || to.Element == nil || from.Element.Kind != to.Element.Kind,
		from == types.Int2Vector && to.Element != types.Int2:
		panic(fail(sqlstate.CannotCast, "a cast from %s to %s is not supported", from.Title, to.Title))
	}
	e.typ = to
	return e
}

// parse gives a quoted constant a type.
func (t *translator) parse(literal string, to *types.Type) expr {
	switch {
	case to.Element != nil:
		return t.parseArray(literal, to)
	case to == types.Interval:
		return parseInterval(literal)
	case to == types.Regproc:
		return constant(warehouse.StringValue(withoutCatalog(literal)), to)
	case to == types.Record:
		panic(unsupported("a record"))
	}
	v, err := to.Parse(literal, t.Zone)
	if err != nil && isObjectName(to) {
		return t.lookUp(text(literal), to)
	}
	return constant(must(v, err), to)
}

// lookUp casts a name to an OID. Clients name many of PostgreSQL's own tables that are not here, and those are NULL.
func (t *translator) lookUp(name expr, to *types.Type) expr {
	c := map[*types.Type]check{
		types.Regclass:     {"$1 IS NULL AND NOT starts_with($2, 'pg_')", sqlstate.UndefinedTable, "relation"},
		types.Regtype:      {"$1 IS NULL AND $2 IS NOT NULL", sqlstate.UndefinedObject, "type"},
		types.Regnamespace: {"$1 IS NULL AND $2 IS NOT NULL", sqlstate.UnknownSchema, "schema"},
	}[to]
	if name.constant {
		c.message += " " + fault.Quote(name.value.String())
	}
	c.message += " does not exist"
	return t.guard(c, t.expand("to_"+to.Name, name), name)
}

func (t *translator) toText(e expr) expr {
	if isString(e.typ) || e.typ == types.JSON {
		return e
	}
	if isObjectName(e.typ) {
		return t.expand("_"+e.typ.Name+"_name", t.cast(e, types.OID))
	}
	if e.constant && e.typ != types.Bool {
		return text(string(must(e.typ.Encoder(false, t.Zone)(nil, &e.value))))
	}
	p := template{"CAST($1 AS VARCHAR)", "toString($1)"}
	switch {
	case e.typ == types.Bool:
		p = both("CASE WHEN $1 THEN 'true' WHEN NOT $1 THEN 'false' END")
	case e.typ == types.Numeric && e.scale > 0:
		p.click = "toDecimalString($1, " + strconv.Itoa(e.scale) + ")"
	case e.typ == types.Float8:
		return t.floatToText(e)
	case e.typ.Kind == warehouse.Timestamp:
		return t.timeToText(e)
	case e.typ == types.Bytea:
		p = template{`'\x' || lower(hex($1))`, `'\\x' || lower(hex($1))`}
	case e.typ == types.Int2Vector:
		joined, _ := t.arrayFunction("array_to_string", []expr{e, text(" ")})
		return joined
	case !isInteger(e.typ) && e.typ != types.Numeric && e.typ != types.Date:
		panic(fail(sqlstate.CannotCast, "a cast from %s to text is not supported here", e.typ.Title))
	}
	return t.call(p, types.Text, e)
}

// fromText converts text that is not constant. It must match a pattern, since each engine also reads forms of its own.
func (t *translator) fromText(e expr, to *types.Type) expr {
	problem := "invalid input syntax for type " + to.Title
	checked := func(pattern string) expr {
		trimmed := t.call(template{"trim($1)", "trimBoth($1)"}, types.Text, e)
		return t.guard(check{"NOT regexp_matches($1, $2)", sqlstate.InvalidText, problem}, trimmed, text("^(?:"+pattern+")$"))
	}
	switch {
	case to == types.JSON:
		e.typ = to
		return e
	case isInteger(to):
		return t.castNumber(t.castInEngine(checked(`[+-]?\d+`), expr{typ: types.Int8}), to)
	case to == types.Numeric:
		return t.castInEngine(checked(`[+-]?(\d+\.?\d{0,16}|\.\d{1,16})`), expr{typ: to, scale: quotientScale, rounded: true})
	case to.Kind == warehouse.Float:
		overflow := check{"isinf($1) AND regexp_matches($2, '[0-9]')", sqlstate.OutOfRange, "value out of range: overflow"}
		return t.castNumber(t.once(checked(`(?i:[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)|nan)`), func(e expr) expr {
			return t.guard(overflow, t.castInEngine(e, expr{typ: types.Float8}), e)
		}), to)
	case to == types.Bool:
		return t.call(both("lower($1) IN ('t', 'true', 'y', 'yes', 'on', '1')"), to, checked(`(?i:t|true|y|yes|on|1|f|false|n|no|off|0)`))
	case to.Category == 'D':
		return t.readTime(e, isoLayout, to, problem)
	case to.Element != nil && isInteger(to.Element):
		return t.call(duckOnly(`CAST(regexp_extract_all($1, '-?\d+') AS BIGINT[])`), to, e)
	}
	panic(fail(sqlstate.CannotCast, "a cast from text to %s is not supported", to.Title))
}
