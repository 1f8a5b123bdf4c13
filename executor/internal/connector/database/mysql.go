package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

type mySQL struct {
	db   *sql.DB
	conn *sql.Conn
}

func (m *mySQL) connect(ctx context.Context, text string, address Address) error {
	u, err := url.Parse(text)
	if err != nil {
		return err
	}
	options := u.Query()
	config := mysql.NewConfig()
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(address.Host, strconv.Itoa(address.Port))
	config.DBName = address.Database
	config.TLSConfig = cmp.Or(options.Get("tls"), "preferred")
	config.Logger = &mysql.NopLogger{}
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	// A server may set a default LIMIT, which would cut a result short with no error.
	config.Params = map[string]string{"time_zone": "'+00:00'", "sql_select_limit": "18446744073709551615"}
	config.MaxAllowedPacket = 0 // asks the server
	connector, err := mysql.NewConnector(config)
	// Refuse all other options. One may be another client's way to ask for TLS, and must not be ignored.
	options.Del("tls")
	if err != nil || len(options) > 0 {
		return safeError{
			fault.Invalidf(
				"a MySQL URL takes only the option tls, as true, skip-verify, preferred or false; correct the variable",
			),
		}
	}
	m.db = sql.OpenDB(connector)
	if m.conn, err = m.db.Conn(ctx); err != nil {
		_ = m.db.Close()
	}
	return err
}

func (m *mySQL) close() {
	// The server rolls back even if these fail.
	_ = m.conn.Close()
	_ = m.db.Close()
}

func (*mySQL) quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (m *mySQL) exec(ctx context.Context, statement string) error {
	_, err := m.conn.ExecContext(ctx, statement)
	return err
}

func (m *mySQL) begin(ctx context.Context, readOnly bool) error {
	setting, begin := "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'", "START TRANSACTION"
	if readOnly {
		setting, begin = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"
	}
	if err := m.exec(ctx, setting); err != nil {
		return err
	}
	return m.exec(ctx, begin)
}

func (*mySQL) setZone(zone string) string { return "SET time_zone = " + zone }

func (*mySQL) localTime(unixSeconds int64) string {
	return fmt.Sprintf("FROM_UNIXTIME(%d)", unixSeconds)
}

func (m *mySQL) listColumns(ctx context.Context, table string) ([]tableColumn, error) {
	rows, err := collect(ctx, m, "SHOW COLUMNS FROM "+table)
	columns := make([]tableColumn, len(rows))
	for i, row := range rows {
		name, extra := row[0], row[5]
		columns[i] = tableColumn{name: name, invisible: strings.Contains(extra, "INVISIBLE")}
	}
	return columns, err
}

// mySQLTypes maps MySQL's types to the lake's. TIME is left out, and so read as text, since it is a duration of up to
// 838 hours.
var mySQLTypes = map[string]string{
	"TINYINT":            "INTEGER",
	"SMALLINT":           "INTEGER",
	"MEDIUMINT":          "INTEGER",
	"INT":                "INTEGER",
	"BIGINT":             "BIGINT",
	"YEAR":               "INTEGER",
	"UNSIGNED TINYINT":   "INTEGER",
	"UNSIGNED SMALLINT":  "INTEGER",
	"UNSIGNED MEDIUMINT": "INTEGER",
	"UNSIGNED INT":       "BIGINT",
	"UNSIGNED BIGINT":    "DECIMAL(20,0)",
	"FLOAT":              "FLOAT",
	"DOUBLE":             "DOUBLE",
	"DATE":               "DATE",
	"DATETIME":           "TIMESTAMP",
	"TIMESTAMP":          timestampTZ,
	"BINARY":             "BLOB",
	"VARBINARY":          "BLOB",
	"TINYBLOB":           "BLOB",
	"BLOB":               "BLOB",
	"MEDIUMBLOB":         "BLOB",
	"LONGBLOB":           "BLOB",
	"BIT":                "BLOB",
	"GEOMETRY":           "BLOB",
	"VECTOR":             "BLOB",
}

func (m *mySQL) describe(ctx context.Context, query, table string) (d description, err error) {
	rows, err := m.conn.QueryContext(ctx, query+" LIMIT 0")
	if err != nil {
		return d, err
	}
	types, err := rows.ColumnTypes()
	for _, t := range types {
		c := catalog.Column{Name: t.Name(), Type: cmp.Or(mySQLTypes[t.DatabaseTypeName()], "VARCHAR")}
		if t.DatabaseTypeName() == "DECIMAL" {
			precision, scale, _ := t.DecimalSize()
			c.Type = decimal(precision, scale)
		}
		if t.DatabaseTypeName() == "DECIMAL" && c.Type == "VARCHAR" {
			d.wideDecimals = append(d.wideDecimals, c.Name)
		}
		d.columns = append(d.columns, c)
	}
	if err = errors.Join(err, rows.Err(), rows.Close()); err != nil || table == "" {
		return d, err
	}
	err = m.each(ctx, "SHOW COLUMNS FROM "+table, func(cells [][]byte) error {
		i := slices.IndexFunc(d.columns, func(c catalog.Column) bool { return c.Name == string(cells[0]) })
		if i >= 0 && string(cells[3]) == "PRI" {
			d.primaryKey = append(d.primaryKey, d.columns[i].Name)
		}
		// The driver takes an unsigned decimal for one digit shorter than it is.
		var precision, scale int64
		_, scanErr := fmt.Sscanf(string(cells[1]), "decimal(%d,%d)", &precision, &scale)
		if i >= 0 && scanErr == nil {
			d.columns[i].Type = decimal(precision, scale)
		}
		return nil
	})
	return d, err
}

func (m *mySQL) each(ctx context.Context, query string, visit func([][]byte) error) error {
	return m.eachWith(ctx, query, nil, visit)
}

// eachWith prepares even a query without arguments, since only then does a FLOAT come with all its digits.
func (m *mySQL) eachWith(ctx context.Context, query string, arguments []any, visit func([][]byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	statement, err := m.conn.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer statement.Close() //nolint:errcheck // it ends with the connection at the latest
	rows, err := statement.QueryContext(ctx, arguments...)
	if err != nil {
		return err
	}
	names, err := rows.Columns()
	cells, targets := make([][]byte, len(names)), make([]any, len(names))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err == nil {
			err = visit(cells)
		}
	}
	if err != nil {
		cancel() // or Close would read the rest
	}
	if err == nil {
		err = rows.Err()
	}
	closeErr := rows.Close()
	return cmp.Or(err, closeErr)
}

var mySQLAdvice = map[uint16]advice{
	1045: badLogin,
	1044: noDatabase,
	1049: noDatabase,
	1142: noPrivilege,
	1143: noPrivilege,
	1046: noTable,
	1146: noTable,
	1356: brokenView,
	1205: locked,
	3024: tooSlow,
	1054: noColumn,
	1060: badSQL,
	1792: readOnlyViolation,
	1290: readOnlyViolation,
	1265: badValue,
	1366: badValue,
	1364: constraintViolation,
	3819: constraintViolation,
}

func (*mySQL) explain(err error) (string, advice) {
	if serverErr, ok := errors.AsType[*mysql.MySQLError](err); ok {
		byClass := postgresAdvice[string(serverErr.SQLState[:2])] // the classes of SQLSTATE are standard
		return fmt.Sprint(serverErr.Number), cmp.Or(mySQLAdvice[serverErr.Number], byClass, unknown)
	}
	return "", advice{}
}
