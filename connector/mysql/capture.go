package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/grammar"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

func (d driver) Approve(ctx context.Context, query string) (tables []connector.TableName, err error) {
	parsed, err := language.Parse(query)
	if err != nil {
		return nil, err
	}
	var database sql.NullString
	var folding int
	err = d.With(ctx, func(s *sqlsource.Session) error {
		if err := s.Scan(ctx, "SELECT DATABASE(), @@lower_case_table_names", &database, &folding); err != nil {
			return err
		}
		return checkStored(ctx, s, parsed.Functions)
	})
	if err != nil {
		return nil, err
	}
	for _, table := range parsed.Tables {
		if table.Schema == "" && !database.Valid {
			return nil, fault.Invalid("", "the connection names no database: write DATABASE.%s", table.Name)
		}
		if name := (connector.TableName{Schema: cmp.Or(table.Schema, database.String), Name: table.Name}); !slices.Contains(tables, name) {
			tables = append(tables, name)
		}
	}
	if folding == 0 {
		return tables, nil
	}
	return d.matchCase(ctx, tables)
}

// checkStored refuses a call that might reach a stored function. One can have a built-in's name, and
// is then called in place of it if a space precedes the bracket, or the server lacks the built-in.
func checkStored(ctx context.Context, s *sqlsource.Session, called []string) error {
	var refusal error
	var name string
	const stored = "SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION'"
	err := s.Each(ctx, stored, func() {
		if slices.Contains(called, strings.ToUpper(name)) {
			refusal = fault.Invalid("", "the function %s is not allowed: the database has a stored function of that name", name)
		}
	}, &name)
	return cmp.Or(err, refusal)
}

// matchCase names tables as discovery does, on a server that ignores the case of their names.
func (d driver) matchCase(ctx context.Context, names []connector.TableName) ([]connector.TableName, error) {
	tables, err := d.Discover(ctx)
	for i, name := range names {
		for _, table := range tables {
			if strings.EqualFold(table.Schema, name.Schema) && strings.EqualFold(table.Name, name.Name) {
				names[i] = table.TableName
			}
		}
	}
	return names, err
}

func (d driver) Columns(ctx context.Context, query string) (columns []connector.SourceColumn, err error) {
	parsed, err := language.Parse(query)
	if err != nil {
		return nil, err
	}
	// MySQL runs a subquery that yields one row while it plans, whatever the limit outside.
	parsed.Body = "(" + parsed.Body + "\n) LIMIT 0"
	err = d.With(ctx, func(s *sqlsource.Session) error {
		types, err := s.ColumnTypes(ctx, parsed.Define(sqlsource.Result)+"SELECT * FROM "+sqlsource.Result+" LIMIT 0")
		for _, t := range types {
			columns = append(columns, resultColumn(t))
		}
		return err
	})
	return columns, err
}

func resultColumn(t *sql.ColumnType) connector.SourceColumn {
	native := strings.ToLower(t.DatabaseTypeName())
	if name, unsigned := strings.CutPrefix(native, "unsigned "); unsigned {
		native = name + " unsigned"
	}
	if _, scale, _ := t.DecimalSize(); native == "decimal" {
		// A sum is declared with far more digits than it has. One that is too long is an error.
		native = fmt.Sprintf("decimal(%d,%d)", warehouse.MaxDigits, scale)
	}
	return column(t.Name(), native)
}

func (d driver) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	parsed, err := language.Parse(q.Text)
	if err != nil {
		return nil, err
	}
	return d.Stream(ctx, d.Dialect.CaptureSQL(q, parsed.With+parsed.Body, parsed.Define), q)
}

// language is never changed.
var language = grammar.Language{
	// Only those that give a SELECT its shape or change its effect; the server refuses the others.
	Reserved: grammar.NewWords(`ALL ALTER AND AS ASC BETWEEN BINARY BY CALL CASE COLLATE CREATE CROSS CURRENT_ROLE CURRENT_USER DELETE DESC
		DISTINCT DISTINCTROW DIV DROP DUAL ELSE EXCEPT EXISTS FETCH FOR FORCE FROM FULL GROUP HAVING HIGH_PRIORITY IGNORE IN INNER
		INSERT INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT LOCK MINUS MOD NATURAL NOT NULL OFFSET ON OR ORDER OUTER
		OVER PARTITION PROCEDURE REGEXP RETURNING RIGHT RLIKE SELECT SEPARATOR SET SQL_BIG_RESULT SQL_BUFFER_RESULT SQL_CACHE
		SQL_CALC_FOUND_ROWS SQL_NO_CACHE SQL_SMALL_RESULT STRAIGHT_JOIN TABLE THEN UNION UPDATE USE USING VALUES WHEN WHERE
		WINDOW WITH XOR`),
	Functions: grammar.NewWords(`
		any_value avg bit_and bit_or bit_xor count group_concat grouping json_arrayagg json_objectagg max median min
		percentile_cont percentile_disc std stddev stddev_pop stddev_samp sum var_pop var_samp variance
		cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number

		cast coalesce convert greatest if ifnull isnull least nullif row

		abs acos asin atan atan2 bit_count ceil ceiling conv cos cot crc32 degrees exp floor ln log log10 log2 mod pi pow
		power radians rand round sign sin sqrt tan truncate

		ascii bin bin_to_uuid bit_length char char_length character_length concat concat_ws elt field find_in_set format
		from_base64 hex inet6_aton inet6_ntoa inet_aton inet_ntoa insert instr lcase left length locate lower lpad ltrim md5
		mid oct octet_length ord position quote regexp_instr regexp_like regexp_replace regexp_substr repeat replace reverse
		right rpad rtrim sha1 sha2 soundex space strcmp substr substring substring_index to_base64 trim ucase unhex upper
		uuid uuid_to_bin

		adddate addtime convert_tz curdate current_date current_time current_timestamp curtime date date_add date_format
		date_sub datediff day dayname dayofmonth dayofweek dayofyear extract from_days from_unixtime hour last_day makedate
		maketime microsecond minute month monthname now period_add period_diff quarter sec_to_time second str_to_date subdate
		subtime time time_format time_to_sec timediff timestamp timestampadd timestampdiff to_days to_seconds unix_timestamp
		utc_date utc_time utc_timestamp week weekday weekofyear year yearweek

		json_array json_contains json_contains_path json_depth json_extract json_insert json_keys json_length json_merge_patch
		json_object json_overlaps json_query json_quote json_remove json_replace json_search json_set json_type json_unquote
		json_valid json_value

		st_asbinary st_asgeojson st_astext st_distance st_distance_sphere st_srid st_x st_y`),
}
