package executor

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

const (
	kindLagoon      = "lagoon"
	kindOwedErasure = "lagoon_erasure"
)

// knownLagoon is what a lake remembers of one of its lagoons.
type knownLagoon struct {
	contract.LagoonID
	Received map[string]int64 `json:"received"`
	// Lineage holds a digest of what has been recorded, by table.
	Lineage map[string]string `json:"lineage"`
}

// owedErasure waits, encrypted, until a lagoon has carried it out.
type owedErasure struct {
	Sealed []byte `json:"sealed"`
}

// knownLagoonKey has the caller in it, so that no lagoon can speak for another user's.
func knownLagoonKey(l contract.LagoonID, who policy.Principal) catalog.Key {
	return catalog.Key{Kind: kindLagoon, ID: digest(who.Name, l)}
}

func (p *Project) readLagoon(
	ctx context.Context,
	who policy.Principal,
	id contract.LagoonID,
) (knownLagoon, int64, error) {
	known, revision, err := catalog.Read[knownLagoon](ctx, p.store, knownLagoonKey(id, who))
	if revision == 0 {
		known = knownLagoon{id, map[string]int64{}, map[string]string{}}
	}
	return known, revision, err
}

// AnswerLagoon tells a lagoon how far its rows have arrived, and whom it has yet to erase.
func (p lakeView) AnswerLagoon(
	ctx context.Context,
	who policy.Principal,
	call contract.LagoonCall,
) (contract.LagoonAnswer, error) {
	key, input := knownLagoonKey(
		call.Lagoon,
		who,
	), policy.Input{
		Action:    "act_as_lagoon",
		Principal: who,
		Object:    call.Lagoon.Name,
	}
	if err := p.guard.Permit(ctx, who, input.Action, input.Object); err != nil {
		return contract.LagoonAnswer{}, err
	}
	// The offsets are read first, so that whatever lies before them shows as received.
	topic, err := p.topicOffer(ctx)
	if err != nil {
		return contract.LagoonAnswer{}, err
	}
	known, revision, err := p.readLagoon(ctx, who, call.Lagoon)
	if err == nil && (revision == 0 || len(call.Erased) > 0) {
		var change catalog.Change
		change.Expect(key, revision)
		change.PutJSON(key, known)
		for _, id := range call.Erased {
			change.Delete = append(change.Delete, catalog.Key{Kind: kindOwedErasure, ID: key.ID + " " + id})
		}
		err = p.guard.Commit(ctx, input, change)
	}
	owed, unread := catalog.ReadAll[owedErasure](
		ctx,
		p.store,
		catalog.Range{Kind: kindOwedErasure, Prefix: key.ID + " ", Limit: 100},
	)
	answer := contract.LagoonAnswer{
		Received: known.Received,
		Erasures: make([]contract.LagoonErasure, len(owed)),
		Topic:    topic,
	}
	for i := 0; i < len(owed) && err == nil; i++ {
		plain, locked := p.decrypt(ctx, owed[i].Sealed)
		err = cmp.Or(locked, json.Unmarshal(plain, &answer.Erasures[i]))
	}
	return answer, cmp.Or(err, unread)
}

// tellLagoons adds what each lagoon must erase to the change that begins an erasure.
func (e *erasing) tellLagoons(ctx context.Context, change *catalog.Change) error {
	lagoons, err := e.store.List(ctx, catalog.Range{Kind: kindLagoon, KeysOnly: true})
	if err != nil || len(lagoons) == 0 {
		return err
	}
	plain, _ := json.Marshal(
		contract.LagoonErasure{
			ID:      e.certificate.ID,
			Subject: e.Kind,
			Keys:    e.values[catalog.Column{Subject: e.Kind}.PersonKey()],
		},
	) // strings always encode
	sealed, err := e.encrypt(ctx, plain)
	for _, n := range lagoons {
		change.PutJSON(catalog.Key{Kind: kindOwedErasure, ID: n.ID + " " + e.certificate.ID}, owedErasure{sealed})
	}
	return err
}
