package clickhouse

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/sql/querytree"
	"github.com/vintage-data/vintage/warehouse"
)

func (d *driver) describe(ctx context.Context, s warehouse.Statement) (warehouse.Schema, error) {
	if err := d.checkServer(ctx); err != nil {
		return nil, err
	}
	var schema warehouse.Schema
	var types []string
	var name, typeName, rest string
	sql := "SELECT * FROM (\n" + s.SQL + "\n)"
	err := d.each(ctx, "DESCRIBE ("+sql+")", s.Params, func() {
		types = append(types, bareType(typeName))
		schema = append(schema, warehouse.Column{Name: name, Type: typeOf(bareType(typeName))})
	}, &name, &typeName, &rest, &rest, &rest, &rest, &rest)
	if err != nil {
		return nil, err
	}
	// A comparison has the type of a small integer, and bytes that of text. Only their origin tells.
	if !slices.Contains(types, "UInt8") && !querytree.MentionsBytes(s.SQL) {
		return schema, nil
	}
	root, err := d.explain(ctx, "passes = 1", sql, s.Params)
	if err != nil {
		return nil, err
	}
	for i, kind := range querytree.Origins(root, len(schema)) {
		textual := types[i] == "String" || strings.HasPrefix(types[i], "FixedString")
		if kind == warehouse.Boolean && types[i] == "UInt8" || kind == warehouse.Bytes && textual {
			schema[i].Type.Kind = kind
		}
	}
	return schema, nil
}

var (
	wrapperType = regexp.MustCompile(`^(?:Nullable\(|LowCardinality\(|SimpleAggregateFunction\(\w+, )(.*)\)$`)
	integerType = regexp.MustCompile(`^U?Int\d+$`)
	decimalType = regexp.MustCompile(`^Decimal\(\d+, (\d+)\)$`)
	timeType    = regexp.MustCompile(`^DateTime($|\(|64\([0-6][,)])`)
)

// bareType strips what only says how a type is stored.
func bareType(name string) string {
	for wrapperType.MatchString(name) {
		name = wrapperType.ReplaceAllString(name, "$1")
	}
	return name
}

// typeOf maps one of ClickHouse's types. All that has no match becomes text, including nanosecond
// timestamps, which a cast would round.
func typeOf(name string) warehouse.Type {
	kind := warehouse.String
	switch {
	case name == "Bool":
		kind = warehouse.Boolean
	case integerType.MatchString(name):
		kind = warehouse.Integer
	case name == "Float32" || name == "Float64":
		kind = warehouse.Float
	case name == "Date" || name == "Date32":
		kind = warehouse.Date
	case timeType.MatchString(name):
		kind = warehouse.Timestamp
	case decimalType.MatchString(name):
		if scale, _ := strconv.Atoi(decimalType.FindStringSubmatch(name)[1]); scale <= warehouse.MaxDigits {
			return warehouse.Type{Kind: warehouse.Decimal, Scale: scale}
		}
	}
	return warehouse.Type{Kind: kind}
}
