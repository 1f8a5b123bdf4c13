//go:build integration

package api_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func peerPath(t *testing.T, variable string, parts ...string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatalf("%s is not set; run `make test-integration`", variable)
	}
	return filepath.Join(append([]string{os.Getenv(variable)}, parts...)...)
}

// runClient runs a program as the analyst. It finds the server in libpq's variables. All that it printed is returned.
func runClient(t *testing.T, program string, args ...string) string {
	t.Helper()
	l := wireTown(t)
	host, port, _ := strings.Cut(l.sqlAddress, ":")
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(os.Environ(), "PGHOST="+host, "PGPORT="+port, "PGDATABASE=sluice", "PGUSER=analyst",
		"PGPASSWORD="+l.as(t, "analyst").token, "LC_ALL=C.UTF-8")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestIntegrationPsql(t *testing.T) {
	psql := peerPath(t, "SLUICE_TEST_DATABASES", "bin", "psql")
	const tables = "delivery|all_kinds|table|sluice\ndelivery|prices|table|sluice\ndelivery|regions|table|sluice\n"
	for _, pair := range [][2]string{
		{`\dt`, tables},
		{`\dt *.*`, tables},
		{`\dv`, "delivery|cheap|view|sluice\n"},
		{`\d`, strings.Replace(tables, "\n", "\ndelivery|cheap|view|sluice\n", 1)},
		{`\dt+ prices`, "delivery|prices|table|sluice|permanent|||What's on offer\n"},
		{`\d delivery.prices`, "sku|text|||\nprice|bigint|||\n"},
		{`\d+ prices`, "sku|text||||plain|||\nprice|bigint||||plain|||In euros\n"},
		{`\d+ delivery.cheap`, "sku|text||||plain|\n"},
		{`\dn`, "delivery|sluice\n"},
		{`\l`, "sluice|sluice|UTF8|libc|C|C|||\n"},
		{`\dp cheap`, "delivery|cheap|view|analyst=r/sluice||\n"},
		{`\du`, "analyst|\nsluice|Cannot login\n"},
		{`\df`, ""},
		{`\di`, "Did not find any indexes.\n"},
		{`\dx`, ""},
		{`\copy (from delivery.prices order by sku) to stdout csv header`, "sku,price\nA,3\nB,7\nC,7\nD,\n"},
		{`select name, amount, sent, tags from all_kinds`, "Zoë|12.50|2024-02-29 10:30:00+00|{a,\"b c\"}\n"},
	} {
		t.Run(pair[0], func(t *testing.T) {
			if got := runClient(t, psql, "-XAt", "-c", pair[0]); got != pair[1] {
				t.Errorf("got\n%s\nwant\n%s", got, pair[1])
			}
		})
	}
	got := runClient(t, psql, "-XAt", "-c", `\d raw.people`, "-c", "from raw.people", "-c", "select 1")
	reply{t: t, request: "psql", body: got}.
		says(`Did not find any relation named "raw.people"`, "ERROR:  denied by policy", "HINT:  read an open table")
}

func TestIntegrationPsycopgAndSQLAlchemy(t *testing.T) {
	got := runClient(t, peerPath(t, "SLUICE_TEST_PYTHON"), filepath.Join("testdata", "sql_clients.py"))
	if want := "checked values, parameters, cursors, copy, errors, reflection, frames\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIntegrationJDBC(t *testing.T) {
	got := runClient(t, "java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=Europe/Berlin",
		"-cp", peerPath(t, "SLUICE_TEST_JDBC", "*"), filepath.Join("testdata", "JdbcClient.java"))
	if want := "checked metadata, values, parameters, fetching, errors\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
