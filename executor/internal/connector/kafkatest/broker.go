//go:build integration

// Package kafkatest runs a real Kafka broker for tests, on loopback.
package kafkatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
)

// User and Password sign in at Secure, by either SCRAM mechanism or by PLAIN.
const User, Password = "loader", "s3cret-of-the-test"

const properties = `process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,SASL_SSL://%[2]s,CONTROLLER://%[3]s
advertised.listeners=PLAINTEXT://%[1]s,SASL_SSL://%[2]s
controller.quorum.voters=1@%[3]s
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
log.dirs=data
num.partitions=2
auto.create.topics.enable=false
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=2097152
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
ssl.keystore.type=PEM
ssl.keystore.location=server.pem
sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512,PLAIN
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
  user_%[4]s="%[5]s";
`

// Broker is a running broker, which ends with the test that started it.
type Broker struct {
	// Address needs no authentication. Secure needs SASL, and TLS with the certificate in CAFile.
	Address, Secure, CAFile string

	dir, jars string
	kill      func()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start runs the jars under SLUICE_TEST_KAFKA, and returns once the broker answers.
func Start(t testing.TB) *Broker {
	b := &Broker{dir: t.TempDir(), jars: os.Getenv("SLUICE_TEST_KAFKA"), kill: func() {}}
	if b.jars == "" {
		t.Fatal("no Kafka for tests: run `make kafka`, and set SLUICE_TEST_KAFKA to the full path of .tools/kafka")
	}
	free := freeAddresses(t, 3)
	b.Address = free[0]
	b.Secure = free[1]
	b.CAFile = filepath.Join(b.dir, "ca.pem")
	b.writeCertificate(t)
	settings := fmt.Appendf(nil, properties, free[0], free[1], free[2], User, Password)
	must(t, os.WriteFile(filepath.Join(b.dir, "server.properties"), settings, 0o600))
	account := fmt.Sprintf("=[name=%s,password=%s]", User, Password)
	format := b.java("kafka.tools.StorageTool", "format",
		"--cluster-id", "c2x1aWNlLXRlc3RzLTAwMQ", "--config", "server.properties",
		"--add-scram", "SCRAM-SHA-256"+account, "--add-scram", "SCRAM-SHA-512"+account)
	if output, err := format.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", format, err, output)
	}
	t.Cleanup(func() { b.kill() })
	b.Restart(t)
	return b
}

func freeAddresses(t testing.TB, n int) (addresses []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close() //nolint:errcheck // held until all are chosen, so that they differ
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func (b *Broker) writeCertificate(t testing.TB) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	template.Subject.CommonName = "broker"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	must(t, os.WriteFile(b.CAFile, certificate, 0o600))
	keyStore := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), certificate...)
	must(t, os.WriteFile(filepath.Join(b.dir, "server.pem"), keyStore, 0o600))
}

func (b *Broker) java(args ...string) *exec.Cmd {
	options := []string{"-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(b.jars, "*")}
	cmd := exec.Command("java", append(options, args...)...)
	cmd.Dir = b.dir
	return cmd
}

// Restart kills the broker, and starts it again on its data.
func (b *Broker) Restart(t testing.TB) {
	b.kill()
	log, err := os.Create(filepath.Join(b.dir, "output"))
	must(t, err)
	server := b.java("kafka.Kafka", "server.properties")
	ended := make(chan struct{})
	server.Stdout, server.Stderr = log, log
	must(t, server.Start())
	go func() { _ = server.Wait(); _ = log.Close(); close(ended) }()
	b.kill = func() { _ = server.Process.Kill(); <-ended }
	for limit := time.After(3 * time.Minute); !b.answers(); {
		select {
		case <-ended:
			output, _ := os.ReadFile(log.Name())
			t.Fatalf("the broker ended:\n%s", output)
		case <-limit:
			t.Fatal("the broker does not answer")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (b *Broker) answers() bool {
	client, err := sarama.NewClient([]string{b.Address}, config())
	if err != nil {
		return false
	}
	defer client.Close() //nolint:errcheck // nothing is in flight
	return len(client.Brokers()) > 0
}

func config() *sarama.Config {
	c := sarama.NewConfig()
	c.Version = sarama.V3_0_0_0
	c.Producer.Return.Successes = true
	c.Producer.RequiredAcks = sarama.WaitForAll
	c.Producer.Retry.Max = 200
	c.Producer.Transaction.Retry.Max = 200
	c.Producer.Partitioner = sarama.NewManualPartitioner
	return c
}

// Admin returns a client that ends with the test.
func (b *Broker) Admin(t testing.TB) sarama.ClusterAdmin {
	admin, err := sarama.NewClusterAdmin([]string{b.Address}, config())
	must(t, err)
	t.Cleanup(func() { _ = admin.Close() })
	return admin
}

// CreateTopic takes settings as NAME=VALUE, and returns once the broker knows the topic.
func (b *Broker) CreateTopic(t testing.TB, name string, partitions int32, settings ...string) {
	admin := b.Admin(t)
	detail := &sarama.TopicDetail{NumPartitions: partitions, ReplicationFactor: 1, ConfigEntries: map[string]*string{}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		detail.ConfigEntries[key] = &value
	}
	must(t, admin.CreateTopic(name, detail, false))
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(50 * time.Millisecond) {
		if found, err := admin.DescribeTopics([]string{name}); err == nil && len(found[0].Partitions) > 0 {
			return
		}
	}
	t.Fatalf("the topic %s does not appear", name)
}

// DeleteTopic returns once the broker has forgotten the topic.
func (b *Broker) DeleteTopic(t testing.TB, name string) {
	admin := b.Admin(t)
	must(t, admin.DeleteTopic(name))
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(50 * time.Millisecond) {
		if found, err := admin.DescribeTopics([]string{name}); err == nil && len(found[0].Partitions) == 0 {
			return
		}
	}
	t.Fatalf("the topic %s does not go", name)
}

// Client returns a client that ends with the test.
func (b *Broker) Client(t testing.TB) sarama.Client {
	client, err := sarama.NewClient([]string{b.Address}, config())
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// IdempotentProducer returns a producer that numbers its batches, as Java's does by default, and does not compress
// them.
func (b *Broker) IdempotentProducer(t testing.TB) sarama.SyncProducer {
	c := config()
	c.Producer.Idempotent, c.Net.MaxOpenRequests = true, 1
	producer, err := sarama.NewSyncProducer([]string{b.Address}, c)
	must(t, err)
	t.Cleanup(func() { _ = producer.Close() })
	return producer
}

// Producer returns a producer that sends each message to the partition that it names, in transactions if it has an id
// for them.
func (b *Broker) Producer(t testing.TB, transactionID string) sarama.SyncProducer {
	c := config()
	c.Producer.Compression, c.Net.MaxOpenRequests = sarama.CompressionSnappy, 1
	c.Producer.Transaction.ID, c.Producer.Idempotent = transactionID, transactionID != ""
	producer, err := sarama.NewSyncProducer([]string{b.Address}, c)
	must(t, err)
	t.Cleanup(func() { _ = producer.Close() })
	return producer
}

// Consume returns the messages of a topic's first partition, until the test ends.
func (b *Broker) Consume(t testing.TB, topic string) <-chan *sarama.ConsumerMessage {
	consumer, err := sarama.NewConsumer([]string{b.Address}, config())
	must(t, err)
	t.Cleanup(func() { _ = consumer.Close() })
	// A new topic takes a moment to get its leader.
	partition, err := consumer.ConsumePartition(topic, 0, sarama.OffsetOldest)
	for tries := 0; err != nil && tries < 50; tries++ {
		time.Sleep(100 * time.Millisecond)
		partition, err = consumer.ConsumePartition(topic, 0, sarama.OffsetOldest)
	}
	must(t, err)
	t.Cleanup(func() { _ = partition.Close() })
	return partition.Messages()
}
