package recovery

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
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/recovery/backup"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/transfer"
	"github.com/sluice-data/sluice/policy"
)

// restoreConcurrency is how many files are restored at once.
const restoreConcurrency = 8

// Restore fills an empty lake and catalog from a backup. Until it has finished, the lake is refused to everything but
// another restore.
func (r *Recovery) Restore(ctx context.Context, who policy.Principal, path string) (backup.Manifest, error) {
	// The approval is recorded last, at the end of the audit trail that the backup brings.
	approval, err := r.Guard.JudgeToFinish(ctx, policy.Input{Action: "restore_backup", Principal: who})
	if err != nil {
		return backup.Manifest{}, err
	}
	archive, err := backup.Open(ctx, path)
	if err != nil {
		return backup.Manifest{}, err
	}
	defer archive.Close() //nolint:errcheck // it is only read

	// The copy gets an id of its own, so that it cannot pass for the lake that it was taken from.
	record := lake.StorageRecord{ID: lake.Digest(archive.ID, r.Lake.Roots()), Roots: r.Lake.Roots()}
	leftovers, err := r.checkRestorable(ctx, archive.Manifest, record.ID)
	if err != nil {
		return backup.Manifest{}, err
	}
	finish := func() error {
		if err := r.restoreFiles(ctx, archive, record.ID, leftovers); err != nil {
			return err
		}
		var change catalog.Change
		if r.Lake.OnS3() {
			change.PutJSON(lake.StorageKey, record)
		}
		return r.Lake.Trail.Commit(ctx, change, approval)
	}
	err = archive.Catalog(func(export io.Reader) error {
		_, _, err := transfer.ImportThen(ctx, r.Lake.Catalog, export, finish)
		return err
	})
	return archive.Manifest, err
}

// MayHaveSpent reports whether a restored lake has any sign of private reports, which may have spent more since.
func (r *Recovery) MayHaveSpent(ctx context.Context) (bool, error) {
	hasPrivateStep := slices.ContainsFunc(r.Definition.Steps(), (*definition.Step).IsPrivate)
	if hasPrivateStep || len(r.Definition.Policy.PrivacyBudgets) > 0 {
		return true, nil
	}
	subjects, err := r.Lake.LedgerSubjects(ctx)
	return len(subjects) > 0, err
}

// checkRestorable refuses a lake that has anything but what an interrupted restore of the same backup has left.
// It returns the locations of those leftovers.
func (r *Recovery) checkRestorable(ctx context.Context, m backup.Manifest, id string) ([]string, error) {
	reliesOnStorage := slices.ContainsFunc(m.Files, func(f backup.File) bool { return f.SealedHere })
	if reliesOnStorage && r.Definition.Encryption == "sealed" {
		return nil, fault.Invalidf("the backup has protected tables that only their storage encrypts; " +
			"restore it into a project with `encryption: storage`")
	}
	leftovers, err := r.findLeftovers(ctx, m)
	if err != nil {
		return nil, err
	}
	for _, place := range r.Lake.Layout.Places() {
		marked, err := r.Lake.ReadMarker(ctx, place)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil && marked != id && marked != m.Lake {
			return nil, fault.Invalidf("%s belongs to another lake; give `storage` a location of its own "+
				"or, if that lake is gone, delete %s there", place.Root, lake.MarkerName)
		}
		if err := r.Lake.CheckUnversioned(ctx, place); err != nil {
			return nil, err
		}
	}
	return leftovers, nil
}

func (r *Recovery) findLeftovers(ctx context.Context, m backup.Manifest) ([]string, error) {
	files := r.Lake.Files
	entries, err := files.List(ctx, files.Root())
	if err != nil {
		return nil, err
	}
	expected := map[string]bool{}
	if errors.Is(transfer.Unfinished(ctx, r.Lake.Catalog), transfer.ErrUnfinished) {
		for _, f := range m.Files {
			expected[f.Path] = true
		}
	}
	var leftovers []string
	for _, entry := range entries {
		location, _, _ := strings.Cut(entry.Location, "\n") // an unfinished upload has its id on a second line
		if !expected[files.Relative(location)] {
			return nil, fault.Invalidf("the lake is not empty: it has %s; restore into a new project folder "+
				"with a `storage` and a `catalog` of its own, or move the old lake away", location)
		}
		leftovers = append(leftovers, entry.Location)
	}
	return leftovers, nil
}

func (r *Recovery) restoreFiles(ctx context.Context, archive *backup.Reader, id string, leftovers []string) error {
	for _, place := range r.Lake.Layout.Places() {
		if err := r.Lake.Objects.Remove(ctx, place.Root+"/"+lake.MarkerName); err != nil {
			return err
		}
		if err := r.Lake.WriteMarker(ctx, place, id); err != nil {
			return err
		}
	}
	for _, location := range leftovers {
		if err := r.Lake.Files.Remove(ctx, location); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(restoreConcurrency)
	for _, f := range archive.Files {
		group.Go(func() error {
			return archive.Content(f, func(content io.Reader) error { return r.restoreFile(ctx, f, content) })
		})
	}
	return group.Wait()
}

func (r *Recovery) restoreFile(ctx context.Context, f backup.File, content io.Reader) error {
	if f.SealedHere {
		keyring, err := r.Lake.Keys.Keyring(ctx)
		if err != nil {
			return err
		}
		if content, err = keyring.Unsealing(content); err != nil {
			return err
		}
	}
	out, err := r.Lake.Files.Create(ctx, r.Lake.Files.Root()+"/"+f.Path)
	if err != nil {
		return err
	}
	_, copyErr := io.Copy(out, content)
	closeErr := out.Close()
	return cmp.Or(copyErr, closeErr)
}
