package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestDemoPrintsAPsqlLineThatWorks(t *testing.T) {
	demo := exec.Command("sluice", "demo", t.TempDir(), "--serve", "--listen", "127.0.0.1:0", "--json")
	demo.Env = append(os.Environ(), "SLUICE_KEY_FILE="+filepath.Join(t.TempDir(), "master.key"))
	output, err := demo.StdoutPipe()
	if err == nil {
		err = demo.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := errors.Join(demo.Process.Signal(os.Interrupt), demo.Wait()); err != nil {
			t.Error(err)
		}
	}()
	// The run's report comes first.
	var printed struct{ SQL, Psql string }
	for documents := json.NewDecoder(output); printed.Psql == ""; {
		if err := documents.Decode(&printed); err != nil {
			t.Fatal(err)
		}
	}
	var token, host, port, user, database string
	_, err = fmt.Sscanf(printed.Psql, "PGPASSWORD=%s psql -h %s -p %s -U %s %s", &token, &host, &port, &user, &database)
	if err != nil || printed.SQL != host+":"+port {
		t.Fatalf("the demo printed %+v (%v)", printed, err)
	}
	conn, err := pgx.Connect(t.Context(), fmt.Sprintf("postgresql://%s:%s@%s/%s", user, token, printed.SQL, database))
	if err != nil {
		t.Fatal(err)
	}
	var regions []string
	err = conn.QueryRow(t.Context(), "select list(distinct zip[1:2]) from customers").Scan(&regions)
	if err := errors.Join(err, conn.Close(t.Context())); err != nil || !slices.Equal(regions, []string{"10"}) {
		t.Errorf("the agent sees the regions %q, with the error %v", regions, err)
	}
}
