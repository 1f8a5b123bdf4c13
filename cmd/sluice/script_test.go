package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sluice": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("SLUICE_KEY_FILE", filepath.Join(t.TempDir(), "master.key"))
			// The scripts start hundreds of short processes, which gain nothing from collecting garbage early.
			env.Setenv("GOGC", "800")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await":   await,
			"exits":   exits,
			"json":    jsonAt,
			"parquet": writeParquet,
			"replace": replaceText,
			"setenv":  setenv,
			"serve":   serve,
		},
	})
}

// exits is `exits CODE PROGRAM ARGS...`.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want the exit code %s", err, args[0])
	}
}

// await is `await SQL VALUE`: it queries until the first row has that value as n.
func await(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: await SQL VALUE")
	}
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(100 * time.Millisecond) {
		if ts.Exec("sluice", "query", args[0], "--json") == nil && valueAt(ts, "0.n") == args[1] {
			return
		}
	}
	ts.Fatalf("the query never gave %s", args[1])
}

// jsonAt is `json PATH PATTERN`: the last output is one JSON document, and the pattern
// matches all of the value at a path such as steps.0.rows.
func jsonAt(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: json PATH PATTERN")
	}
	if got := valueAt(ts, args[0]); !regexp.MustCompile(`(?s)^(?:` + args[1] + `)$`).MatchString(got) {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

// writeParquet is `parquet FILE`, since a script can hold only text.
func writeParquet(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: parquet FILE")
	}
	type product struct {
		SKU   string  `parquet:"sku"`
		Price float64 `parquet:"price"`
	}
	ts.Check(parquet.WriteFile(ts.MkAbs(args[0]), []product{{"pan", 19.5}}))
}

// replaceText is `replace FILE OLD NEW`.
func replaceText(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: replace FILE OLD NEW")
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(ts.ReadFile(args[0]), args[1], args[2])), 0o644))
}

func valueAt(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for part := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		value = object[part]
		if i, err := strconv.Atoi(part); err == nil && i < len(list) {
			value = list[i]
		}
	}
	return fmt.Sprint(value)
}

// setenv is `setenv NAME [PATH]`, to the last output or a value in its JSON.
func setenv(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
	if len(args) > 1 {
		ts.Setenv(args[0], valueAt(ts, args[1]))
	}
}

// serve starts a server for the script's folder, and points SLUICE_SERVER at it.
func serve(ts *testscript.TestScript, _ bool, _ []string) {
	server := exec.Command("sluice", "serve", "--listen", "127.0.0.1:0", "--json")
	server.Dir, server.Env = ts.MkAbs("."), []string{"SLUICE_KEY_FILE=" + ts.Getenv("SLUICE_KEY_FILE")}
	output, err := server.StdoutPipe()
	ts.Check(err)
	ts.Check(server.Start())
	ts.Defer(func() { ts.Check(errors.Join(server.Process.Signal(os.Interrupt), server.Wait())) })
	var listening struct{ URL string }
	ts.Check(json.NewDecoder(output).Decode(&listening))
	ts.Setenv("SLUICE_SERVER", listening.URL)
}
