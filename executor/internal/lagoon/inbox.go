package lagoon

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
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/token"
	"github.com/sluice-data/sluice/policy"
)

const (
	// inboxBatch is how many messages are read between two updates of the inbox's state.
	inboxBatch = 1000
	// maxSkipped is how many skipped messages are remembered one by one.
	maxSkipped = 20
)

// inboxState is how far a lake has read its lagoons' topic. It is written after the shipments' own commits, which make
// sure that none is taken twice.
type inboxState struct {
	// Read is how far the messages have been read. Resume is where to start again, which is earlier if a shipment of
	// several messages is not complete yet.
	Read   stream.Offsets `json:"read"`
	Resume stream.Offsets `json:"resume"`
	// Skipped says which messages were not taken and why, until a run has shown it. More counts the rest.
	Skipped []string `json:"passed_over"`
	More    int      `json:"more"`
	// TopicID is that of the topic whose offsets these are, or "" if it is not known.
	TopicID string `json:"topic_id,omitempty"`
}

func (c *Centre) inboxKey() catalog.Key {
	return catalog.Key{Kind: "setting", ID: "lagoons' topic " + c.Definition.LagoonsTopic}
}

func (c *Centre) mailbox(ctx context.Context) (seal.Mailbox, error) {
	keyring, err := c.Lake.Keys.Keyring(ctx)
	if err != nil {
		return seal.Mailbox{}, err
	}
	return keyring.Mailbox()
}

// offerTopic returns what a lagoon needs to ship through the lake's topic, or nil if there is none.
func (c *Centre) offerTopic(ctx context.Context) (*contract.LagoonTopic, error) {
	if c.Definition.LagoonsTopic == "" {
		return nil, nil
	}
	mailbox, err := c.mailbox(ctx)
	if err != nil {
		return nil, err
	}
	stored, _, err := catalog.Read[inboxState](ctx, c.Lake.Catalog, c.inboxKey())
	if err != nil {
		return nil, err
	}
	offer := &contract.LagoonTopic{Name: c.Definition.LagoonsTopic, Key: mailbox.Address(), Read: map[int32]int64{}}
	maps.Copy(offer.Read, stored.Read)
	return offer, nil
}

// TakeShipments drains the lagoons' topic before a run. It returns notes for the run's report: on the messages that
// have been skipped since the last run, and on any failure.
func (c *Centre) TakeShipments(ctx context.Context) (notes []string) {
	var inbox Inbox
	defer inbox.Close()
	_, receiveErr := inbox.Receive(ctx, c)
	_, saveErr := lake.UpdateNode(ctx, c.Lake.Catalog, c.inboxKey(), func(s *inboxState) {
		notes = s.Skipped
		if s.More > 0 {
			notes = append(notes, fmt.Sprintf("%d more messages in the lagoons' topic were passed over", s.More))
		}
		s.Skipped = nil
		s.More = 0
	})
	if err := errors.Join(receiveErr, saveErr); err != nil {
		notes = append(notes, err.Error())
	}
	return notes
}

// Inbox reads the topic through which lagoons ship. A shipment that it skips, its lagoon hands over again by HTTP.
// The zero value is ready to use.
type Inbox struct {
	// settings is a digest of what the topic was opened with.
	settings string
	topic    *stream.Topic
	topicID  string
	next     stream.Offsets
	assembly stream.Assembly
}

// Close closes the connection. The inbox can be used again.
func (in *Inbox) Close() {
	if in.topic != nil {
		_ = in.topic.Close() // it has only been read
	}
	*in = Inbox{}
}

// Receive takes the shipments that are in the topic now, if the lake has one, and says which messages it has skipped.
func (in *Inbox) Receive(ctx context.Context, c *Centre) (skipped []string, err error) {
	if c.Definition.LagoonsTopic == "" {
		return nil, nil
	}
	if skipped, err = in.drain(ctx, c); err != nil {
		in.Close()
		return skipped, fmt.Errorf("the lagoons' topic was not read, and is read next time from where it was: %w", err)
	}
	return skipped, nil
}

func (in *Inbox) drain(ctx context.Context, c *Centre) (skipped []string, err error) {
	mailbox, err := c.mailbox(ctx)
	if err != nil {
		return nil, err
	}
	if err := in.open(ctx, c); err != nil {
		return nil, err
	}
	for {
		batch, err := in.read(ctx)
		if err != nil {
			return skipped, err
		}
		notes := batch.Notes
		for _, m := range batch.Messages {
			refusal := in.take(ctx, c, mailbox, m)
			if ctx.Err() != nil {
				return skipped, ctx.Err()
			}
			if refusal != nil {
				notes = append(notes, fmt.Sprintf("the message %d of partition %d of %s was passed over: %v",
					m.Offset, m.Partition, c.Definition.LagoonsTopic, refusal))
			}
		}
		if !batch.Full() {
			in.assembly.Abandon()
		}
		skipped = append(skipped, notes[:min(len(notes), maxSkipped-len(skipped))]...)
		if err := in.saveState(ctx, c, notes); err != nil {
			return skipped, err
		}
		if !batch.Full() {
			return skipped, nil
		}
	}
}

func (in *Inbox) open(ctx context.Context, c *Centre) error {
	kafka, name := c.Definition.Kafka, c.Definition.LagoonsTopic
	settings := lake.Digest(kafka, name)
	if in.settings == settings {
		return nil
	}
	in.Close()
	stored, _, err := catalog.Read[inboxState](ctx, c.Lake.Catalog, c.inboxKey())
	if err != nil {
		return err
	}
	if in.topic, err = stream.OpenTopic(kafka, c.Lake.Dir, name); err != nil {
		return err
	}
	if len(stored.Read) == 0 {
		// The lake may only be allowed to read the topic. If it is missing, reading says so.
		_ = stream.CreateTopic(kafka, c.Lake.Dir, name)
	}
	in.settings = settings
	in.topicID = stored.TopicID
	in.next = stream.Offsets{}
	maps.Copy(in.next, stored.Resume)
	return nil
}

// read returns the next messages. If the topic has been deleted and made anew, it starts over.
func (in *Inbox) read(ctx context.Context) (stream.Batch, error) {
	id, err := in.topic.Identify(ctx)
	if err != nil {
		return stream.Batch{}, err
	}
	isNewTopic := stream.IsOtherTopic(id, in.topicID)
	in.topicID = cmp.Or(id, in.topicID)
	if !isNewTopic {
		batch := stream.Batch{Next: in.next, Limit: inboxBatch}
		err := in.topic.Read(ctx, &batch, true)
		if len(batch.Messages) == 0 {
			batch.Notes = nil // the topic repeats them until a message follows
		}
		if !errors.Is(err, stream.ErrMadeAnew) {
			return batch, err
		}
	}
	in.next = stream.Offsets{}
	in.assembly = stream.Assembly{}
	batch := stream.Batch{
		Next:  in.next,
		Limit: inboxBatch,
		Notes: []string{"the lagoons' topic was made anew, and is read from its start"},
	}
	err = in.topic.Read(ctx, &batch, true)
	return batch, err
}

func (in *Inbox) saveState(ctx context.Context, c *Centre, skipped []string) error {
	_, err := lake.UpdateNode(ctx, c.Lake.Catalog, c.inboxKey(), func(s *inboxState) {
		s.TopicID = in.topicID
		s.Read = in.next
		s.Resume = in.assembly.Resume(in.next)
		listed := min(len(skipped), maxSkipped-len(s.Skipped))
		s.Skipped = slices.Concat(s.Skipped, skipped[:listed])
		s.More += len(skipped) - listed
	})
	return err
}

// take receives the shipment that a message completes, if any, as the user whose token is in it.
func (in *Inbox) take(ctx context.Context, c *Centre, mailbox seal.Mailbox, m stream.Message) error {
	var who policy.Principal
	authenticate := func(secret string) error {
		id, err := token.Check(ctx, c.Lake.Catalog, secret)
		if err != nil {
			return err
		}
		who, err = c.Who(ctx, contract.Identity{Token: id})
		return err
	}
	parcel, err := in.assembly.Add(mailbox, m, authenticate)
	if parcel == nil {
		return err
	}
	s, err := decodeShipment(parcel.Content)
	if err != nil {
		return err
	}
	// An earlier shipment may have registered a source. If the project's files are not valid just now, the old ones do.
	if latest, err := c.Reload(ctx); err == nil {
		c = latest
	}
	if c.hasReceived(ctx, who, s) {
		return nil
	}
	// A failure is none if another process was faster.
	if err := c.Receive(ctx, who, s); err != nil && !c.hasReceived(ctx, who, s) {
		return fmt.Errorf("%s of the lagoon %s, which keeps the rows: %w", s.Table, s.Lagoon.Name, err)
	}
	return nil
}

func (c *Centre) hasReceived(ctx context.Context, who policy.Principal, s contract.Shipment) bool {
	known, err := c.readLagoon(ctx, who, s.Lagoon)
	return err == nil && s.UpTo <= known.Received[s.Table]
}

// decodeShipment holds a shipment to the same schema as the HTTP route does.
func decodeShipment(content []byte) (contract.Shipment, error) {
	invalid := fault.Invalidf("it is not a valid shipment")
	var s contract.Shipment
	if err := json.Unmarshal(content, &s); err != nil {
		return s, invalid
	}
	// The validator wants generic JSON. The rows are left out of that, since they are many and may be anything.
	withoutRows := s
	withoutRows.Rows = []json.RawMessage{}
	encoded, err := json.Marshal(withoutRows)
	if err != nil {
		return s, invalid
	}
	var fields any
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return s, invalid
	}
	if problems := huma.NewModelValidator().Validate(reflect.TypeOf(s), fields); problems != nil {
		return s, invalid
	}
	return s, nil
}
