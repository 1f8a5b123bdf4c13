//go:build integration

package api_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// python runs the tests' Python in a folder of its own, and returns what it printed.
func python(c caller, args ...string) reply {
	c.t.Helper()
	interpreter := os.Getenv("SLUICE_TEST_PYTHON")
	if interpreter == "" {
		c.t.Fatal("SLUICE_TEST_PYTHON is not set; run `make test-integration`")
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(c.t.Context(), interpreter, args...)
	command.Dir, command.Stderr = c.t.TempDir(), &stderr
	command.Env = append(os.Environ(), "SLUICE_SERVER="+c.lake.url, "SLUICE_TOKEN="+c.token)
	stdout, err := command.Output()
	if err != nil {
		c.t.Fatalf("%v\n%s\n%s", err, stdout, &stderr)
	}
	return reply{t: c.t, request: "python", body: string(stdout)}
}

func script(c caller, name string) reply {
	c.t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	must(c.t, err)
	return python(c, path)
}

func TestIntegrationPyIcebergScansOnlyWhatItsTokenMayRead(t *testing.T) {
	l := town(t)
	script(l.as(t, "analyst"), "scan.py").
		has("scanned", `{"delivery.prices":4,"delivery.regions":2}`).has("dear", `["B","C"]`).
		has(
			"loading",
			`{"delivery.board":"ForbiddenError","raw.goods":"ForbiddenError","raw.none":"NoSuchTableError",`+
				`"raw.people":"ForbiddenError"}`,
		)
	root := l.as(t, "root")
	script(root, "scan.py").
		has("scanned", `{"delivery.board":1,"delivery.prices":4,"delivery.regions":2,"raw.goods":4}`).
		has(
			"loading",
			`{"delivery.board":"done","raw.goods":"done","raw.none":"NoSuchTableError","raw.people":"ForbiddenError"}`,
		).
		has("writing", `{"alter":"refused","append":"refused","create":"refused","drop":"refused"}`)
	root.query("select count(*) as n from delivery.prices").is(200).has("rows.0.n", "4")
}

func TestIntegrationOpenLineageClient(t *testing.T) {
	engineer := newLake(t, definition).as(t, "engineer")
	script(engineer, "report.py")
	const path = "lineage?namespace=postgres://db:5432&name=shop.totals"
	engineer.get(path).edges(
		"shop.orders > shop.totals",
		"shop.totals > Übersicht / Q1",
	).has(
		"edges.*.reported",
		"[true,true]",
	)
	engineer.get(path+"&column=total").edges("shop.orders.amount > shop.totals.total",
		"shop.orders.state > shop.totals")
	engineer.get("datasets/shop.orders?namespace=postgres://db:5432").has("columns.*.type", `["numeric","text"]`)
}

func TestIntegrationSchemathesis(t *testing.T) {
	l := newLake(t, definition)
	root := l.as(t, "root")
	root.run("main")
	config, err := filepath.Abs("testdata/schemathesis.toml")
	must(t, err)
	seconds := "25"
	if os.Getenv("SLUICE_TEST_FULL") == "1" {
		seconds = "480"
	}
	// It must not come upon its own token, and revoke it.
	l.write(t, "policies/own.rego", `package sluice
violations contains {"rule": "kept", "message": "this token is in use"} if input.object == `+
		`"`+strings.Split(root.token, "_")[1]+`"`)
	root.post("validate", object{})
	t.Log(
		python(
			root,
			"-m",
			"schemathesis.cli",
			"--config-file",
			config,
			"--no-color",
			"run",
			l.url+"/openapi.json",
			"--max-time",
			seconds,
		).body,
	)
	root.get("audit/verify")
}
