package storage

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/executor/internal/lake/objects"
)

// uploadMark joins a location and an upload's id. No table's name has a line break.
const uploadMark = "\nupload "

type onS3 struct {
	client *objects.Client
	layout Layout
}

// S3 returns the store that spreads a lake over the places of a layout. A location under
// its root stands for the file in the place of that area and zone.
func S3(client *objects.Client, layout Layout) Store { return onS3{client, layout} }

func (s onS3) Root() string { return s.layout.Open.Root }

func (s onS3) Relative(location string) string {
	path, _ := s.layout.relative(location)
	return path
}

func (s onS3) Locate(location string) string {
	if location == s.Root() {
		return location
	}
	path := s.Relative(location)
	return s.layout.placeOf(path).Root + "/" + path
}

func (s onS3) Encryption(location string) Encryption {
	return s.layout.placeOf(s.Relative(location)).Encryption
}

func (s onS3) EffectiveEncryption(ctx context.Context, location string) (Encryption, error) {
	return s.client.Strengthen(ctx, s.Locate(location), s.Encryption(location))
}

func (s onS3) Confirm(ctx context.Context, location string) error {
	return s.client.Confirm(ctx, s.Locate(location), s.Encryption(location))
}

// own locates a file that is to be written or removed, which must be in one of the lake's folders.
func (s onS3) own(location string) (string, error) {
	here := s.Locate(location)
	if !s.layout.Holds(here) || objects.Check(here) != nil {
		return "", fmt.Errorf("%s is not inside the lake", location)
	}
	return here, nil
}

func (s onS3) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	here, err := s.own(location)
	if err != nil {
		return nil, err
	}
	return s.client.Create(ctx, here, s.Encryption(here)), nil
}

func (s onS3) Claim(ctx context.Context, location string, content []byte) error {
	here, err := s.own(location)
	if err != nil {
		return err
	}
	return s.client.PutNew(ctx, here, content, s.Encryption(here))
}

func (s onS3) Open(ctx context.Context, location string) (File, error) {
	file, err := s.client.Open(ctx, s.Locate(location))
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (s onS3) Remove(ctx context.Context, location string) error {
	location, upload, unfinished := strings.Cut(location, uploadMark)
	here, err := s.own(location)
	if err != nil {
		return err
	}
	if unfinished {
		return s.client.Abort(ctx, objects.Upload{Location: here, ID: upload})
	}
	return s.client.Remove(ctx, here)
}

func (s onS3) RemoveAll(ctx context.Context, prefix string) error {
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

func (s onS3) Move(ctx context.Context, from, to string) error {
	from, err := s.own(from)
	if err == nil {
		to, err = s.own(to)
	}
	if err != nil || from == to {
		return err
	}
	if err := s.client.Copy(ctx, from, to, s.Encryption(to)); err != nil {
		return err
	}
	return s.client.Remove(ctx, from)
}

// List gives the whole lake's unfinished uploads too, so that what a killed writer has left is swept up like any stray file.
func (s onS3) List(ctx context.Context, prefix string) ([]Entry, error) {
	return s.list(ctx, prefix, prefix == s.Root())
}

func (s onS3) list(ctx context.Context, prefix string, withUploads bool) (entries []Entry, err error) {
	for _, folder := range s.folders(prefix) {
		found, err := s.client.List(ctx, folder+"/")
		var uploads []objects.Upload
		if err == nil && withUploads {
			uploads, err = s.client.Uploads(ctx, folder+"/")
		}
		if err != nil {
			return nil, err
		}
		for _, o := range found {
			entries = append(entries, Entry{Location: o.Location, Size: o.Size, Modified: o.Modified})
		}
		for _, u := range uploads {
			entries = append(entries, Entry{Location: u.Location + uploadMark + u.ID, Modified: u.Begun})
		}
	}
	// A zone that has moved may have left a copy. To remove that by its location would remove the file in use.
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return s.Locate(e.Location) != e.Location })
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Location, b.Location) })
	return entries, nil
}

// folders returns those that a folder of the lake stands for. Above the zones they are in all places.
func (s onS3) folders(prefix string) (all []string) {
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
