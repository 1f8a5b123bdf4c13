//go:build integration

package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-data/sluice/internal/neo4jtest"
)

func TestIntegrationMoveToNeo4j(t *testing.T) {
	server, err := neo4jtest.Start(t.TempDir(), 512)
	if err != nil {
		t.Fatal(err)
	}
	// The script runs after this function has returned.
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "neo4j"),
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, server.Environment()...)
			env.Setenv("NEO4J", server.Address)
			env.Setenv("SLUICE_KEY_FILE", filepath.Join(t.TempDir(), "master.key"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": jsonAt},
	})
}
