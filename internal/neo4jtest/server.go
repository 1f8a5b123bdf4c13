// Package neo4jtest runs a real Neo4j for tests and benchmarks, as a child process.
package neo4jtest

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/config"
)

const settings = `server.bolt.enabled=true
server.bolt.listen_address=%[1]s
server.bolt.advertised_address=%[1]s
server.bolt.telemetry.enabled=false
server.memory.pagecache.size=%[2]dm
dbms.security.auth_enabled=true
dbms.usage_report.enabled=false
db.tx_log.preallocate=false
db.tx_log.rotation.retention_policy=keep_none
`

// testHeapMB is the most that a test asks for. A benchmark asks for more.
const testHeapMB = 1024

// Server is a running Neo4j. It ends when this process does, at the latest.
type Server struct {
	Address, User, Password string

	process *exec.Cmd
	// stdin is the server's standard input. The server exits when it is closed.
	stdin io.WriteCloser
}

// Start runs a server on a free loopback port, with its files in dir and a page cache as large as its heap.
// SLUICE_TEST_NEO4J names the folder of its jars.
func Start(dir string, heapMB int) (*Server, error) {
	jars := os.Getenv("SLUICE_TEST_NEO4J")
	if _, err := os.Stat(filepath.Join(jars, "Launcher.class")); jars == "" || err != nil {
		return nil, errors.New(
			"no Neo4j for tests: run `make neo4j`, and set SLUICE_TEST_NEO4J to the full path of .tools/neo4j",
		)
	}
	address, err := configure(dir, heapMB)
	if err != nil {
		return nil, fmt.Errorf("configure Neo4j: %w", err)
	}
	s := &Server{Address: "neo4j://" + address, User: "neo4j", Password: rand.Text()}
	classes := jars + string(os.PathListSeparator) + filepath.Join(jars, "*")
	s.process = exec.Command("java", fmt.Sprintf("-Xmx%dm", heapMB), "-XX:+UseParallelGC", "-XX:-UsePerfData", "-cp",
		classes, "Launcher", dir)
	if heapMB <= testHeapMB {
		// A test is over before the optimizing compiler would pay off.
		s.process.Args = slices.Insert(s.process.Args, 1, "-XX:TieredStopAtLevel=1")
	}
	if err := s.launch(); err != nil {
		return nil, fmt.Errorf("start Neo4j, which needs Java 17: %w", err)
	}
	return s, nil
}

func configure(dir string, cacheMB int) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	address = listener.Addr().String()
	if err := errors.Join(listener.Close(), os.MkdirAll(dir, 0o700)); err != nil {
		return "", err
	}
	return address, os.WriteFile(filepath.Join(dir, "neo4j.conf"), fmt.Appendf(nil, settings, address, cacheMB), 0o600)
}

// launch starts the process, sends it the password, and waits up to three minutes for it to be ready.
func (s *Server) launch() error {
	var stderr bytes.Buffer
	s.process.Stderr = &stderr
	output, err := s.process.StdoutPipe()
	if err != nil {
		return err
	}
	if s.stdin, err = s.process.StdinPipe(); err != nil {
		return err
	}
	if err := s.process.Start(); err != nil {
		return err
	}
	timeout := time.AfterFunc(3*time.Minute, func() { _ = s.process.Process.Kill() })
	defer timeout.Stop()
	_, err = fmt.Fprintln(s.stdin, s.Password)
	for lines := bufio.NewScanner(output); err == nil && lines.Scan(); {
		if lines.Text() == "ready" {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return nil
		}
	}
	err = errors.Join(err, s.Stop())
	return errors.Join(err, fmt.Errorf("it ended before it was ready: %s", &stderr))
}

// Environment returns the variables that make Sluice keep its catalog in this server.
func (s *Server) Environment() []string {
	return []string{"SLUICE_CATALOG=" + s.Address, "SLUICE_NEO4J_USER=" + s.User, "SLUICE_NEO4J_PASSWORD=" + s.Password}
}

// Stop ends the server at once and waits for it. Its files are not meant to be used again.
func (s *Server) Stop() error {
	return errors.Join(s.stdin.Close(), s.process.Wait())
}

// Clear deletes all nodes and relationships, and keeps the indexes. Open a store anew after it.
func (s *Server) Clear(ctx context.Context) error {
	_, err := s.Query(ctx, "MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 5000 ROWS")
	return err
}

// Query runs a Cypher statement directly, without the catalog's store, and returns the rows.
func (s *Server) Query(ctx context.Context, cypher string) ([][]any, error) {
	driver, err := neo4j.NewDriverWithContext(s.Address, neo4j.BasicAuth(s.User, s.Password, ""),
		func(c *config.Config) { c.TelemetryDisabled = true })
	if err != nil {
		return nil, err
	}
	defer func() { _ = driver.Close(ctx) }()
	session := driver.NewSession(ctx, neo4j.SessionConfig{})
	defer func() { _ = session.Close(ctx) }()
	result, err := session.Run(ctx, cypher, nil)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for result.Next(ctx) {
		rows = append(rows, result.Record().Values)
	}
	return rows, result.Err()
}
