import os
from datetime import timezone

import pyodbc
from expected import COLUMNS, ROWS, TABLES, same

address = "Driver={{PostgreSQL Unicode}};Server={PGHOST};Port={PGPORT};Database={PGDATABASE};Uid={PGUSER};Pwd={PGPASSWORD};BoolsAsChar=0"
for options in "", ";UseDeclareFetch=1;Fetch=2":
    cursor = pyodbc.connect(address.format(**os.environ) + options).cursor()
    # ODBC has no zones, and gives a timestamp in the session's.
    rows = [tuple(row) for row in cursor.execute("SELECT * FROM kinds WHERE id > ? ORDER BY id", 0).fetchall()]
    same([row[:-1] + (row[-1] and row[-1].replace(tzinfo=timezone.utc),) for row in rows], ROWS)

same([t.table_name for t in cursor.tables(tableType="TABLE")], TABLES)
columns = cursor.columns("kinds").fetchall()
same([c.column_name for c in columns], COLUMNS)
same((columns[3].type_name, columns[3].column_size, columns[3].decimal_digits), ("numeric", 38, 10))
same([k.column_name for k in cursor.primaryKeys("shops")], ["code", "id"])
same([(k.fkcolumn_name, k.pktable_name) for k in cursor.foreignKeys(foreignTable="shops")], [("town", "towns")])
same([k.column_name for k in cursor.statistics("kinds")], ["id"])
print("ok")
