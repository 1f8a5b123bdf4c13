package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"
)

// A topic that is deleted and created again has its old name, and offsets that start again at 0. Only its id
// distinguishes it from the old one.

// errOtherTopic is for a broker that knows the topic by another id than Identify found.
var errOtherTopic = permanent{errors.New("the topic was made anew while it was read; run again")}

// Identify returns the id that the topic has now, or "" if its brokers give none. Reads fail once it has another.
func (t *Topic) Identify(ctx context.Context) (string, error) {
	// Fail at once, without retries, if the brokers refuse the user or are all down.
	if _, err := t.partitionIDs(); err != nil {
		return "", err
	}
	var id string
	err := t.retry(ctx, func() error {
		leader, err := t.client.Leader(t.name, 0)
		if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
			return t.missing()
		}
		if err != nil {
			return err
		}
		id, err = t.idAt(leader)
		if err != nil || id == t.id || t.id == "" {
			return err
		}
		// The new topic may have other partitions and leaders.
		return t.client.RefreshMetadata(t.name)
	})
	if err != nil {
		return "", err
	}
	if id != t.id {
		t.id = id
		clear(t.partitions)
	}
	return id, nil
}

// idAt asks a partition's leader for the topic's id. Other brokers may not know the latest topic yet.
func (t *Topic) idAt(leader *sarama.Broker) (string, error) {
	response, err := leader.GetMetadata(sarama.NewMetadataRequest(t.client.Config().Version, []string{t.name}))
	if err != nil {
		_ = leader.Close() // so that the next try connects anew
		return "", err
	}
	if len(response.Topics) != 1 {
		return "", sarama.ErrIncompleteResponse
	}
	found := response.Topics[0]
	if !errors.Is(found.Err, sarama.ErrNoError) {
		return "", found.Err
	}
	if found.Uuid == (sarama.Uuid{}) {
		return "", nil
	}
	return found.Uuid.String(), nil
}

// confirmID fails if the topic's id has changed. It must follow each fetch, since a fetch identifies the topic only by
// name.
func (t *Topic) confirmID(leader *sarama.Broker) error {
	id, err := t.idAt(leader)
	if err == nil && id != t.id {
		return errOtherTopic
	}
	return err
}

func (t *Topic) missing() error {
	return permanent{
		fmt.Errorf("the brokers have no topic %s; create it, or correct `topic` in the definition", t.name),
	}
}

// IsOtherTopic reports whether two ids are both known, and differ.
func IsOtherTopic(id, other string) bool { return id != "" && other != "" && id != other }
