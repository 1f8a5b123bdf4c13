// Package blob turns unstructured files into rows, each with a file's content and the metadata found in it.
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

// Metadata is what can be read from a file's content. Fields that cannot be read are zero.
type Metadata struct {
	MediaType, SHA256   string
	Size, Width, Height int
	// CapturedAt is what the camera's clock showed, as if that were UTC.
	CapturedAt time.Time
	Position   *Position
	// MayBeDated and MayBeLocated are set if the file has a time or a position, and also if it may have one in a form
	// that Extract cannot read.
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

// withoutEXIF lists the image formats that cannot hold EXIF.
var withoutEXIF = []string{"image/bmp", "image/svg+xml", "image/x-icon"}

// Extract reads a file's metadata. It never fails: for a damaged file it returns what could be read.
func Extract(content []byte) Metadata {
	m := Metadata{Size: len(content), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
	m.MediaType, _, _ = strings.Cut(mimetype.Detect(content).String(), ";")
	format, known := imageFormats[m.MediaType]
	var unreadable bool
	if known {
		unreadable = !m.readImage(content, format)
	} else {
		recording := strings.HasPrefix(m.MediaType, "image/") || strings.HasPrefix(m.MediaType, "video/")
		unreadable = recording && !slices.Contains(withoutEXIF, m.MediaType)
	}
	if unreadable {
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
		R:               bytes.NewReader(content),
		ImageFormat:     format,
		Sources:         imagemeta.EXIF | imagemeta.XMP | imagemeta.IPTC | imagemeta.CONFIG,
		Warnf:           func(string, ...any) { warned = true },
		ShouldHandleTag: func(imagemeta.TagInfo) bool { return true },
		HandleTag: func(tag imagemeta.TagInfo) error {
			m.MayBeLocated = m.MayBeLocated || strings.HasPrefix(tag.Tag, "GPS") && strings.Contains(tag.Tag, "itude")
			m.MayBeDated = m.MayBeDated || slices.Contains(timeTags, tag.Tag)
			if !tags.Has(tag) {
				tags.Add(tag)
			}
			return nil
		},
	})
	m.Width, m.Height = result.ImageConfig.Width, result.ImageConfig.Height
	// A camera without a GPS fix writes zeros.
	if north, east, _ := tags.GetLatLong(); (north != 0 || east != 0) && math.Abs(north) <= 90 &&
		math.Abs(east) <= 180 {
		m.Position = &Position{north, east}
	}
	m.CapturedAt = captureTime(tags)
	return err == nil && !warned && m.Width > 0
}

// captureTime parses the time tags itself, since the library's result depends on the machine's time zone.
func captureTime(tags imagemeta.Tags) time.Time {
	exif, xmp := tags.EXIF(), tags.XMP()
	candidates := []imagemeta.TagInfo{
		exif["DateTimeOriginal"], xmp["DateTimeOriginal"], exif["CreateDate"], xmp["CreateDate"], xmp["DateCreated"],
	}
	layouts := []string{"2006:01:02 15:04:05", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}
	for _, tag := range candidates {
		text, _ := tag.Value.(string)
		for _, layout := range layouts {
			if t, err := time.Parse(layout, text[:min(len(text), len(layout))]); err == nil {
				return t
			}
		}
	}
	return time.Time{}
}
