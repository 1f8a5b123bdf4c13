package lake

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Digest hashes the JSON of some values, to tell later whether they have changed.
//
// Digests are stored, so their inputs are a stored format. Changing the order, the type or the JSON tags of what a
// caller passes makes every step in an existing lake look changed.
func Digest(parts ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		panic(fmt.Sprintf("digest: %v", err))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// LabelDigest covers the columns and labels that decisions and schemas rest on, but not the paths that explain them.
func LabelDigest(r catalog.Relation) string {
	var parts []any
	for _, c := range r.Columns {
		c.Paths = nil
		parts = append(parts, c)
	}
	for _, influence := range r.Influences {
		parts = append(parts, influence.Origin, influence.Class, influence.Kind)
	}
	return Digest(parts...)
}

// NewID returns a unique id that sorts by time, for a run, an erasure or a backup.
func NewID(now time.Time) string {
	moment := strings.Replace(now.Format("20060102T150405.000"), ".", "", 1)
	return moment + "-" + strings.ToLower(rand.Text()[:6])
}
