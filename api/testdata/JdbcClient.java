import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;

/** Reads the lake of wire_helpers_test.go with PostgreSQL's JDBC driver. libpq's variables name the server. */
public class JdbcClient {
    static final UUID KEY = UUID.fromString("6ba7b810-9dad-11d1-80b4-00c04fd430c8");
    /** The driver prepares a statement at its fifth use, and then asks for binary values. */
    static final int USES = 8;

    public static void main(String[] args) throws SQLException {
        String url = "jdbc:postgresql://%s:%s/sluice".formatted(System.getenv("PGHOST"), System.getenv("PGPORT"));
        try (Connection c = DriverManager.getConnection(url, System.getenv("PGUSER"), System.getenv("PGPASSWORD"))) {
            metadata(c);
            values(c);
            parameters(c);
            fetching(c);
            errors(c);
        }
        System.out.println("checked metadata, values, parameters, fetching, errors");
    }

    static void same(Object got, Object want) {
        if (!Objects.equals(got, want)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }

    static String rows(ResultSet result, String... columns) throws SQLException {
        List<String> rows = new ArrayList<>();
        while (result.next()) {
            List<String> row = new ArrayList<>();
            for (String column : columns) {
                row.add(result.getString(column));
            }
            rows.add(String.join("|", row));
        }
        return String.join(" / ", rows);
    }

    static void metadata(Connection c) throws SQLException {
        DatabaseMetaData m = c.getMetaData();
        same(m.getDatabaseMajorVersion(), 15);
        same(rows(m.getCatalogs(), "TABLE_CAT"), "sluice");
        same(rows(m.getSchemas(), "TABLE_SCHEM"), "delivery / information_schema / pg_catalog");
        same(rows(m.getTables("sluice", null, "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS"),
            "all_kinds|TABLE|null / prices|TABLE|What's on offer / regions|TABLE|null / cheap|VIEW|null");
        same(rows(m.getTables(null, "delivery", "all\\_kinds", new String[] {"TABLE"}), "TABLE_NAME"), "all_kinds");
        same(rows(m.getColumns(null, "delivery", "prices", "%"), "COLUMN_NAME", "DATA_TYPE", "REMARKS"),
            "sku|" + Types.VARCHAR + "|null / price|" + Types.BIGINT + "|In euros");
        same(rows(m.getColumns(null, null, "all_kinds", null), "TYPE_NAME"),
            "int4 / text / numeric / float8 / bool / date / timestamp / timestamptz / bytea / _text / uuid / json");
        same(rows(m.getColumns(null, null, null, "amount"), "COLUMN_SIZE", "DECIMAL_DIGITS"), "9|2");
        same(rows(m.getColumns(null, "raw", "%", "%"), "COLUMN_NAME"), "");
        same(rows(m.getTablePrivileges(null, "delivery", "prices"), "GRANTEE", "PRIVILEGE"), "analyst|SELECT");
        for (ResultSet none : List.of(
            m.getPrimaryKeys(null, "delivery", "prices"),
            m.getImportedKeys(null, "delivery", "prices"),
            m.getExportedKeys(null, "delivery", "prices"),
            m.getIndexInfo(null, "delivery", "prices", false, true),
            m.getBestRowIdentifier(null, "delivery", "prices", 0, true),
            m.getColumnPrivileges(null, "raw", "people", "%"),
            m.getFunctions(null, null, "%"),
            m.getFunctionColumns(null, null, "%", "%"),
            m.getProcedures(null, null, "%"),
            m.getProcedureColumns(null, null, "%", "%"),
            m.getUDTs(null, null, "%", null))) {
            same(none.next(), false);
        }
        String types = rows(m.getTypeInfo(), "TYPE_NAME", "DATA_TYPE");
        same(types.contains("numeric|" + Types.NUMERIC) && types.contains("_int4|" + Types.ARRAY), true);
        same(m.getSQLKeywords().contains("qualify"), true);
        same(m.getMaxColumnNameLength(), 63);
        same(m.getDefaultTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
        same(c.getTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
        c.setSchema("delivery");
        same(c.getSchema(), "delivery");
        same(c.isValid(60), true);
    }

    static void values(Connection c) throws SQLException {
        PreparedStatement statement = c.prepareStatement("select * from \"sluice\".\"delivery\".\"all_kinds\"");
        ResultSetMetaData m = statement.getMetaData();
        same(List.of(m.getColumnName(3), m.getColumnType(3), m.getPrecision(3), m.getScale(3)),
            List.of("amount", Types.NUMERIC, 9, 2));
        same(List.of(m.getColumnTypeName(10), m.getColumnType(10)), List.of("_text", Types.ARRAY));
        for (int use = 0; use < USES; use++) {
            ResultSet r = statement.executeQuery();
            same(r.next(), true);
            same(List.of(r.getObject(1), r.getObject(2), r.getObject(3), r.getObject(4), r.getObject(5)),
                List.of(1, "Zo\u00eb", new BigDecimal("12.50"), 0.25, true));
            same(r.getObject("day", LocalDate.class), LocalDate.of(2024, 2, 29));
            same(r.getObject("seen", LocalDateTime.class), LocalDateTime.parse("2024-02-29T10:30:00.5"));
            same(r.getTimestamp("sent").toInstant(), Instant.parse("2024-02-29T10:30:00Z"));
            same(Arrays.toString(r.getBytes("raw")), "[0, -1]");
            same(Arrays.asList((Object[]) r.getArray("tags").getArray()), List.of("a", "b c"));
            same(r.getObject("key"), KEY);
            same(r.getObject("extra").toString(), "{\"x\":1}");
        }
    }

    static void parameters(Connection c) throws SQLException {
        PreparedStatement statement = c.prepareStatement("""
            select id + ? as n from all_kinds where name = ? and amount > ? and share = ? and open = ? and day = ?
                and seen = ? and sent = ? and sent = ? and raw = ? and key = ? and id = any(?) and ? is null""");
        for (int use = 0; use < USES; use++) {
            statement.setLong(1, use);
            statement.setString(2, "Zo\u00eb");
            statement.setBigDecimal(3, new BigDecimal("12.499"));
            statement.setDouble(4, 0.25);
            statement.setBoolean(5, true);
            statement.setDate(6, Date.valueOf("2024-02-29"));
            statement.setTimestamp(7, Timestamp.valueOf("2024-02-29 10:30:00.5"));
            statement.setTimestamp(8, Timestamp.from(Instant.parse("2024-02-29T10:30:00Z")));
            statement.setObject(9, OffsetDateTime.parse("2024-02-29T12:30:00+02:00"));
            statement.setBytes(10, new byte[] {0, -1});
            statement.setObject(11, KEY);
            statement.setArray(12, c.createArrayOf("int4", new Integer[] {1, 2}));
            statement.setNull(13, Types.VARCHAR);
            same(rows(statement.executeQuery(), "n"), String.valueOf(1 + use));
        }
    }

    static void fetching(Connection c) throws SQLException {
        c.setAutoCommit(false);
        c.setReadOnly(true);
        try (Statement statement = c.createStatement()) {
            statement.setFetchSize(100);
            // The driver would run out of memory if it got all of these rows at once.
            ResultSet r = statement.executeQuery("select * from range(1000000000000)");
            for (long i = 0; i < 1050; i++) {
                same(r.next() ? r.getLong(1) : null, i);
            }
        }
        c.commit();
        c.setAutoCommit(true);
    }

    static void errors(Connection c) throws SQLException {
        same(stateOf(c, "select * from raw.people", 0), "42501");
        same(stateOf(c, "update delivery.prices set price = 0", 0), "25006");
        same(stateOf(c, "select max(hash(i)) from range(1000000000000000) t(i)", 1), "57014");
        same(stateOf(c, "select 1", 0), "00000");
    }

    static String stateOf(Connection c, String sql, int timeoutSeconds) {
        try (Statement statement = c.createStatement()) {
            statement.setQueryTimeout(timeoutSeconds);
            statement.execute(sql);
            return "00000";
        } catch (SQLException e) {
            return e.getSQLState();
        }
    }
}
