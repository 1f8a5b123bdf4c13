//go:build integration

package executor

import (
	"strings"
	"testing"
)

// PseudonymKey lets a test look for a key where it must not be.
func (p *Project) PseudonymKey(t *testing.T, domain string) []byte {
	keys, err := p.shared.lake.Keys.Keyring(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return keys.PseudonymKey(domain)
}

// StoredFiles lists a zone's files, wherever the lake is.
func (p *Project) StoredFiles(t *testing.T, zone string) (locations []string) {
	entries, err := p.shared.lake.Files.List(t.Context(), p.shared.lake.Files.Root())
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if strings.Contains(entry.Location, "/"+zone+"/") {
			locations = append(locations, entry.Location)
		}
	}
	return locations
}
