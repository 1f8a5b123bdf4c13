package api_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/sluice-data/sluice/api"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
)

const definition = `version: 1
name: town
users:
  root: {roles: [admin], clearance: ["*"]}
  admin: {roles: [admin]}
  steward: {roles: [steward]}
  engineer: {roles: [engineer]}
  scientist: {roles: [data_scientist]}
  analyst: {roles: [business_user]}
tables:
  delivery.board: {readers: [steward]}
sources:
  people:
    file: people.csv
    columns: {id: {class: identifier, subject: person}, email: identifier, zip: {class: quasi, type: string}, ` +
	`"*": public}
  goods: {file: goods.csv, columns: {"*": public}}
pipelines:
  main:
    steps:
      - {name: people, from: people, to: raw.people, area: protected}
      - {name: goods, from: goods, to: raw.goods}
      - {name: clean, sql: "select id, lower(email) as contact, zip, spend from raw.people where spend > 0", ` +
	`to: harmonized.people, area: protected}
      - name: regions
        sql: select id, zip, spend from harmonized.people
        to: delivery.regions
        anonymize:
          columns: {zip: {prefix: 2}}
          aggregate: {by: [zip], measures: {total: sum(spend)}}
      - {name: prices, sql: "select sku, price from raw.goods where sku <> 'withdrawn'", to: delivery.prices}
      - {name: board, sql: select count(*) as n from raw.goods, to: delivery.board}
`

// bare has users, and little to run.
const bare = `version: 1
name: bare
users:
  root: {roles: [admin], clearance: ["*"]}
  analyst: {roles: [business_user]}
sources:
  goods: {file: goods.csv, columns: {"*": public}}
pipelines:
  main:
    steps:
      - {name: goods, from: goods, to: raw.goods}
`

// endless keeps the engine busy until it is stopped.
const endless = "select max(hash(i)) as h from range(1000000000000000) t(i)"

var (
	scratch    string
	sharedLake *lake
)

func TestMain(m *testing.M) {
	executor.WorkerMain()
	var err error
	if scratch, err = os.MkdirTemp("", "sluice-api"); err == nil {
		err = os.Setenv("SLUICE_KEY_FILE", filepath.Join(scratch, "master.key"))
	}
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	for _, l := range []*lake{sharedLake, sharedWireLake} {
		if l != nil {
			err = errors.Join(err, l.close())
		}
	}
	if err := errors.Join(err, os.RemoveAll(scratch)); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lake is a project that is served on loopback.
type lake struct {
	dir, url, sqlAddress string
	project              *executor.Project
	tokens               map[string]string
	// memory, if set, replaces the limit of 128 MiB for each query.
	memory int64
	// stop ends the server, and waits for it.
	stop func() error
}

// town returns the lake that tests share, with its pipeline run. What a test adds to it needs names of its own.
func town(t *testing.T) *lake {
	t.Helper()
	if sharedLake == nil {
		sharedLake = openLake(t, scratch, definition)
		sharedLake.as(t, "root").run("main").has("status", `"ok"`)
	}
	return sharedLake
}

func newLake(t *testing.T, definition string) *lake {
	t.Helper()
	l := openLake(t, t.TempDir(), definition)
	t.Cleanup(func() { must(t, l.close()) })
	return l
}

// newRoomyLake returns a bare lake whose queries may take 1 GiB.
func newRoomyLake(t *testing.T) *lake {
	t.Helper()
	l := newLake(t, bare)
	l.memory = 1 << 30
	l.restart(t, api.Options{})
	return l
}

func openLake(t *testing.T, dir, definition string) *lake {
	t.Helper()
	l := &lake{dir: dir, tokens: map[string]string{}}
	people := "id,email,zip,spend\n"
	for id := 1; id <= 40; id++ {
		people += fmt.Sprintf("%d,person%[1]d@example.org,%d0%03[1]d,%[1]d\n", id, 1+id%2)
	}
	l.write(t, "people.csv", people)
	l.write(t, "goods.csv", "sku,price\nA,3\nB,7\nC,7\nD,\n")
	l.write(t, "sluice.yaml", definition)
	l.start(t, api.Options{QueryRows: 1000})
	return l
}

func (l *lake) start(t *testing.T, o api.Options) {
	t.Helper()
	var err error
	options := executor.Options{Dir: l.dir, QueryMemory: cmp.Or(l.memory, 128<<20), QueryWorkers: true}
	l.project, err = executor.Open(t.Context(), options)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	o.SQLListener, err = net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l.sqlAddress = o.SQLListener.Addr().String()
	o.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- api.Serve(ctx, listener, l.project, o) }()
	l.url, l.stop = "http://"+listener.Addr().String(), sync.OnceValue(func() error { cancel(); return <-served })
}

func (l *lake) close() error {
	http.DefaultClient.CloseIdleConnections()
	return errors.Join(l.stop(), l.project.Close())
}

func (l *lake) restart(t *testing.T, o api.Options) {
	t.Helper()
	must(t, l.close())
	l.start(t, o)
}

// write replaces a file at once, since the server may be reading it.
func (l *lake) write(t *testing.T, name, content string) {
	t.Helper()
	path, draft := filepath.Join(l.dir, name), filepath.Join(l.dir, "draft")
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(draft, []byte(content), 0o644))
	must(t, os.Rename(draft, path))
}

func (l *lake) as(t *testing.T, user string) caller {
	t.Helper()
	if l.tokens[user] == "" {
		owner, err := l.project.Principal("")
		must(t, err)
		issued, err := l.project.Service().CreateToken(t.Context(), owner, contract.TokenRequest{User: user})
		must(t, err)
		l.tokens[user] = issued.Secret
	}
	return caller{t, l, l.tokens[user]}
}

// wantNowhere fails if the project's state holds a text in clear.
func (l *lake) wantNowhere(t *testing.T, text string) {
	t.Helper()
	must(t, filepath.WalkDir(filepath.Join(l.dir, ".sluice"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		// Another process reads it, since closing a file would release this one's SQLite locks on it.
		content, err := exec.Command("cat", path).Output()
		if bytes.Contains(content, []byte(text)) {
			t.Errorf("%s holds %q", path, text)
		}
		return err
	}))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}
