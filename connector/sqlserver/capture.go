package sqlserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/grammar"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Approve has the server resolve each name, by its own collation and the user's default schema.
func (d driver) Approve(ctx context.Context, query string) (tables []connector.TableName, err error) {
	parsed, err := language.Parse(query)
	if err != nil {
		return nil, err
	}
	err = d.With(ctx, func(s *sqlsource.Session) error {
		for _, table := range parsed.Tables {
			var name connector.TableName
			if err := s.Each(ctx, resolveQuery(table), func() {}, &name.Schema, &name.Name); err != nil {
				return err
			}
			if name.Name == "" {
				return sqlsource.NoTable(cmp.Or(table.Schema, "dbo") + "." + table.Name)
			}
			if !slices.Contains(tables, name) {
				tables = append(tables, name)
			}
		}
		return nil
	})
	return tables, err
}

// resolveQuery finds no synonym, which could stand for a table of another server.
func resolveQuery(table grammar.Table) string {
	name := quote(table.Name)
	if table.Schema != "" {
		name = quote(table.Schema) + "." + name
	}
	const objects = "SELECT SCHEMA_NAME(schema_id), name FROM sys.objects WHERE type IN ('U', 'V') AND LEFT(name, 1) <> '#'"
	return objects + " AND object_id = OBJECT_ID(N" + literal(name) + ")"
}

func (d driver) Columns(ctx context.Context, query string) (columns []connector.SourceColumn, err error) {
	parsed, err := language.Parse(query)
	if err != nil {
		return nil, err
	}
	var c connector.SourceColumn
	var refusal string
	err = d.With(ctx, func(s *sqlsource.Session) error {
		return s.Each(ctx, "SELECT COALESCE(name, ''), COALESCE(system_type_name, user_type_name, ''), COALESCE(error_message, '')"+
			" FROM sys.dm_exec_describe_first_result_set(N"+literal(parsed.With+parsed.Body)+", NULL, 0) ORDER BY column_ordinal DESC", func() {
			columns = append(columns, column(c.Name, c.Native))
		}, &c.Name, &c.Native, &refusal)
	})
	if err == nil && refusal != "" {
		return nil, fault.Invalid("", "%s", refusal)
	}
	// The first error is the one that names the cause, so it was read last.
	slices.Reverse(columns)
	return columns, err
}

func (d driver) Capture(ctx context.Context, q connector.Query) (warehouse.Reader, error) {
	query, tables, err := captureSQL(q)
	if err != nil {
		return nil, err
	}
	return d.Stream(ctx, query, q, tables...)
}

// captureSQL returns the statement to run, and the tables that it reads.
func captureSQL(q connector.Query) (_ string, tables []connector.TableName, err error) {
	parsed, err := language.Parse(q.Text)
	if err != nil {
		return "", nil, err
	}
	for _, table := range parsed.Tables {
		tables = append(tables, connector.TableName{Schema: table.Schema, Name: table.Name})
	}
	asWritten := parsed.With + parsed.Body
	if parsed.OnlyOrdered {
		parsed.Body += " OFFSET 0 ROWS" // A subquery may have ORDER BY only with this, or TOP.
	}
	return dialect().CaptureSQL(q, asWritten, parsed.Define), tables, nil
}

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
