//go:build integration

package search

import (
	"testing"

	"github.com/sluice-data/sluice/catalog/neo4j"
	"github.com/sluice-data/sluice/internal/neo4jtest"
)

func TestIntegrationAnOldIndexIsUpgradedOnNeo4j(t *testing.T) {
	server, err := neo4jtest.Start(t.TempDir(), 512)
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	store, err := neo4j.Open(t.Context(), server.Address, server.User, server.Password)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	testUpgrade(t, store)
}
