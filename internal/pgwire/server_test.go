package pgwire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/catalog"
)

// The tests of the package api have a real lake behind the protocol. These have a backend that shows what it is asked.

// fakeBackend answers each query with the row 1. A query that mentions "wait" first waits for release.
type fakeBackend struct {
	Session
	started, closed, release chan struct{}

	mu    sync.Mutex
	calls []string
	log   bytes.Buffer
}

func (b *fakeBackend) record(call string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls = append(b.calls, call)
}

func (b *fakeBackend) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.calls, want) {
		t.Errorf("the backend got %q, want %q", b.calls, want)
	}
	b.calls = nil
}

func (b *fakeBackend) SignIn(context.Context, string, string) (Session, error) { return b, nil }

func (*fakeBackend) Check(context.Context) error { return nil }

func (b *fakeBackend) ParameterTypes(_ context.Context, sql string) ([]string, error) {
	b.record("types of " + sql)
	return []string{"BIGINT"}, nil
}

func (b *fakeBackend) Describe(_ context.Context, sql string) ([]catalog.Column, error) {
	b.record("describe " + sql)
	if strings.Contains(sql, "wide") {
		return slices.Repeat(new(fakeResult).Columns(), 30_000), nil
	}
	return new(fakeResult).Columns(), nil
}

func (b *fakeBackend) Query(_ context.Context, sql string) (Result, error) {
	b.record(sql)
	if strings.Contains(sql, "crash") {
		panic(sql)
	}
	return &fakeResult{backend: b, waits: strings.Contains(sql, "wait")}, nil
}

type fakeResult struct {
	backend      *fakeBackend
	waits, ended bool
}

func (*fakeResult) Columns() []catalog.Column { return []catalog.Column{{Name: "n", Type: "BIGINT"}} }

func (*fakeResult) Recheck(context.Context) error { return nil }

func (r *fakeResult) Next(ctx context.Context) ([]any, error) {
	if r.ended {
		return nil, io.EOF
	}
	r.ended = true
	if r.waits {
		r.backend.started <- struct{}{}
		select {
		case <-r.backend.release:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return []any{int64(1)}, nil
}

func (r *fakeResult) Close() {
	if r.waits {
		r.backend.closed <- struct{}{}
	}
}

type testServer struct {
	*fakeBackend
	address string
	// shutDown starts the shutdown, and wait waits for its end.
	shutDown func()
	wait     func() error
}

func startServer(t *testing.T, timeout time.Duration) testServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	signal := func() chan struct{} { return make(chan struct{}, 1) }
	backend := &fakeBackend{started: signal(), closed: signal(), release: signal()}
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	options := Options{Timeout: timeout, Log: slog.New(slog.NewTextHandler(&backend.log, nil))}
	go func() { served <- Serve(ctx, listener, backend, options) }()
	wait := sync.OnceValue(func() error { return <-served })
	t.Cleanup(func() { must(t, wait()) })
	return testServer{backend, listener.Addr().String(), cancel, wait}
}

func (s testServer) url(user string) string {
	return fmt.Sprintf("postgresql://%s:token@%s/sluice?sslmode=disable", user, s.address)
}

func (s testServer) connect(t *testing.T, user string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.url(user))
	must(t, err)
	t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return conn
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
}

func run(t *testing.T, conn *pgx.Conn, sql string) error {
	return conn.PgConn().Exec(t.Context(), sql).Close()
}

func TestBackendIsAskedOnlyWhatTheClientNeeds(t *testing.T) {
	s := startServer(t, 0)
	conn := s.connect(t, "ana")
	must(t, run(t, conn, "select n from a.b -- a remark"))
	s.wantCalls(t, "select n from a.b")

	const sql = "select n from a.b where n = $1"
	must(t, conn.PgConn().ExecParams(t.Context(), sql, [][]byte{[]byte("7")}, []uint32{23}, nil, nil).Read().Err)
	s.wantCalls(t, "select n from a.b where n = CAST('7' AS INTEGER)")

	must(t, conn.PgConn().ExecParams(t.Context(), "select 1 limit $1", [][]byte{[]byte("7")}, nil, nil, nil).Read().Err)
	s.wantCalls(t, "select 1 limit CAST('7' AS BIGINT)")

	for n := range 2 {
		_, err := conn.Exec(t.Context(), sql, n)
		must(t, err)
	}
	s.wantCalls(t, "types of "+sql, "describe select n from a.b where n = CAST(NULL AS BIGINT)",
		"select n from a.b where n = CAST('0' AS BIGINT)", "select n from a.b where n = CAST('1' AS BIGINT)")
}

func TestPanicEndsOneConnectionAndLogsNoSQL(t *testing.T) {
	s := startServer(t, 0)
	other := s.connect(t, "ana")
	if err := run(t, s.connect(t, "ana"), "select 'crash'"); err == nil {
		t.Error("the query has passed")
	}
	must(t, run(t, other, "select 1"))
	s.shutDown()
	must(t, s.wait())
	if log := s.log.String(); !strings.Contains(log, "fakeBackend") || strings.Contains(log, "'crash'") {
		t.Errorf("the log must have the stack, and no SQL: %s", log)
	}
}

func TestHangingUpEndsTheQuery(t *testing.T) {
	s := startServer(t, 0)
	conn := s.connect(t, "ana").PgConn()
	conn.Exec(t.Context(), "select wait")
	<-s.started
	must(t, conn.Conn().Close())
	<-s.closed
	s.wantCalls(t, "select wait")
}

func TestCancellingNeedsTheSecret(t *testing.T) {
	s := startServer(t, 0)
	conn, err := pgconn.Connect(t.Context(), s.url("ana")+"&max_protocol_version=3.2")
	must(t, err)
	if len(conn.SecretKey()) != 32 {
		t.Errorf("the secret has %d bytes", len(conn.SecretKey()))
	}
	cancelWith := func(secret []byte) error {
		results := conn.Exec(t.Context(), "select wait")
		<-s.started
		request, err := (&pgproto3.CancelRequest{ProcessID: conn.PID(), SecretKey: secret}).Encode(nil)
		must(t, err)
		s.exchange(t, request)
		if !bytes.Equal(secret, conn.SecretKey()) {
			s.release <- struct{}{}
		}
		<-s.closed
		return results.Close()
	}
	must(t, cancelWith(make([]byte, 32)))
	wantCode(t, cancelWith(conn.SecretKey()), "57014")
	must(t, conn.Close(t.Context()))
}

// exchange sends bytes on a new connection, and returns all that comes until the server closes it.
func (s testServer) exchange(t *testing.T, request []byte) string {
	t.Helper()
	socket, err := net.Dial("tcp", s.address)
	must(t, err)
	_, err = socket.Write(request)
	must(t, err)
	answer, err := io.ReadAll(socket)
	must(t, errors.Join(err, socket.Close()))
	return string(answer)
}

func TestHandshakeIsBounded(t *testing.T) {
	s := startServer(t, 100*time.Millisecond)
	startup, err := (&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30,
		Parameters:      map[string]string{"user": "ana", "database": "sluice"},
	}).Encode(nil)
	must(t, err)
	if answer := s.exchange(t, startup[:10]); answer != "" {
		t.Errorf("half a message got %q", answer)
	}
	for request, code := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":              "08P01",
		string(startup) + "p\x00\x10\x00\x00": "54000",
		string(startup) + "S\x00\x00\x00\x04": "28P01",
	} {
		if answer := s.exchange(t, []byte(request)); !strings.Contains(answer, code) {
			t.Errorf("%q got %q, want %s", request, answer, code)
		}
	}
}

func TestIdleCursorIsClosed(t *testing.T) {
	s := startServer(t, 200*time.Millisecond)
	conn := s.connect(t, "ana")
	must(t, run(t, conn, "declare c cursor with hold for select wait"))
	<-s.closed
	wantCode(t, run(t, conn, "fetch c"), "55000")
	must(t, run(t, conn, "close c"))
}

func TestShutdownLetsARunningStatementFinish(t *testing.T) {
	s := startServer(t, 0)
	idle, busy := s.connect(t, "ana"), s.connect(t, "ana")
	running := busy.PgConn().Exec(t.Context(), "select wait")
	<-s.started
	s.shutDown()
	_, err := idle.PgConn().ReceiveMessage(t.Context())
	wantCode(t, err, "57P01")
	s.release <- struct{}{}
	results, err := running.ReadAll()
	if err != nil || results[0].CommandTag.String() != "SELECT 1" {
		t.Errorf("got %v and %v", results, err)
	}
	must(t, s.wait())
}

func TestLimits(t *testing.T) {
	s := startServer(t, 0)
	var conns []*pgx.Conn
	for range maxConnectionsPerUser {
		conns = append(conns, s.connect(t, "ana"))
	}
	_, err := pgx.Connect(t.Context(), s.url("ana"))
	wantCode(t, err, "53300")

	for i := range maxOpenResultsPerUser {
		must(t, run(t, conns[i/maxPortals], fmt.Sprintf("declare c%d cursor with hold for select 1", i)))
	}
	wantCode(t, run(t, conns[0], "declare more cursor with hold for select 1"), "54000")
	wantCode(t, run(t, conns[0], "select 1"), "53000")
	must(t, run(t, conns[0], "close c0; select 1"))

	other := s.connect(t, "ben")
	prepare := func(i int, sql string) error {
		_, err := other.Prepare(t.Context(), fmt.Sprint("s", i), sql)
		return err
	}
	for i := range maxStatements {
		must(t, prepare(i, "select 1"))
	}
	wantCode(t, prepare(maxStatements, "select 1"), "54000")
	must(t, other.DeallocateAll(t.Context()))
	long := "select 1" + strings.Repeat(" ", 1<<20-100)
	for i := range maxStatementBytes >> 20 {
		must(t, prepare(i, long))
	}
	wantCode(t, prepare(maxStatements, long), "54000")
	wantCode(t, run(t, other, "begin;"+strings.Repeat("savepoint a;", maxSavepoints+1)), "54000")
}

func TestCursorsAndDescriptionsHaveBoundedMemory(t *testing.T) {
	conn := startServer(t, 0).connect(t, "ana")
	declare := func(i int) error {
		return run(t, conn, fmt.Sprintf("declare c%d cursor with hold for select '%s'", i, strings.Repeat("x", 1e6)))
	}
	for i := range maxPortalBytes >> 20 {
		must(t, declare(i))
	}
	wantCode(t, declare(maxPortals), "54000")
	must(t, run(t, conn, "close c0"))
	must(t, declare(maxPortals))

	var err error
	for i := 0; i < 10 && err == nil; i++ {
		_, err = conn.Prepare(t.Context(), fmt.Sprint("s", i), "from a.wide")
	}
	wantCode(t, err, "54000")
}

func TestShortSQLDoesNotBecomeLong(t *testing.T) {
	s := startServer(t, 0)
	conn := s.connect(t, "ana")
	must(t, run(t, conn, "set search_path = "+strings.Repeat("z", 1000)))
	wantCode(t, run(t, conn, "from a"+strings.Repeat(", a", 1000)), "54000")
	wantCode(t, run(t, conn, "copy a to stdout (null '"+strings.Repeat("x", 1000)+"')"), "54000")
	s.wantCalls(t)
}
