package neo4j

import (
	"errors"
	"fmt"
	"strings"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"

	"github.com/sluice-data/sluice/internal/fault"
)

// unconfirmedError is a failure after the commit was sent. It hides its cause from errors.Is and errors.As, so that no
// caller mistakes it for a failure that is safe to retry.
type unconfirmedError struct {
	server string
	cause  error
}

func (u unconfirmedError) Error() string {
	return fmt.Sprintf(
		"the catalog at %s did not confirm a commit (%v), so it may or may not have been applied; "+
			"look before you repeat it",
		u.server,
		u.cause,
	)
}

// code returns Neo4j's status code in err, or "".
func code(err error) string {
	if failure, ok := errors.AsType[*neo4j.Neo4jError](err); ok {
		return failure.Code
	}
	return ""
}

func disconnected(err error) bool {
	_, ok := errors.AsType[*neo4j.ConnectivityError](err)
	return ok
}

// isTransient reports whether the nth attempt's failure is worth another attempt.
func isTransient(err error, n int) bool {
	if disconnected(err) {
		return n < 3 // enough for a connection that died in the pool, and quick if the server is down
	}
	// Processes that create the same constraint at once can fail, despite IF NOT EXISTS.
	return neo4j.IsRetryable(err) || strings.HasSuffix(code(err), "AlreadyExists")
}

// explain adds the server and the remedy to an error of Neo4j.
func (s *store) explain(err error) error {
	switch status := code(err); {
	case status == "Neo.ClientError.Security.CredentialsExpired":
		return fmt.Errorf(
			"the user of the catalog at %s still has its first password; change it, and set SLUICE_NEO4J_PASSWORD",
			s.server,
		)
	case status == "Neo.ClientError.Security.Unauthorized",
		status == "Neo.ClientError.Security.AuthenticationRateLimit":
		return fmt.Errorf(
			"the catalog at %s refused the user or the password (%s); "+
				"check SLUICE_NEO4J_USER and SLUICE_NEO4J_PASSWORD",
			s.server,
			status,
		)
	case status == "Neo.ClientError.Database.DatabaseNotFound":
		return fault.Invalidf("the server %s has no database %q; create it, or leave it out of the address",
			s.server, s.database)
	case status == "Neo.ClientError.Statement.SyntaxError":
		return fmt.Errorf("catalog %s: %w; check that it is Neo4j 5.26", s.server, err)
	case strings.Contains(status, "TransactionTimedOut"), strings.HasSuffix(status, "LockClientStopped"):
		return fmt.Errorf(
			"the catalog at %s was busy for %v (%w); wait for any export to end, or look at SHOW TRANSACTIONS",
			s.server,
			transactionTimeout,
			err,
		)
	case strings.Contains(status, "Memory"):
		return fmt.Errorf("catalog %s: %w; give Neo4j a larger heap", s.server, err)
	case disconnected(err):
		return s.unreachable(err)
	case status != "":
		return fmt.Errorf("catalog %s: %w", s.server, err)
	}
	return err
}

func (s *store) unreachable(err error) error {
	return fmt.Errorf(
		"cannot reach the catalog at %s (%w); check that Neo4j runs, that this is its Bolt port, "+
			"and that the scheme has +s only if it uses TLS",
		s.server,
		err,
	)
}
