package neo4j

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/fault"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"neo4j://graph":              "neo4j://graph ",
		"neo4j+s://graph:7688/":      "neo4j+s://graph:7688 ",
		"bolt://[::1]:7687/lake":     "bolt://[::1]:7687 lake",
		"bolt+s://graph/lake-2.test": "bolt+s://graph lake-2.test",
	} {
		if server, database, err := parseAddress(address); err != nil || server+" "+database != want {
			t.Errorf("%s gave %q, %q, %v", address, server, database, err)
		}
	}
	for _, address := range []string{
		"", "graph", "http://graph", "neo4j+ssc://graph", "neo4j://", "neo4j://graph/a/b", "neo4j://graph#hunter2",
		"neo4j://ana:hunter2@graph", "neo4j://ana:hunter2%@graph", "neo4j://ana:hunter2",
		"neo4j://graph?password=hunter2",
	} {
		_, _, err := parseAddress(address)
		if fault.KindOf(err) != fault.Invalid ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want a refusal that shows no password", address, err)
		}
	}
}
