package lagoon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// exchange is one call of a lagoon on its lake, with all that follows from it.
type exchange struct {
	lagoon   *Lagoon
	settings *definition.Lagoon
	who      policy.Principal
	remote   *client.Client
	token    string
	state    state
	// lostInTopic has the tables of which the topic did not deliver a shipment. They go by HTTP this time, where the
	// lake says why it refuses one.
	lostInTopic map[string]bool
}

// Exchange carries out the lake's erasures, forwards the lagoon's new rows and fetches its reference tables.
func (l *Lagoon) Exchange(ctx context.Context, who policy.Principal) error {
	if l.Definition.Lagoon == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	e, err := l.newExchange(ctx, who)
	if err == nil {
		err = e.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("the exchange with the lake failed, and goes on next time from where it was: %w", err)
	}
	return nil
}

func (l *Lagoon) newExchange(ctx context.Context, who policy.Principal) (_ *exchange, err error) {
	e := &exchange{
		lagoon:      l,
		settings:    l.Definition.Lagoon,
		who:         who,
		token:       strings.TrimSpace(os.Getenv("SLUICE_LAKE_TOKEN")),
		lostInTopic: map[string]bool{},
	}
	if e.remote, err = client.New(e.settings.Lake, e.token); err != nil {
		return nil, fault.Invalidf("set SLUICE_LAKE_TOKEN to a token of the lake's, for a user with the role system")
	}
	e.state, err = lake.UpdateNode(ctx, l.Lake.Catalog, stateKey, func(s *state) {
		if s.ID == "" {
			*s = state{ID: rand.Text(), Fetched: map[string]string{}}
		}
		if s.Underway == nil {
			s.Underway = map[string]underway{}
		}
	})
	return e, err
}

func (e *exchange) id() contract.LagoonID {
	return contract.LagoonID{Name: e.settings.Name, ID: e.state.ID}
}

func (e *exchange) run(ctx context.Context) error {
	answer, err := e.call(ctx, nil)
	if err != nil {
		return e.shipWithoutLake(ctx, fmt.Errorf("call the lake with SLUICE_LAKE_TOKEN: %w", err))
	}
	// Erasures come first, so that no erased person's rows are shipped.
	for len(answer.Erasures) > 0 {
		erased, err := e.erase(ctx, answer.Erasures)
		if err != nil {
			return err
		}
		if answer, err = e.call(ctx, erased); err != nil {
			return err
		}
	}
	err = e.takeIn(answer)
	if err == nil {
		err = e.forwardAll(ctx)
	}
	for _, name := range slices.Sorted(maps.Keys(e.settings.Fetch)) {
		err = errors.Join(err, e.fetch(ctx, name))
	}
	return errors.Join(err, e.saveState(ctx))
}

// call asks the lake what it has and what it wants, and confirms the erasures with the given ids.
func (e *exchange) call(ctx context.Context, erased []string) (contract.LagoonAnswer, error) {
	request := client.Request{
		Path: []string{"lagoons", "calls"},
		Body: contract.LagoonCall{Lagoon: e.id(), Erased: erased},
	}
	return client.Get[contract.LagoonAnswer](ctx, e.remote, request)
}

// shipWithoutLake puts new rows into the topic for a lake that is down, though not for one that has refused the call.
// It returns the call's error in any case.
func (e *exchange) shipWithoutLake(ctx context.Context, callErr error) error {
	isDown := fault.KindOf(callErr) == fault.Failed
	if !isDown || e.settings.Topic == "" || e.state.LakeKey == nil {
		return callErr
	}
	shipErr := e.forwardAll(ctx)
	if shipErr == nil {
		callErr = fmt.Errorf("new rows wait for the lake in the topic %s, since %w", e.settings.Topic, callErr)
	}
	return errors.Join(callErr, shipErr, e.saveState(ctx))
}

func (e *exchange) saveState(ctx context.Context) error {
	_, err := lake.UpdateNode(
		context.WithoutCancel(ctx),
		e.lagoon.Lake.Catalog,
		stateKey,
		func(s *state) { *s = e.state },
	)
	return err
}

// erase carries out the lake's erasures, and returns their ids.
func (e *exchange) erase(ctx context.Context, erasures []contract.LagoonErasure) ([]string, error) {
	system := authz.System(e.lagoon.Definition, "lake")
	var done []string
	for _, wanted := range erasures {
		// A blank key names nobody, and would have the whole list refused.
		keys := slices.DeleteFunc(
			slices.Clone(wanted.Keys),
			func(key string) bool { return strings.TrimSpace(key) == "" },
		)
		for some := range slices.Chunk(keys, contract.MaxErasedPeople) {
			request := contract.ErasureRequest{Subject: contract.Subject{Kind: wanted.Subject}, Values: some}
			certificate, err := e.lagoon.Erase(ctx, system, request)
			// The lagoon may have no such person, or no such kind of person. The erasure has then not begun.
			kind := fault.KindOf(err)
			hasNobody := certificate.ID == "" && (kind == fault.NotFound || kind == fault.Invalid)
			if err != nil && !hasNobody {
				return nil, err
			}
		}
		done = append(done, wanted.ID)
	}
	return done, nil
}
