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
	"github.com/sluice-data/sluice/internal/neo4jtest"
)

// site is the servers and the other programs that the subtests share.
type site struct {
	*s3test.Server
	neo4j    func() (*neo4jtest.Server, error)
	requests *json.Encoder
	answers  *json.Decoder
}

func TestIntegrationStorage(t *testing.T) {
	s := &site{Server: s3test.Start(t, "lake", "vault", "zones", "files")}
	dir := t.TempDir()
	s.neo4j = sync.OnceValues(func() (*neo4jtest.Server, error) { return neo4jtest.Start(dir, 512) })
	go s.neo4j() //nolint:errcheck // the subtest that needs it gets the error
	t.Cleanup(func() {
		if server, err := s.neo4j(); err == nil {
			must(t, server.Stop())
		}
	})
	s.startPython(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *site)
	}{
		{"local Delta", func(t *testing.T, s *site) { deltaRsFollowsATable(t, s, "") }},
		{"Delta types", deltaRsReadsEveryType},
		{"local Iceberg source", func(t *testing.T, s *site) { anIcebergTableIsASource(t, s, "file://"+t.TempDir()) }},
		{"adopted files", anIcebergTableOfAdoptedFilesIsASource},
		{"store", theStoreKeepsItsContract},
		{"faults", requestsAreTriedAgain},
		{"lake", aLakeLiesInItsPlaces},
		{"bucket default", aBucketsDefaultKeyIsNeverWeakened},
		{"settings", aWrongSettingIsRefused},
		{"files", sourcesAndSinksAreOnS3},
		{"Delta", func(t *testing.T, s *site) { deltaRsFollowsATable(t, s, "storage: {location: s3://lake/delta}") }},
		{"Iceberg source", func(t *testing.T, s *site) { anIcebergTableIsASource(t, s, "s3://files/warehouse") }},
		{"servers", severalServersCommitOnce},
		{"outages and backups", outagesAndBackups},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, &site{s.In(t), s.neo4j, s.requests, s.answers}) })
	}
}

func (s *site) startPython(t *testing.T) {
	python := exec.Command(os.Getenv("SLUICE_TEST_PYTHON"), "testdata/peers.py")
	python.Stderr = os.Stderr
	input, err := python.StdinPipe()
	must(t, err)
	output, err := python.StdoutPipe()
	must(t, err)
	must(t, python.Start())
	t.Cleanup(func() { _ = python.Process.Kill(); _ = python.Wait() })
	s.requests, s.answers = json.NewEncoder(input), json.NewDecoder(output)
}

// python calls a function of peers.py.
func (s *site) python(t *testing.T, function, argument string) (answer string) {
	t.Helper()
	must(t, s.requests.Encode([]string{function, argument}))
	must(t, s.answers.Decode(&answer))
	return answer
}

// contents returns all that the objects under some prefixes hold.
func (s *site) contents(prefixes ...string) string {
	var all strings.Builder
	for _, prefix := range prefixes {
		for _, location := range s.List(prefix) {
			content, _ := s.Get(location)
			all.Write(content)
		}
	}
	return all.String()
}
