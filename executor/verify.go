package executor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// Verification is what Verify has looked at, and what it has found wrong.
type Verification struct {
	Tables    int `json:"tables"`
	Versions  int `json:"versions"`
	DataFiles int `json:"data_files"`
	// Unsummed counts the data files that have no checksum, and were decoded instead.
	Unsummed     int               `json:"files_without_checksum"`
	AuditEntries int64             `json:"audit_entries"`
	AuditHead    string            `json:"audit_head"`
	Releases     []VerifiedRelease `json:"releases"`
	Findings     []Finding         `json:"findings"`
}

// Finding is one thing that is wrong with a lake.
type Finding struct {
	// Check is files, rows, sealing, catalog, audit or anonymity.
	Check   string `json:"check"`
	Object  string `json:"object"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

const fixFromBackup = "restore a backup into an empty lake, with `sluice restore --backup FILE`"

func (v *Verification) find(check, object, fix, problem string, args ...any) {
	if f := (Finding{check, object, fmt.Sprintf(problem, args...), fix}); !slices.Contains(v.Findings, f) {
		v.Findings = append(v.Findings, f)
	}
}

// Verify checks the files of every kept version, the catalog, the audit trail and the anonymity of every release.
// It changes nothing, and the lake may be in use. The trail must pass through the given heads.
func (p *Project) Verify(ctx context.Context, who policy.Principal, heads ...string) (Verification, error) {
	v := Verification{Releases: []VerifiedRelease{}, Findings: []Finding{}}
	if err := p.guard.Permit(ctx, who, "verify", ""); err != nil {
		return v, err
	}
	// Without its keys, a sound lake would seem to be damaged throughout.
	_, revision, err := catalog.Read[storedKeyring](ctx, p.store, keyringKey)
	if err == nil && revision > 0 {
		_, err = p.keyring(ctx)
	}
	if err != nil {
		return v, err
	}
	names, err := p.namesOf(ctx, catalog.KindDataset, memoryKey("").Kind)
	if err != nil {
		return v, err
	}
	for _, name := range names {
		p.verifyTable(ctx, name, &v)
	}
	if err := p.verifySealing(ctx, &v); err != nil {
		return v, err
	}
	if err := p.verifyCatalog(ctx, &v); err != nil {
		v.find("catalog", "the catalog", fixFromBackup, "%v", err)
	}
	last, err := p.trail.Verify(ctx, heads...)
	if v.AuditEntries, v.AuditHead = last.Sequence, last.Hash; err != nil {
		v.find("audit", "the audit trail", "find out who has written to the catalog, and "+fixFromBackup, "%v", err)
	}
	return v, ctx.Err()
}

// namesOf returns the ids that nodes of any of some kinds have, sorted.
func (p *Project) namesOf(ctx context.Context, kinds ...string) (names []string, err error) {
	for _, kind := range kinds {
		nodes, err := p.store.List(ctx, catalog.Range{Kind: kind, KeysOnly: true})
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			names = append(names, n.ID)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// verifyCatalog checks what belongs to no table.
func (p *Project) verifyCatalog(ctx context.Context, v *Verification) error {
	sources, err := p.namesOf(ctx, "buffer_head")
	for _, name := range sources {
		if err := p.buffer(name).Check(ctx); err != nil {
			v.find("catalog", "source."+name, fixFromBackup+", and send the later messages again", "%v", err)
		}
	}
	if err != nil || p.inNeo4j { // where a dump would hold up all writers
		return err
	}
	return p.store.Dump(ctx, func(n catalog.Node) error {
		if !json.Valid(n.Body) {
			v.find("catalog", n.Kind+" "+n.ID, fixFromBackup, "its entry is not JSON")
		}
		return nil
	}, func(catalog.Edge) error { return nil })
}

// verifyEntries checks that the catalog's nodes about a table agree.
func (p *Project) verifyEntries(ctx context.Context, t *table, versions []catalog.Dataset, v *Verification) error {
	wrong := func(problem string, args ...any) { v.find("catalog", t.Name, fixFromBackup, problem, args...) }
	if t.memory.Stamp == "" && t.memory.Oldest == 0 && t.memory.Content == "" {
		wrong("the catalog has lost how it was written")
	}
	if oldest := max(
		t.memory.Oldest,
		1,
	); len(versions) == 0 || versions[0].Version != oldest ||
		int64(len(versions)) != t.Version-oldest+1 {
		wrong("it is to keep the versions %d to %d, and the catalog has %d", oldest, t.Version, len(versions))
	} else if digest(
		versions[len(versions)-1],
	) != digest(
		t.Dataset,
	) {
		wrong("its entry differs from that of its version %d", t.Version)
	}
	keys := append([]catalog.Key{{Kind: catalog.KindZone, ID: t.Zone}}, t.memory.aliasKeys()...)
	for _, c := range t.Columns {
		keys = append(keys, catalog.ColumnKey(t.Name, c.Name))
	}
	nodes, err := p.store.Get(ctx, keys...)
	for i, n := range nodes {
		if n.Revision == 0 {
			wrong("the catalog lacks the %s %s", keys[i].Kind, keys[i].ID)
		}
	}
	return err
}
