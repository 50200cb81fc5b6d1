package mysql

import "github.com/vintage-data/vintage/connector/internal/grammar"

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
