package neo4j

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/format"
)

var setup = []string{
	"CREATE CONSTRAINT sluice_gate IF NOT EXISTS FOR (c:_Catalog) REQUIRE c.gate IS UNIQUE",
	"CREATE CONSTRAINT sluice_key IF NOT EXISTS FOR (n:_Node) REQUIRE n._key IS UNIQUE",
	"CREATE FULLTEXT INDEX sluice_words IF NOT EXISTS FOR (n:_Node) ON EACH [n._words] " +
		"OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace', `fulltext.eventually_consistent`: false}}",
	"CALL db.awaitIndex('sluice_words')",
	// The version comes last, so that a setup that was interrupted runs again.
	fmt.Sprintf("MERGE (c:_Catalog {gate: 0}) SET c.format = coalesce(c.format, %d)", format.First),
}

// prepareDatabase sets up an empty database. It checks the format version before it writes, so that a newer catalog
// stays untouched.
func (s *store) prepareDatabase(ctx context.Context) error {
	if err := s.checkConnection(ctx); err != nil {
		return err
	}
	rows, err := s.query(ctx, "MATCH (c:_Catalog) RETURN max(c.format)", nil)
	if err != nil {
		return err
	}
	switch version := as[int64](rows[0][0]); {
	case version > format.Newest:
		return fault.Invalidf(
			"the catalog at %s has format version %d and needs a newer Sluice; "+
				"this one reads version %d, so upgrade it",
			s.server,
			version,
			format.Newest,
		)
	case version >= format.First:
		return nil
	}
	for _, statement := range setup {
		if _, err := s.query(ctx, statement, nil); err != nil {
			return err
		}
	}
	return nil
}

// checkConnection checks the connection and the credentials, and fails quickly if the server does not answer. It also
// looks up
// the name of the default database, which each session would otherwise ask for.
func (s *store) checkConnection(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	err := s.driver.VerifyAuthentication(brief, nil)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && code(err) == "":
		return s.unreachable(err)
	case err != nil || s.database != "":
		return s.explain(err)
	}
	rows, err := s.query(ctx, "CALL db.info() YIELD name", nil)
	if err != nil {
		return err
	}
	s.database = as[string](rows[0][0])
	return nil
}

// prepareEdges indexes each kind of edge on its first use, since Neo4j has no index across types.
func (s *store) prepareEdges(ctx context.Context, kinds []string) error {
	for _, kind := range kinds {
		if _, done := s.indexed.Load(kind); done {
			continue
		}
		create := fmt.Sprintf(
			"CREATE CONSTRAINT sluice_edge_%s IF NOT EXISTS FOR ()-[e:%s]-() REQUIRE e._current IS UNIQUE",
			kind,
			edgeType(kind),
		)
		if _, err := s.query(ctx, create, nil); err != nil {
			return err
		}
		s.indexed.Store(kind, true)
	}
	return nil
}

// raiseFormat gives the catalog the format version that some new nodes need, unless it has a higher one.
func (run runner) raiseFormat(nodes []catalog.Node) error {
	needed := format.Of(nodes...)
	if needed == format.First {
		return nil
	}
	const raise = "MATCH (c:_Catalog) WHERE c.format < $needed SET c.format = $needed RETURN count(c)"
	_, err := run.one(raise, params{"needed": needed})
	return err
}
