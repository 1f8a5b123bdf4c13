// Package lagoon connects a central lake with its lagoons: small lakes near where data arises, which work on while the
// central one is out of reach.
//
// A [Lagoon] calls its lake, carries out the erasures that the lake asks for, ships the new rows of the tables that it
// forwards, and fetches reference tables. It ships by HTTP or through a Kafka topic. At the [Centre], a shipment
// becomes messages in a source's buffer, and commits together with how far the lagoon has come, so that none is taken
// twice.
package lagoon

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// exchangeTimeout bounds one exchange. The next one goes on from where it ended.
const exchangeTimeout = 10 * time.Minute

// Registry is the project's registered sources.
type Registry interface {
	ListUnchecked(ctx context.Context) ([]contract.Registered, error)
	// TablesOf returns the tables that a registration asks for.
	TablesOf(g contract.Registration) []string
	Register(ctx context.Context, who policy.Principal, g contract.Registration) (contract.Registered, error)
	RegisterFromLagoon(ctx context.Context, who policy.Principal, g contract.Registration, lagoon string) error
}

// Lagoon is a project's side of the exchange with its lake. If the project is no lagoon, it does nothing.
type Lagoon struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
	Reader     *query.Reader
	Runner     *runner.Runner
	Registry   Registry
	// Erase erases a person from the lagoon.
	Erase func(ctx context.Context, who policy.Principal, r contract.ErasureRequest) (contract.Certificate, error)
	// Lineage explores the lagoon's lineage graph.
	Lineage func(ctx context.Context, who policy.Principal, r contract.Ref, o lineage.Options) (lineage.Graph, error)
}

var stateKey = catalog.Key{Kind: "setting", ID: "lagoon"}

// state is what a lagoon remembers of its lake. What the lake says counts, so losing an update to it harms nothing.
type state struct {
	// ID tells this lagoon from an earlier one of the same name.
	ID string `json:"id"`
	// Received has the version of each table that the lake has confirmed.
	Received map[string]int64 `json:"received"`
	// Fetched has a digest of each reference table, as it was when it was last fetched.
	Fetched map[string]string `json:"fetched"`
	// LakeKey is the public key to which shipments in the topic are encrypted.
	LakeKey []byte `json:"lake_key,omitempty"`
	// Underway has each table's shipments in the topic that the lake has not confirmed.
	Underway map[string]underway `json:"underway"`
}

// shippedUpTo returns the version of a table that its next shipment follows.
func (s state) shippedUpTo(table string) int64 {
	return max(s.Received[table], s.Underway[table].Last.UpTo)
}

// forwardedTables returns the tables whose rows go to the lake.
func (l *Lagoon) forwardedTables(ctx context.Context) ([]string, error) {
	if l.Definition.Lagoon == nil {
		return nil, nil
	}
	registered, err := l.Registry.ListUnchecked(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.Clone(l.Definition.Lagoon.Forward)
	for _, source := range registered {
		if source.Registration.SaveToDataLake {
			names = append(names, source.Tables...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// ForwardedUpTo returns the version of a table that the lake has confirmed, if the table is forwarded.
func (l *Lagoon) ForwardedUpTo(ctx context.Context, table string) (version int64, isForwarded bool, err error) {
	forwarded, err := l.forwardedTables(ctx)
	if err != nil || !slices.Contains(forwarded, table) {
		return 0, false, err
	}
	known, _, err := catalog.Read[state](ctx, l.Lake.Catalog, stateKey)
	return known.Received[table], true, err
}

// HasRowsToShip reports whether a forwarded table is ahead of the lake. What it cannot read, an exchange reports.
func (l *Lagoon) HasRowsToShip(ctx context.Context) bool {
	names, _ := l.forwardedTables(ctx)
	if len(names) == 0 {
		return false
	}
	known, _, _ := catalog.Read[state](ctx, l.Lake.Catalog, stateKey)
	current, _ := l.Lake.Tables(ctx, names...)
	return slices.ContainsFunc(current, func(t *lake.Table) bool { return t.Version > known.shippedUpTo(t.Name) })
}
