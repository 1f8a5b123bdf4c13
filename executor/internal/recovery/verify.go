package recovery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/policy"
)

// Verification is what Verify has looked at, and what it has found wrong.
// Callers get it as an executor.Verification, which describes the fields.
type Verification struct {
	Tables       int
	Versions     int
	DataFiles    int
	Unsummed     int
	AuditEntries int64
	AuditHead    string
	Releases     []VerifiedRelease
	Findings     []Finding
}

// Finding is one thing that is wrong with a lake.
type Finding struct {
	Check   string
	Object  string
	Problem string
	Fix     string
}

const (
	fixFromBackup = "restore a backup into an empty lake, with `sluice restore --backup FILE`"
	fixFile       = "copy the file back from a backup, which is a zip archive, or " + fixFromBackup
)

// add notes a finding, unless the same one has been made before. The problem is formatted as by fmt.Sprintf.
func (v *Verification) add(check, object, fix, problem string, args ...any) {
	finding := Finding{Check: check, Object: object, Problem: fmt.Sprintf(problem, args...), Fix: fix}
	if !slices.Contains(v.Findings, finding) {
		v.Findings = append(v.Findings, finding)
	}
}

// Verify checks the files of every kept version, the catalog, the audit trail and the anonymity of every release.
// It changes nothing, and the lake may be in use. The audit trail must pass through the given heads.
func (r *Recovery) Verify(ctx context.Context, who policy.Principal, heads ...string) (Verification, error) {
	var v Verification
	if err := r.Guard.Permit(ctx, who, "verify", ""); err != nil {
		return v, err
	}
	if err := r.checkKeys(ctx); err != nil {
		return v, err
	}
	names, err := r.idsOf(ctx, catalog.KindDataset, lake.KindMemory)
	if err != nil {
		return v, err
	}
	for _, name := range names {
		if ctx.Err() != nil {
			return v, ctx.Err()
		}
		v = r.verifyTable(ctx, name, v)
	}
	if err := r.verifySealing(ctx, &v); err != nil {
		return v, err
	}
	if err := r.verifyProtectedZones(ctx, &v); err != nil {
		return v, err
	}
	if err := r.verifyLedgers(ctx, &v); err != nil {
		return v, err
	}
	if err := r.verifyCatalog(ctx, &v); err != nil {
		v.add("catalog", "the catalog", fixFromBackup, "%v", err)
	}
	last, err := r.Lake.Trail.Verify(ctx, heads...)
	if err != nil {
		v.add("audit", "the audit trail", "find out who has changed it, and "+fixFromBackup, "%v", err)
	}
	v.AuditEntries = last.Sequence
	v.AuditHead = last.Hash
	return v, ctx.Err()
}

// checkKeys fails if the lake has keys that cannot be unlocked. Without them a sound lake would look damaged
// throughout.
func (r *Recovery) checkKeys(ctx context.Context) error {
	hasKeys, err := r.Lake.Keys.Exist(ctx)
	if err != nil || !hasKeys {
		return err
	}
	_, err = r.Lake.Keys.Keyring(ctx)
	return err
}

// idsOf returns the distinct ids of the nodes of some kinds, sorted.
func (r *Recovery) idsOf(ctx context.Context, kinds ...string) ([]string, error) {
	var ids []string
	for _, kind := range kinds {
		nodes, err := r.Lake.Catalog.List(ctx, catalog.Range{Kind: kind, KeysOnly: true})
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			ids = append(ids, n.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// verifyCatalog checks what belongs to no table: the buffers of messages, and that every node is JSON.
func (r *Recovery) verifyCatalog(ctx context.Context, v *Verification) error {
	sources, err := r.idsOf(ctx, stream.KindBufferHead)
	if err != nil {
		return err
	}
	for _, name := range sources {
		if err := r.Lake.Buffer(name).Check(ctx); err != nil {
			v.add("catalog", lake.SourceID(name), fixFromBackup+", and send the later messages again", "%v", err)
		}
	}
	if r.Lake.InNeo4j {
		return nil // there a dump would hold up all writers
	}
	checkNode := func(n catalog.Node) error {
		if !json.Valid(n.Body) {
			v.add("catalog", n.Kind+" "+n.ID, fixFromBackup, "its entry is not JSON")
		}
		return nil
	}
	return r.Lake.Catalog.Dump(ctx, checkNode, func(catalog.Edge) error { return nil })
}

// verifyProtectedZones checks that no table has files in the open area of a zone that is declared protected.
func (r *Recovery) verifyProtectedZones(ctx context.Context, v *Verification) error {
	tables, err := r.Lake.LeftOpen(ctx, r.Definition.Zones)
	for _, t := range tables {
		if t.View == "" && len(t.Closed) == 0 { // a closed table has a finding of its own
			v.add("sealing", t.Name, "overwrite the table, which moves it to the protected area",
				"its files lie in the open area, and the zone %s is protected", t.Zone)
		}
	}
	return err
}

// verifySealing checks that every file in the protected area is sealed. It goes by the folders, so that it also sees
// files that no version has.
func (r *Recovery) verifySealing(ctx context.Context, v *Verification) error {
	if r.Definition.Encryption != "sealed" {
		return nil
	}
	files := r.Lake.Files
	entries, err := files.List(ctx, files.Root()+"/"+string(catalog.Protected))
	if err != nil {
		return err
	}
	inClear := map[string][]string{}
	for _, entry := range entries {
		if storage.IsAuditArchive(files.Relative(entry.Location)) {
			continue
		}
		sealed, err := seal.IsSealed(ctx, files, entry.Location)
		if errors.Is(err, fs.ErrNotExist) {
			continue // a commit has removed it meanwhile
		}
		if err != nil {
			return err
		}
		if !sealed {
			path := strings.Split(files.Relative(entry.Location), "/")
			table := strings.Join(path[1:min(3, len(path))], ".")
			inClear[table] = append(inClear[table], entry.Location)
		}
	}
	const fix = "`sluice run --full` seals a table that was written under `encryption: storage`, " +
		"and `sluice maintain` removes a stray file"
	for _, table := range slices.Sorted(maps.Keys(inClear)) {
		found := inClear[table]
		v.add("sealing", table, fix, "%s is in a sealed area, and is not sealed (%d in all)", found[0], len(found))
	}
	return nil
}
