// Package neo4j keeps the catalog in Neo4j 5.26, as a graph that people can query in Cypher.
package neo4j

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/config"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/notifications"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

const connectTimeout = 5 * time.Second

type store struct {
	driver           neo4j.DriverWithContext
	server, database string
	// writerSlot admits one writer of this process at a time. The others would each hold a connection while they wait
	// for the
	// lock.
	writerSlot chan struct{}
	// indexed holds the kinds of edge whose constraint is known to exist.
	indexed sync.Map
}

// Open opens the catalog at SCHEME://HOST[:PORT][/DATABASE], and sets it up if the database has none.
// The scheme is neo4j or bolt, with +s for TLS.
func Open(ctx context.Context, address, user, password string) (catalog.Store, error) {
	server, database, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	s := &store{server: server, database: database, writerSlot: make(chan struct{}, 1)}
	s.driver, err = neo4j.NewDriverWithContext(server, neo4j.BasicAuth(user, password, ""), func(c *config.Config) {
		c.TelemetryDisabled = true
		c.UserAgent = "sluice"
		c.SocketConnectTimeout = connectTimeout
		c.ConnectionLivenessCheckTimeout = time.Minute
		c.NotificationsMinSeverity = notifications.DisabledLevel
		c.FetchSize = 10_000
	})
	if err != nil {
		return nil, s.explain(err)
	}
	if err := s.prepareDatabase(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *store) Close() error { return s.driver.Close(context.Background()) }

var databasePath = regexp.MustCompile(`^(/([a-zA-Z0-9][a-zA-Z0-9.-]*)?)?$`)

// parseAddress splits an address into the server and the database. Its errors never quote the address, which may hold a
// password.
func parseAddress(address string) (server, database string, err error) {
	if strings.ContainsAny(address, "@?") {
		return "", "", fault.Invalidf(
			"the catalog's address cannot hold credentials or options; " +
				"set SLUICE_NEO4J_USER and SLUICE_NEO4J_PASSWORD instead",
		)
	}
	u, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"neo4j", "neo4j+s", "bolt", "bolt+s"}, u.Scheme) ||
		u.Hostname() == "" || u.Fragment != "" || !databasePath.MatchString(u.Path) {
		return "", "", fault.Invalidf(
			"the catalog's address is not valid; " +
				"write neo4j://HOST[:PORT][/DATABASE], or begin it with neo4j+s, bolt or bolt+s",
		)
	}
	return u.Scheme + "://" + u.Host, strings.TrimPrefix(u.Path, "/"), nil
}
