package storage

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
)

// uploadMark joins a location and the id of an unfinished upload, so that List can return the upload as an entry. No
// table's name has a line break.
const uploadMark = "\nupload "

type s3Store struct {
	client *objects.Client
	layout Layout
}

// S3 returns the store that spreads a lake over the places of a layout. A location under
// its root stands for the file in the place of that area and zone.
func S3(client *objects.Client, layout Layout) Store { return s3Store{client, layout} }

func (s s3Store) Root() string { return s.layout.Open.Root }

func (s s3Store) Relative(location string) string {
	path, _ := s.layout.relative(location)
	return path
}

func (s s3Store) Locate(location string) string {
	if location == s.Root() {
		return location
	}
	path := s.Relative(location)
	return s.layout.placeOf(path).Root + "/" + path
}

func (s s3Store) Encryption(location string) Encryption {
	return s.layout.placeOf(s.Relative(location)).Encryption
}

func (s s3Store) EffectiveEncryption(ctx context.Context, location string) (Encryption, error) {
	return s.client.Strengthen(ctx, s.Locate(location), s.Encryption(location))
}

func (s s3Store) Confirm(ctx context.Context, location string) error {
	return s.client.Confirm(ctx, s.Locate(location), s.Encryption(location))
}

// locateInLake locates a file that is to be written or removed, and fails unless it is in one of the lake's folders.
func (s s3Store) locateInLake(location string) (string, error) {
	here := s.Locate(location)
	if !s.layout.Holds(here) || objects.Check(here) != nil {
		return "", fmt.Errorf("%s is not inside the lake", location)
	}
	return here, nil
}

func (s s3Store) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	here, err := s.locateInLake(location)
	if err != nil {
		return nil, err
	}
	return s.client.Create(ctx, here, s.Encryption(here)), nil
}

func (s s3Store) Claim(ctx context.Context, location string, content []byte) error {
	here, err := s.locateInLake(location)
	if err != nil {
		return err
	}
	return s.client.PutNew(ctx, here, content, s.Encryption(here))
}

func (s s3Store) Open(ctx context.Context, location string) (File, error) {
	file, err := s.client.Open(ctx, s.Locate(location))
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (s s3Store) Remove(ctx context.Context, location string) error {
	location, upload, unfinished := strings.Cut(location, uploadMark)
	here, err := s.locateInLake(location)
	if err != nil {
		return err
	}
	if unfinished {
		return s.client.Abort(ctx, objects.Upload{Location: here, ID: upload})
	}
	return s.client.Remove(ctx, here)
}

func (s s3Store) RemoveAll(ctx context.Context, prefix string) error {
	entries, err := s.list(ctx, prefix, true)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, entry := range entries {
		group.Go(func() error { return s.Remove(ctx, entry.Location) })
	}
	return group.Wait()
}

func (s s3Store) Move(ctx context.Context, from, to string) error {
	from, err := s.locateInLake(from)
	if err != nil {
		return err
	}
	to, err = s.locateInLake(to)
	if err != nil || from == to {
		return err
	}
	if err := s.client.Copy(ctx, from, to, s.Encryption(to)); err != nil {
		return err
	}
	return s.client.Remove(ctx, from)
}

// List includes unfinished uploads when it lists the whole lake, so that what a killed writer has left is removed like
// any other unused file.
func (s s3Store) List(ctx context.Context, prefix string) ([]Entry, error) {
	return s.list(ctx, prefix, prefix == s.Root())
}

func (s s3Store) list(ctx context.Context, prefix string, withUploads bool) (entries []Entry, err error) {
	for _, folder := range s.folders(prefix) {
		found, err := s.client.List(ctx, folder+"/")
		if err != nil {
			return nil, err
		}
		var uploads []objects.Upload
		if withUploads {
			if uploads, err = s.client.Uploads(ctx, folder+"/"); err != nil {
				return nil, err
			}
		}
		for _, o := range found {
			entries = append(entries, Entry{Location: o.Location, Size: o.Size, Modified: o.Modified})
		}
		for _, u := range uploads {
			entries = append(entries, Entry{Location: u.Location + uploadMark + u.ID, Modified: u.Begun})
		}
	}
	// Leave out copies that a zone left behind when it moved. Their locations resolve to the new place, so removing one
	// would remove the file in use.
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return s.Locate(e.Location) != e.Location })
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Location, b.Location) })
	return entries, nil
}

// folders returns the S3 folders that a folder of the lake stands for. A folder above the zones has one in every place.
func (s s3Store) folders(prefix string) (all []string) {
	path, inside := s.layout.relative(prefix)
	if inside && strings.Contains(path, "/") {
		return []string{s.Locate(prefix)}
	}
	for _, place := range s.layout.Places() {
		for _, folder := range place.Folders() {
			if prefix == s.Root() || inside && folder == place.Root+"/"+path {
				all = append(all, folder)
			}
		}
	}
	return all
}
