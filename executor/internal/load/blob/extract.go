// Package blob makes rows of unstructured files: their content, and what can be told from it.
package blob

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bep/imagemeta"
	"github.com/gabriel-vasile/mimetype"
)

// Metadata is what a content tells of itself. What it does not tell is zero.
type Metadata struct {
	MediaType, SHA256   string
	Size, Width, Height int
	// CapturedAt is what the camera's clock showed, as if that were UTC.
	CapturedAt time.Time
	Position   *Position
	// MayBeDated and MayBeLocated are set if it has those, and also if it may have them in a form that is not read.
	MayBeDated, MayBeLocated bool
}

// Position is in degrees north and east.
type Position struct{ Latitude, Longitude float64 }

var imageFormats = map[string]imagemeta.ImageFormat{
	"image/jpeg":             imagemeta.JPEG,
	"image/tiff":             imagemeta.TIFF,
	"image/png":              imagemeta.PNG,
	"image/vnd.mozilla.apng": imagemeta.PNG,
	"image/apng":             imagemeta.PNG,
	"image/webp":             imagemeta.WebP,
	"image/gif":              imagemeta.GIF,
	"image/avif":             imagemeta.AVIF,
	"image/jxl":              imagemeta.JXL,
	"image/heic":             imagemeta.HEIF,
	"image/heif":             imagemeta.HEIF,
	"image/heic-sequence":    imagemeta.HEIF,
	"image/heif-sequence":    imagemeta.HEIF,
}

// withoutCamera are the pictures that have no place for EXIF.
var withoutCamera = []string{"image/bmp", "image/svg+xml", "image/x-icon"}

// Extract never fails: of a damaged file it returns what could be read.
func Extract(content []byte) Metadata {
	m := Metadata{Size: len(content), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
	m.MediaType, _, _ = strings.Cut(mimetype.Detect(content).String(), ";")
	format, known := imageFormats[m.MediaType]
	recording := strings.HasPrefix(m.MediaType, "image/") || strings.HasPrefix(m.MediaType, "video/")
	if known && !m.readImage(content, format) || !known && recording && !slices.Contains(withoutCamera, m.MediaType) {
		m.MayBeDated, m.MayBeLocated = true, true
	}
	return m
}

var timeTags = []string{"DateTimeOriginal", "DateTime", "CreateDate", "DateCreated", "GPSDateStamp"}

// readImage reports whether all of the image's metadata could be read.
func (m *Metadata) readImage(content []byte, format imagemeta.ImageFormat) (whole bool) {
	// The library's getters panic on a tag of an unusual type.
	defer func() { whole = recover() == nil && whole }()
	var tags imagemeta.Tags
	warned := false
	result, err := imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(
			content,
		),
		ImageFormat:     format,
		Sources:         imagemeta.EXIF | imagemeta.XMP | imagemeta.IPTC | imagemeta.CONFIG,
		Warnf:           func(string, ...any) { warned = true },
		ShouldHandleTag: func(imagemeta.TagInfo) bool { return true },
		HandleTag: func(tag imagemeta.TagInfo) error {
			m.MayBeLocated = m.MayBeLocated || strings.HasPrefix(tag.Tag, "GPS") && strings.Contains(tag.Tag, "itude")
			if m.MayBeDated = m.MayBeDated || slices.Contains(timeTags, tag.Tag); !tags.Has(tag) {
				tags.Add(tag)
			}
			return nil
		},
	})
	m.Width, m.Height = result.ImageConfig.Width, result.ImageConfig.Height
	// A camera without a fix writes zeros.
	if north, east, _ := tags.GetLatLong(); (north != 0 || east != 0) && math.Abs(north) <= 90 &&
		math.Abs(east) <= 180 {
		m.Position = &Position{north, east}
	}
	m.CapturedAt = captureTime(tags)
	return err == nil && !warned && m.Width > 0
}

// captureTime does without the library's, which depends on this machine's time zone.
func captureTime(tags imagemeta.Tags) time.Time {
	exif, xmp := tags.EXIF(), tags.XMP()
	for _, tag := range []imagemeta.TagInfo{exif["DateTimeOriginal"], xmp["DateTimeOriginal"], exif["CreateDate"], xmp["CreateDate"], xmp["DateCreated"]} {
		text, _ := tag.Value.(string)
		for _, layout := range []string{"2006:01:02 15:04:05", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
			if t, err := time.Parse(layout, text[:min(len(text), len(layout))]); err == nil {
				return t
			}
		}
	}
	return time.Time{}
}
