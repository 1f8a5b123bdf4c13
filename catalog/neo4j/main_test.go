//go:build integration

package neo4j

import (
	"errors"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/internal/storetest"
	"github.com/sluice-data/sluice/internal/neo4jtest"
)

var server *neo4jtest.Server

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sluice-neo4j-")
	if err != nil {
		log.Fatal(err)
	}
	if server, err = neo4jtest.Start(dir, 1024); err == nil {
		m.Run()
		err = server.Stop()
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect stands for another process: it shares nothing with other stores but the server.
func connect(t *testing.T, address string) *store {
	t.Helper()
	s, err := Open(t.Context(), address, server.User, server.Password)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s.(*store)
}

func empty(t *testing.T) *store {
	t.Helper()
	must(t, server.Clear(t.Context()))
	return connect(t, server.Address)
}

func wantRows(t *testing.T, cypher, want string) {
	t.Helper()
	rows, err := server.Query(t.Context(), cypher)
	must(t, err)
	if got := fmt.Sprint(rows); got != want {
		t.Errorf("%s\ngave %s, want %s", cypher, got, want)
	}
}

func thing(id string) catalog.Node {
	return catalog.Node{Key: catalog.Key{Kind: "thing", ID: id}, Body: []byte("{}")}
}

func putting(nodes ...catalog.Node) catalog.Change { return catalog.Change{Put: nodes} }

func TestIntegrationStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) catalog.Store { return empty(t) })
}
