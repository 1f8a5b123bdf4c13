package stream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/fault"
)

// Connect opens a client of the project's brokers. Its credentials come from the environment.
func Connect(k definition.Kafka, dir string) (sarama.Client, error) {
	c := sarama.NewConfig()
	c.ClientID = "sluice"
	c.Version = sarama.V3_0_0_0
	c.Net.DialTimeout = 5 * time.Second
	c.Metadata.Full = false
	c.Metadata.AllowAutoTopicCreation = false
	c.Metadata.RefreshFrequency = 30 * time.Second
	c.Producer.RequiredAcks = sarama.WaitForAll
	c.Producer.Return.Successes = true
	c.Producer.Retry.Max = 10
	secure, err := k.TLSConfig(dir, "kafka")
	if err != nil {
		return nil, err
	}
	c.Net.TLS.Enable, c.Net.TLS.Config = k.TLS, secure
	if k.SASL != "" {
		sasl := &c.Net.SASL
		sasl.Enable = true
		sasl.Mechanism = sarama.SASLMechanism(strings.ToUpper(k.SASL))
		sasl.User = os.Getenv("SLUICE_KAFKA_USER")
		sasl.Password = os.Getenv("SLUICE_KAFKA_PASSWORD")
		if sasl.User == "" || sasl.Password == "" {
			return nil, fault.Invalidf("kafka has sasl; set SLUICE_KAFKA_USER and SLUICE_KAFKA_PASSWORD")
		}
		hash := map[string]scram.HashGeneratorFcn{"scram-sha-256": scram.SHA256, "scram-sha-512": scram.SHA512}[k.SASL]
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: hash} }
	}
	client, err := sarama.NewClient(k.Brokers, c)
	if err != nil {
		return nil, explainBrokerError(err)
	}
	return client, nil
}

// explainBrokerError adds the likely fix to an error from the brokers.
func explainBrokerError(err error) error {
	if errors.Is(err, sarama.ErrSASLAuthenticationFailed) {
		return errors.New(
			"the Kafka brokers refused the user or the password; check SLUICE_KAFKA_USER, " +
				"SLUICE_KAFKA_PASSWORD and kafka's `sasl`",
		)
	}
	if untrusted := new(tls.CertificateVerificationError); errors.As(err, &untrusted) {
		return fmt.Errorf(
			"the Kafka brokers' certificate is not trusted (%w); check their names, "+
				"and give its authority as kafka's `ca_file`",
			untrusted.Err,
		)
	}
	return fmt.Errorf(
		"the Kafka brokers cannot be used (%w); check `kafka` in the definition, and that they are up",
		err,
	)
}

type scramClient struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

func (s *scramClient) Begin(user, password, as string) error {
	client, err := s.hash.NewClient(user, password, as)
	if err != nil {
		return errors.New("the Kafka user or password has characters that SCRAM does not take")
	}
	s.ClientConversation = client.NewConversation()
	return nil
}

// CreateTopic makes a topic with the brokers' defaults, unless it exists.
func CreateTopic(k definition.Kafka, dir, topic string) error {
	client, err := Connect(k, dir)
	if err != nil {
		return err
	}
	defer client.Close() //nolint:errcheck // nothing is in flight
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err != nil {
		return explainBrokerError(err)
	}
	err = admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: -1, ReplicationFactor: -1}, false)
	if err != nil && !errors.Is(err, sarama.ErrTopicAlreadyExists) {
		return explainBrokerError(err)
	}
	return nil
}
