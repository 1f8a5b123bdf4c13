package lagoon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

const (
	// shipmentRowLimit ends a shipment with the first version that brings it to so many rows.
	shipmentRowLimit = 20_000
	// shipmentByteLimit has a shipment of several versions made anew, with fewer.
	shipmentByteLimit = 16 << 20
	// overdueAfter is how long a lake that answers calls may take to read a shipment in the topic.
	overdueAfter = 10 * time.Minute
)

// posted is a shipment that has been put into the topic.
type posted struct {
	stream.Place
	UpTo int64     `json:"up_to"`
	Time time.Time `json:"time"`
}

// underway spans a table's shipments that the lake has not confirmed.
// A loss shows at First, since Last may never stop moving.
type underway struct {
	First posted `json:"first"`
	Last  posted `json:"last"`
}

// takeIn updates the state with what the lake says of its topic, and of the shipments that are underway.
func (e *exchange) takeIn(answer contract.LagoonAnswer) error {
	topic, offer := e.settings.Topic, answer.Topic
	e.state.Received = answer.Received
	e.state.LakeKey = nil
	if topic == "" {
		clear(e.state.Underway)
		return nil
	}
	if offer == nil || offer.Name != topic {
		return fault.Invalidf("the lake does not read the topic %s; "+
			"give it `lagoons: {topic: %[1]s}`, or correct the lagoon's `topic`", topic)
	}
	e.state.LakeKey = offer.Key
	for table, span := range e.state.Underway {
		received := answer.Received[table]
		if received >= span.First.UpTo {
			span.First = span.Last
		}
		if received >= span.First.UpTo {
			delete(e.state.Underway, table)
			continue
		}
		e.state.Underway[table] = span
		wasSkipped := offer.Read[span.First.Partition] > span.First.Offset
		if wasSkipped || time.Since(span.First.Time) > overdueAfter {
			e.lostInTopic[table] = true
		}
	}
	return nil
}

// forwardAll ships the new rows of each forwarded table. It goes on after a failure.
func (e *exchange) forwardAll(ctx context.Context) error {
	names, err := e.lagoon.forwardedTables(ctx)
	for _, name := range names {
		err = errors.Join(err, e.forward(ctx, name))
	}
	return err
}

// forward ships a table's new rows, in as many shipments as they take.
func (e *exchange) forward(ctx context.Context, name string) (err error) {
	s := contract.Shipment{Lagoon: e.id(), Table: name, After: e.state.shippedUpTo(name)}
	if e.lostInTopic[name] {
		s.After = e.state.Received[name]
	}
	// Only a table's first shipment can make the lake register it.
	if s.After == 0 {
		if s.Registration, err = e.registrationOf(ctx, name); err != nil {
			return err
		}
	}
	// The limit is halved for a shipment that turns out too large, which is then tried again.
	rowLimit := int64(shipmentRowLimit)
	for {
		version, err := e.versionToForward(ctx, name)
		if err != nil || version <= s.After {
			return err
		}
		err = e.shipNext(ctx, &s, rowLimit)
		if errors.Is(err, errTooLarge) {
			rowLimit = max(min(rowLimit, int64(len(s.Rows)))/2, 1)
			continue
		}
		if err != nil {
			return fmt.Errorf("forward %s: %w", name, err)
		}
		// A table that keeps growing must not keep the others waiting.
		if s.UpTo >= version {
			return nil
		}
		s.After = s.UpTo
	}
}

// versionToForward returns a table's current version, which is 0 if its step has not run yet.
func (e *exchange) versionToForward(ctx context.Context, name string) (int64, error) {
	table, err := e.lagoon.Lake.Table(ctx, name)
	switch {
	case err != nil:
		return 0, err
	case table.View != "":
		return 0, fault.Invalidf("%s is a view, and has no rows of its own to forward; make it a table", name)
	case table.Exists():
		return table.Version, nil
	}
	// A misspelt table must not be waited for in silence.
	var written []string
	for _, s := range e.lagoon.Definition.Steps() {
		written = append(written, s.To)
	}
	if slices.Contains(written, name) {
		return 0, nil
	}
	hint := cmp.Or(suggest.Hint(name, written), "; correct the lagoon's `forward`")
	return 0, fault.Invalidf("there is no table %s to forward, and no step writes it%s", name, hint)
}

// registrationOf returns the registration that has the lagoon forward a table, or nil.
func (e *exchange) registrationOf(ctx context.Context, table string) (*contract.Registration, error) {
	registered, err := e.lagoon.Registry.ListUnchecked(ctx)
	if err != nil {
		return nil, err
	}
	for _, source := range registered {
		if source.Registration.SaveToDataLake && slices.Contains(source.Tables, table) {
			return &source.Registration, nil
		}
	}
	return nil, nil
}

// shipNext fills a shipment with the rows after its After, through the gate, and ships it.
func (e *exchange) shipNext(ctx context.Context, s *contract.Shipment, rowLimit int64) (err error) {
	increment := &query.Increment{After: s.After, RowLimit: rowLimit}
	s.Rows = []json.RawMessage{}
	rows := &shipmentRows{shipment: s, isDivisible: rowLimit > 1}
	input := policy.Input{Action: "forward", Principal: e.who, Object: s.Table}
	err = e.lagoon.Reader.QueryTable(ctx, e.who, s.Table, rows, func(table *query.Input) {
		table.Increment = increment
		increment.UpTo = table.Version
		s.Columns = shippedColumns(table.Relation)
		s.Protected = table.Area != catalog.Open || e.lagoon.Guard.IsLeftOpen(table.Dataset)
		input.Inputs = e.lagoon.Reader.PolicyTables([]*query.Input{table}, nil)
	})
	if rows.isTooLarge() {
		return errTooLarge
	}
	if err != nil {
		return err
	}
	s.UpTo = increment.UpTo
	if s.Lineage, err = e.upstreamFlows(ctx, s.Table); err != nil {
		return err
	}
	return e.lagoon.Guard.Attempt(ctx, input, func() error {
		if e.settings.Topic == "" || e.lostInTopic[s.Table] {
			return e.shipByHTTP(ctx, *s)
		}
		return e.shipByTopic(*s)
	})
}

// upstreamFlows returns the column lineage within the lagoon that leads to a table.
func (e *exchange) upstreamFlows(ctx context.Context, table string) ([]contract.ShippedFlow, error) {
	options := lineage.Options{Direction: "upstream", Columns: true}
	graph, err := e.lagoon.Lineage(ctx, e.who, contract.Ref{Name: table}, options)
	if err != nil {
		return nil, err
	}
	nodes := map[string]lineage.Node{}
	for _, n := range graph.Nodes {
		nodes[n.ID] = n
	}
	var flows []contract.ShippedFlow
	for _, edge := range graph.Edges {
		from, to := nodes[edge.From], nodes[edge.To]
		if edge.Kind == catalog.EdgeDirect && from.Namespace == "" && to.Namespace == "" {
			flows = append(flows,
				contract.ShippedFlow{From: from.Name, FromColumn: from.Column, To: to.Name, ToColumn: to.Column})
		}
	}
	return flows, nil
}

func (e *exchange) shipByHTTP(ctx context.Context, s contract.Shipment) error {
	if _, err := e.remote.Do(ctx, client.Request{Path: []string{"lagoons", "shipments"}, Body: s}, nil); err != nil {
		return err
	}
	e.state.Received[s.Table] = s.UpTo
	return nil
}

func (e *exchange) shipByTopic(s contract.Shipment) error {
	content, err := json.Marshal(s)
	if err != nil {
		return fmt.Errorf("encode the shipment: %w", err)
	}
	parcel := stream.Parcel{Token: e.token, Line: lake.Digest(s.Lagoon, s.Table), Content: content}
	place, err := stream.Post(e.lagoon.Definition.Kafka, e.lagoon.Lake.Dir, e.settings.Topic, e.state.LakeKey, parcel)
	if err != nil {
		return err
	}
	span, hasEarlier := e.state.Underway[s.Table]
	span.Last = posted{Place: place, UpTo: s.UpTo, Time: time.Now().UTC()}
	if !hasEarlier {
		span.First = span.Last
	}
	e.state.Underway[s.Table] = span
	return nil
}
