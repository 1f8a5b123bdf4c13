package lake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/fault"
)

// MarkerName is the file that has the lake's id in each of its places on S3. The catalog has the same id, so that
// a wrong setting shows before anything is written, or swept up as an orphan.
const MarkerName = "sluice-lake-id"

// StorageKey names the catalog's StorageRecord. A lake that has always been local has none.
var StorageKey = catalog.Key{Kind: "setting", ID: "storage"}

// StorageRecord says which lake a catalog belongs to, and where its files are.
type StorageRecord struct {
	ID string `json:"id"`
	// Roots maps each zone to the roots of its open and its protected area. The default roots are under "".
	Roots map[string][2]string `json:"roots,omitempty"`
}

// Roots returns the declared roots, in the form of a StorageRecord.
func (l *Lake) Roots() map[string][2]string {
	if !l.OnS3() {
		return nil
	}
	roots := map[string][2]string{"": {l.Layout.Open.Root, l.Layout.Protected.Root}}
	for zone, areas := range l.Layout.Zones {
		roots[zone] = [2]string{areas.Open.Root, areas.Protected.Root}
	}
	return roots
}

// CheckStorage fails if another process has moved the lake to other storage since this one opened it.
func (l *Lake) CheckStorage(ctx context.Context) error {
	_, revision, err := catalog.Read[StorageRecord](ctx, l.Catalog, StorageKey)
	if err != nil {
		return err
	}
	if revision != l.storageRevision {
		return fault.New(fault.Conflict,
			"the lake has moved to other storage; restart this process with the new `storage`")
	}
	return nil
}

// claimStorage records the declared storage as the lake's, provided that it has all the tables and nobody else's files.
func (l *Lake) claimStorage(ctx context.Context) error {
	return RetryOnConflict(func() error {
		err := l.tryClaimStorage(ctx)
		if errors.Is(err, fs.ErrExist) {
			return catalog.ErrConflict // another process has just written a marker
		}
		return err
	})
}

func (l *Lake) tryClaimStorage(ctx context.Context) error {
	// Another server may be claiming too. It writes the record before the markers, so they are read the other way
	// round.
	places, err := l.surveyPlaces(ctx)
	if err != nil {
		return fmt.Errorf("the lake's storage cannot be used: %w", err)
	}
	record, revision, err := catalog.Read[StorageRecord](ctx, l.Catalog, StorageKey)
	if err != nil {
		return err
	}
	var unmarked []placeState
	for _, place := range places {
		if !place.marked {
			unmarked = append(unmarked, place)
		} else if place.lakeID != record.ID {
			return fault.Invalidf("%s belongs to a lake that this catalog does not know; "+
				"give `storage` a location of its own, or point `catalog` at that lake's", place.Root)
		}
	}
	l.storageRevision = revision
	moved := Digest(l.Roots()) != Digest(record.Roots)
	if !moved && len(unmarked) == 0 {
		return nil
	}
	if err := l.checkClaimable(ctx, record, unmarked); err != nil {
		return err
	}
	if moved {
		record = StorageRecord{ID: cmp.Or(record.ID, rand.Text()), Roots: l.Roots()}
		if err := l.recordMove(ctx, record); err != nil {
			return err
		}
	}
	for _, place := range unmarked {
		if err := l.WriteMarker(ctx, place.Place, record.ID); err != nil {
			return fmt.Errorf("the lake's storage cannot be used: %w", err)
		}
	}
	return nil
}

// placeState is what one of the lake's places on S3 holds.
type placeState struct {
	storage.Place
	marked bool
	lakeID string
	// hasFiles is only looked up for a place without a marker.
	hasFiles bool
}

func (l *Lake) surveyPlaces(ctx context.Context) ([]placeState, error) {
	var states []placeState
	for _, place := range l.Layout.Places() {
		state := placeState{Place: place}
		id, err := l.ReadMarker(ctx, place)
		if errors.Is(err, fs.ErrNotExist) {
			if state.hasFiles, err = l.hasFiles(ctx, place); err != nil {
				return nil, err
			}
			// The files may be those of a server that has claimed the place in the meantime.
			id, err = l.ReadMarker(ctx, place)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		state.marked = err == nil
		state.lakeID = id
		states = append(states, state)
	}
	return states, nil
}

func (l *Lake) hasFiles(ctx context.Context, place storage.Place) (bool, error) {
	for _, folder := range place.Folders() {
		found, err := l.Objects.List(ctx, folder+"/")
		if err != nil || len(found) > 0 {
			return true, err
		}
	}
	return false, nil
}

// checkClaimable refuses storage that lacks a table, has another lake's files, or keeps what is deleted.
func (l *Lake) checkClaimable(ctx context.Context, record StorageRecord, unmarked []placeState) error {
	formerRoot := cmp.Or(record.Roots[""][0], "the folder "+StateFolder)
	locations, err := l.locateTables(ctx, formerRoot)
	if err != nil {
		return err
	}
	archives, err := l.locateArchives(ctx, formerRoot)
	if err != nil {
		return err
	}
	locations = append(locations, archives...)
	for _, place := range unmarked {
		inPlace := func(location string) bool { return objects.Within(location, place.Root) }
		if place.hasFiles && !slices.ContainsFunc(locations, inPlace) {
			return fault.Invalidf("%s has files under open/ or protected/ that are not this lake's, "+
				"and would be removed as orphans; give `storage` a location of its own", place.Root)
		}
		if err := l.CheckUnversioned(ctx, place.Place); err != nil {
			return err
		}
	}
	return nil
}

// locateTables returns where each table's current metadata is, and fails if any is missing.
func (l *Lake) locateTables(ctx context.Context, formerRoot string) ([]string, error) {
	var locations []string
	err := l.EachTable(ctx, func(t *Table) error {
		if t.MetadataLocation == "" {
			return nil
		}
		location := l.Files.Locate(t.MetadataLocation)
		file, err := l.Files.Open(ctx, location)
		if errors.Is(err, fs.ErrNotExist) {
			return fault.Invalidf("`storage` does not lead to the lake, which was last in %s: "+
				"the table %s is not at %s; restore the setting, or copy the lake's files there first",
				formerRoot, t.Name, location)
		}
		if err != nil {
			return err
		}
		locations = append(locations, location)
		return file.Close()
	})
	return locations, err
}

// recordMove stores the lake's new roots. It also clears the rules, so that nothing staged in the old place can commit.
func (l *Lake) recordMove(ctx context.Context, record StorageRecord) error {
	var change catalog.Change
	change.Expect(StorageKey, l.storageRevision)
	change.PutJSON(StorageKey, record)
	hasRun, err := l.HasRun(ctx)
	if err != nil {
		return err
	}
	if hasRun {
		change.PutJSON(rulesKey, storedRules{})
	}
	if err := l.Catalog.Commit(ctx, change); err != nil {
		return err
	}
	l.storageRevision++
	return nil
}

// CheckUnversioned refuses a place whose bucket keeps deleted objects.
func (l *Lake) CheckUnversioned(ctx context.Context, place storage.Place) error {
	if l.Objects.KeepsVersions(ctx, place.Root) {
		return fault.Invalidf("the bucket of %s keeps the versions of what is deleted, "+
			"so an erasure would not erase; use one without versioning", place.Root)
	}
	return nil
}

// ReadMarker returns the id of the lake that a place belongs to, or fs.ErrNotExist.
func (l *Lake) ReadMarker(ctx context.Context, place storage.Place) (string, error) {
	file, err := l.Objects.Open(ctx, place.Root+"/"+MarkerName)
	if err != nil {
		return "", err
	}
	id, err := io.ReadAll(io.LimitReader(file, 100))
	return string(id), errors.Join(err, file.Close())
}

// WriteMarker marks a place as a lake's. It fails with fs.ErrExist if the place has a marker.
func (l *Lake) WriteMarker(ctx context.Context, place storage.Place, id string) error {
	return l.Objects.PutNew(ctx, place.Root+"/"+MarkerName, []byte(id), place.Encryption)
}
