package executor

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/recovery/backup"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/transfer"
	"github.com/sluice-data/sluice/policy"
)

// BackupSummary says what a backup holds.
type BackupSummary struct {
	Taken  time.Time `json:"taken"`
	Tables int       `json:"tables"`
	Files  int       `json:"files"`
	// NeedsMasterKey is set if some of it cannot be read without the master key, which is never in a backup.
	NeedsMasterKey bool `json:"needs_master_key"`
}

func summarize(m backup.Manifest) BackupSummary {
	return BackupSummary{m.Taken, m.Tables, len(m.Files), m.HasKeys}
}

// backupAttempts is for erasures, which remove files under any hold.
const backupAttempts = 3

var errNewKeys = errors.New("the lake's keys are newer than the copy of its catalog")

// Backup writes one state of the catalog, with the files that it needs, to a new file. The lake may be in use.
func (p *Project) Backup(ctx context.Context, who policy.Principal, path string) (summary BackupSummary, err error) {
	err = p.guard.Attempt(ctx, policy.Input{Action: "back_up", Principal: who}, func() error {
		summary, err = p.backUpToPath(ctx, path)
		return err
	})
	return summary, err
}

func (p *Project) backUpToPath(ctx context.Context, path string) (summary BackupSummary, err error) {
	if absolute, _ := filepath.Abs(
		path,
	); strings.HasPrefix(
		absolute,
		filepath.Join(p.dir, stateFolder)+string(filepath.Separator),
	) {
		return summary, fault.Invalidf("%s is inside the lake, and would be lost with it; name a file elsewhere", path)
	}
	if exists(path) {
		return summary, fault.Invalidf("%s exists, and a backup replaces nothing; name a new file", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return summary, fault.Invalidf("%w; name a new file in a folder that exists", err)
	}
	summary, err = p.backUpTo(ctx, draft)
	if err = cmp.Or(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return summary, errors.Join(fmt.Errorf("no backup was written: %w", err), os.Remove(draft.Name()))
	}
	return summary, storage.SyncDir(filepath.Dir(path))
}

func (p *Project) backUpTo(ctx context.Context, file *os.File) (BackupSummary, error) {
	release, err := p.holdFiles(ctx)
	if err != nil {
		return BackupSummary{}, err
	}
	defer release()
	for attempt := 1; ; attempt++ {
		if err := file.Truncate(0); err != nil {
			return BackupSummary{}, err
		}
		buffer := bufio.NewWriterSize(io.NewOffsetWriter(file, 0), 1<<20)
		w := backup.NewWriter(buffer, newID(time.Now().UTC()))
		err := p.fillBackup(ctx, w)
		if err == nil {
			return summarize(w.Manifest), cmp.Or(w.Close(), buffer.Flush())
		}
		if attempt == backupAttempts || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errNewKeys) {
			return BackupSummary{}, err
		}
	}
}

func (p *Project) fillBackup(ctx context.Context, w *backup.Writer) error {
	s := &snapshot{Store: p.store, manifest: &w.Manifest, versions: map[string][]catalog.Dataset{}}
	out, err := w.Catalog()
	if err == nil {
		_, _, err = transfer.Export(ctx, s, out)
	}
	if err = cmp.Or(err, p.checkLake(ctx)); err != nil {
		return err
	}
	w.Tables = len(s.versions)
	for _, name := range slices.Sorted(maps.Keys(s.versions)) {
		slices.SortFunc(s.versions[name], func(a, b catalog.Dataset) int { return cmp.Compare(a.Version, b.Version) })
		for _, sealed := range []bool{false, true} {
			files, err := p.filesOf(
				ctx,
				slices.DeleteFunc(
					slices.Clone(s.versions[name]),
					func(v catalog.Dataset) bool { return v.Sealed != sealed },
				),
			)
			if err != nil {
				return err
			}
			for _, location := range slices.Sorted(maps.Keys(files)) {
				if err := p.backUpFile(ctx, w, location, sealed); err != nil {
					return fmt.Errorf(
						"copying a file of %s: %w; `sluice verify` tells whether the lake is damaged",
						name,
						err,
					)
				}
			}
		}
	}
	return nil
}

// backUpFile copies a file as it is stored, but seals a protected one that only its storage encrypts.
func (p *Project) backUpFile(ctx context.Context, w *backup.Writer, location string, sealed bool) error {
	in, err := p.lake.Open(ctx, location)
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // it is only read
	path := p.lake.Relative(location)
	f := backup.File{Path: path, SealedHere: !sealed && strings.HasPrefix(path, string(catalog.Protected)+"/")}
	out, err := w.Add(f)
	if err != nil {
		return err
	}
	if !f.SealedHere {
		_, err = io.Copy(out, in)
		return err
	}
	keys, err := p.keyring(ctx)
	if err != nil || !w.HasKeys {
		return cmp.Or(err, errNewKeys)
	}
	sealing, err := keys.Sealing(out)
	if err != nil {
		return err
	}
	_, err = io.Copy(sealing, in)
	return cmp.Or(err, sealing.Close())
}

// snapshot notes the versions in a dump, and leaves out what ties the catalog to its present storage.
type snapshot struct {
	catalog.Store
	manifest *backup.Manifest
	versions map[string][]catalog.Dataset
}

func (s *snapshot) Dump(ctx context.Context, node func(catalog.Node) error, edge func(catalog.Edge) error) error {
	return s.Store.Dump(ctx, func(n catalog.Node) error {
		switch {
		case n.Kind == kindHold || n.Kind == kindSpared:
			return nil
		case n.Key == lakeKey:
			stored, err := catalog.Decode[storedLake](n)
			s.manifest.Lake = stored.ID
			return err
		case n.Key == keyringKey:
			s.manifest.HasKeys = true
		case n.Kind == catalog.KindVersion:
			v, err := catalog.Decode[catalog.Dataset](n)
			if err != nil {
				return err
			}
			located := catalog.Dataset{
				Version:          v.Version,
				Sealed:           v.Sealed,
				View:             v.View,
				MetadataLocation: v.MetadataLocation,
			}
			s.versions[v.Name] = append(s.versions[v.Name], located)
		}
		return node(n)
	}, edge)
}
