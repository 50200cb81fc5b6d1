package duckdb

import "strings"

func set(words string) map[string]bool {
	s := map[string]bool{}
	for _, word := range strings.Fields(words) {
		s[word] = true
	}
	return s
}

// What a user's SELECT may contain. These are never changed.
var (
	nodeTypes = set(`SELECT_NODE SET_OPERATION_NODE RECURSIVE_CTE_NODE
		EMPTY JOIN SUBQUERY EXPRESSION_LIST PIVOT
		ORDER_MODIFIER LIMIT_MODIFIER LIMIT_PERCENT_MODIFIER DISTINCT_MODIFIER ORDER_DEFAULT ASCENDING DESCENDING`)

	expressionClasses = set(`BETWEEN CASE CAST COLLATE COMPARISON CONJUNCTION CONSTANT LAMBDA OPERATOR
		PARAMETER POSITIONAL_REFERENCE STAR SUBQUERY TYPE`)

	tableFunctions = set(`generate_series range unnest`)

	clockKeywords   = set(`current_date current_time current_timestamp localtime localtimestamp`)
	sessionKeywords = set(`current_catalog current_role current_schema current_user session_user`)

	// age reads the clock when it has one argument.
	volatileFunctions = set(`age ago current_date current_localtime current_localtimestamp gen_random_uuid
		get_current_time get_current_timestamp now random today transaction_timestamp uuid uuidv4 uuidv7`)

	// Functions that call another by name, such as list_aggregate, are left out.
	functions = set(`
		!__postfix !~~ !~~* % & && * ** + - ->> / // <@ << >> @ @> ^ ^@ | || ~ ~~ ~~* ~~~

		abs acos acosh add asin asinh atan atan2 atanh bit_count cbrt ceil ceiling cos cosh cot degrees divide
		even exp factorial fdiv floor fmod gamma gcd greatest isfinite isinf isnan lcm least lgamma ln log
		log10 log2 mod multiply pi pow power radians round round_even roundbankers sign signbit sin sinh sqrt
		subtract tan tanh trunc xor

		ascii bar base64 bin bit_length char_length character_length chr concat concat_ws contains
		damerau_levenshtein decode editdist3 encode ends_with format format_bytes from_base64 from_hex hamming
		hash hex ilike_escape instr jaccard jaro_similarity jaro_winkler_similarity lcase left left_grapheme
		len length length_grapheme levenshtein like_escape lower lpad ltrim md5 nfc_normalize not_ilike_escape
		not_like_escape octet_length ord overlay position prefix printf regexp_escape regexp_extract
		regexp_extract_all regexp_full_match regexp_matches regexp_replace regexp_split_to_array
		regexp_split_to_table repeat replace reverse right right_grapheme rpad rtrim sha1 sha256 split
		split_part starts_with str_split str_split_regex string_split string_split_regex string_to_array
		strip_accents strlen strpos substr substring substring_grapheme suffix to_base to_base64 to_hex
		translate trim ucase unhex unicode upper url_decode url_encode

		century date_add date_diff date_part date_sub date_trunc datediff datepart datesub datetrunc day
		dayname dayofmonth dayofweek dayofyear days_in_month decade epoch epoch_ms epoch_ns epoch_us era hour
		isodow isoyear julian last_day make_date make_time make_timestamp make_timestamp_ms make_timestamptz
		microsecond millennium millisecond minute month monthname quarter second strftime strptime time_bucket
		timezone to_centuries to_days to_decades to_hours to_microseconds to_millennia to_milliseconds
		to_minutes to_months to_quarters to_seconds to_timestamp to_weeks to_years try_strptime week weekday
		weekofyear year yearweek

		coalesce error if ifnull nullif typeof

		array_concat array_contains array_distinct array_extract array_has array_length array_position
		array_slice array_sort array_to_string cardinality element_at flatten generate_series
		generate_subscripts list_append list_avg list_concat list_contains list_count list_distinct
		list_element list_extract list_filter list_first list_has list_has_all list_has_any list_intersect
		list_last list_max list_min list_position list_prepend list_reduce list_reverse list_reverse_sort
		list_slice list_sort list_sum list_transform list_apply list_unique list_value list_zip map map_entries
		map_extract map_keys map_values range row struct_extract struct_insert struct_pack unnest

		array_to_json from_json json json_array json_array_length json_contains json_exists json_extract
		json_extract_path json_extract_path_text json_extract_string json_group_array json_group_object
		json_keys json_object json_quote json_transform json_type json_valid json_value row_to_json to_json

		any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null arg_min
		arg_min_null argmax argmin array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count count_if
		count_star countif covar_pop covar_samp entropy favg first fsum geomean geometric_mean group_concat
		histogram kahan_sum kurtosis kurtosis_pop last list listagg mad max max_by mean median min min_by mode
		product quantile quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2
		regr_slope regr_sxx regr_sxy regr_syy sem skewness stddev stddev_pop stddev_samp string_agg sum
		var_pop var_samp variance wavg weighted_avg

		cume_dist dense_rank fill first_value lag last_value lead nth_value ntile percent_rank rank rank_dense
		row_number`)
)
