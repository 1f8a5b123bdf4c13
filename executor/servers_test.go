//go:build integration

package executor_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/api"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

// childServesVariable makes the test binary serve that project in place of the tests.
const childServesVariable = "SLUICE_TEST_CHILD_SERVES"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childServesVariable); dir != "" {
		panic(serveAsChild(dir))
	}
	m.Run()
}

// serveAsChild is the process that startServer starts. It prints its address.
func serveAsChild(dir string) error {
	p, err := executor.Open(context.Background(), executor.Options{Dir: dir})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	return api.Serve(context.Background(), listener, p, api.Options{})
}

type childServer struct {
	*exec.Cmd
	address string
}

// startServer gives the server a folder of its own, as it would have on another machine.
func startServer(t *testing.T, definition string) *childServer {
	self, err := os.Executable()
	projecttest.Must(t, err)
	dir := t.TempDir()
	projecttest.Must(t, os.WriteFile(dir+"/sluice.yaml", []byte("version: 1\n"+definition), 0o644))
	s := &childServer{Cmd: exec.Command(self)}
	s.Env, s.Stderr = append(os.Environ(), childServesVariable+"="+dir), os.Stderr
	output, err := s.StdoutPipe()
	projecttest.Must(t, err)
	projecttest.Must(t, s.Start())
	t.Cleanup(s.kill)
	s.address, err = bufio.NewReader(output).ReadString('\n')
	projecttest.Must(t, err)
	return s
}

func (s *childServer) kill() {
	_ = s.Process.Kill() // it may have been killed before
	_ = s.Wait()
}

func (s *childServer) post(t *testing.T, token, path, kind, body string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(
		t.Context(),
		http.MethodPost,
		"http://"+strings.TrimSpace(s.address)+"/api/v1"+path,
		strings.NewReader(body),
	)
	projecttest.Must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {kind}}
	response, err := http.DefaultClient.Do(request)
	projecttest.Must(t, err)
	answer, err := io.ReadAll(response.Body)
	projecttest.Must(t, response.Body.Close())
	if err != nil || response.StatusCode/100 != 2 {
		t.Fatalf("%s: %s %s %v", path, response.Status, answer, err)
	}
	return string(answer)
}

func severalServersCommitOnce(t *testing.T, s *peers) {
	catalog, err := s.neo4j()
	projecttest.Must(t, err)
	for _, variable := range catalog.Environment() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	const definition = `
storage: {location: s3://lake/servers}
users: {ops: {roles: [admin], clearance: ["*"]}}
tables: {harmonized.numbers: {publish: delta}}
sources:
  numbers: {http: true, columns: {n: {class: public, type: integer}}}
  drops: {file: "s3://files/drops/*.csv"}
sinks: {total: {file: s3://files/total.csv}}
pipelines:
  main:
    steps:
      - {from: numbers, to: raw.numbers, area: protected, trigger: {every: 100ms}}
      - {sql: select n from raw.numbers, to: harmonized.numbers, stream: true}
      - {from: drops, to: raw.drops, mode: append, trigger: {every: 1s}}
      - {sql: from raw.drops, to: delivery.drops, mode: merge, key: n, trigger: {after: raw.drops}}
      - {sql: select sum(n) total from delivery.drops, sink: total, trigger: {after: delivery.drops}}
`
	drop := func(n int) { s.Put(fmt.Sprintf("s3://files/drops/%d.csv", n), fmt.Appendf(nil, "n\n%d\n", n)) }
	drop(0)
	p := projecttest.New(t, definition)
	issued, err := p.Service().CreateToken(t.Context(), projecttest.Owner, contract.TokenRequest{User: "ops"})
	projecttest.Must(t, err)
	sent := 0
	send := func(to *childServer) {
		sent++
		drop(sent)
		to.post(t, issued.Secret, "/sources/numbers/events", "application/x-ndjson", fmt.Sprintf(`{"n": %d}`, sent))
	}
	await := func(what string, reached func() bool) {
		t.Helper()
		for limit := time.Now().Add(2 * time.Minute); !reached(); time.Sleep(25 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatalf("it never came to %s", what)
			}
		}
	}

	// The first holds the lease by the time the others start.
	leader := startServer(t, definition)
	send(leader)
	await(
		"a first batch",
		func() bool { return len(s.List("s3://lake/servers/open/harmonized/numbers/_delta_log/")) > 0 },
	)
	others := []*childServer{startServer(t, definition), startServer(t, definition)}
	for i := range 3 {
		send(append(others, leader)[i])
	}
	// It dies in mid-run, as soon as a step is seen to have written a data file.
	staged := func() int { return len(s.List("s3://lake/servers/open/raw/drops/data/")) }
	before := staged()
	send(others[0])
	await("a staged file", func() bool { return staged() > before })
	leader.kill()
	for i := range 4 {
		send(others[i%2])
	}

	want := fmt.Sprint(sent, sent*(sent+1)/2)
	await("the total", func() bool {
		time.Sleep(200 * time.Millisecond)
		return s.contents("s3://files/total.csv") == fmt.Sprintf("\"total\"\n%d\n", sent*(sent+1)/2)
	})
	for _, table := range []string{"raw.numbers", "harmonized.numbers", "raw.drops", "delivery.drops"} {
		p.AwaitRows("select count(*), sum(n) from "+table+" where n > 0", want)
	}
	for _, server := range others {
		projecttest.WantContains(
			t,
			server.post(
				t,
				issued.Secret,
				"/query",
				"application/json",
				`{"sql": "select count(*) n from raw.numbers"}`,
			),
			fmt.Sprintf(`{"n":%d}`, sent),
		)
	}
	for _, server := range others {
		server.kill()
	}
	p.Maintain()
	if got := strings.Count(s.python(t, "delta", tableFolder(p, "harmonized.numbers")), ";") + 1; got != sent {
		t.Errorf("delta-rs reads %d rows of %d", got, sent)
	}
	p.AuditTrail()
}
