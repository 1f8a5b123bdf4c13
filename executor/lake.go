package executor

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

// The catalog and each of the lake's places on S3 have the lake's id, so that a wrong setting
// shows before anything is written, or swept up as an orphan.

const markerName = "sluice-lake-id"

var lakeKey = catalog.Key{Kind: "setting", ID: "storage"}

// storedLake is absent for a lake that has always been local.
type storedLake struct {
	ID string `json:"id"`
	// Roots holds those of the open and the protected area, by zone. The lake's own are under "".
	Roots map[string][2]string `json:"roots,omitempty"`
}

func rootsOf(l storage.Layout) map[string][2]string {
	if l.Open.Root == "" {
		return nil
	}
	roots := map[string][2]string{"": {l.Open.Root, l.Protected.Root}}
	for zone, areas := range l.Zones {
		roots[zone] = [2]string{areas.Open.Root, areas.Protected.Root}
	}
	return roots
}

// claimLake takes up the declared storage if all tables are in it, and nobody else's files.
func (s *state) claimLake(ctx context.Context) error {
	for {
		if err := s.tryClaim(ctx); !errors.Is(err, catalog.ErrConflict) && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

func (s *state) tryClaim(ctx context.Context) error {
	// Read in the opposite order to that of writing, since another server may be starting too.
	var unmarked []storage.Place
	ids, filled := map[string]string{}, map[string]bool{}
	for _, place := range s.layout.Places() {
		id, err := s.readMarker(ctx, place)
		if errors.Is(err, fs.ErrNotExist) {
			if filled[place.Root], err = s.hasFiles(ctx, place); err == nil {
				id, err = s.readMarker(ctx, place)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			unmarked = append(unmarked, place)
		} else if ids[place.Root] = id; err != nil {
			return fmt.Errorf("the lake's storage cannot be used: %w", err)
		}
	}
	stored, revision, err := catalog.Read[storedLake](ctx, s.store, lakeKey)
	if err != nil {
		return err
	}
	for root, id := range ids {
		if id != stored.ID {
			return fault.Invalidf(
				"%s belongs to a lake that this catalog does not know; give `storage` a location of its own, or point `catalog` at that lake's",
				root,
			)
		}
	}
	roots := rootsOf(s.layout)
	moved := digest(roots) != digest(stored.Roots)
	if s.lakeRevision = revision; !moved && len(unmarked) == 0 {
		return nil
	}
	found, err := s.findTables(ctx, cmp.Or(stored.Roots[""][0], "the folder "+stateFolder))
	if err != nil {
		return err
	}
	for _, place := range unmarked {
		if filled[place.Root] &&
			!slices.ContainsFunc(found, func(location string) bool { return objects.Within(location, place.Root) }) {
			return fault.Invalidf(
				"%s has files under open/ or protected/ that are not this lake's, and would be removed as orphans; give `storage` a location of its own",
				place.Root,
			)
		}
		if s.objects.KeepsVersions(ctx, place.Root) {
			return errVersioned(place)
		}
	}
	if moved {
		stored = storedLake{cmp.Or(stored.ID, rand.Text()), roots}
		var change catalog.Change
		change.Expect(lakeKey, revision)
		change.PutJSON(lakeKey, stored)
		// What is staged in the old place must not commit.
		if _, begun, err := catalog.Read[storedRules](ctx, s.store, rulesKey); err != nil {
			return err
		} else if begun > 0 {
			change.PutJSON(rulesKey, storedRules{})
		}
		if err := s.store.Commit(ctx, change); err != nil {
			return err
		}
		s.lakeRevision++
	}
	for _, place := range unmarked {
		if err := s.objects.PutNew(ctx, place.Root+"/"+markerName, []byte(stored.ID), place.Encryption); err != nil {
			return fmt.Errorf("the lake's storage cannot be used: %w", err)
		}
	}
	return nil
}

func errVersioned(place storage.Place) error {
	return fault.Invalidf(
		"the bucket of %s keeps the versions of what is deleted, so an erasure would not erase; use one without versioning",
		place.Root,
	)
}

func (s *state) readMarker(ctx context.Context, place storage.Place) (string, error) {
	file, err := s.objects.Open(ctx, place.Root+"/"+markerName)
	if err != nil {
		return "", err
	}
	id, err := io.ReadAll(io.LimitReader(file, 100))
	return string(id), errors.Join(err, file.Close())
}

func (s *state) hasFiles(ctx context.Context, place storage.Place) (bool, error) {
	for _, folder := range place.Folders() {
		if found, err := s.objects.List(ctx, folder+"/"); err != nil || len(found) > 0 {
			return true, err
		}
	}
	return false, nil
}

// findTables returns where each table's current metadata is, and fails if any is missing.
func (s *state) findTables(ctx context.Context, formerly string) (found []string, err error) {
	err = (&Project{state: s}).eachTable(ctx, func(t *table) error {
		if t.MetadataLocation == "" {
			return nil
		}
		location := s.lake.Locate(t.MetadataLocation)
		file, err := s.lake.Open(ctx, location)
		if errors.Is(err, fs.ErrNotExist) {
			return fault.Invalidf(
				"`storage` does not lead to the lake, which was last in %s: the table %s is not at %s; restore the setting, or copy the lake's files there first",
				formerly,
				t.Name,
				location,
			)
		} else if err != nil {
			return err
		}
		found = append(found, location)
		return file.Close()
	})
	return found, err
}

// checkLake fails once another process has taken up other storage.
func (s *state) checkLake(ctx context.Context) error {
	_, revision, err := catalog.Read[storedLake](ctx, s.store, lakeKey)
	if err == nil && revision != s.lakeRevision {
		return fault.New(
			fault.Conflict,
			"the lake has moved to other storage; restart this process with the new `storage`",
		)
	}
	return err
}
