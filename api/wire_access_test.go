package api_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/api"
)

func TestWireSignIn(t *testing.T) {
	l := wireTown(t)
	token := l.as(t, "analyst").token
	for url, code := range map[string]string{
		l.sqlURL("analyst", "sluice_wrong"):                  "28P01",
		l.sqlURL("root", token):                              "28P01",
		l.sqlURL("analyst", token) + "2":                     "3D000",
		l.sqlURL("analyst", token) + "?client_encoding=KOI8": "0A000",
	} {
		_, err := pgx.Connect(t.Context(), url)
		if codeOf(err) != code {
			t.Errorf("got %v, want SQLSTATE %s", err, code)
		}
	}
}

func TestWireDeniesAndAuditsLikeAnyQuery(t *testing.T) {
	l := wireTown(t)
	c, root := l.connect(t, "analyst"), l.as(t, "root")
	latest := func() reply { return root.get("audit?principal=analyst&limit=1") }

	c.givesWith("select price from delivery.prices where sku = $1 and sku <> 'inline secret'", "", "bound secret")
	latest().has("items.0.action", `"query"`).has("items.0.allowed", "true").says("delivery.prices").hides("secret")

	_, err := c.Exec(t.Context(), "select email from raw.people")
	denial := wantCode(t, err, "42501")
	if !strings.Contains(denial.Message, "raw.people") || !strings.Contains(denial.Hint, "sluice clearance request") {
		t.Errorf("the denial is %q, with the hint %q", denial.Message, denial.Hint)
	}
	latest().has("items.0.allowed", "false").says("raw.people")
	c.givesWith("from raw.people where id = $1", "42501", 1)
	c.gives("declare c cursor with hold for from raw.people", "42501")

	for _, write := range []string{
		"insert into delivery.prices values ('secret', 1)", "update delivery.prices set price = 0",
		"create table delivery.x (a int)", "drop table delivery.prices", "truncate delivery.prices",
		"with gone as (delete from delivery.prices returning *) from gone", "with a as (select 1) insert into b from a",
		"select * into delivery.x from delivery.prices", "copy delivery.prices from stdin",
	} {
		c.gives(write, "25006")
		c.givesWith(write, "25006")
	}
	latest().has("items.0.action", `"write_sql"`).has("items.0.allowed", "false")
	c.gives("select count(*), sum(price) from delivery.prices", "4|17")
	l.wantNowhere(t, "bound secret")
}

func TestWireRevokedTokenEndsOpenConnections(t *testing.T) {
	l := wireTown(t)
	root := l.as(t, "root")
	issued := root.call("POST", "tokens", object{"user": "analyst"}).is(201)
	clients := map[string]sqlClient{}
	for _, next := range []string{"fetch c", "select 1", "show timezone", "commit", "from pg_class"} {
		clients[next] = dial(t, l.sqlURL("analyst", issued.text("token")))
		clients[next].gives("begin; declare c cursor for from range(5); fetch c", "BEGIN; DECLARE CURSOR; 0")
	}
	root.call("DELETE", "tokens/"+issued.text("id"), nil).is(204)
	for next, c := range clients {
		c.gives(next, "28000")
		if !c.IsClosed() {
			t.Errorf("the connection is open after %s", next)
		}
	}
}

func TestWireRevokedClearanceEndsOpenCursors(t *testing.T) {
	l := wireTown(t)
	request := l.as(t, "scientist").call("POST", "clearances", object{"scope": "raw", "purpose": "a study"}).is(201)
	steward, clearance := l.as(t, "steward"), "clearances/"+request.text("id")
	steward.post(clearance+"/approve", object{})
	const people, listed = "select id from raw.people order by 1", "select count(*) from pg_tables where tablename = 'people'"
	c, suspended := l.connect(t, "scientist"), l.connect(t, "scientist")
	c.gives("declare c cursor with hold for "+people+"; fetch c; "+listed, "DECLARE CURSOR; 1; 1")
	c.givesWith(people+" limit $1", "1", 1)
	suspended.send(&pgproto3.Parse{Query: people}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{})
	suspended.receives("ParseComplete", "BindComplete", "1", "PortalSuspended")
	_, err := c.Prepare(t.Context(), "described", people)
	must(t, err)

	steward.post(clearance+"/revoke", object{})
	c.gives("fetch c", "42501")
	c.gives("fetch c", "55000")
	c.givesWith(people+" limit $1", "42501", 1)
	c.gives(listed, "0")
	c.send(&pgproto3.Describe{ObjectType: 'S', Name: "described"}, &pgproto3.Sync{})
	c.receives("ERROR 42501", "ready I")
	suspended.send(&pgproto3.Execute{}, &pgproto3.Sync{})
	suspended.receives("ERROR 42501", "ready I")
}

func TestWireCancel(t *testing.T) {
	l := wireTown(t)
	c := l.connect(t, "analyst")
	for _, sql := range []string{endless, "copy (from range(1000000000000000)) to stdout"} {
		answer := make(chan string)
		go func() { answer <- c.simple(sql) }()
		eventually(t, "the query was cancelled", func() bool {
			must(t, c.PgConn().CancelRequest(t.Context()))
			select {
			case got := <-answer:
				if got != "57014" {
					t.Errorf("%s: got %s, want 57014", sql, got)
				}
				return true
			case <-time.After(100 * time.Millisecond):
				return false
			}
		})
	}
	c.gives("select 1", "1")
}

func TestWireStalledReaderIsCutOff(t *testing.T) {
	l := newLake(t, bare)
	l.restart(t, api.Options{QueryTimeout: 3 * time.Second, QuerySlots: 1})
	stalled, other := l.connect(t, "analyst"), l.connect(t, "root")
	// The query must fill the socket before anything ends it. So its worker has started, and nobody waits for its slot.
	eventually(t, "a worker had started", func() bool { return other.simple("select 1") == "1" })
	stalled.send(&pgproto3.Query{String: "select repeat('x', 10000) from range(1000000000000)"})
	stalled.receives("RowDescription")
	// Once the server has closed the socket, it answers what is sent with a reset.
	eventually(t, "the connection was closed", func() bool {
		stalled.PgConn().Frontend().Send(&pgproto3.Flush{})
		return stalled.PgConn().Frontend().Flush() != nil
	})
	eventually(t, "the slot was free", func() bool { return other.simple("select 1") == "1" })
}

func TestWireWithTLSTakesNoPasswordInClear(t *testing.T) {
	// Only its certificate is used, which is for the loopback address.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	l := newLake(t, bare)
	l.restart(t, api.Options{SQLTLS: &tls.Config{Certificates: donor.TLS.Certificates}})
	url := l.sqlURL("analyst", l.as(t, "analyst").token)

	config, err := pgx.ParseConfig(url + "?sslmode=verify-full")
	must(t, err)
	config.TLSConfig.RootCAs = roots
	conn, err := pgx.ConnectConfig(t.Context(), config)
	must(t, err)
	c := sqlClient{conn, t}
	c.gives("set statement_timeout = 300; "+endless, "SET; 57014")
	c.gives("select current_user", "analyst")
	must(t, conn.Close(t.Context()))

	// If the server asked for the password, the client would fail by itself, without a SQLSTATE.
	_, err = pgx.Connect(t.Context(), url+"?sslmode=disable&require_auth=none")
	if refusal := wantCode(t, err, "28000"); !strings.Contains(refusal.Message, "sslmode") {
		t.Errorf("the refusal is %q", refusal.Message)
	}
}
