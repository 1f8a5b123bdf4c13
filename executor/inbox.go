package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/token"
	"github.com/sluice-data/sluice/policy"
)

// maxPassedOver is how many messages that were not taken are remembered by name.
const maxPassedOver = 20

// inboxState is how far a lake has read its lagoons' topic. It follows the shipments' own commits, which let none be taken twice.
type inboxState struct {
	Read   stream.Offsets `json:"read"`
	Resume stream.Offsets `json:"resume"`
	// PassedOver says what was not taken and why, until a run has shown it. More counts the rest.
	PassedOver []string `json:"passed_over"`
	More       int      `json:"more"`
	// TopicID is that of the topic whose offsets these are, or "" if it is not known.
	TopicID string `json:"topic_id,omitempty"`
}

func inboxKey(topic string) catalog.Key {
	return catalog.Key{Kind: "setting", ID: "lagoons' topic " + topic}
}

// inbox reads the topic in which lagoons ship. What it passes over, its lagoon hands over again by HTTP.
type inbox struct {
	// opened is a digest of the settings that the feed was opened with.
	opened   string
	feed     *stream.Topic
	topicID  string
	next     stream.Offsets
	assembly stream.Assembly
}

func (p *Project) mailbox(ctx context.Context) (seal.Mailbox, error) {
	keys, err := p.keyring(ctx)
	if err != nil {
		return seal.Mailbox{}, err
	}
	return keys.Mailbox()
}

// topicOffer returns what a lagoon needs to ship in the lake's topic, if there is one.
func (p *Project) topicOffer(ctx context.Context) (*contract.LagoonTopic, error) {
	name := p.definition.LagoonsTopic
	if name == "" {
		return nil, nil
	}
	box, err := p.mailbox(ctx)
	if err != nil {
		return nil, err
	}
	s, _, err := catalog.Read[inboxState](ctx, p.store, inboxKey(name))
	offer := &contract.LagoonTopic{Name: name, Key: box.Address(), Read: map[int32]int64{}}
	maps.Copy(offer.Read, s.Read)
	return offer, err
}

// takeShipments drains the lagoons' topic for a run. It returns the project with the sources that they have registered.
func (p *Project) takeShipments(ctx context.Context) (_ *Project, notes []string) {
	if p.definition.LagoonsTopic == "" {
		return p, nil
	}
	var in inbox
	defer in.close()
	_, err := in.drain(ctx, p)
	_, unsaved := updateNode(ctx, p.store, inboxKey(p.definition.LagoonsTopic), func(s *inboxState) {
		if notes = s.PassedOver; s.More > 0 {
			notes = append(notes, fmt.Sprintf("%d more messages in the lagoons' topic were passed over", s.More))
		}
		s.PassedOver, s.More = nil, 0
	})
	if err = errors.Join(err, unsaved); err != nil {
		notes = append(notes, err.Error())
	}
	return p.latest(ctx), notes
}

func (in *inbox) close() {
	if in.feed != nil {
		_ = in.feed.Close() // it has only been read
	}
	*in = inbox{}
}

func (in *inbox) open(ctx context.Context, p *Project) error {
	k, topic := p.definition.Kafka, p.definition.LagoonsTopic
	if in.opened == digest(k, topic) {
		return nil
	}
	in.close()
	s, _, err := catalog.Read[inboxState](ctx, p.store, inboxKey(topic))
	if err == nil {
		in.feed, err = stream.OpenTopic(k, p.dir, topic)
	}
	if err != nil {
		return err
	}
	if len(s.Read) == 0 {
		_ = stream.CreateTopic(k, p.dir, topic) // the lake may be allowed only to read it, which says if it is missing
	}
	in.opened, in.topicID, in.next = digest(k, topic), s.TopicID, stream.Offsets{}
	maps.Copy(in.next, s.Resume)
	return nil
}

// read returns the next messages. If the topic is a new one, it starts over.
func (in *inbox) read(ctx context.Context) (stream.Batch, error) {
	batch := stream.Batch{Next: in.next, Limit: 1000}
	id, err := in.feed.Identify(ctx)
	if err != nil {
		return batch, err
	}
	madeAnew := stream.IsOtherTopic(id, in.topicID)
	in.topicID = cmp.Or(id, in.topicID)
	if !madeAnew {
		err = in.feed.Read(ctx, &batch, true)
		if len(batch.Messages) == 0 {
			batch.Notes = nil // the feed repeats them until a message follows
		}
		if !errors.Is(err, stream.ErrMadeAnew) {
			return batch, err
		}
	}
	in.next, in.assembly = stream.Offsets{}, stream.Assembly{}
	batch = stream.Batch{
		Next:  in.next,
		Limit: batch.Limit,
		Notes: []string{"the lagoons' topic was made anew, and is read from its start"},
	}
	err = in.feed.Read(ctx, &batch, true)
	return batch, err
}

// drain takes the shipments that are in the topic now, and says what it passed over.
func (in *inbox) drain(ctx context.Context, p *Project) (passedOver []string, err error) {
	defer func() {
		if err != nil {
			in.close()
			err = fmt.Errorf("the lagoons' topic was not read, and is read next time from where it was: %w", err)
		}
	}()
	box, err := p.mailbox(ctx)
	if err == nil {
		err = in.open(ctx, p)
	}
	for more := true; more && err == nil; {
		topic := p.definition.LagoonsTopic
		var batch stream.Batch
		if batch, err = in.read(ctx); err != nil {
			break
		}
		for _, m := range batch.Messages {
			if refusal := in.take(ctx, p, box, m); ctx.Err() != nil {
				return passedOver, ctx.Err()
			} else if refusal != nil {
				batch.Notes = append(
					batch.Notes,
					fmt.Sprintf(
						"the message %d of partition %d of %s was passed over: %v",
						m.Offset,
						m.Partition,
						topic,
						refusal,
					),
				)
			}
		}
		if more = batch.Full(); !more {
			in.assembly.Abandon()
		}
		passedOver = append(passedOver, batch.Notes[:min(len(batch.Notes), maxPassedOver-len(passedOver))]...)
		_, err = updateNode(ctx, p.store, inboxKey(topic), func(s *inboxState) {
			named := min(len(batch.Notes), maxPassedOver-len(s.PassedOver))
			s.TopicID, s.Read, s.Resume = in.topicID, in.next, in.assembly.Resume(in.next)
			s.PassedOver = slices.Concat(s.PassedOver, batch.Notes[:named])
			s.More += len(batch.Notes) - named
		})
	}
	return passedOver, err
}

// take receives the shipment that a message completes, as the user of the token that is in it.
func (in *inbox) take(ctx context.Context, p *Project, box seal.Mailbox, m stream.Message) error {
	var who policy.Principal
	parcel, err := in.assembly.Add(box, m, func(secret string) error {
		id, err := token.Check(ctx, p.store, secret)
		if err == nil {
			who, err = p.service.Who(ctx, contract.Identity{Token: id})
		}
		return err
	})
	if parcel == nil {
		return err
	}
	s, err := decodeShipment(parcel.Content)
	if err != nil {
		return err
	}
	if p = p.latest(ctx); p.hasReceived(ctx, who, s) {
		return nil
	}
	// Another process may have been faster.
	if err := p.service.Lagoons.Receive(ctx, who, s); err != nil && !p.hasReceived(ctx, who, s) {
		return fmt.Errorf("%s of the lagoon %s, which keeps the rows: %w", s.Table, s.Lagoon.Name, err)
	}
	return nil
}

func (p *Project) hasReceived(ctx context.Context, who policy.Principal, s contract.Shipment) bool {
	known, _, err := p.readLagoon(ctx, who, s.Lagoon)
	return err == nil && s.UpTo <= known.Received[s.Table]
}

// decodeShipment holds a shipment to the schema that the HTTP route has.
func decodeShipment(content []byte) (s contract.Shipment, err error) {
	err = json.Unmarshal(content, &s)
	head := s
	head.Rows = []json.RawMessage{}
	var fields any
	encoded, unencoded := json.Marshal(head)
	if cmp.Or(err, unencoded, json.Unmarshal(encoded, &fields)) != nil ||
		huma.NewModelValidator().Validate(reflect.TypeOf(s), fields) != nil {
		return s, fault.Invalidf("it is not a valid shipment")
	}
	return s, nil
}
