//go:build integration

package transfer

import (
	"testing"

	"github.com/sluice-data/sluice/catalog/neo4j"
	"github.com/sluice-data/sluice/internal/neo4jtest"
)

func TestIntegrationThroughNeo4j(t *testing.T) {
	server, err := neo4jtest.Start(t.TempDir(), 512)
	must(t, err)
	defer func() { must(t, server.Stop()) }()
	graph, err := neo4j.Open(t.Context(), server.Address, server.User, server.Password)
	must(t, err)
	defer func() { must(t, graph.Close()) }()

	first := sample(t)
	interrupt(t, graph, exported(t, first))
	wantCopy(t, first, graph)
	wantCopy(t, graph, blank(t))
}
