import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;

public class WithJDBC {
    static void same(Object got, Object want) {
        if (!Objects.deepEquals(got, want)) {
            throw new AssertionError(got + " in place of " + want);
        }
    }

    static String text(ResultSet rows, String... columns) throws SQLException {
        StringJoiner all = new StringJoiner(" ");
        while (rows.next()) {
            for (String column : columns) {
                all.add(rows.getString(column));
            }
        }
        return all.toString();
    }

    public static void main(String[] args) throws Exception {
        Map<String, String> env = System.getenv();
        String url = "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/default";
        Connection conn = DriverManager.getConnection(url + "?prepareThreshold=2", env.get("PGUSER"), env.get("PGPASSWORD"));
        DatabaseMetaData about = conn.getMetaData();
        same(text(about.getSchemas(), "TABLE_SCHEM"), "information_schema pg_catalog public");
        same(text(about.getTables(null, "public", "%", new String[] {"TABLE"}), "TABLE_NAME", "REMARKS"),
            "kinds One of each. shops null towns null");
        same(text(about.getColumns(null, "public", "kinds", "%"), "TYPE_NAME"),
            "int8 bool int8 numeric float8 text bytea date timestamptz");
        same(text(about.getColumns(null, null, "kinds", "exact"), "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE"), "38 10 YES");
        same(text(about.getPrimaryKeys(null, "public", "shops"), "COLUMN_NAME", "KEY_SEQ"), "code 1 id 2");
        same(text(about.getImportedKeys(null, "public", "shops"), "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME"), "town towns id");
        same(text(about.getIndexInfo(null, "public", "kinds", false, false), "INDEX_NAME", "COLUMN_NAME"), "kinds_pkey id");
        same(text(about.getFunctions(null, "public", "%"), "FUNCTION_NAME"), "");
        same(text(about.getTypeInfo(), "TYPE_NAME").contains("numeric"), true);
        same(conn.isValid(5) && conn.getSchema().equals("public"), true);

        Object[][] want = {
            {1L, true, Long.MAX_VALUE, new BigDecimal("1234567890123456789012345678.0123456789"), 0.1, "Žofie 🍰 'a' \"b\" \\",
                new byte[] {0, -1, '\\'}, LocalDate.of(2026, 3, 31), OffsetDateTime.parse("2026-03-31T09:30:00.123456Z")},
            {2L, false, Long.MIN_VALUE, new BigDecimal("-0.0000000001"), -Double.MAX_VALUE, "",
                new byte[] {}, LocalDate.of(1900, 1, 1), OffsetDateTime.parse("1969-12-31T23:59:59.999999Z")},
        };
        conn.setAutoCommit(false);
        conn.setReadOnly(true);
        conn.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        PreparedStatement query = conn.prepareStatement("SELECT * FROM kinds WHERE id = ? AND yes = ? AND big = ? AND exact = ?"
            + " AND ratio = ? AND words = ? AND blob = ? AND day = ? AND at = ?");
        query.setFetchSize(1);
        // The driver goes over to binary once a statement is prepared.
        for (Object[] row : new Object[][] {want[0], want[1], want[0], want[1]}) {
            for (int i = 0; i < row.length; i++) {
                query.setObject(i + 1, row[i]);
            }
            ResultSet got = query.executeQuery();
            same(got.next(), true);
            for (int i = 0; i < row.length; i++) {
                same(i < 7 ? got.getObject(i + 1) : got.getObject(i + 1, row[i].getClass()), row[i]);
            }
            same(got.next(), false);
        }
        same(conn.prepareStatement("SELECT exact FROM kinds").getMetaData().getScale(1), 10);
        conn.commit();
        System.out.println("ok");
    }
}
