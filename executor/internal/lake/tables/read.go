package tables

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

const formatVersion = 2

// Files lists the data files of the current snapshot, in the order in which they were added.
// It leaves out those whose bounds show that none of their rows meets the conditions.
func Files(
	ctx context.Context,
	store storage.Store,
	metadataLocation string,
	conditions ...Condition,
) ([]DataFile, error) {
	all, err := readListing(ctx, store, metadataLocation)
	if err != nil {
		return nil, err
	}
	return pruneFiles(all.files, all.schema, conditions), nil
}

// listing has all data files of one version.
type listing struct {
	metadataLocation string
	schema           *iceberg.Schema
	files            []DataFile
}

// listingKey is what a memo has a version's listing under.
func listingKey(metadataLocation string) string { return "files of " + metadataLocation }

func readListing(ctx context.Context, store storage.Store, metadataLocation string) (listing, error) {
	if known, isKnown := memoOf(ctx).get(listingKey(metadataLocation)).(listing); isKnown {
		known.files = slices.Clone(known.files)
		return known, ctx.Err()
	}
	metadata, err := readMetadata(ctx, store, metadataLocation)
	if err != nil {
		return listing{}, err
	}
	entries, err := liveEntries(ctx, store, *metadata.CurrentSnapshot())
	if err != nil {
		return listing{}, err
	}
	files := make([]DataFile, len(entries))
	for i, entry := range entries {
		files[i] = fromIceberg(store, entry.DataFile())
	}
	return listing{metadataLocation: metadataLocation, schema: metadata.CurrentSchema(), files: files}, nil
}

// AllFiles lists the data, manifest and metadata files of some versions and of those that they keep, sorted,
// at their current locations. It is quickest with the newest version first.
func AllFiles(ctx context.Context, store storage.Store, metadataLocations ...string) ([]string, error) {
	files := fileSet{}
	for _, location := range metadataLocations {
		if files[store.Locate(location)] {
			continue
		}
		metadata, err := readMetadata(ctx, store, location)
		if err != nil {
			return nil, err
		}
		files[store.Locate(location)] = true
		for previous := range metadata.PreviousFiles() {
			files[store.Locate(previous.MetadataFile)] = true
		}
		if err := files.addSnapshots(ctx, store, metadata.Snapshots()); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(files)), nil
}

// OwnFiles is like AllFiles for one version, without the versions that it keeps.
func OwnFiles(ctx context.Context, store storage.Store, metadataLocation string) (map[string]bool, error) {
	metadata, err := readMetadata(ctx, store, metadataLocation)
	if err != nil {
		return nil, err
	}
	files := fileSet{store.Locate(metadataLocation): true}
	return files, files.addSnapshots(ctx, store, []table.Snapshot{*metadata.CurrentSnapshot()})
}

// fileSet holds current locations.
type fileSet map[string]bool

func (s fileSet) addSnapshots(ctx context.Context, store storage.Store, snapshots []table.Snapshot) error {
	for _, snapshot := range snapshots {
		s[store.Locate(snapshot.ManifestList)] = true
		manifests, err := readManifestList(ctx, store, snapshot)
		if err != nil {
			return err
		}
		unseen := slices.DeleteFunc(
			manifests,
			func(m iceberg.ManifestFile) bool { return s[store.Locate(m.FilePath())] },
		)
		entries, err := readManifests(ctx, store, unseen...)
		if err != nil {
			return err
		}
		for _, manifest := range unseen {
			s[store.Locate(manifest.FilePath())] = true
		}
		for _, entry := range entries {
			s[store.Locate(entry.DataFile().FilePath())] = true
		}
	}
	return nil
}

func readMetadata(ctx context.Context, store storage.Store, location string) (table.Metadata, error) {
	metadata, err := decodeFile(ctx, store, location, func(content []byte) (table.Metadata, error) {
		metadata, err := table.ParseMetadataBytes(content)
		if err == nil && metadata.CurrentSnapshot() == nil {
			err = errors.New("it has no current snapshot")
		}
		return metadata, err
	})
	if errors.Is(err, table.ErrInvalidMetadataFormatVersion) || err == nil && metadata.Version() > formatVersion {
		return nil, fmt.Errorf(
			"%s is not in Iceberg format version %d; if a newer Sluice wrote it, upgrade Sluice",
			store.Locate(location),
			formatVersion,
		)
	}
	return metadata, err
}

func readManifestList(
	ctx context.Context,
	store storage.Store,
	snapshot table.Snapshot,
) ([]iceberg.ManifestFile, error) {
	decode := func(content []byte) ([]iceberg.ManifestFile, error) {
		manifests, err := iceberg.ReadManifestList(bytes.NewReader(content))
		// Avro has no end mark, so a list that was cut short would pass for a smaller table.
		if err == nil &&
			(snapshot.Summary == nil || snapshot.Summary.Properties[totalRowsKey] != fmt.Sprint(countRows(manifests))) {
			err = errors.New("it does not list the rows that its snapshot has")
		}
		return manifests, err
	}
	manifests, err := decodeFile(ctx, store, snapshot.ManifestList, decode)
	return slices.Clone(manifests), err
}

// listsDeletions reports whether a manifest has only DELETED entries. Sluice never mixes them with others.
func listsDeletions(manifest iceberg.ManifestFile) bool {
	return manifest.AddedDataFiles()+manifest.ExistingDataFiles() == 0
}

func liveManifests(ctx context.Context, store storage.Store, snapshot table.Snapshot) ([]iceberg.ManifestFile, error) {
	manifests, err := readManifestList(ctx, store, snapshot)
	return slices.DeleteFunc(manifests, listsDeletions), err
}

// liveEntries returns the manifest entries of the files that a snapshot has.
func liveEntries(ctx context.Context, store storage.Store, snapshot table.Snapshot) ([]iceberg.ManifestEntry, error) {
	manifests, err := liveManifests(ctx, store, snapshot)
	if err != nil {
		return nil, err
	}
	return readManifests(ctx, store, manifests...)
}

// readManifests leaves out DELETED entries, whose files may be gone.
func readManifests(
	ctx context.Context,
	store storage.Store,
	manifests ...iceberg.ManifestFile,
) ([]iceberg.ManifestEntry, error) {
	var all []iceberg.ManifestEntry
	for _, manifest := range manifests {
		entries, err := readManifest(ctx, store, manifest)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return slices.DeleteFunc(
		all,
		func(e iceberg.ManifestEntry) bool { return e.Status() == iceberg.EntryStatusDELETED },
	), nil
}

func readManifest(
	ctx context.Context,
	store storage.Store,
	manifest iceberg.ManifestFile,
) ([]iceberg.ManifestEntry, error) {
	return decodeFile(ctx, store, manifest.FilePath(), func(content []byte) ([]iceberg.ManifestEntry, error) {
		if int64(len(content)) != manifest.Length() {
			return nil, errors.New("its size has changed")
		}
		return iceberg.ReadManifest(manifest, bytes.NewReader(content), false)
	})
}

// decodeFile reads a metadata file. The result may be shared through the context's memo, and must not be changed.
func decodeFile[T any](
	ctx context.Context,
	store storage.Store,
	location string,
	decode func([]byte) (T, error),
) (value T, err error) {
	if known, isKnown := memoOf(ctx).get(location).(T); isKnown {
		return known, ctx.Err()
	}
	content, err := storage.ReadFile(ctx, store, location)
	if err == nil {
		value, err = decode(content)
	}
	if ctx.Err() != nil {
		return value, ctx.Err()
	}
	if err != nil {
		return value, fmt.Errorf(
			"the table file %s is missing or damaged (%w); restore it from a backup",
			store.Locate(location),
			err,
		)
	}
	memoOf(ctx).put(location, value, len(content))
	return value, nil
}
