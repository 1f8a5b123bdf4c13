package executor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/recovery/backup"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/transfer"
	"github.com/sluice-data/sluice/policy"
)

// RestoreBackup fills an empty lake and catalog from a backup. The project must have been opened with Importing, and is
// to be opened again afterwards. Until a restore has finished, the lake is refused to everything but another one.
func (p *Project) RestoreBackup(ctx context.Context, who policy.Principal, path string) (BackupSummary, error) {
	// The approval is recorded last, at the end of the trail that the backup brings.
	approval, err := p.guard.JudgeToFinish(ctx, policy.Input{Action: "restore_backup", Principal: who})
	if err != nil {
		return BackupSummary{}, err
	}
	from, err := backup.Open(ctx, path)
	if err != nil {
		return BackupSummary{}, err
	}
	defer from.Close() //nolint:errcheck // it is only read
	// The id is new, lest the copy pass for the lake that it was taken from.
	lake := storedLake{digest(from.ID, rootsOf(p.layout)), rootsOf(p.layout)}
	leftovers, err := p.checkRestorable(ctx, from.Manifest, lake.ID)
	if err != nil {
		return BackupSummary{}, err
	}
	return summarize(from.Manifest), from.Catalog(func(export io.Reader) error {
		_, _, err := transfer.ImportThen(ctx, p.store, export, func() error {
			var change catalog.Change
			if p.onS3() {
				change.PutJSON(lakeKey, lake)
			}
			if err := p.restoreFiles(ctx, from, lake.ID, leftovers); err != nil {
				return err
			}
			return p.trail.Commit(ctx, change, approval)
		})
		return err
	})
}

// checkRestorable refuses a lake that has anything but what an interrupted restore of the same backup has left, and returns that.
func (p *Project) checkRestorable(ctx context.Context, m backup.Manifest, id string) (leftovers []string, err error) {
	if p.definition.Encryption == "sealed" &&
		slices.ContainsFunc(m.Files, func(f backup.File) bool { return f.SealedHere }) {
		return nil, fault.Invalidf(
			"the backup has protected tables that only their storage encrypts; restore it into a project with `encryption: storage`",
		)
	}
	entries, err := p.lake.List(ctx, p.lake.Root())
	if err != nil {
		return nil, err
	}
	own := map[string]bool{}
	if errors.Is(transfer.Unfinished(ctx, p.store), transfer.ErrUnfinished) {
		for _, f := range m.Files {
			own[f.Path] = true
		}
	}
	for _, entry := range entries {
		// An unfinished upload has its id on a second line.
		if location, _, _ := strings.Cut(entry.Location, "\n"); !own[p.lake.Relative(location)] {
			return nil, fault.Invalidf(
				"the lake is not empty: it has %s; restore into a new project folder with a `storage` and a `catalog` of its own, or move the old lake away",
				location,
			)
		}
		leftovers = append(leftovers, entry.Location)
	}
	for _, place := range p.layout.Places() {
		switch marked, err := p.readMarker(ctx, place); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case err == nil && marked != id && marked != m.Lake:
			return nil, fault.Invalidf(
				"%s belongs to another lake; give `storage` a location of its own or, if that lake is gone, delete %s there",
				place.Root,
				markerName,
			)
		case p.objects.KeepsVersions(ctx, place.Root):
			return nil, errVersioned(place)
		}
	}
	return leftovers, nil
}

func (p *Project) restoreFiles(ctx context.Context, from *backup.Reader, id string, leftovers []string) error {
	for _, place := range p.layout.Places() {
		marker := place.Root + "/" + markerName
		if err := cmp.Or(
			p.objects.Remove(ctx, marker),
			p.objects.PutNew(ctx, marker, []byte(id), place.Encryption),
		); err != nil {
			return err
		}
	}
	for _, location := range leftovers {
		if err := p.lake.Remove(ctx, location); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, f := range from.Files {
		group.Go(func() error {
			return from.Content(f, func(in io.Reader) error { return p.restoreFile(ctx, f, in) })
		})
	}
	return group.Wait()
}

func (p *Project) restoreFile(ctx context.Context, f backup.File, in io.Reader) error {
	if f.SealedHere {
		keys, err := p.keyring(ctx)
		if err == nil {
			in, err = keys.Unsealing(in)
		}
		if err != nil {
			return err
		}
	}
	out, err := p.lake.Create(ctx, p.lake.Root()+"/"+f.Path)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Close())
}
