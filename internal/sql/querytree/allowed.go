package querytree

import (
	"maps"
	"slices"
	"strings"
)

// set holds words in lower case.
func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(strings.ToLower(words)) {
		s[word] = true
	}
	return s
}

// Functions lists the functions that a SELECT may call, in lower case and without combinators.
func Functions() (names []string) {
	for _, some := range []map[string]bool{functions, aggregates, higherOrder, membership, volatileFunctions} {
		names = slices.AppendSeq(names, maps.Keys(some))
	}
	return names
}

// allowed tells whether a SELECT may call the function, whose name is in lower case.
func allowed(name string) bool {
	return functions[name] || volatileFunctions[name] || membership[name] || higherOrder[name] || IsAggregate(name)
}

// IsAggregate recognizes an aggregate function in lower case with any combinators, as in sumIf or uniqArrayIf.
func IsAggregate(name string) bool { return aggregates[WithoutCombinators(name)] }

// WithoutCombinators gives sum for sumif. It leaves a name that is no aggregate's as it is.
func WithoutCombinators(name string) string {
	for _, combinator := range [...]string{"if", "ornull", "ordefault", "distinct", "array", "foreach", "argmin", "argmax"} {
		if base, ok := strings.CutSuffix(name, combinator); ok && IsAggregate(base) {
			return WithoutCombinators(base)
		}
	}
	return name
}

// What a user's SELECT may contain. These are never changed.
var (
	// The elements and headings of a query tree, with _ for a space.
	nodeKinds = set(`QUERY UNION LIST CONSTANT LAMBDA MATCHER SORT WINDOW INTERPOLATE JOIN CROSS_JOIN ARRAY_JOIN
		APPLY_COLUMN_TRANSFORMER EXCEPT_COLUMN_TRANSFORMER REPLACE_COLUMN_TRANSFORMER
		QUERIES PROJECTION JOIN_TREE PREWHERE WHERE GROUP_BY HAVING QUALIFY ORDER_BY PARTITION_BY LIMIT OFFSET
		LIMIT_BY LIMIT_BY_LIMIT LIMIT_BY_OFFSET ARGUMENTS PARAMETERS EXPRESSION INTERPOLATE_EXPRESSION
		TABLE_EXPRESSION LEFT_TABLE_EXPRESSION RIGHT_TABLE_EXPRESSION JOIN_EXPRESSION JOIN_EXPRESSIONS
		REPLACEMENTS REPLACEMENT FILL_FROM FILL_TO FILL_STEP FRAME_BEGIN_OFFSET FRAME_END_OFFSET`)

	// A name under one of these is a table's.
	tableHeadings = set(`JOIN_TREE TABLE_EXPRESSION LEFT_TABLE_EXPRESSION RIGHT_TABLE_EXPRESSION`)

	tableFunctions = set(`generate_series generateSeries numbers SQLStandardValues values`)

	membership = set(`globalIn globalNotIn in notIn`)

	higherOrder = set(`arrayAll arrayAvg arrayCompact arrayCount arrayCumSum arrayExists arrayFilter arrayFirst arrayFirstIndex
		arrayFold arrayLast arrayMap arrayMax arrayMin arrayReverseSort arraySort arraySum`)

	comparesEachPair = set(`damerauLevenshteinDistance editDistance editDistanceUTF8 jaroSimilarity jaroWinklerSimilarity
		levenshteinDistance`)

	clockKeywords   = set(`curdate current_date current_timestamp localtime localtimestamp now today utc_timestamp`)
	sessionKeywords = set(`current_database current_schema current_user currentDatabase currentUser session_user`)

	volatileFunctions = set(`curdate current_date current_timestamp generateUUIDv4 generateUUIDv7 now now64 rand rand32 rand64
		randCanonical randNormal randUniform today UTC_timestamp UTCTimestamp yesterday`)

	// Functions that call another by name, such as arrayReduce, are left out.
	functions = set(`
		and divide equals greater greaterOrEquals ilike isDistinctFrom isNotDistinctFrom isNotNull isNull less lessOrEquals
		like minus modulo multiply negate not notEquals notILike notLike or plus xor exists grouping

		assumeNotNull caseWithExpression coalesce greatest if ifNotFinite ifNull isZeroOrNull least materialize multiIf nullIf
		throwIf toNullable toTypeName transform

		abs acos acosh asin asinh atan atan2 atanh bitAnd bitCount bitNot bitOr bitShiftLeft bitShiftRight bitTest bitXor
		cbrt ceil ceiling clamp cos cosh degrees divideDecimal divideOrNull e erf erfc exp exp10 exp2 factorial floor gcd
		greatCircleDistance geoDistance hypot intDiv intDivOrNull intDivOrZero isFinite isInfinite isNaN lcm lgamma ln log
		log10 log1p log2 mod moduloOrNull moduloOrZero multiplyDecimal pi positiveModulo pow power radians round
		roundBankers roundDown sign sin sinh sqrt tan tanh tgamma trunc truncate widthBucket width_bucket

		accurateCast accurateCastOrDefault accurateCastOrNull CAST date toBool toDate toDate32 toDate32OrNull toDateOrNull
		toDateTime toDateTime64 toDateTime64OrNull toDateTimeOrNull toDecimal128 toDecimal128OrNull toDecimal256
		toDecimal256OrNull toDecimal32 toDecimal32OrNull toDecimal64 toDecimal64OrNull toDecimalString toFixedString
		toFloat32 toFloat32OrNull toFloat64 toFloat64OrNull toFloat64OrZero toInt128 toInt16 toInt256 toInt32 toInt32OrNull
		toInt32OrZero toInt64 toInt64OrNull toInt64OrZero toInt8 toString toUInt128 toUInt16 toUInt256 toUInt32
		toUInt32OrNull toUInt64 toUInt64OrNull toUInt8 toUUID toUUIDOrNull

		ascii bar base64Decode base64Encode bin char char_length character_length concat concat_ws concatWithSeparator
		countMatches countSubstrings damerauLevenshteinDistance editDistance editDistanceUTF8 empty endsWith endsWithUTF8
		extract extractAll extractGroups format formatReadableQuantity formatReadableSize formatReadableTimeDelta hasToken
		hex initcap initcapUTF8 instr isValidUTF8 jaroSimilarity jaroWinklerSimilarity lcase left leftPad leftPadUTF8
		leftUTF8 length lengthUTF8 levenshteinDistance locate lower lowerUTF8 lpad ltrim match mid multiSearchAny
		normalizeUTF8NFC normalizeUTF8NFD normalizeUTF8NFKC normalizeUTF8NFKD notEmpty octet_length overlay overlayUTF8
		position positionCaseInsensitive positionCaseInsensitiveUTF8 positionUTF8 printf regexp_extract regexp_matches
		regexp_replace regexpExtract regexpQuoteMeta repeat replace replaceAll replaceOne replaceRegexpAll replaceRegexpOne
		reverse reverseUTF8 right rightPad rightPadUTF8 rightUTF8 rpad rtrim soundex space splitByChar splitByRegexp
		splitByString splitByWhitespace startsWith startsWithUTF8 substr substring substring_index substringIndex
		substringUTF8 toValidUTF8 translate translateUTF8 trim trimBoth trimLeft trimRight tryBase64Decode ucase unbin unhex
		upper upperUTF8

		cityHash64 CRC32 farmFingerprint64 halfMD5 MD5 murmurHash3_32 murmurHash3_64 SHA1 SHA224 SHA256 SHA512 sipHash64
		xxHash32 xxHash64

		cutQueryString decodeURLComponent domain domainWithoutWWW encodeURLComponent extractURLParameter path protocol
		queryString topLevelDomain

		addDate addDays addHours addMicroseconds addMilliseconds addMinutes addMonths addQuarters addSeconds addWeeks
		addYears age date_diff date_format date_trunc dateDiff dateName dateTrunc day dayOfMonth dayOfWeek dayOfYear
		formatDateTime from_unixtime fromUnixTimestamp fromUnixTimestamp64Micro fromUnixTimestamp64Milli hour last_day
		makeDate makeDate32 makeDateTime makeDateTime64 minute month monthName parseDateTime parseDateTime64BestEffort
		parseDateTime64BestEffortOrNull parseDateTimeBestEffort parseDateTimeBestEffortOrNull parseDateTimeOrNull quarter
		second subDate subtractDays subtractHours subtractMinutes subtractMonths subtractQuarters subtractSeconds
		subtractWeeks subtractYears timestamp toDayOfMonth toDayOfWeek toDayOfYear toHour toIntervalDay toIntervalHour
		toIntervalMicrosecond toIntervalMillisecond toIntervalMinute toIntervalMonth toIntervalQuarter toIntervalSecond
		toIntervalWeek toIntervalYear toISOWeek toISOYear toLastDayOfMonth toLastDayOfWeek toMillisecond toMinute toMonday
		toMonth toQuarter toSecond toStartOfDay toStartOfFifteenMinutes toStartOfFiveMinutes toStartOfHour toStartOfInterval
		toStartOfISOYear toStartOfMinute toStartOfMonth toStartOfQuarter toStartOfSecond toStartOfTenMinutes toStartOfWeek
		toStartOfYear toTimeZone toUnixTimestamp toUnixTimestamp64Micro toUnixTimestamp64Milli toWeek toYear toYearWeek
		toYYYYMM toYYYYMMDD week year yearWeek

		array arrayConcat arrayDifference arrayDistinct arrayElement arrayEnumerate arrayFlatten arrayIntersect arrayJoin
		arrayPopBack arrayPopFront arrayProduct arrayPushBack arrayPushFront arrayReverse arraySlice arrayStringConcat
		arrayUniq arrayZip countEqual has hasAll hasAny hasSubstr indexOf map mapContains mapFromArrays mapKeys mapValues
		range tuple tupleElement untuple

		isValidJSON JSON_EXISTS JSON_QUERY JSON_VALUE JSONArrayLength JSONExtract JSONExtractArrayRaw JSONExtractBool
		JSONExtractFloat JSONExtractInt JSONExtractKeys JSONExtractKeysAndValues JSONExtractRaw JSONExtractString
		JSONExtractUInt JSONHas JSONLength JSONType toJSONString

		cume_dist dense_rank denseRank lag lagInFrame lead leadInFrame nth_value ntile percent_rank percentRank rank row_number`)

	aggregates = set(`any any_value anyHeavy anyLast argMax argMin array_agg avg avgWeighted bit_and bit_or bit_xor corr count
		covar_pop covar_samp covarPop covarSamp entropy first_value group_concat groupArray groupArraySorted groupBitAnd
		groupBitOr groupBitXor groupConcat groupUniqArray histogram kurtPop kurtSamp last_value max max_by median medianExact
		min min_by quantile quantileExact quantileExactHigh quantileExactInclusive quantileExactLow quantiles quantilesExact
		quantileTDigest retention simpleLinearRegression singleValueOrNull skewPop skewSamp stddev_pop stddev_samp stddevPop
		stddevSamp string_agg sum sumKahan topK uniq uniqCombined uniqExact var_pop var_samp varPop varSamp windowFunnel`)
)

// StoresOwnRows tells whether a table of this ClickHouse engine holds its rows itself, and does not
// stand for other tables.
func StoresOwnRows(engine string) bool {
	return strings.HasSuffix(engine, "MergeTree") ||
		slices.Contains([]string{"Log", "TinyLog", "StripeLog", "Memory", "Set", "Join", "Null", "EmbeddedRocksDB"}, engine)
}
