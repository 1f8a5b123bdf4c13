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
)

// line leads to one of the test's servers. While it is cut, the server is gone.
type line struct {
	address string
	lock    sync.Mutex
	down    bool
	open    []net.Conn
}

func newLine(t *testing.T, server string) *line {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l := &line{address: listener.Addr().String()}
	t.Cleanup(func() { must(t, listener.Close()); l.cut(true) })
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
			if l.open = append(l.open, client); l.down {
				_ = client.Close()
			}
			l.lock.Unlock()
			go pass(upstream, client)
			go pass(client, upstream)
		}
	}()
	return l
}

func (l *line) cut(down bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.down = down; down {
		for _, client := range l.open {
			_ = client.Close()
		}
	}
}

func outagesAndBackups(t *testing.T, s *site) {
	server, err := s.neo4j()
	must(t, err)
	must(t, server.Clear(t.Context()))
	toS3, toNeo4j := newLine(t, s.Endpoint), newLine(t, server.Address)
	inNeo4j := "catalog: bolt://" + toNeo4j.address + "\n"
	t.Setenv("SLUICE_NEO4J_USER", server.User)
	t.Setenv("SLUICE_NEO4J_PASSWORD", server.Password)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	onS3 := func(prefix string) string {
		return "storage: {location: s3://lake/" + prefix + ", protected: {location: s3://vault/" + prefix + "}, endpoint: \"http://" + toS3.address + "\"}\n"
	}
	w := newWorkload(t, inNeo4j+onS3("outages"))

	// Each goes while the merge is writing its files. S3 stays away for the run, and Neo4j for a while.
	for _, gone := range []*line{toS3, toNeo4j} {
		syncs := 0
		report, said := w.feedUnder(&injector{strike: func(_ int, point string) error {
			if point == "sync" {
				if syncs++; syncs == 6 {
					if gone.cut(true); gone == toNeo4j {
						time.AfterFunc(time.Second, func() { gone.cut(false) })
					}
				}
			}
			return nil
		}})
		if gone.cut(false); syncs < 6 || gone == toS3 && report.Status != executor.Failed {
			t.Fatalf("the outage did not strike: %s", said)
		}
		w.wantSound(report)
	}
	w.wantRecovery()
	if strings.Contains(s.contents("s3://lake/outages/", "s3://vault/outages/"), secretName) {
		t.Error("an object has a protected value in clear")
	}

	// The lake goes to a folder and SQLite, and back to another place on S3 and Neo4j.
	backup, _ := w.backUp()
	wantError(t, w.elsewhere(onS3("outages")).restore(backup, nil), "not empty")
	local := w.elsewhere("")
	must(t, local.restore(backup, nil))
	local.wantVerified()
	backup, _ = local.backUp()
	must(t, server.Clear(t.Context()))
	back := local.elsewhere(inNeo4j + onS3("restored"))
	must(t, back.restore(backup, nil))
	if back.wantSound(executor.Report{}); fullSize() {
		back.addBatch(back.Project)
		back.wantRecovery()
	}
}
