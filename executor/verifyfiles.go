package executor

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

const fixFile = "copy the file back from a backup, which is a zip archive, or " + fixFromBackup

// checkedFile is kept from one look at a table to the next, since files never change.
type checkedFile struct {
	summed bool
	err    error
}

// verifyTable looks again if it finds fault with a table that has moved on meanwhile, and removed files for that reason.
func (p *Project) verifyTable(ctx context.Context, name string, v *Verification) {
	checked := map[string]checkedFile{}
	for attempt := 1; ctx.Err() == nil; attempt++ {
		trial := *v
		current, err := p.readTables(ctx, name)
		if err == nil {
			err = p.verifyVersions(ctx, current[0], checked, &trial)
		}
		if err != nil {
			trial.find("catalog", name, fixFromBackup, "%v", err)
		}
		if len(trial.Findings) == len(v.Findings) || attempt == maxAttempts || !p.moved(ctx, current) {
			*v = trial
			return
		}
	}
}

func (p *Project) verifyVersions(ctx context.Context, t *table, checked map[string]checkedFile, v *Verification) error {
	if t.revision == 0 {
		return errors.New("the catalog remembers writing it, and has lost its entry")
	}
	if t.Kind != catalog.Table {
		return nil
	}
	versions, err := p.versions(ctx, t.Name)
	if err != nil {
		return err
	}
	v.Tables, v.Versions = v.Tables+1, v.Versions+len(versions)
	if err := p.verifyEntries(ctx, t, versions, v); err != nil {
		return err
	}
	if len(t.Closed) > 0 && t.Area == catalog.Open {
		v.find(
			"sealing",
			t.Name,
			"mend its step and run it, or move the table to a protected area",
			"it is closed, since it breaks the rule %s under its present labels, and its files are in clear",
			t.Closed[0].Rule,
		)
	}
	before, seen := len(v.Findings), map[string]bool{}
	for _, version := range slices.Backward(versions) {
		whole, err := p.filesAs(ctx, version)
		if err != nil {
			v.find("files", t.Name, fixFile, "%v", err)
			continue
		}
		var rows int64
		for _, f := range whole.Files {
			if rows += f.Rows; seen[f.Location] {
				continue
			}
			if _, done := checked[f.Location]; !done {
				checked[f.Location] = p.checkFile(ctx, version, whole, f)
			}
			seen[f.Location], v.DataFiles = true, v.DataFiles+1
			switch c := checked[f.Location]; {
			case errors.Is(c.err, fs.ErrNotExist):
				v.find("files", t.Name, fixFile, "the data file %s is missing", f.Location)
			case c.err != nil:
				v.find("files", t.Name, fixFile, "the data file %s is damaged: %v", f.Location, c.err)
			case !c.summed:
				v.Unsummed++
			}
		}
		if rows != version.Rows {
			v.find(
				"rows",
				t.Name,
				fixFromBackup,
				"version %d has %d rows in its files, and %d in the catalog",
				version.Version,
				rows,
				version.Rows,
			)
		}
	}
	if len(v.Findings) > before {
		return nil
	}
	// The next write also reads snapshots that are no version of the catalog's any more.
	if _, err := p.filesOf(ctx, versions); err != nil {
		v.find("files", t.Name, fixFile, "%v", err)
	}
	if t.Anonymized {
		p.verifyRelease(ctx, t.Dataset, v)
	}
	return nil
}

func (p *Project) checkFile(
	ctx context.Context,
	version catalog.Dataset,
	whole engine.Input,
	f tables.DataFile,
) (c checkedFile) {
	if c.summed, c.err = tables.Check(ctx, whole.Store, f); c.err == nil && !c.summed {
		alone := part{Dataset: version, files: []tables.DataFile{f}}
		_, c.err = p.ints(ctx, alone, engine.Options{}, "SELECT max(hash(COLUMNS(*)) % 2)::BIGINT "+alone.all())
	}
	return c
}

// verifySealing goes by the folders, so that it also sees files that no version has.
func (p *Project) verifySealing(ctx context.Context, v *Verification) error {
	if p.definition.Encryption != "sealed" {
		return nil
	}
	entries, err := p.lake.List(ctx, p.lake.Root()+"/"+string(catalog.Protected))
	if err != nil {
		return err
	}
	inClear := map[string][]string{}
	for _, entry := range entries {
		sealed, err := seal.IsSealed(ctx, p.lake, entry.Location)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if path := strings.Split(p.lake.Relative(entry.Location), "/"); err == nil && !sealed {
			name := strings.Join(path[1:min(3, len(path))], ".")
			inClear[name] = append(inClear[name], entry.Location)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inClear)) {
		v.find(
			"sealing",
			name,
			"`sluice run --full` seals a table that was written under `encryption: storage`, and `sluice maintain` removes a stray file",
			"%s is in a sealed area, and is not sealed (%d in all)",
			inClear[name][0],
			len(inClear[name]),
		)
	}
	return nil
}
