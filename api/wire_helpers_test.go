package api_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// wireDefinition adds a view, a table of many types, and a name that two zones have.
const wireDefinition = definition + `      - {name: cheap, sql: select sku from delivery.prices where price < 5, to: delivery.cheap, mode: view}
      - {name: goods_too, sql: from raw.goods, to: harmonized.goods}
      - name: kinds
        to: delivery.all_kinds
        sql: |
          select 1::integer as id, 'Zoë' as name, 12.50::decimal(9,2) as amount, 0.25::double as share, true as open,
            date '2024-02-29' as day, timestamp '2024-02-29 10:30:00.5' as seen,
            timestamptz '2024-02-29 10:30:00+00' as sent, '\x00\xFF'::blob as raw, ['a', 'b c'] as tags,
            uuid '6ba7b810-9dad-11d1-80b4-00c04fd430c8' as key, {'x': 1} as extra
`

var sharedWireLake *lake

// wireTown returns the lake that the tests of SQL clients share. They add no table to it, since they list them all.
func wireTown(t *testing.T) *lake {
	t.Helper()
	if sharedWireLake == nil {
		sharedWireLake = openLake(t, filepath.Join(scratch, "wire"), wireDefinition)
		root := sharedWireLake.as(t, "root")
		root.run("main").has("status", `"ok"`)
		root.call("PUT", "datasets/delivery.prices/about", object{"description": "What's on offer"}).is(200)
		root.call("PUT", "datasets/delivery.prices/columns/price/about", object{"description": "In euros"}).is(200)
	}
	return sharedWireLake
}

func (l *lake) sqlURL(user, token string) string {
	return fmt.Sprintf("postgresql://%s:%s@%s/sluice", user, token, l.sqlAddress)
}

// sqlClient is a connection over PostgreSQL's protocol.
type sqlClient struct {
	*pgx.Conn
	t *testing.T
}

func (l *lake) connect(t *testing.T, user string) sqlClient {
	t.Helper()
	return dial(t, l.sqlURL(user, l.as(t, user).token))
}

func dial(t *testing.T, url string) sqlClient {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return sqlClient{conn, t}
}

// simple sends a simple query. It returns each result's rows, or its tag if it has no columns, and then any SQLSTATE.
func (c sqlClient) simple(sql string) string {
	var parts []string
	results := c.PgConn().Exec(c.t.Context(), sql)
	for results.NextResult() {
		hasColumns := results.ResultReader().FieldDescriptions() != nil
		result := results.ResultReader().Read()
		if result.Err == nil && !hasColumns {
			parts = append(parts, result.CommandTag.String())
		} else if result.Err == nil {
			parts = append(parts, rowsText(result.Rows))
		}
	}
	if err := results.Close(); err != nil {
		c.t.Logf("%.200s: %v", sql, err)
		parts = append(parts, codeOf(err))
	}
	return strings.Join(parts, "; ")
}

func rowsText(rows [][][]byte) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		fields := make([]string, len(row))
		for j, field := range row {
			fields[j] = string(field)
			if field == nil {
				fields[j] = "NULL"
			}
		}
		lines[i] = strings.Join(fields, "|")
	}
	return strings.Join(lines, " / ")
}

func (c sqlClient) gives(sql, want string) {
	c.t.Helper()
	if got := c.simple(sql); got != want {
		c.t.Errorf("%.300s\n got %.2000s\nwant %s", sql, got, want)
	}
}

// givesWith lets pgx prepare a statement and send its parameters. The rows come as text.
func (c sqlClient) givesWith(sql, want string, parameters ...any) {
	c.t.Helper()
	rows, err := c.Query(c.t.Context(), sql, append([]any{pgx.QueryResultFormats{0}}, parameters...)...)
	var lines []string
	for err == nil && rows.Next() {
		lines = append(lines, rowsText([][][]byte{rows.RawValues()}))
	}
	if err = errors.Join(err, rows.Err()); err != nil {
		c.t.Logf("%.200s: %v", sql, err)
		lines = append(lines, codeOf(err))
	}
	if got := strings.Join(lines, " / "); got != want {
		c.t.Errorf("%.300s with %.100v\n got %.2000s\nwant %s", sql, parameters, got, want)
	}
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return fmt.Sprint(err)
}

func wantCode(t *testing.T, err error, code string) *pgconn.PgError {
	t.Helper()
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
	return e
}

func (c sqlClient) send(messages ...pgproto3.FrontendMessage) {
	c.t.Helper()
	for _, message := range messages {
		c.PgConn().Frontend().Send(message)
	}
	must(c.t, c.PgConn().Frontend().Flush())
}

// receives expects the next messages, each in a few words.
func (c sqlClient) receives(want ...string) {
	c.t.Helper()
	for i := range want {
		message, err := c.PgConn().Frontend().Receive()
		must(c.t, err)
		if got := summarize(message); got != want[i] {
			c.t.Fatalf("message %d of %q is %s: %+v", i, want, got, message)
		}
	}
}

func summarize(message pgproto3.BackendMessage) string {
	switch m := message.(type) {
	case *pgproto3.DataRow:
		return rowsText([][][]byte{m.Values})
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("parameters ", m.ParameterOIDs)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}
