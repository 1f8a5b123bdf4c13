// Package backup reads and writes backups: zip archives of the catalog's export, the lake's files and a manifest.
package backup

import (
	"archive/zip"
	"compress/flate"
	"encoding/json"
	"io"
	"time"

	"github.com/sluice-data/sluice/internal/format"
)

const (
	formatName = "sluice-backup"

	manifestName = "manifest.json"
	catalogName  = "catalog.jsonl"
	filesFolder  = "lake/"
)

// Manifest says what a backup has.
type Manifest struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Taken   time.Time `json:"taken"`
	// Lake is the id of a lake on S3.
	Lake string `json:"lake,omitempty"`
	// HasKeys is set if the catalog has keys that only the master key unlocks.
	HasKeys bool   `json:"has_keys"`
	Tables  int    `json:"tables"`
	Files   []File `json:"files"`
}

// File is a file of the lake in a backup.
type File struct {
	// Path is AREA/ZONE/TABLE/FOLDER/FILE, or that of an archive of the audit trail.
	Path string `json:"path"`
	// SealedHere is set for a protected file that only its storage encrypted, and that was sealed for the backup.
	SealedHere bool `json:"sealed_here,omitempty"`
}

func (f File) entry() string {
	if f.SealedHere {
		return filesFolder + f.Path + ".age"
	}
	return filesFolder + f.Path
}

// Writer writes a backup. The writer of each part is valid until the next part begins.
type Writer struct {
	Manifest
	archive *zip.Writer
}

// NewWriter starts a backup.
func NewWriter(w io.Writer, id string) *Writer {
	archive := zip.NewWriter(w)
	// Compress quickly, since the catalog's writers may have to wait while it is exported.
	archive.RegisterCompressor(
		zip.Deflate,
		func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) },
	)
	return &Writer{Manifest{Format: formatName, Version: format.First, ID: id, Taken: time.Now().UTC()}, archive}
}

func (w *Writer) begin(name string, method uint16) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: method, Modified: w.Taken}
	header.SetMode(0o600)
	return w.archive.CreateHeader(header)
}

// Catalog begins the catalog's export.
func (w *Writer) Catalog() (io.Writer, error) { return w.begin(catalogName, zip.Deflate) }

// Add begins a file.
func (w *Writer) Add(f File) (io.Writer, error) {
	w.Files = append(w.Files, f)
	return w.begin(f.entry(), zip.Store)
}

// Close writes the manifest, and ends the archive.
func (w *Writer) Close() error {
	out, err := w.begin(manifestName, zip.Deflate)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(out).Encode(w.Manifest); err != nil {
		return err
	}
	return w.archive.Close()
}
