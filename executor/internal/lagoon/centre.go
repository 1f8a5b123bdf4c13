package lagoon

import (
	"context"
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

const (
	kindLagoon      = "lagoon"
	kindOwedErasure = "lagoon_erasure"
	// maxErasuresPerAnswer makes a lagoon that has many erasures to carry out call again.
	maxErasuresPerAnswer = 100
)

// Centre is a lake's side of the exchange with its lagoons.
type Centre struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
	Registry   Registry
	// ReportLineage takes in an OpenLineage event.
	ReportLineage func(ctx context.Context, who policy.Principal, event []byte) error
	// Who returns the principal behind a token's id.
	Who func(ctx context.Context, id contract.Identity) (policy.Principal, error)
	// Reload returns the centre under the project's files and registrations as they are now.
	Reload func(ctx context.Context) (*Centre, error)
}

// knownLagoon is what a lake remembers of one of its lagoons.
type knownLagoon struct {
	contract.LagoonID
	// Received has the version of each table up to which its rows have arrived.
	Received map[string]int64 `json:"received"`
	// Lineage has a digest of the lineage that has been recorded for each table.
	Lineage map[string]string `json:"lineage"`

	key      catalog.Key
	revision int64
}

// put has a change store the record, unless somebody else has changed it since it was read.
func (k knownLagoon) put(change *catalog.Change) {
	change.Expect(k.key, k.revision)
	change.PutJSON(k.key, k)
}

// owedErasure is a contract.LagoonErasure that waits, encrypted, until a lagoon has carried it out.
type owedErasure struct {
	Sealed []byte `json:"sealed"`
}

func owedErasureKey(lagoon catalog.Key, id string) catalog.Key {
	return catalog.Key{Kind: kindOwedErasure, ID: lagoon.ID + " " + id}
}

func (c *Centre) readLagoon(ctx context.Context, who policy.Principal, id contract.LagoonID) (knownLagoon, error) {
	// The key has the caller in it, so that no lagoon can speak for another user's.
	key := catalog.Key{Kind: kindLagoon, ID: lake.Digest(who.Name, id)}
	known, revision, err := catalog.Read[knownLagoon](ctx, c.Lake.Catalog, key)
	if revision == 0 {
		known = knownLagoon{LagoonID: id, Received: map[string]int64{}, Lineage: map[string]string{}}
	}
	known.key = key
	known.revision = revision
	return known, err
}

// AnswerLagoon tells a lagoon how far its rows have arrived, and whom it has yet to erase.
func (c *Centre) AnswerLagoon(
	ctx context.Context, who policy.Principal, call contract.LagoonCall,
) (contract.LagoonAnswer, error) {
	input := policy.Input{Action: "act_as_lagoon", Principal: who, Object: call.Lagoon.Name}
	if err := c.Guard.Commit(ctx, input, catalog.Change{}); err != nil {
		return contract.LagoonAnswer{}, err
	}
	// The topic's offsets are read first, so that whatever lies before them shows as received.
	topic, err := c.offerTopic(ctx)
	if err != nil {
		return contract.LagoonAnswer{}, err
	}
	known, err := c.readLagoon(ctx, who, call.Lagoon)
	if err != nil {
		return contract.LagoonAnswer{}, err
	}
	if isNew := known.revision == 0; isNew || len(call.Erased) > 0 {
		var change catalog.Change
		known.put(&change)
		for _, id := range call.Erased {
			change.Delete = append(change.Delete, owedErasureKey(known.key, id))
		}
		if err := c.Guard.Commit(ctx, input, change); err != nil {
			return contract.LagoonAnswer{}, err
		}
	}
	erasures, err := c.owedErasures(ctx, known)
	return contract.LagoonAnswer{Received: known.Received, Erasures: erasures, Topic: topic}, err
}

func (c *Centre) owedErasures(ctx context.Context, known knownLagoon) ([]contract.LagoonErasure, error) {
	prefix := owedErasureKey(known.key, "").ID
	owed, err := catalog.ReadAll[owedErasure](ctx, c.Lake.Catalog,
		catalog.Range{Kind: kindOwedErasure, Prefix: prefix, Limit: maxErasuresPerAnswer})
	if err != nil {
		return nil, err
	}
	erasures := make([]contract.LagoonErasure, len(owed))
	for i, one := range owed {
		encoded, err := c.Lake.Keys.Decrypt(ctx, one.Sealed)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(encoded, &erasures[i]); err != nil {
			return nil, err
		}
	}
	return erasures, nil
}

// NotifyLagoons adds an erasure, for each lagoon to carry out, to the change that begins it in the lake.
func (c *Centre) NotifyLagoons(ctx context.Context, change *catalog.Change, e contract.LagoonErasure) error {
	lagoons, err := c.Lake.Catalog.List(ctx, catalog.Range{Kind: kindLagoon, KeysOnly: true})
	if err != nil || len(lagoons) == 0 {
		return err
	}
	encoded, _ := json.Marshal(e) // strings always encode
	sealed, err := c.Lake.Keys.Encrypt(ctx, encoded)
	if err != nil {
		return err
	}
	for _, node := range lagoons {
		change.PutJSON(owedErasureKey(node.Key, e.ID), owedErasure{Sealed: sealed})
	}
	return nil
}
