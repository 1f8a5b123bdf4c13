package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/neo4j"
	"github.com/sluice-data/sluice/catalog/sqlite"
	"github.com/sluice-data/sluice/examples"
	"github.com/sluice-data/sluice/internal/neo4jtest"
)

// lake is a project behind `sluice serve`.
type lake struct {
	sluice, dir string
	env         []string
	chains      int
	store       catalog.Store
	file        string // of an SQLite store
	url, token  string
	sqlAddress  string
	http        *http.Client
	closers     []func() error
}

// withLake calls use with the shop example after its first run, with generated tables in its catalog. Afterwards it
// stops the lake's servers and removes its files.
func withLake(ctx context.Context, s settings, store string, tables int, use func(*lake) error) (err error) {
	root, err := os.MkdirTemp("", "sluice-bench-")
	if err != nil {
		return err
	}
	l := newLake(s.sluice, root)
	l.chains = tables / chainLength
	defer func() { err = errors.Join(err, l.close(), os.RemoveAll(root)) }()
	if _, err := examples.Write("shop", l.dir); err != nil {
		return err
	}
	if err := l.openStore(ctx, store, root); err != nil {
		return err
	}
	l.closers = append(l.closers, l.store.Close)
	if _, err := l.run(ctx, "run", "sales"); err != nil {
		return err
	}
	started := time.Now()
	if err := generate(ctx, l.store, tables); err != nil {
		return err
	}
	fmt.Printf("  %s: %d tables and %d columns, filled in %.0f s\n",
		store, tables, tables*len(columnNames), time.Since(started).Seconds())
	if err := l.serve(ctx); err != nil {
		return err
	}
	return use(l)
}

func (l *lake) openStore(ctx context.Context, store, root string) (err error) {
	if store == "sqlite" {
		l.file = filepath.Join(l.dir, ".sluice", "catalog.db")
		l.store, err = sqlite.Open(ctx, l.file)
		return err
	}
	server, err := neo4jtest.Start(filepath.Join(root, "neo4j"), 2048)
	if err != nil {
		return err
	}
	l.closers = append(l.closers, server.Stop)
	l.env = append(l.env, server.Environment()...)
	l.store, err = neo4j.Open(ctx, server.Address, server.User, server.Password)
	return err
}

// warm brings SQLite's file into the system's page cache, since Neo4j has its own files cached too.
// Another process reads it, since closing the file here would drop the store's locks.
func (l *lake) warm(ctx context.Context) error {
	if l.file == "" {
		return nil
	}
	return exec.CommandContext(ctx, "cat", l.file).Run()
}

func (l *lake) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.sluice, append([]string{"-C", l.dir}, args...)...)
	cmd.Env = append(os.Environ(), l.env...)
	return cmd
}

func (l *lake) run(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := l.command(ctx, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("sluice %s: %w\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

// answer holds the lists of a response whose lengths the benchmarks check.
type answer struct {
	Columns, Items, Edges []json.RawMessage
	// Rows are a query's, or a table's count.
	Rows json.RawMessage
}

// call sends a GET, or a POST if there is a body.
func (l *lake) call(ctx context.Context, path, body string) (a answer, err error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, l.url+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return a, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + l.token}, "Content-Type": {"application/json"}}
	response, err := l.http.Do(request)
	if err != nil {
		return a, err
	}
	text, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return a, err
	}
	if response.StatusCode/100 != 2 {
		return a, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	if len(text) > 0 {
		err = json.Unmarshal(text, &a)
	}
	return a, err
}
