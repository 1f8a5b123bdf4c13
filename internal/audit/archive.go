package audit

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/format"
)

// Old entries move from the catalog to archives: gzip files with one stored entry on each line. A file is written and
// read back first. Then one transaction deletes its entries, adds the node that describes it, and appends the entry
// that records this. So a kill leaves each entry in one place, and at worst a file that nothing names.

// maxArchived is how many entries go into one archive, which keeps its transaction and its reading short.
const maxArchived = 10_000

// Files is where archives are kept.
type Files interface {
	// Write stores a new file durably.
	Write(ctx context.Context, name string, content []byte) error
	// Read fails with fs.ErrNotExist if there is no such file.
	Read(ctx context.Context, name string) ([]byte, error)
	Remove(ctx context.Context, name string) error
	Names(ctx context.Context) ([]string, error)
	// Locate returns a file's path or address.
	Locate(name string) string
}

// Archive describes a file with consecutive entries.
type Archive struct {
	File   string    `json:"file" doc:"Its name in the lake's folder protected/_audit"`
	First  int64     `json:"first" doc:"The sequence number of its first entry"`
	Last   int64     `json:"last"`
	From   time.Time `json:"from" doc:"The time of its first entry"`
	Until  time.Time `json:"until"`
	Head   string    `json:"head" doc:"The hash of its last entry"`
	Bytes  int64     `json:"bytes"`
	SHA256 string    `json:"sha256" doc:"Of the file"`
}

func archiveKey(first int64) catalog.Key {
	return catalog.Key{Kind: format.KindAuditArchive, ID: key(first).ID}
}

// Archives lists the archives, the oldest first.
func (t *Trail) Archives(ctx context.Context) ([]Archive, error) {
	return catalog.ReadAll[Archive](ctx, t.store, catalog.Range{Kind: format.KindAuditArchive})
}

// archiveBefore returns the newest archive that has an entry before a sequence number or, for 0, the newest of all.
// If there is none, the result is zero.
func (t *Trail) archiveBefore(ctx context.Context, sequence int64) (Archive, error) {
	r := catalog.Range{Kind: format.KindAuditArchive, Limit: 1, Descending: true}
	if sequence > 0 {
		r.After = archiveKey(sequence).ID
	}
	nodes, err := t.store.List(ctx, r)
	if err != nil || len(nodes) == 0 {
		return Archive{}, err
	}
	return catalog.Decode[Archive](nodes[0])
}

// ArchiveBefore moves the oldest entries to archives, up to the first that is not older than a time, and returns those
// archives. Each is committed together with a copy of the approval.
func (t *Trail) ArchiveBefore(ctx context.Context, cutoff time.Time, approval catalog.AuditEntry) ([]Archive, error) {
	made := []Archive{}
	// The entries that come from here on stay, or there would be no end.
	end, _, err := t.head(ctx)
	if err != nil {
		return made, err
	}
	isDue := func(e catalog.AuditEntry) bool { return e.Time.Before(cutoff) && e.Sequence < end.Sequence }
	for {
		archive, err := t.archiveNext(ctx, isDue, approval)
		switch {
		case errors.Is(err, catalog.ErrConflict):
			// Another process has archived the same entries.
		case err != nil:
			return made, err
		case archive.File == "":
			return made, t.removeStrays(ctx)
		default:
			made = append(made, archive)
		}
	}
}

// archiveNext makes one archive. If no entry is due, the result is zero.
func (t *Trail) archiveNext(
	ctx context.Context, isDue func(catalog.AuditEntry) bool, approval catalog.AuditEntry,
) (Archive, error) {
	archive, nodes, err := t.dueEntries(ctx, isDue)
	if err != nil || len(nodes) == 0 {
		return Archive{}, err
	}
	if err := t.write(ctx, &archive, nodes); err != nil {
		if taken, _, _ := catalog.Read[Archive](ctx, t.store, archiveKey(archive.First)); taken.File != "" {
			return Archive{}, catalog.ErrConflict // the other process may have removed this file as a stray
		}
		return Archive{}, fmt.Errorf("the archive could not be written, and its entries stay in the catalog: %w", err)
	}
	var change catalog.Change
	change.Expect(archiveKey(archive.First), 0)
	change.PutJSON(archiveKey(archive.First), archive)
	for _, n := range nodes {
		change.Delete = append(change.Delete, n.Key)
	}
	approval.Time = time.Now().UTC()
	approval.Detail = fmt.Sprintf("entries %d to %d archived in %s", archive.First, archive.Last, archive.File)
	return archive, t.Commit(ctx, change, approval)
}

// dueEntries returns the nodes for the next archive, and describes it. It fails if they do not go on with the chain.
func (t *Trail) dueEntries(
	ctx context.Context, isDue func(catalog.AuditEntry) bool,
) (archive Archive, due []catalog.Node, err error) {
	previous, err := t.archiveBefore(ctx, 0)
	if err != nil {
		return archive, nil, err
	}
	nodes, err := t.store.List(ctx, catalog.Range{Kind: kind, Limit: maxArchived})
	if err != nil {
		return archive, nil, err
	}
	if newest, err := t.archiveBefore(ctx, 0); err != nil || newest.File != previous.File {
		return archive, nil, cmp.Or(err, catalog.ErrConflict)
	}
	last := catalog.AuditEntry{Sequence: previous.Last, Hash: previous.Head}
	for _, n := range nodes {
		if last, err = follow(last, n); err != nil {
			return archive, nil, err
		}
		if !isDue(last) {
			break
		}
		if len(due) == 0 {
			archive.First, archive.From = last.Sequence, last.Time
		}
		archive.Last, archive.Until, archive.Head = last.Sequence, last.Time, last.Hash
		due = append(due, n)
	}
	return archive, due, nil
}

// write stores an archive's file, completes its description, and checks that the file gives the entries back.
func (t *Trail) write(ctx context.Context, archive *Archive, nodes []catalog.Node) error {
	var content bytes.Buffer
	compressor := gzip.NewWriter(&content)
	for _, n := range nodes {
		if _, err := fmt.Fprintf(compressor, "%s\n", []byte(n.Body)); err != nil {
			return err
		}
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	unique := strings.ToLower(rand.Text()[:8])
	archive.File = fmt.Sprintf("%s-%s-%s.jsonl.gz", key(archive.First).ID, key(archive.Last).ID, unique)
	archive.Bytes = int64(content.Len())
	archive.SHA256 = hash(content.Bytes())
	if err := t.Files.Write(ctx, archive.File, content.Bytes()); err != nil {
		return err
	}
	_, err := t.read(ctx, *archive)
	return err
}

// read returns an archive's entries as the nodes that they were.
func (t *Trail) read(ctx context.Context, archive Archive) ([]catalog.Node, error) {
	damaged := func(problem string) error {
		return broken("the archive of the audit entries %d to %d, %s, %s; copy it back from a backup",
			archive.First, archive.Last, t.Files.Locate(archive.File), problem)
	}
	content, err := t.Files.Read(ctx, archive.File)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, damaged("is missing")
	case err != nil:
		return nil, err
	case hash(content) != archive.SHA256:
		return nil, damaged("is not the file that was written")
	}
	text, err := decompress(content)
	if err != nil {
		return nil, damaged("cannot be decompressed")
	}
	var nodes []catalog.Node
	for line := range bytes.Lines(text) {
		nodes = append(nodes, catalog.Node{Key: key(archive.First + int64(len(nodes))), Revision: 1, Body: line})
	}
	if len(nodes) == 0 || int64(len(nodes)) != archive.Last-archive.First+1 {
		return nil, damaged("has other entries than those")
	}
	return nodes, nil
}

func decompress(content []byte) ([]byte, error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(decompressor)
}

// removeStrays removes the files of attempts that were killed or overtaken. Only a file that begins with the same entry
// as a committed one is such a stray for certain, since it can no longer be committed.
func (t *Trail) removeStrays(ctx context.Context) error {
	archives, err := t.Archives(ctx)
	if err != nil || len(archives) == 0 {
		return err
	}
	committed := map[string]string{}
	for _, archive := range archives {
		committed[key(archive.First).ID] = archive.File
	}
	names, err := t.Files.Names(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		first, _, _ := strings.Cut(name, "-")
		if file := committed[first]; file == "" || file == name {
			continue
		}
		if err := t.Files.Remove(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
