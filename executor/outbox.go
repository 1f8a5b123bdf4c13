package executor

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
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

const (
	// shipmentRowLimit ends a shipment at the next version after so many rows.
	shipmentRowLimit = 20_000
	// shipmentByteLimit has a shipment of several versions made anew, with fewer.
	shipmentByteLimit = 16 << 20
	// overdueAfter is how long a lake that answers may take to read a shipment in the topic.
	overdueAfter = 10 * time.Minute
)

// posted is a shipment that has been put into the topic.
type posted struct {
	stream.Place
	UpTo int64     `json:"up_to"`
	Time time.Time `json:"time"`
}

// underway spans a table's shipments that the lake has not confirmed. A loss shows at First, since Last may never stop moving.
type underway struct {
	First posted `json:"first"`
	Last  posted `json:"last"`
}

// outbox chooses the way of a lagoon's shipments, and keeps the lagoon's state up with them.
type outbox struct {
	*Project
	lake  *client.Client
	token string
	known *lagoonState
	// missed holds the tables of which the topic did not deliver a shipment. They go by HTTP, where the lake says why it refuses one.
	missed map[string]bool
}

// shippedUpTo returns the version of a table that its next shipment follows.
func (s lagoonState) shippedUpTo(table string) int64 {
	return max(s.Received[table], s.Underway[table].Last.UpTo)
}

// hear takes in what the lake says of its topic and of the shipments that are underway.
func (o *outbox) hear(answer contract.LagoonAnswer) error {
	topic, offer := o.definition.Lagoon.Topic, answer.Topic
	o.known.Received, o.known.LakeKey = answer.Received, nil
	switch {
	case topic == "":
		clear(o.known.Underway)
		return nil
	case offer == nil || offer.Name != topic:
		return fault.Invalidf(
			"the lake does not read the topic %s; give it `lagoons: {topic: %[1]s}`, or correct the lagoon's `topic`",
			topic,
		)
	}
	o.known.LakeKey = offer.Key
	for table, u := range o.known.Underway {
		if answer.Received[table] >= u.First.UpTo {
			u.First = u.Last
		}
		if o.known.Underway[table] = u; answer.Received[table] >= u.First.UpTo {
			delete(o.known.Underway, table)
		} else if offer.Read[u.First.Partition] > u.First.Offset || time.Since(u.First.Time) > overdueAfter {
			o.missed[table] = true
		}
	}
	return nil
}

// after returns the version of a table that this exchange ships from.
func (o *outbox) after(table string) int64 {
	if o.missed[table] {
		return o.known.Received[table]
	}
	return o.known.shippedUpTo(table)
}

func (o *outbox) forwardAll(ctx context.Context, who policy.Principal) error {
	names, err := o.forwarded(ctx)
	for _, name := range names {
		err = errors.Join(
			err,
			o.forward(
				ctx,
				who,
				contract.Shipment{
					Lagoon: contract.LagoonID{Name: o.definition.Lagoon.Name, ID: o.known.ID},
					Table:  name,
					After:  o.after(name),
				},
			),
		)
	}
	return err
}

// forward ships a table's rows after a version.
func (o *outbox) forward(ctx context.Context, who policy.Principal, s contract.Shipment) (err error) {
	// Only the first shipment of a table can make the lake register it.
	if s.After == 0 {
		if s.Registration, err = o.registrationOf(ctx, s.Table); err != nil {
			return err
		}
	}
	for limit := int64(shipmentRowLimit); ; {
		current, err := o.readTables(ctx, s.Table)
		if err == nil && !current[0].exists() {
			err = o.checkWritten(s.Table)
		}
		if err != nil || current[0].Version <= s.After {
			return err
		}
		if current[0].View != "" {
			return fault.Invalidf("%s is a view, and has no rows of its own to forward; make it a table", s.Table)
		}
		next := &increment{after: s.After, limit: limit}
		s.Rows = []json.RawMessage{}
		rows := &shipmentRows{Shipment: &s, divisible: limit > 1}
		err = o.queryRows(ctx, who, "FROM "+sqltext.Table(s.Table), func(t *table) {
			t.increment, next.upTo, s.Columns, s.Protected = next, t.Version, shippedColumns(
				t.Relation,
			), t.Area != catalog.Open
		}, rows)
		if rows.tooLarge() {
			limit = max(min(limit, int64(len(s.Rows)))/2, 1)
			continue
		}
		if s.UpTo = next.upTo; err == nil {
			s.Lineage, err = o.upstream(ctx, who, s.Table)
		}
		if err == nil {
			input := policy.Input{Action: "forward", Principal: who, Object: s.Table}
			err = o.guard.Attempt(ctx, input, func() error { return o.ship(ctx, s) })
		}
		if err != nil {
			return fmt.Errorf("forward %s: %w", s.Table, err)
		}
		if s.After = s.UpTo; s.UpTo >= current[0].Version {
			return nil
		}
	}
}

// checkWritten keeps a misspelt table from being waited for in silence.
func (o *outbox) checkWritten(name string) error {
	var written []string
	for _, step := range o.definition.Steps() {
		written = append(written, step.To)
	}
	if slices.Contains(written, name) {
		return nil
	}
	return fault.Invalidf(
		"there is no table %s to forward, and no step writes it%s",
		name,
		cmp.Or(suggest.Hint(name, written), "; correct the lagoon's `forward`"),
	)
}

func (o *outbox) ship(ctx context.Context, s contract.Shipment) error {
	topic := o.definition.Lagoon.Topic
	if topic == "" || o.missed[s.Table] {
		_, err := o.lake.Do(ctx, client.Request{Path: []string{"lagoons", "shipments"}, Body: s}, nil)
		if err == nil {
			o.known.Received[s.Table] = s.UpTo
		}
		return err
	}
	content, err := json.Marshal(s)
	if err != nil {
		return fmt.Errorf("encode the shipment: %w", err)
	}
	place, err := stream.Post(
		o.definition.Kafka,
		o.dir,
		topic,
		o.known.LakeKey,
		stream.Parcel{Token: o.token, Line: digest(s.Lagoon, s.Table), Content: content},
	)
	if err != nil {
		return err
	}
	u, waits := o.known.Underway[s.Table]
	if u.Last = (posted{place, s.UpTo, time.Now().UTC()}); !waits {
		u.First = u.Last
	}
	o.known.Underway[s.Table] = u
	return nil
}
