//go:build integration

package executor_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// proxy forwards TCP connections to one of the test's servers, and can simulate an outage of that server.
type proxy struct {
	address string
	lock    sync.Mutex
	down    bool
	open    []net.Conn
}

func newProxy(t *testing.T, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	projecttest.Must(t, err)
	l := &proxy{address: listener.Addr().String()}
	t.Cleanup(func() { projecttest.Must(t, listener.Close()); l.setDown(true) })
	_, server, _ = strings.Cut(server, "://")
	pass := func(to, from net.Conn) { _, _ = io.Copy(to, from); _ = to.Close() }
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			l.lock.Lock()
			l.open = append(l.open, client)
			if l.down {
				_ = client.Close()
			}
			l.lock.Unlock()
			go pass(upstream, client)
			go pass(client, upstream)
		}
	}()
	return l
}

func (l *proxy) setDown(down bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.down = down
	if down {
		for _, client := range l.open {
			_ = client.Close()
		}
	}
}

func outagesAndBackups(t *testing.T, s *peers) {
	server, err := s.neo4j()
	projecttest.Must(t, err)
	projecttest.Must(t, server.Clear(t.Context()))
	toS3, toNeo4j := newProxy(t, s.Endpoint), newProxy(t, server.Address)
	inNeo4j := "catalog: bolt://" + toNeo4j.address + "\n"
	t.Setenv("SLUICE_NEO4J_USER", server.User)
	t.Setenv("SLUICE_NEO4J_PASSWORD", server.Password)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	onS3 := func(prefix string) string {
		return "storage: {location: s3://lake/" + prefix + ", protected: {location: s3://vault/" + prefix + "}, endpoint: \"http://" + toS3.address + "\"}\n"
	}
	w := projecttest.NewWorkload(t, inNeo4j+onS3("outages"))

	// Each server goes down while the merge is writing its files: S3 for the rest of the run, and Neo4j for a second.
	for _, gone := range []*proxy{toS3, toNeo4j} {
		syncs := 0
		report, said := runBatchWithFaults(w, &projecttest.Faults{Fail: func(_ int, point string) error {
			if point == "sync" {
				syncs++
				if syncs == 6 {
					gone.setDown(true)
					if gone == toNeo4j {
						time.AfterFunc(time.Second, func() { gone.setDown(false) })
					}
				}
			}
			return nil
		}})
		gone.setDown(false)
		if syncs < 6 || gone == toS3 && report.Status != executor.Failed {
			t.Fatalf("the outage did not strike: %s", said)
		}
		w.WantIntact(report)
	}
	w.WantRecovery()
	if strings.Contains(s.contents("s3://lake/outages/", "s3://vault/outages/"), projecttest.SecretName) {
		t.Error("an object has a protected value in clear")
	}

	// The lake goes to a folder and SQLite, and back to another place on S3 and Neo4j.
	backup, _ := w.MustBackUp()
	projecttest.WantError(t, w.CopyWithoutLake(onS3("outages")).RestoreFrom(backup), "not empty")
	local := w.CopyWithoutLake("")
	projecttest.Must(t, local.RestoreFrom(backup))
	local.WantVerified()
	backup, _ = local.MustBackUp()
	projecttest.Must(t, server.Clear(t.Context()))
	back := local.CopyWithoutLake(inNeo4j + onS3("restored"))
	projecttest.Must(t, back.RestoreFrom(backup))
	back.WantIntact(executor.Report{})
	if projecttest.FullSize() {
		back.AddBatch()
		back.WantRecovery()
	}
}
