package sqlserver

import "github.com/vintage-data/vintage/connector/internal/grammar"

// language is never changed.
var language = grammar.Language{
	Transact: true,
	// T-SQL's reserved words, with OFFSET and WINDOW. Statements need no semicolon between them, so
	// any of these that passed for an alias could start another.
	Reserved: grammar.NewWords(`ADD ALL ALTER AND ANY AS ASC AUTHORIZATION BACKUP BEGIN BETWEEN BREAK BROWSE BULK BY CASCADE CASE CHECK
		CHECKPOINT CLOSE CLUSTERED COALESCE COLLATE COLUMN COMMIT COMPUTE CONSTRAINT CONTAINS CONTAINSTABLE CONTINUE CONVERT CREATE
		CROSS CURRENT CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER CURSOR DATABASE DBCC DEALLOCATE DECLARE DEFAULT
		DELETE DENY DESC DISTINCT DISTRIBUTED DOUBLE DROP DUMP ELSE END ERRLVL ESCAPE EXCEPT EXEC EXECUTE EXISTS EXIT EXTERNAL
		FETCH FILE FILLFACTOR FOR FOREIGN FREETEXT FREETEXTTABLE FROM FULL FUNCTION GOTO GRANT GROUP HAVING HOLDLOCK IDENTITY
		IDENTITY_INSERT IDENTITYCOL IF IN INDEX INNER INSERT INTERSECT INTO IS JOIN KEY KILL LEFT LIKE LINENO LOAD MERGE NATIONAL
		NOCHECK NONCLUSTERED NOT NULL NULLIF OF OFF OFFSET OFFSETS ON OPEN OPENDATASOURCE OPENQUERY OPENROWSET OPENXML OPTION OR
		ORDER OUTER OVER PERCENT PIVOT PLAN PRIMARY PRINT PROC PROCEDURE PUBLIC RAISERROR READ READTEXT RECONFIGURE REFERENCES
		REPLICATION RESTORE RESTRICT RETURN REVERT REVOKE RIGHT ROLLBACK ROWCOUNT ROWGUIDCOL RULE SAVE SCHEMA SECURITYAUDIT SELECT
		SEMANTICKEYPHRASETABLE SEMANTICSIMILARITYDETAILSTABLE SEMANTICSIMILARITYTABLE SESSION_USER SET SETUSER SHUTDOWN SOME
		STATISTICS SYSTEM_USER TABLE TABLESAMPLE TEXTSIZE THEN TO TOP TRAN TRANSACTION TRIGGER TRUNCATE TRY_CONVERT TSEQUAL UNION
		UNIQUE UNPIVOT UPDATE UPDATETEXT USE USER VALUES VARYING VIEW WAITFOR WHEN WHERE WHILE WINDOW WITH WRITETEXT`),
	// A user's function is called only with its schema, so these are always the built-in ones.
	Functions: grammar.NewWords(`
		approx_count_distinct avg checksum_agg count count_big cube grouping grouping_id max min rollup stdev stdevp string_agg
		sum var varp cume_dist dense_rank first_value lag last_value lead ntile percent_rank percentile_cont percentile_disc
		rank row_number

		cast choose coalesce convert greatest iif isdate isnull isnumeric least nullif try_cast try_convert

		abs acos asin atan atn2 ceiling cos cot degrees exp floor log log10 pi power radians rand round sign sin sqrt square tan

		ascii binary_checksum char charindex checksum concat concat_ws datalength difference format hashbytes left len lower
		ltrim nchar newid patindex quotename replace replicate reverse right rtrim soundex space str string_escape stuff
		substring translate trim unicode upper isjson json_query json_value

		date_bucket dateadd datediff datediff_big datefromparts datename datepart datetime2fromparts datetimefromparts
		datetimeoffsetfromparts datetrunc day eomonth getdate getutcdate month switchoffset sysdatetime sysdatetimeoffset
		sysutcdatetime timefromparts todatetimeoffset year`),
}
