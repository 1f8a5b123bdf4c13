package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

var lagoonKey = catalog.Key{Kind: "setting", ID: "lagoon"}

// lagoonState is what a lagoon remembers of its lake. What the lake says counts, so losing an update to it harms nothing.
type lagoonState struct {
	ID       string            `json:"id"`
	Received map[string]int64  `json:"received"`
	Fetched  map[string]string `json:"fetched"`
	// LakeKey is what shipments in the topic are encrypted to.
	LakeKey  []byte              `json:"lake_key,omitempty"`
	Underway map[string]underway `json:"underway"`
}

// forwarded returns the tables whose rows go to the lake.
func (p *Project) forwarded(ctx context.Context) ([]string, error) {
	if p.definition.Lagoon == nil {
		return nil, nil
	}
	registry, err := p.registry(ctx)
	names := slices.Clone(p.definition.Lagoon.Forward)
	for _, r := range registry {
		if r.Registration.SaveToDataLake {
			names = append(names, r.Tables...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// hasToShip reports whether a forwarded table is ahead of the lake. What it cannot read, an exchange reports.
func (p *Project) hasToShip(ctx context.Context) bool {
	names, _ := p.forwarded(ctx)
	if len(names) == 0 {
		return false
	}
	known, _, _ := catalog.Read[lagoonState](ctx, p.store, lagoonKey)
	current, _ := p.readTables(ctx, names...)
	return slices.ContainsFunc(current, func(t *table) bool { return t.Version > known.shippedUpTo(t.Name) })
}

// exchange has a lagoon carry out its lake's erasures, forward its new rows and fetch its reference tables.
func (p *Project) exchange(ctx context.Context, who policy.Principal) (err error) {
	l := p.definition.Lagoon
	if l == nil {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("the exchange with the lake failed, and goes on next time from where it was: %w", err)
		}
	}()
	token := strings.TrimSpace(os.Getenv("SLUICE_LAKE_TOKEN"))
	lake, err := client.New(l.Lake, token)
	if err != nil {
		return fault.Invalidf("set SLUICE_LAKE_TOKEN to a token of the lake's, for a user with the role system")
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	known, err := updateNode(ctx, p.store, lagoonKey, func(s *lagoonState) {
		if s.ID == "" {
			*s = lagoonState{ID: rand.Text(), Fetched: map[string]string{}}
		}
		if s.Underway == nil {
			s.Underway = map[string]underway{}
		}
	})
	if err != nil {
		return err
	}
	call := contract.LagoonCall{Lagoon: contract.LagoonID{Name: l.Name, ID: known.ID}}
	out := &outbox{p, lake, token, &known, map[string]bool{}}
	answer, err := client.Get[contract.LagoonAnswer](
		ctx,
		lake,
		client.Request{Path: []string{"lagoons", "calls"}, Body: call},
	)
	if err != nil {
		err = fmt.Errorf("call the lake with SLUICE_LAKE_TOKEN: %w", err)
	}
	// The topic keeps shipments for a lake that is down, though not for one that has refused the call.
	if err != nil && fault.KindOf(err) == fault.Failed && l.Topic != "" && known.LakeKey != nil {
		unshipped := out.forwardAll(ctx, who)
		if unshipped == nil {
			err = fmt.Errorf("new rows wait for the lake in the topic %s, since %w", l.Topic, err)
		}
		return errors.Join(err, unshipped, p.saveLagoon(ctx, known))
	}
	for err == nil && len(answer.Erasures) > 0 {
		if call.Erased, err = p.eraseForLake(ctx, answer.Erasures); err == nil {
			answer, err = client.Get[contract.LagoonAnswer](
				ctx,
				lake,
				client.Request{Path: []string{"lagoons", "calls"}, Body: call},
			)
		}
	}
	if err != nil {
		return err
	}
	if err = out.hear(answer); err == nil {
		err = out.forwardAll(ctx, who)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Fetch)) {
		fetched, failure := p.fetch(ctx, who, lake, name, known.Fetched[name])
		known.Fetched[name], err = fetched, errors.Join(err, failure)
	}
	return errors.Join(err, p.saveLagoon(ctx, known))
}

func (p *Project) saveLagoon(ctx context.Context, known lagoonState) error {
	_, err := updateNode(context.WithoutCancel(ctx), p.store, lagoonKey, func(s *lagoonState) { *s = known })
	return err
}

func (p *Project) eraseForLake(ctx context.Context, erasures []contract.LagoonErasure) (done []string, err error) {
	for _, e := range erasures {
		for _, key := range e.Keys {
			request := contract.ErasureRequest{Subject: contract.Subject{Kind: e.Subject, Value: key}}
			// The lagoon may have no such person, or no such kind of person. Only then has the erasure not begun.
			certificate, err := lakeView{p}.Erase(ctx, p.system("lake"), request)
			if kind := fault.KindOf(
				err,
			); err != nil &&
				(certificate.ID != "" || kind != fault.NotFound && kind != fault.Invalid) {
				return nil, err
			}
		}
		done = append(done, e.ID)
	}
	return done, nil
}

func (p *Project) upstream(
	ctx context.Context,
	who policy.Principal,
	name string,
) (flows []contract.ShippedFlow, err error) {
	graph, err := p.service.Lineage(
		ctx,
		who,
		contract.Ref{Name: name},
		lineage.Options{Direction: "upstream", Columns: true},
	)
	nodes := map[string]lineage.Node{}
	for _, n := range graph.Nodes {
		nodes[n.ID] = n
	}
	for _, e := range graph.Edges {
		if from, to := nodes[e.From], nodes[e.To]; e.Kind == catalog.EdgeDirect && from.Namespace+to.Namespace == "" {
			flows = append(
				flows,
				contract.ShippedFlow{From: from.Name, FromColumn: from.Column, To: to.Name, ToColumn: to.Column},
			)
		}
	}
	return flows, err
}

// fetch copies an open table of the lake's, unless it is as it was last time. It returns what to compare with next time.
func (p *Project) fetch(
	ctx context.Context,
	who policy.Principal,
	lake *client.Client,
	name, last string,
) (string, error) {
	theirs := p.definition.Lagoon.Fetch[name]
	d, err := client.Get[catalog.Dataset](ctx, lake, client.Request{Path: []string{"datasets", theirs}})
	if err != nil {
		return last, fmt.Errorf("fetch %s from the lake: %w", name, err)
	} else if digest(d.Name, d.Version, d.Rows) == last && d.View == "" {
		return last, nil
	}
	if d.Area != catalog.Open || slices.ContainsFunc(d.Columns, erasure.Personal) {
		return last, fault.Invalidf(
			"the lake's %s is protected or has personal data; only other tables are fetched",
			theirs,
		)
	}
	result, err := client.Get[struct {
		Rows      json.RawMessage
		Truncated bool
	}](ctx, lake, client.Request{Path: []string{"query"}, Body: map[string]string{"sql": "FROM " + sqltext.Table(d.Name)}})
	if err != nil {
		return last, err
	} else if result.Truncated {
		return last, fault.New(
			fault.Limit,
			"the lake's %s has more rows than one of its queries returns; fetch a smaller table",
			theirs,
		)
	}
	var selected []string
	for _, c := range d.Columns {
		value := "value->>" + sqltext.String("/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(c.Name))
		if c.Type = definition.Declarable(c.Type); c.Type == "BLOB" {
			value = "from_base64(" + value + ")"
		}
		selected = append(selected, fmt.Sprintf("CAST(%s AS %s) AS %s", value, c.Type, sqltext.Name(c.Name)))
	}
	sql := fmt.Sprintf(
		"SELECT %s FROM (SELECT unnest(CAST(CAST(%s AS JSON) AS JSON[])) AS value)",
		strings.Join(selected, ", "),
		sqltext.String(string(result.Rows)),
	)
	if _, err := p.unowned(ctx, name); err != nil {
		return last, err
	}
	report, err := p.runOne(
		ctx,
		who,
		&definition.Step{Name: "fetch", SQL: sql, To: name, Area: catalog.Open, Mode: "overwrite"},
		false,
	)
	if err = cmp.Or(err, report.failure()); err != nil {
		return last, fmt.Errorf("fetch %s: %w", name, err)
	}
	return digest(d.Name, d.Version, d.Rows), nil
}
