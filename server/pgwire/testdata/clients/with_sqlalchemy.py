import pandas
import sqlalchemy
from expected import COLUMNS, ROWS, TABLES, same

engine = sqlalchemy.create_engine("postgresql://")
inspector = sqlalchemy.inspect(engine)
same(sorted(inspector.get_table_names()), TABLES)
same(inspector.get_view_names(), [])
same(inspector.has_table("secret"), False)
same(inspector.get_table_comment("kinds"), {"text": "One of each."})
same([str(c["type"]) for c in inspector.get_columns("kinds")][:5], ["BIGINT", "BOOLEAN", "BIGINT", "NUMERIC(38, 10)", "DOUBLE_PRECISION"])
same(inspector.get_pk_constraint("shops")["constrained_columns"], ["code", "id"])
same([(k["constrained_columns"], k["referred_table"]) for k in inspector.get_foreign_keys("shops")], [(["town"], "towns")])

kinds = sqlalchemy.Table("kinds", sqlalchemy.MetaData(), schema="public", autoload_with=engine)
with engine.connect() as conn:
    same([tuple(row) for row in conn.execute(kinds.select().order_by(kinds.c.id))], ROWS)
    matching = kinds.select().where(*[column == value for column, value in zip(kinds.c, ROWS[0])])
    frame = pandas.read_sql(matching, conn, coerce_float=False)
    same((list(frame.columns), tuple(frame.iloc[0])), (COLUMNS, ROWS[0]))
    same(pandas.read_sql_table("towns", conn).values.tolist(), [[1, "Brno"]])
print("ok")
