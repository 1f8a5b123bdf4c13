//go:build integration

package executor_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/s3test"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/neo4jtest"
)

// peers are the servers and the other programs that the subtests share.
type peers struct {
	*s3test.Server
	neo4j    func() (*neo4jtest.Server, error)
	requests *json.Encoder
	answers  *json.Decoder
}

func TestIntegrationStorage(t *testing.T) {
	s := &peers{Server: s3test.Start(t, "lake", "vault", "zones", "files")}
	dir := t.TempDir()
	s.neo4j = sync.OnceValues(func() (*neo4jtest.Server, error) { return neo4jtest.Start(dir, 512) })
	go s.neo4j() //nolint:errcheck // the subtest that needs it gets the error
	t.Cleanup(func() {
		if server, err := s.neo4j(); err == nil {
			projecttest.Must(t, server.Stop())
		}
	})
	s.startPython(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *peers)
	}{
		{"local Delta", func(t *testing.T, s *peers) { deltaRsFollowsATable(t, s, "") }},
		{"Delta types", deltaRsReadsEveryType},
		{"local Iceberg source", func(t *testing.T, s *peers) { anIcebergTableIsASource(t, s, "file://"+t.TempDir()) }},
		{"adopted files", anIcebergTableOfAdoptedFilesIsASource},
		{"store", theStoreKeepsItsContract},
		{"faults", requestsAreTriedAgain},
		{"lake", aLakeLiesInItsPlaces},
		{"bucket default", aBucketsDefaultKeyIsNeverWeakened},
		{"settings", aWrongSettingIsRefused},
		{"files", sourcesAndSinksAreOnS3},
		{"Delta", func(t *testing.T, s *peers) { deltaRsFollowsATable(t, s, "storage: {location: s3://lake/delta}") }},
		{"Iceberg source", func(t *testing.T, s *peers) { anIcebergTableIsASource(t, s, "s3://files/warehouse") }},
		{"servers", severalServersCommitOnce},
		{"outages and backups", outagesAndBackups},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, &peers{s.In(t), s.neo4j, s.requests, s.answers}) })
	}
}

func (s *peers) startPython(t *testing.T) {
	python := exec.Command(os.Getenv("SLUICE_TEST_PYTHON"), "testdata/peers.py")
	python.Stderr = os.Stderr
	input, err := python.StdinPipe()
	projecttest.Must(t, err)
	output, err := python.StdoutPipe()
	projecttest.Must(t, err)
	projecttest.Must(t, python.Start())
	t.Cleanup(func() { _ = python.Process.Kill(); _ = python.Wait() })
	s.requests, s.answers = json.NewEncoder(input), json.NewDecoder(output)
}

// python calls a function of peers.py.
func (s *peers) python(t *testing.T, function, argument string) (answer string) {
	t.Helper()
	projecttest.Must(t, s.requests.Encode([]string{function, argument}))
	projecttest.Must(t, s.answers.Decode(&answer))
	return answer
}

// contents returns all that the objects under some prefixes hold.
func (s *peers) contents(prefixes ...string) string {
	var all strings.Builder
	for _, prefix := range prefixes {
		for _, location := range s.List(prefix) {
			content, _ := s.Get(location)
			all.Write(content)
		}
	}
	return all.String()
}
