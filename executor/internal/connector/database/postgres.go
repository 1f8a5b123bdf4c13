package database

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/sqltext"
)

type postgres struct{ conn *pgconn.PgConn }

func (p *postgres) connect(ctx context.Context, url string, _ Address) error {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return err
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	p.conn, err = pgconn.ConnectConfig(ctx, config)
	return err
}

func (p *postgres) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = p.conn.Close(ctx) // the server rolls back either way
}

func (*postgres) quote(name string) string { return sqltext.Name(name) }

func (p *postgres) exec(ctx context.Context, statement string) error {
	return p.conn.Exec(ctx, statement).Close()
}

// begin starts a transaction, and sets the text formats of values, whatever the server's defaults.
func (p *postgres) begin(ctx context.Context, readOnly bool) error {
	begin := "BEGIN ISOLATION LEVEL READ COMMITTED"
	if readOnly {
		begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	}
	return p.exec(ctx, strings.Join([]string{
		begin,
		"TimeZone = 'GMT'",
		"DateStyle = 'ISO'",
		"IntervalStyle = 'iso_8601'",
		"extra_float_digits = 3",
		"bytea_output = 'hex'",
		"standard_conforming_strings = on",
	}, "; SET LOCAL "))
}

func (*postgres) setZone(zone string) string { return "SET LOCAL TimeZone = " + zone }

func (*postgres) localTime(unixSeconds int64) string {
	return fmt.Sprintf("to_timestamp(%d)::timestamp", unixSeconds)
}

func (*postgres) listColumns(context.Context, string) ([]tableColumn, error) { return nil, nil }

var postgresTypes = map[uint32]string{
	pgtype.BoolOID:        "BOOLEAN",
	pgtype.Int2OID:        "INTEGER",
	pgtype.Int4OID:        "INTEGER",
	pgtype.Int8OID:        "BIGINT",
	pgtype.OIDOID:         "BIGINT",
	pgtype.Float4OID:      "FLOAT",
	pgtype.Float8OID:      "DOUBLE",
	pgtype.ByteaOID:       "BLOB",
	pgtype.UUIDOID:        "UUID",
	pgtype.DateOID:        "DATE",
	pgtype.TimeOID:        "TIME",
	pgtype.TimestampOID:   "TIMESTAMP",
	pgtype.TimestamptzOID: timestampTZ,
}

// postgresLakeType returns the lake's type for a type that is no domain, given its id and its modifier.
func postgresLakeType(id uint32, modifier int64) string {
	const headerSize = 4
	if digits := modifier - headerSize; id == pgtype.NumericOID && digits >= 0 {
		return decimal(digits>>16, digits&0xffff)
	}
	return cmp.Or(postgresTypes[id], "VARCHAR")
}

func (p *postgres) describe(ctx context.Context, query, table string) (d description, err error) {
	described, err := p.conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return d, err
	}
	for _, field := range described.Fields {
		lakeType := postgresLakeType(field.DataTypeOID, int64(field.TypeModifier))
		d.columns = append(d.columns, catalog.Column{Name: field.Name, Type: lakeType})
		if field.DataTypeOID == pgtype.NumericOID && lakeType == "VARCHAR" {
			d.wideDecimals = append(d.wideDecimals, field.Name)
		}
	}
	if table != "" {
		err = p.each(
			ctx,
			"SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey) "+
				"WHERE indisprimary AND indrelid = "+sqltext.String(table)+"::regclass ORDER BY attnum",
			func(cells [][]byte) error {
				d.primaryKey = append(d.primaryKey, string(cells[0]))
				return nil
			},
		)
	}
	return d, err
}

func (p *postgres) each(ctx context.Context, query string, visit func([][]byte) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := p.conn.ExecParams(ctx, query, nil, nil, nil, nil)
	for err == nil && result.NextRow() {
		err = visitPostgresRow(result, visit)
	}
	if err != nil {
		cancel() // or Close would read the rest
	}
	_, closeErr := result.Close()
	return cmp.Or(err, closeErr)
}

// visitPostgresRow decodes the bytea cells of a result's current row, and passes the row to visit.
func visitPostgresRow(result *pgconn.ResultReader, visit func([][]byte) error) (err error) {
	cells := result.Values()
	for i, field := range result.FieldDescriptions() {
		if field.DataTypeOID != pgtype.ByteaOID || cells[i] == nil {
			continue
		}
		if cells[i], err = hex.AppendDecode([]byte{}, cells[i][len(`\x`):]); err != nil {
			return err
		}
	}
	return visit(cells)
}

// postgresAdvice is by SQLSTATE, or by its class.
var postgresAdvice = map[string]advice{
	"28":    badLogin,
	"3D":    noDatabase,
	"3F":    noTable,
	"42501": noPrivilege,
	"42P01": noTable,
	"42703": noColumn,
	"42":    badSQL,
	"0A":    badSQL,
	"25006": readOnlyViolation,
	"22":    badValue,
	"23":    constraintViolation,
	"55P03": locked,
	"57014": tooSlow,
	"55000": notReady,
}

func (*postgres) explain(err error) (string, advice) {
	if serverErr, ok := errors.AsType[*pgconn.PgError](err); ok && len(serverErr.Code) == 5 {
		return serverErr.Code, cmp.Or(postgresAdvice[serverErr.Code], postgresAdvice[serverErr.Code[:2]], unknown)
	}
	return "", advice{}
}
