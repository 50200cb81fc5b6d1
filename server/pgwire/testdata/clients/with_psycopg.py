import psycopg
from expected import COLUMNS, ROWS, TABLES, same

with psycopg.connect() as conn:
    def rows(sql, *params, **options):
        return conn.execute(sql, params or None, **options).fetchall()

    same(rows("SELECT table_name FROM information_schema.tables WHERE table_schema = %s ORDER BY 1", "public"), [(t,) for t in TABLES])
    described = rows("""SELECT column_name, data_type, is_nullable, numeric_scale FROM information_schema.columns
        WHERE table_name = 'kinds' ORDER BY ordinal_position""")
    same([c[0] for c in described], COLUMNS)
    same([described[0], described[3]], [("id", "bigint", "NO", 0), ("exact", "numeric", "YES", 10)])
    same(rows("""SELECT k.column_name, c.table_name FROM information_schema.table_constraints t
        JOIN information_schema.key_column_usage k USING (constraint_name)
        JOIN information_schema.constraint_column_usage c USING (constraint_name)
        WHERE constraint_type = 'FOREIGN KEY'"""), [("town", "towns")])

    for binary, mark in (False, "%t"), (True, "%b"):
        same(rows("SELECT * FROM kinds ORDER BY id", binary=binary), ROWS)
        for row in ROWS[:2]:
            same(rows("SELECT id FROM kinds WHERE " + " AND ".join(f"{c} = {mark}" for c in COLUMNS), *row, prepare=True), [row[:1]])
        same(rows(f"SELECT id FROM kinds WHERE id = ANY({mark}) ORDER BY id LIMIT {mark}", [1, 3, 4], 5), [(1,), (3,)])

    with conn.cursor("parts") as cursor:
        cursor.execute("SELECT * FROM kinds WHERE id > %s ORDER BY id", [0])
        same(cursor.fetchmany(2) + cursor.fetchall(), ROWS)
    with conn.cursor().copy("COPY (SELECT * FROM kinds ORDER BY id) TO STDOUT (FORMAT binary)") as copy:
        copy.set_types(["int8", "bool", "int8", "numeric", "float8", "text", "bytea", "date", "timestamptz"])
        same(list(copy.rows()), ROWS)
    try:
        with conn.transaction():
            conn.execute("DELETE FROM kinds")
        raise AssertionError("a write was taken")
    except psycopg.errors.ReadOnlySqlTransaction:
        same(rows("SELECT name FROM towns"), [("Brno",)])
print("ok")
